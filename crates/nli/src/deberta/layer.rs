//! One encoder layer, over several sequences whose tokens are the rows of one matrix.

use std::ops::Range;

use super::config::Config;
use super::math;
use super::matrix::Matrix;
use super::weights::{Linear, Norm, Weights};

/// Which tokens of each sequence a layer computes an output for.
#[derive(Clone, Copy, PartialEq)]
pub enum Outputs {
    All,
    /// The classifier reads only the first token of the last layer.
    First,
}

pub struct Layer {
    heads: usize,
    query: Linear,
    key: Linear,
    value: Linear,
    /// The position table under `query` and `key`, which no input changes.
    position_queries: Matrix,
    position_keys: Matrix,
    position_rows: Vec<usize>,
    attended: Linear,
    attended_norm: Norm,
    widen: Linear,
    narrow: Linear,
    output_norm: Norm,
}

impl Layer {
    pub fn load(
        weights: &Weights,
        config: &Config,
        number: usize,
        positions: &Matrix,
    ) -> Result<Self, String> {
        let (hidden, wide) = (config.hidden_size, config.intermediate_size);
        let name = |part: &str| format!("deberta.encoder.layer.{number}.{part}");
        let square = |part| weights.linear(&name(part), hidden, hidden);
        let norm = |part| weights.norm(&name(part), hidden, config.layer_norm_eps);
        let (query, key) =
            (square("attention.self.query_proj")?, square("attention.self.key_proj")?);
        Ok(Self {
            heads: config.num_attention_heads,
            position_queries: query.apply(positions),
            position_keys: key.apply(positions),
            position_rows: config.position_rows(),
            query,
            key,
            value: square("attention.self.value_proj")?,
            attended: square("attention.output.dense")?,
            attended_norm: norm("attention.output.LayerNorm")?,
            widen: weights.linear(&name("intermediate.dense"), hidden, wide)?,
            narrow: weights.linear(&name("output.dense"), wide, hidden)?,
            output_norm: norm("output.LayerNorm")?,
        })
    }

    pub fn apply(&self, input: Matrix, sequences: &[Range<usize>], outputs: Outputs) -> Matrix {
        let (keys, values) = (self.key.apply(&input), self.value.apply(&input));
        let input = match outputs {
            Outputs::All => input,
            Outputs::First => input.select(sequences.iter().map(|tokens| tokens.start)),
        };
        let queries = self.query.apply(&input);

        let mut context = Matrix::zeros(input.rows(), input.columns);
        let width = input.columns / self.heads;
        for (number, tokens) in sequences.iter().enumerate() {
            let asking = if outputs == Outputs::All { tokens.clone() } else { number..number + 1 };
            for head in (0..self.heads).map(|head| head * width..(head + 1) * width) {
                let mixed = self
                    .attention((&queries, &asking), (&keys, tokens), &head)
                    .view()
                    .times(values.block(tokens.clone(), head.clone()));
                for (row, target) in
                    context.rows_mut().skip(asking.start).take(asking.len()).enumerate()
                {
                    target[head.clone()].copy_from_slice(mixed.row(row));
                }
            }
        }

        let attended = self.attended_norm.apply_to_sum(self.attended.apply(&context), &input);
        let mut wide = self.widen.apply(&attended);
        math::gelu(&mut wide.values);
        self.output_norm.apply_to_sum(self.narrow.apply(&wide), &attended)
    }

    /// One head's weights over one sequence: content to content, content to position, and
    /// position to content.
    fn attention(
        &self,
        (queries, asking): (&Matrix, &Range<usize>),
        (keys, tokens): (&Matrix, &Range<usize>),
        head: &Range<usize>,
    ) -> Matrix {
        let (queries, keys) =
            (queries.block(asking.clone(), head.clone()), keys.block(tokens.clone(), head.clone()));
        // Only the rows of the position table for distances that occur in this sequence.
        let no_distance = self.position_rows.len() / 2;
        let rows = &self.position_rows[no_distance + 1 - tokens.len()..no_distance + asking.len()];
        let used = rows[0]..rows[rows.len() - 1] + 1;
        let by_query =
            queries.times(self.position_keys.block(used.clone(), head.clone()).transposed());
        let by_key =
            keys.times(self.position_queries.block(used.clone(), head.clone()).transposed());

        let mut scores = queries.times(keys.transposed());
        let scale = (3.0 * head.len() as f32).sqrt().recip();
        for (query, scores) in scores.rows_mut().enumerate() {
            let rows = rows[query..query + tokens.len()].iter().rev();
            let (by_query, by_keys) = (by_query.row(query), by_key.values.chunks_exact(used.len()));
            for ((score, row), by_key) in scores.iter_mut().zip(rows).zip(by_keys) {
                *score = (*score + by_query[row - used.start] + by_key[row - used.start]) * scale;
            }
            math::softmax(scores);
        }
        scores
    }
}
