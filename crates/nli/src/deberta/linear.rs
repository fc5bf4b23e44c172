//! A dense layer.
//!
//! DeBERTa's activations have a few elements far larger than the rest, and rounding a vector to
//! 8 bits by its largest element would lose all the others. So each input and each row of weights
//! is first turned by one rotation, which spreads those elements evenly and changes no dot product.

use super::kernel::{LaneFormat, Multiplier, TURNS};
use super::math;
use super::matrix::Matrix;
use super::packed::{PackedColumns, PackedRows, add};

pub struct Linear {
    multiplier: Multiplier,
    weights: PackedColumns,
    bias: Vec<f32>,
}

impl Linear {
    /// `weights` has a row for each output.
    pub fn new(multiplier: Multiplier, weights: &Matrix, bias: Vec<f32>) -> Self {
        Self {
            multiplier,
            weights: PackedColumns::from(&pack(multiplier, &weights.values, weights.columns)),
            bias,
        }
    }

    pub fn apply(&self, input: &Matrix) -> Matrix {
        let outputs = self.bias.len();
        let mut values = Vec::with_capacity(input.rows().len() * outputs);
        // A band of rows, and its outputs, stay in the cache while the weights stream past.
        for band in input.values.chunks(TURNS * self.multiplier.rows * input.columns) {
            let packed = pack(self.multiplier, band, input.columns);
            let done = values.len();
            (0..packed.len()).for_each(|_| values.extend_from_slice(&self.bias));
            let target = &mut values[done..];
            packed.times(
                0..packed.len(),
                &self.weights,
                0..outputs,
                #[inline(always)]
                |row, column, sums| add(&mut target[row * outputs..][column..outputs], sums),
            );
        }
        Matrix { values, columns: outputs }
    }
}

fn pack(multiplier: Multiplier, values: &[f32], width: usize) -> PackedRows {
    let rows = values.chunks_exact(width);
    if multiplier.format != LaneFormat::Int8 || !width.is_multiple_of(4) {
        return PackedRows::of(multiplier, rows, width);
    }
    let mut packed = PackedRows::new(multiplier, rows.len(), width);
    let mut scratch = vec![0.0; 2 * width];
    rows.for_each(|row| packed.push(math::rotate(row, &mut scratch)));
    packed
}
