//! Row-major matrices and their product.

use std::ops::Range;

#[derive(Clone)]
pub struct Matrix {
    pub values: Vec<f32>,
    pub columns: usize,
}

impl Matrix {
    pub fn zeros(rows: usize, columns: usize) -> Self {
        Self { values: vec![0.0; rows * columns], columns }
    }

    pub fn rows(&self) -> usize {
        self.values.len() / self.columns
    }

    pub fn row(&self, row: usize) -> &[f32] {
        &self.values[row * self.columns..][..self.columns]
    }

    pub fn rows_mut(&mut self) -> impl Iterator<Item = &mut [f32]> {
        self.values.chunks_exact_mut(self.columns)
    }

    pub fn select(&self, rows: impl Iterator<Item = usize>) -> Self {
        Self { values: rows.flat_map(|row| self.row(row)).copied().collect(), ..*self }
    }

    pub fn view(&self) -> View<'_> {
        self.block(0..self.rows(), 0..self.columns)
    }

    pub fn block(&self, rows: Range<usize>, columns: Range<usize>) -> View<'_> {
        assert!(rows.end <= self.rows() && columns.end <= self.columns, "a block lies inside");
        View {
            values: &self.values[rows.start * self.columns + columns.start..],
            shape: [rows.len(), columns.len()],
            strides: [self.columns as isize, 1],
        }
    }

    /// Adds `left × right` to this matrix.
    pub fn add_product(&mut self, left: View, right: View) {
        let ([rows, depth], [right_depth, columns]) = (left.shape, right.shape);
        assert_eq!((rows, columns, depth), (self.rows(), self.columns, right_depth));
        // SAFETY: a view is made only by `block`, which keeps it inside its matrix, and the shapes
        // agree. The destination is borrowed mutably, so it overlaps neither factor.
        unsafe {
            gemm::gemm(
                rows,
                columns,
                depth,
                self.values.as_mut_ptr(),
                1,
                columns as isize,
                true,
                left.values.as_ptr(),
                left.strides[1],
                left.strides[0],
                right.values.as_ptr(),
                right.strides[1],
                right.strides[0],
                1.0,
                1.0,
                false,
                false,
                false,
                gemm::Parallelism::None,
            );
        }
    }
}

/// A block of a matrix, perhaps transposed.
#[derive(Clone, Copy)]
pub struct View<'a> {
    values: &'a [f32],
    shape: [usize; 2],
    strides: [isize; 2],
}

impl View<'_> {
    pub fn transposed(mut self) -> Self {
        self.shape.reverse();
        self.strides.reverse();
        self
    }

    pub fn times(self, right: View) -> Matrix {
        let mut product = Matrix::zeros(self.shape[0], right.shape[1]);
        product.add_product(self, right);
        product
    }
}
