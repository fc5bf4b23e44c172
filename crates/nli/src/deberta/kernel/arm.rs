//! The tile of bytes for 64-bit ARM.

use std::arch::aarch64::{vcvtq_f32_s32, vdupq_n_s32, vld1q_s8, vst1q_f32};
use std::arch::{asm, is_aarch64_feature_detected};

use super::{COLUMNS, Kernel, Lane, LaneFormat, Multiplier, ROWS, Strip, Tile};

/// Half a tile's sums fill 24 of the 32 registers.
const REGISTERS: usize = 4;
const LANES: usize = 4;

pub fn available(precise: Multiplier) -> Option<Kernel> {
    let quick = Multiplier::of_vectors(LaneFormat::Int8, tile);
    is_aarch64_feature_detected!("dotprod").then_some(Kernel { name: "neon-dot", precise, quick })
}

#[target_feature(enable = "dotprod")]
unsafe fn tile(rows: &[Lane], stride: usize, columns: &[Strip], _turn: usize, tile: &mut Tile) {
    for part in (0..COLUMNS).step_by(REGISTERS * LANES) {
        let mut sums = [[vdupq_n_s32(0); REGISTERS]; ROWS];
        for (at, strip) in columns.iter().enumerate() {
            for (row, sums) in sums.iter_mut().enumerate() {
                // SAFETY: `Multiplier::tile` has checked the rows' lengths.
                let lane = unsafe { *rows.get_unchecked(row * stride + at) };
                let left = vdupq_n_s32(i32::from_ne_bytes(lane));
                for (register, sum) in sums.iter_mut().enumerate() {
                    let lanes = &strip.0[part + register * LANES..][..LANES];
                    // SAFETY: `lanes` has a register's worth, and the instruction only computes.
                    // Its intrinsic is not yet stable.
                    unsafe {
                        asm!(
                            "sdot {sum:v}.4s, {left:v}.16b, {right:v}.16b",
                            sum = inout(vreg) *sum,
                            left = in(vreg) left,
                            right = in(vreg) vld1q_s8(lanes.as_ptr().cast()),
                            options(pure, nomem, nostack, preserves_flags),
                        );
                    }
                }
            }
        }
        for (row, sums) in tile.0.iter_mut().zip(sums) {
            for (to, sum) in row[part..].as_chunks_mut::<LANES>().0.iter_mut().zip(sums) {
                // SAFETY: `to` has room for a register.
                unsafe { vst1q_f32(to.as_mut_ptr(), vcvtq_f32_s32(sum)) };
            }
        }
    }
}
