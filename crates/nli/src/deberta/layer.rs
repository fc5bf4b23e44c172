//! One encoder layer, over several sequences whose tokens are the rows of one matrix.

use std::ops::Range;

use super::attention::{Head, Projections};
use super::config::Config;
use super::kernel::Kernel;
use super::linear::Linear;
use super::math;
use super::matrix::Matrix;
use super::weights::{Norm, Weights};

/// Which tokens of each sequence a layer computes an output for.
#[derive(Clone, Copy, PartialEq)]
pub enum Outputs {
    All,
    /// The classifier reads only the first token of the last layer.
    First,
}

pub struct Layer {
    query: Linear,
    key: Linear,
    value: Linear,
    heads: Vec<Head>,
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
        kernel: Kernel,
        number: usize,
        positions: &Matrix,
    ) -> Result<Self, String> {
        let hidden = config.hidden_size;
        let wide = config.intermediate_size;
        let name = |part: &str| format!("deberta.encoder.layer.{number}.{part}");
        let linear =
            |part, inputs, outputs| weights.linear(kernel.quick, &name(part), inputs, outputs);
        let square = |part| linear(part, hidden, hidden);
        let norm = |part| weights.norm(&name(part), hidden, config.layer_norm_eps);
        let query = square("attention.self.query_proj")?;
        let key = square("attention.self.key_proj")?;
        // No input changes the position table, so it is projected once.
        let projected = [&query.apply(positions), &key.apply(positions)];
        let width = hidden / config.num_attention_heads;
        let rows = config.position_rows();
        let head = |start| Head::new(kernel.precise, start..start + width, projected, &rows);
        Ok(Self {
            heads: (0..hidden).step_by(width).map(head).collect(),
            query,
            key,
            value: square("attention.self.value_proj")?,
            attended: square("attention.output.dense")?,
            attended_norm: norm("attention.output.LayerNorm")?,
            widen: linear("intermediate.dense", hidden, wide)?,
            narrow: linear("output.dense", wide, hidden)?,
            output_norm: norm("output.LayerNorm")?,
        })
    }

    pub fn apply(&self, input: Matrix, sequences: &[Range<usize>], outputs: Outputs) -> Matrix {
        let keys = self.key.apply(&input);
        let values = self.value.apply(&input);
        let residual = match outputs {
            Outputs::All => input,
            Outputs::First => input.select(sequences.iter().map(|tokens| tokens.start)),
        };
        let projections = Projections { queries: self.query.apply(&residual), keys, values };

        let mut context = Matrix::zeros(residual.rows().len(), residual.columns);
        for head in &self.heads {
            for (at, tokens) in sequences.iter().enumerate() {
                let query_rows = if outputs == Outputs::All { tokens.clone() } else { at..at + 1 };
                head.attend(&projections, query_rows, tokens.clone(), &mut context);
            }
        }

        let attended = self.attended_norm.apply_to_sum(self.attended.apply(&context), &residual);
        let mut wide = self.widen.apply(&attended);
        math::gelu(&mut wide.values);
        self.output_norm.apply_to_sum(self.narrow.apply(&wide), &attended)
    }
}
