//! A row-major matrix.

use std::ops::Range;
use std::slice::{ChunksExact, ChunksExactMut};

#[derive(Clone)]
pub struct Matrix {
    pub values: Vec<f32>,
    pub columns: usize,
}

impl Matrix {
    pub fn zeros(rows: usize, columns: usize) -> Self {
        Self { values: vec![0.0; rows * columns], columns }
    }

    pub fn row(&self, row: usize) -> &[f32] {
        &self.values[row * self.columns..][..self.columns]
    }

    #[inline(always)]
    pub fn row_mut(&mut self, row: usize) -> &mut [f32] {
        &mut self.values[row * self.columns..][..self.columns]
    }

    pub fn rows(&self) -> ChunksExact<'_, f32> {
        self.values.chunks_exact(self.columns)
    }

    pub fn rows_mut(&mut self) -> ChunksExactMut<'_, f32> {
        self.values.chunks_exact_mut(self.columns)
    }

    pub fn select(&self, rows: impl Iterator<Item = usize>) -> Self {
        Self { values: rows.flat_map(|row| self.row(row)).copied().collect(), ..*self }
    }

    /// The given columns of each of the given rows.
    pub fn block(
        &self,
        rows: impl ExactSizeIterator<Item = usize>,
        columns: &Range<usize>,
    ) -> impl ExactSizeIterator<Item = &[f32]> {
        rows.map(|row| &self.row(row)[columns.clone()])
    }
}
