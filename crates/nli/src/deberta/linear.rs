//! A dense layer.
//!
//! DeBERTa's activations have a few elements far larger than the rest, and rounding a vector to
//! 8 bits by its largest element would lose all the others. So each input and each row of weights
//! is first turned by one rotation, which spreads those elements evenly and changes no dot product.

use super::kernel::{Format, Multiplier, TURNS};
use super::math;
use super::matrix::Matrix;
use super::packed::{Columns, Rows, add};

pub struct Linear {
    multiplier: Multiplier,
    weights: Columns,
    bias: Vec<f32>,
}

impl Linear {
    /// `weights` has a row for each output.
    pub fn new(multiplier: Multiplier, weights: &Matrix, bias: Vec<f32>) -> Self {
        Self {
            multiplier,
            weights: Columns::from(&pack(multiplier, &weights.values, weights.columns)),
            bias,
        }
    }

    pub fn apply(&self, input: &Matrix) -> Matrix {
        let outputs = self.bias.len();
        let mut values = Vec::with_capacity(input.rows().len() * outputs);
        // A band of rows, and its outputs, stay in the cache while the weights stream past.
        for band in input.values.chunks(TURNS * self.multiplier.rows * input.columns) {
            let (band, done) = (pack(self.multiplier, band, input.columns), values.len());
            (0..band.len()).for_each(|_| values.extend_from_slice(&self.bias));
            let target = &mut values[done..];
            band.times(
                0..band.len(),
                &self.weights,
                0..outputs,
                #[inline(always)]
                |row, column, sums| add(&mut target[row * outputs..][column..outputs], sums),
            );
        }
        Matrix { values, columns: outputs }
    }
}

fn pack(multiplier: Multiplier, values: &[f32], width: usize) -> Rows {
    let rows = values.chunks_exact(width);
    if multiplier.format != Format::Int8 || !width.is_multiple_of(4) {
        return Rows::of(multiplier, rows, width);
    }
    let (mut packed, mut room) = (Rows::new(multiplier, rows.len(), width), vec![0.0; 2 * width]);
    rows.for_each(|row| packed.push(math::rotate(row, &mut room)));
    packed
}
