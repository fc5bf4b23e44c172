//! One head of disentangled attention: content to content, content to position, and position to
//! content.

use std::ops::Range;

use super::kernel::{COLUMNS, Multiplier, ROWS};
use super::math::{self, with_widest_vectors};
use super::matrix::Matrix;
use super::packed::{PackedColumns, PackedRows, add};

/// Room on either side of a row for the rest of a tile that overlaps it.
const MARGIN: usize = COLUMNS + ROWS;

/// What every head reads, with a row for each token of the batch.
pub struct Projections {
    /// In the last layer, only each sequence's first token has one.
    pub queries: Matrix,
    pub keys: Matrix,
    pub values: Matrix,
}

pub struct Head {
    multiplier: Multiplier,
    /// This head's part of each projection.
    part: Range<usize>,
    /// A column for each distance, so that a token's scores against a whole sequence are adjacent.
    position_keys: PackedColumns,
    position_queries: PackedColumns,
    /// The column for a distance of 0.
    centre: usize,
}

impl Head {
    /// `queries` and `keys` are the position table's, and `rows` is its row for each distance.
    pub fn new(
        multiplier: Multiplier,
        part: Range<usize>,
        [queries, keys]: [&Matrix; 2],
        rows: &[usize],
    ) -> Self {
        let rows = rows.iter().copied();
        let keys = PackedRows::of(multiplier, keys.block(rows.clone().rev(), &part), part.len());
        let queries = PackedRows::of(multiplier, queries.block(rows, &part), part.len());
        let position_keys = PackedColumns::from(&keys);
        let position_queries = PackedColumns::from(&queries);
        Self { multiplier, part, position_keys, position_queries, centre: keys.len() / 2 }
    }

    /// Fills this head's part of `context`, where one sequence's queries attend to its keys.
    pub fn attend(
        &self,
        all: &Projections,
        query_rows: Range<usize>,
        key_rows: Range<usize>,
        context: &mut Matrix,
    ) {
        let width = self.part.len();
        let length = key_rows.len();
        let queries = PackedRows::of(
            self.multiplier,
            all.queries.block(query_rows.clone(), &self.part),
            width,
        );
        let keys =
            PackedRows::of(self.multiplier, all.keys.block(key_rows.clone(), &self.part), width);
        let weights = self.weights(&queries, &keys);

        let mut values = Matrix::zeros(width, length);
        for (token, row) in all.values.block(key_rows, &self.part).enumerate() {
            values.rows_mut().zip(row).for_each(|(to, value)| to[token] = *value);
        }
        let values = PackedColumns::from(&PackedRows::of(self.multiplier, values.rows(), length));
        weights.times(
            0..query_rows.len(),
            &values,
            0..width,
            #[inline(always)]
            |row, column, sums| {
                add(
                    &mut context.row_mut(query_rows.start + row)[self.part.clone()][column..],
                    sums,
                );
            },
        );
    }

    /// How much each query attends to each key.
    fn weights(&self, queries: &PackedRows, keys: &PackedRows) -> PackedRows {
        let length = keys.len();
        let by_key = self.by_distance(keys, &self.position_queries, queries.len());
        let mut scores = self.by_distance(queries, &self.position_keys, length);
        queries.times(
            0..queries.len(),
            &PackedColumns::from(keys),
            0..length,
            #[inline(always)]
            |row, column, sums| add(&mut scores.row_mut(row)[MARGIN + column..], sums),
        );
        // Each score is the sum of three products.
        let scale = (3.0 * self.part.len() as f32).sqrt().recip();
        let mut weights = PackedRows::new(self.multiplier, queries.len(), length);
        for (query, scores) in scores.rows_mut().enumerate() {
            let scores = &mut scores[MARGIN..MARGIN + length.next_multiple_of(math::LANES)];
            // The row is padded to whole vectors, which is quicker. The padding gets no weight.
            scores[length..].fill(f32::MIN);
            with_widest_vectors(
                #[inline(always)]
                || {
                    for (score, by_key) in scores.iter_mut().zip(by_key.rows()) {
                        *score += by_key[MARGIN + query];
                    }
                    math::softmax(scores, scale);
                },
            );
            weights.push(&scores[..length]);
        }
        weights
    }

    /// For each token, from `MARGIN` on, its score at its distance from each of `others` tokens.
    fn by_distance(&self, tokens: &PackedRows, positions: &PackedColumns, others: usize) -> Matrix {
        let mut scores = Matrix::zeros(tokens.len(), others + 2 * MARGIN);
        for top in (0..tokens.len()).step_by(ROWS) {
            let rows = top..tokens.len().min(top + ROWS);
            let distances = self.centre + 1 - rows.end..self.centre - top + others;
            tokens.times(
                rows,
                positions,
                distances,
                #[inline(always)]
                |row, column, sums| {
                    let other = MARGIN + column + row - self.centre;
                    scores.row_mut(row)[other..other + COLUMNS].copy_from_slice(&sums);
                },
            );
        }
        scores
    }
}
