//! Reads a safetensors file into the pieces that a network is made of.

use std::fs::File;
use std::path::Path;

use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};
use memmap2::Mmap;
use safetensors::tensor::Metadata;
use safetensors::{Dtype, SafeTensors};

use super::kernel::Multiplier;
use super::linear::Linear;
use super::math::{self, with_widest_vectors};
use super::matrix::Matrix;

/// A mapped file. Most of it is the table of word embeddings, of which a text touches few rows.
pub struct Weights {
    file: Mmap,
    metadata: Metadata,
    data_start: usize,
}

impl Weights {
    pub fn open(path: &Path) -> Result<Self, String> {
        let file = File::open(path).map_err(|error| error.to_string())?;
        // SAFETY: a model's files are put in place by a rename and never written again.
        let file = unsafe { Mmap::map(&file) }.map_err(|error| error.to_string())?;
        let (header, metadata) =
            SafeTensors::read_metadata(&file).map_err(|error| error.to_string())?;
        Ok(Self { file, metadata, data_start: size_of::<u64>() + header })
    }

    pub fn tensor(&self, name: &str, shape: &[usize]) -> Result<Tensor<'_>, String> {
        let info = self.metadata.info(name).ok_or_else(|| format!("it has no tensor {name}"))?;
        if info.shape != shape {
            return Err(format!("{name} has the shape {:?}, not {shape:?}", info.shape));
        }
        let decode: fn(&[u8]) -> Vec<f32> = match info.dtype {
            Dtype::F32 => |bytes| decode(bytes, f32::from_le_bytes),
            Dtype::F16 => |bytes| decode(bytes, f16::from_le_bytes).to_f32_vec(),
            Dtype::BF16 => |bytes| decode(bytes, bf16::from_le_bytes).to_f32_vec(),
            other => return Err(format!("{name} holds {other}, not F32, F16 or BF16")),
        };
        let (start, end) = info.data_offsets;
        let bytes = &self.file[self.data_start..][start..end];
        Ok(Tensor { bytes, row_bytes: bytes.len() / shape[0].max(1), decode })
    }

    pub fn linear(
        &self,
        multiplier: Multiplier,
        name: &str,
        inputs: usize,
        outputs: usize,
    ) -> Result<Linear, String> {
        let values = self.tensor(&format!("{name}.weight"), &[outputs, inputs])?.values();
        let bias = self.tensor(&format!("{name}.bias"), &[outputs])?.values();
        Ok(Linear::new(multiplier, &Matrix { values, columns: inputs }, bias))
    }

    pub fn norm(&self, name: &str, size: usize, epsilon: f32) -> Result<Norm, String> {
        let weight = self.tensor(&format!("{name}.weight"), &[size])?.values();
        let bias = self.tensor(&format!("{name}.bias"), &[size])?.values();
        Ok(Norm { weight, bias, epsilon })
    }
}

fn decode<const N: usize, T>(bytes: &[u8], one: impl Fn([u8; N]) -> T) -> Vec<T> {
    bytes.as_chunks().0.iter().copied().map(one).collect()
}

pub struct Tensor<'a> {
    pub bytes: &'a [u8],
    row_bytes: usize,
    decode: fn(&[u8]) -> Vec<f32>,
}

impl Tensor<'_> {
    pub fn values(&self) -> Vec<f32> {
        (self.decode)(self.bytes)
    }

    pub fn row(&self, row: usize) -> Vec<f32> {
        (self.decode)(&self.bytes[row * self.row_bytes..][..self.row_bytes])
    }
}

/// A layer normalisation.
pub struct Norm {
    weight: Vec<f32>,
    bias: Vec<f32>,
    epsilon: f32,
}

impl Norm {
    pub fn apply(&self, mut matrix: Matrix) -> Matrix {
        with_widest_vectors(
            #[inline(always)]
            || {
                for row in matrix.rows_mut() {
                    math::standardise(row, self.epsilon);
                    for ((value, weight), bias) in row.iter_mut().zip(&self.weight).zip(&self.bias)
                    {
                        *value = *value * weight + bias;
                    }
                }
            },
        );
        matrix
    }

    pub fn apply_to_sum(&self, mut matrix: Matrix, residual: &Matrix) -> Matrix {
        matrix.values.iter_mut().zip(&residual.values).for_each(|(value, add)| *value += add);
        self.apply(matrix)
    }
}
