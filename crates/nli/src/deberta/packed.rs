//! The two sides of a matrix product, in the format of a multiplier.

use std::ops::Range;

use super::kernel::{COLUMNS, Format, LINE, Lane, Multiplier, OFFSET, Strip, Tile};
use super::math::{self, widest};

/// In 16 bits, each vector is scaled to this length. No element then overflows, and no dot product
/// overflows 32 bits.
const LENGTH: f32 = 32_000.0;

/// Keeps rows whose length is a power of two from crowding into one set of the cache.
const GAP: usize = LINE;

/// The left side.
pub struct Rows {
    multiplier: Multiplier,
    lanes: Vec<Lane>,
    /// Where the first row starts, at the start of a line.
    first: usize,
    /// The lanes in a row.
    depth: usize,
    /// For each row, what restores its size, and what the offset in a strip's bytes adds to its sums.
    corrections: Vec<(f32, f32)>,
}

impl Rows {
    /// Room for `rows` rows of `width` elements.
    pub fn new(multiplier: Multiplier, rows: usize, width: usize) -> Self {
        let depth = match multiplier.format {
            Format::Float => width,
            Format::Int16 => width.div_ceil(2),
            Format::Int8 => width.div_ceil(4),
        };
        let depth = depth.next_multiple_of(multiplier.step);
        // Rows of zeros fill the last tile.
        let lanes = vec![[0; 4]; LINE + rows.next_multiple_of(multiplier.rows) * (depth + GAP)];
        let first = (LINE - lanes.as_ptr().addr() / size_of::<Lane>() % LINE) % LINE;
        Self { multiplier, lanes, first, depth, corrections: Vec::with_capacity(rows) }
    }

    pub fn of<'a>(
        multiplier: Multiplier,
        rows: impl ExactSizeIterator<Item = &'a [f32]>,
        width: usize,
    ) -> Self {
        let mut packed = Self::new(multiplier, rows.len(), width);
        rows.for_each(|row| packed.push(row));
        packed
    }

    pub fn push(&mut self, row: &[f32]) {
        let start = self.first + self.len() * (self.depth + GAP);
        let bytes = self.lanes[start..start + self.depth].as_flattened_mut();
        let format = self.multiplier.format;
        self.corrections.push(widest(
            #[inline(always)]
            || round(row, format, bytes),
        ));
    }

    pub fn len(&self) -> usize {
        self.corrections.len()
    }

    #[inline(always)]
    fn starting_at(&self, row: usize) -> &[Lane] {
        &self.lanes[self.first + row * (self.depth + GAP)..]
    }

    /// Gives `take` each row's number, a column's, and the products from that column on. The
    /// rows start at the top of a tile. The columns are widened to whole tiles, and those past the
    /// last one are zeros.
    #[inline(always)]
    pub fn times(
        &self,
        rows: Range<usize>,
        right: &Columns,
        columns: Range<usize>,
        mut take: impl FnMut(usize, usize, [f32; COLUMNS]),
    ) {
        assert_eq!(self.depth, right.depth);
        let (height, tile) = (self.multiplier.rows, &mut Tile::default());
        widest(
            #[inline(always)]
            || {
                for panel in columns.start / COLUMNS..columns.end.div_ceil(COLUMNS) {
                    let strips = &right.strips[panel * self.depth..][..self.depth];
                    let scales = &right.scales[panel];
                    for top in rows.clone().step_by(height) {
                        let left = self.starting_at(top);
                        self.multiplier.tile(left, self.depth + GAP, strips, top / height, tile);
                        for (row, sums) in (top..rows.end).zip(&tile.0[..height]) {
                            let (scale, excess) = self.corrections[row];
                            let mut products = [0.0; COLUMNS];
                            for at in 0..COLUMNS {
                                products[at] = (sums[at] - excess) * scale * scales[at];
                            }
                            take(row, panel * COLUMNS, products);
                        }
                    }
                }
            },
        );
    }
}

