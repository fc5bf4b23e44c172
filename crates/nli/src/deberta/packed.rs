//! The two sides of a matrix product, in the format of a multiplier.

use std::ops::Range;

use super::kernel::{CACHE_LINE_LANES, COLUMNS, Lane, LaneFormat, Multiplier, OFFSET, Strip, Tile};
use super::math::{self, with_widest_vectors};

/// In 16 bits, each vector is scaled to this length. No element then overflows, and no dot product
/// overflows 32 bits.
const LENGTH: f32 = 32_000.0;

/// Keeps rows whose length is a power of two from crowding into one set of the cache.
const GAP: usize = CACHE_LINE_LANES;

/// The left side of a product.
pub struct PackedRows {
    multiplier: Multiplier,
    lanes: Vec<Lane>,
    /// Where the first row starts, at the start of a line.
    first: usize,
    /// The lanes in a row.
    depth: usize,
    corrections: Vec<Correction>,
}

/// What turns one row's integer sums back into products.
#[derive(Clone, Copy)]
struct Correction {
    /// Restores the row's size.
    scale: f32,
    /// What the offset in a strip's bytes adds to each sum.
    excess: f32,
}

impl PackedRows {
    /// Room for `rows` rows of `width` elements.
    pub fn new(multiplier: Multiplier, rows: usize, width: usize) -> Self {
        let depth = match multiplier.format {
            LaneFormat::Float => width,
            LaneFormat::Int16 => width.div_ceil(2),
            LaneFormat::Int8 => width.div_ceil(4),
        };
        let depth = depth.next_multiple_of(multiplier.step);
        // Rows of zeros fill the last tile.
        let lanes =
            vec![[0; 4]; CACHE_LINE_LANES + rows.next_multiple_of(multiplier.rows) * (depth + GAP)];
        let first = (CACHE_LINE_LANES
            - lanes.as_ptr().addr() / size_of::<Lane>() % CACHE_LINE_LANES)
            % CACHE_LINE_LANES;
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
        self.corrections.push(with_widest_vectors(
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
        right: &PackedColumns,
        columns: Range<usize>,
        mut take: impl FnMut(usize, usize, [f32; COLUMNS]),
    ) {
        assert_eq!(self.depth, right.depth);
        let height = self.multiplier.rows;
        let tile = &mut Tile::default();
        with_widest_vectors(
            #[inline(always)]
            || {
                for panel in columns.start / COLUMNS..columns.end.div_ceil(COLUMNS) {
                    let strips = &right.strips[panel * self.depth..][..self.depth];
                    let scales = &right.scales[panel];
                    for top in rows.clone().step_by(height) {
                        let left = self.starting_at(top);
                        self.multiplier.tile(left, self.depth + GAP, strips, top / height, tile);
                        for (row, sums) in (top..rows.end).zip(&tile.0[..height]) {
                            let Correction { scale, excess } = self.corrections[row];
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

/// Writes the row to `bytes`, and returns its correction.
#[inline(always)]
fn round(row: &[f32], format: LaneFormat, bytes: &mut [u8]) -> Correction {
    let scale = match format {
        LaneFormat::Float => 1.0,
        LaneFormat::Int16 => math::length(row) / LENGTH,
        LaneFormat::Int8 => math::largest_magnitude(row) / f32::from(i8::MAX),
    };
    let inverse = scale.max(f32::MIN_POSITIVE).recip();
    let mut sum = 0;
    match format {
        LaneFormat::Float => {
            for (to, value) in bytes.as_chunks_mut().0.iter_mut().zip(row) {
                *to = value.to_ne_bytes();
            }
        }
        LaneFormat::Int16 => {
            for (to, value) in bytes.as_chunks_mut().0.iter_mut().zip(row) {
                *to = (math::nearest_integer(value * inverse) as i16).to_ne_bytes();
            }
        }
        LaneFormat::Int8 => {
            for (to, value) in bytes.iter_mut().zip(row) {
                let integer = math::nearest_integer(value * inverse);
                *to = integer as u8;
                sum += integer;
            }
        }
    }
    Correction { scale, excess: f32::from(OFFSET) * sum as f32 }
}

/// The right side of a product. Each of its columns is made from a row of [`PackedRows`].
pub struct PackedColumns {
    /// A panel is as many columns as a tile has. Each panel has `depth` strips, one for each lane.
    strips: Vec<Strip>,
    depth: usize,
    scales: Vec<[f32; COLUMNS]>,
}

impl From<&PackedRows> for PackedColumns {
    fn from(rows: &PackedRows) -> Self {
        let depth = rows.depth;
        let panels = rows.len().div_ceil(COLUMNS);
        let mut strips = vec![Strip::default(); panels * depth];
        let mut scales = vec![[0.0; COLUMNS]; panels];
        let offset = if rows.multiplier.format == LaneFormat::Int8 { OFFSET } else { 0 };
        let lane_offset = u32::from_ne_bytes([offset; 4]);
        for (number, Correction { scale, .. }) in rows.corrections.iter().enumerate() {
            let panel = number / COLUMNS;
            let column = number % COLUMNS;
            scales[panel][column] = *scale;
            for (strip, lane) in
                strips[panel * depth..].iter_mut().zip(&rows.starting_at(number)[..depth])
            {
                strip.0[column] = (u32::from_ne_bytes(*lane) ^ lane_offset).to_ne_bytes();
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
            let mut left: Vec<_> = wave(rows, 0.7).collect();
            let right: Vec<_> = wave(columns, 1.3).collect();
            left[..width].fill(0.0);
            left[width] = -900.0;
            for multiplier in Kernel::available().into_iter().flat_map(|kernel| [kernel.precise, kernel.quick]) {
                let pack = |values: &[f32]| PackedRows::of(multiplier, values.chunks(width), width);
                let mut found = vec![vec![f32::NAN; columns + COLUMNS]; rows];
                pack(&left).times(0..rows, &PackedColumns::from(&pack(&right)), 0..columns, |row, at, sums| {
                    found[row][at..at + COLUMNS].copy_from_slice(&sums);
                });
                let share = if multiplier.format == LaneFormat::Int8 { 2e-2 } else { 2e-4 };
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
