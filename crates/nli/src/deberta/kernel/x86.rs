//! Integer tiles for x86-64. They differ only in a register's width and in one instruction.

use std::arch::x86_64::*;
use std::mem::transmute;

use super::{COLUMNS, Kernel, Lane, LaneFormat, Multiplier, ROWS, Strip, TURNS, Tile, amx};

/// A multiplier whose `$step` adds the products of a strip's register and a row's lane to a sum.
macro_rules! multiplier {
    ($format:ident, $features:literal, $register:ty, $splat:ident, $step:expr) => {{
        /// How many columns two registers hold.
        const WIDTH: usize = 2 * size_of::<$register>() / size_of::<Lane>();

        #[target_feature(enable = $features)]
        unsafe fn tile(
            rows: &[Lane],
            stride: usize,
            columns: &[Strip],
            turn: usize,
            tile: &mut Tile,
        ) {
            /// How many bytes the prefetching moves on with each strip.
            const PACE: usize = size_of::<Strip>() / TURNS / (COLUMNS / WIDTH);
            let next = columns.as_ptr_range().end.cast::<i8>();
            let mut ahead = next.wrapping_add(turn * size_of_val(columns) / TURNS);
            for part in 0..COLUMNS / WIDTH {
                let mut sums = [[$splat(0); 2]; ROWS];
                for (at, strip) in columns.iter().enumerate() {
                    _mm_prefetch(ahead, _MM_HINT_T1);
                    ahead = ahead.wrapping_add(PACE);
                    let right: [Lane; WIDTH] = strip.0.as_chunks().0[part];
                    // SAFETY: both types are plain integers, and of one size.
                    let right: [$register; 2] = unsafe { transmute(right) };
                    for row in 0..ROWS {
                        // SAFETY: `Multiplier::tile` has checked the rows' lengths.
                        let lane = unsafe { *rows.get_unchecked(row * stride + at) };
                        let left = $splat(i32::from_ne_bytes(lane));
                        sums[row][0] = $step(sums[row][0], right[0], left);
                        sums[row][1] = $step(sums[row][1], right[1], left);
                    }
                }
                // SAFETY: as for `right`.
                let sums: [[i32; WIDTH]; ROWS] = unsafe { transmute(sums) };
                for row in 0..ROWS {
                    for column in 0..WIDTH {
                        tile.0[row][part * WIDTH + column] = sums[row][column] as f32;
                    }
                }
            }
        }
        Multiplier::of_vectors(LaneFormat::$format, tile)
    }};
}

pub fn available() -> Vec<Kernel> {
    let mut kernels = Vec::new();
    let has_avx512 = is_x86_feature_detected!("avx512bw");
    if has_avx512 && is_x86_feature_detected!("avx512vnni") {
        let precise =
            multiplier!(Int16, "avx512vnni", __m512i, _mm512_set1_epi32, _mm512_dpwssd_epi32);
        kernels.extend(amx::available().map(|quick| Kernel { name: "amx", precise, quick }));
        let quick =
            multiplier!(Int8, "avx512vnni", __m512i, _mm512_set1_epi32, _mm512_dpbusd_epi32);
        kernels.push(Kernel { name: "avx512-vnni", precise, quick });
    }
    if is_x86_feature_detected!("avxvnni") {
        let precise =
            multiplier!(Int16, "avxvnni", __m256i, _mm256_set1_epi32, _mm256_dpwssd_avx_epi32);
        let quick =
            multiplier!(Int8, "avxvnni", __m256i, _mm256_set1_epi32, _mm256_dpbusd_avx_epi32);
        kernels.push(Kernel { name: "avx-vnni", precise, quick });
    }
    // Without VNNI, sums of bytes take as many instructions as sums of 16 bits.
    if has_avx512 {
        let only = multiplier!(Int16, "avx512bw", __m512i, _mm512_set1_epi32, |sum, a, b| {
            _mm512_add_epi32(sum, _mm512_madd_epi16(a, b))
        });
        kernels.push(Kernel { name: "avx512", precise: only, quick: only });
    }
    if is_x86_feature_detected!("avx2") {
        let only = multiplier!(Int16, "avx2", __m256i, _mm256_set1_epi32, |sum, a, b| {
            _mm256_add_epi32(sum, _mm256_madd_epi16(a, b))
        });
        kernels.push(Kernel { name: "avx2", precise: only, quick: only });
    }
    kernels
}