/// Adds as many of the products as `target` has room for.
#[inline(always)]
pub fn add(target: &mut [f32], mut products: [f32; COLUMNS]) {
    // Read whole and then written whole, the usual case takes a few vector instructions.
    if let Some(target) = target.first_chunk_mut::<COLUMNS>() {
        for at in 0..COLUMNS {
            products[at] += target[at];
        }
        *target = products;
    } else {
        target.iter_mut().zip(products).for_each(|(to, product)| *to += product);
    }
}

/// Writes the row to `bytes`, and returns its corrections.
#[inline(always)]
fn round(row: &[f32], format: Format, bytes: &mut [u8]) -> (f32, f32) {
    let scale = match format {
        Format::Float => 1.0,
        Format::Int16 => math::length(row) / LENGTH,
        Format::Int8 => math::largest_magnitude(row) / f32::from(i8::MAX),
    };
    let inverse = scale.max(f32::MIN_POSITIVE).recip();
    let mut sum = 0;
    match format {
        Format::Float => {
            for (to, value) in bytes.as_chunks_mut().0.iter_mut().zip(row) {
                *to = value.to_ne_bytes();
            }
        }
        Format::Int16 => {
            for (to, value) in bytes.as_chunks_mut().0.iter_mut().zip(row) {
                *to = (math::nearest_integer(value * inverse) as i16).to_ne_bytes();
            }
        }
        Format::Int8 => {
            for (to, value) in bytes.iter_mut().zip(row) {
                let integer = math::nearest_integer(value * inverse);
                *to = integer as u8;
                sum += integer;
            }
        }
    }
    (scale, f32::from(OFFSET) * sum as f32)
}

/// The right side: each of its columns was a row.
pub struct Columns {
    /// For each panel of a tile's width, each lane.
    strips: Vec<Strip>,
    depth: usize,
    scales: Vec<[f32; COLUMNS]>,
}

impl From<&Rows> for Columns {
    fn from(rows: &Rows) -> Self {
        let (depth, panels) = (rows.depth, rows.len().div_ceil(COLUMNS));
        let mut strips = vec![Strip::default(); panels * depth];
        let mut scales = vec![[0.0; COLUMNS]; panels];
        let offset = if rows.multiplier.format == Format::Int8 { OFFSET } else { 0 };
        let offset = u32::from_ne_bytes([offset; 4]);
        for (number, (scale, _)) in rows.corrections.iter().enumerate() {
            let (panel, column) = (number / COLUMNS, number % COLUMNS);
            scales[panel][column] = *scale;
            for (strip, lane) in
                strips[panel * depth..].iter_mut().zip(&rows.starting_at(number)[..depth])
            {
                strip.0[column] = (u32::from_ne_bytes(*lane) ^ offset).to_ne_bytes();
            }
        }
        Self { strips, depth, scales }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;
    use crate::deberta::Kernel;

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 24, ..Config::default() })]

        #[test]
        fn every_multiplier_gives_the_product_of_any_shape_despite_outliers_and_zeros(
            rows in 2..150_usize, columns in 1..70_usize, width in 1..70_usize
        ) {
            let wave = |count, pace: f32| (0..count * width).map(move |at| (at as f32 * pace).sin());
            let (mut left, right): (Vec<_>, Vec<_>) = (wave(rows, 0.7).collect(), wave(columns, 1.3).collect());
            left[..width].fill(0.0);
            left[width] = -900.0;
            for multiplier in Kernel::available().into_iter().flat_map(|it| [it.precise, it.quick]) {
                let pack = |values: &[f32]| Rows::of(multiplier, values.chunks(width), width);
                let mut found = vec![vec![f32::NAN; columns + COLUMNS]; rows];
                pack(&left).times(0..rows, &Columns::from(&pack(&right)), 0..columns, |row, at, sums| {
                    found[row][at..at + COLUMNS].copy_from_slice(&sums);
                });
                let share = if multiplier.format == Format::Int8 { 2e-2 } else { 2e-4 };
                for (row, found) in left.chunks(width).zip(found) {
                    for (column, found) in right.chunks(width).zip(found) {
                        let expected: f32 = row.iter().zip(column).map(|(a, b)| a * b).sum();
                        let bound = share * math::length(row) * math::length(column);
                        prop_assert!((found - expected).abs() <= bound, "{found} is not {expected}");
                    }
                }
            }
        }
    }
}
