//! The tile of bytes for Intel's matrix registers, whose intrinsics are not yet stable.

use std::arch::asm;
use std::arch::x86_64::__cpuid_count;

use super::{CACHE_LINE_LANES, Lane, LaneFormat, MOST_ROWS, Multiplier, Strip, TURNS, Tile};

/// Palette 1, with 64 bytes a row and 16 rows in each of the eight registers. Four registers then
/// hold a tile's sums, two its rows and two its columns.
static SHAPES: [[u16; 8]; 4] =
    [[1, 0, 0, 0, 0, 0, 0, 0], [64; 8], [0; 8], [0x1010, 0x1010, 0x1010, 0x1010, 0, 0, 0, 0]];

/// Only for a CPU that is known to have AVX-512.
pub fn available() -> Option<Multiplier> {
    const TILES_AND_BYTES: u32 = 1 << 24 | 1 << 25;
    let has_tiles = __cpuid_count(7, 0).edx & TILES_AND_BYTES == TILES_AND_BYTES;
    let multiplier =
        Multiplier { format: LaneFormat::Int8, rows: MOST_ROWS, step: CACHE_LINE_LANES, tile };
    (has_tiles && is_permitted()).then_some(multiplier)
}

/// Linux lets a process use the registers once it has asked, since they enlarge its saved state.
fn is_permitted() -> bool {
    const ARCH_PRCTL: isize = 158;
    const ARCH_REQ_XCOMP_PERM: usize = 0x1023;
    const XFEATURE_XTILEDATA: usize = 18;
    let mut result = ARCH_PRCTL;
    if cfg!(target_os = "linux") {
        // SAFETY: the call touches none of our memory.
        unsafe {
            asm!(
                "syscall",
                inout("rax") result,
                in("rdi") ARCH_REQ_XCOMP_PERM,
                in("rsi") XFEATURE_XTILEDATA,
                out("rcx") _,
                out("r11") _,
                options(nostack),
            );
        }
    }
    result == 0
}

#[target_feature(enable = "avx512f")]
unsafe fn tile(rows: &[Lane], stride: usize, columns: &[Strip], turn: usize, tile: &mut Tile) {
    let next = columns.as_ptr_range().end.cast::<u8>();
    // SAFETY: `Multiplier::tile` has checked the rows' lengths, only whole steps of the columns are
    // read, and `tile` has room for four registers.
    unsafe {
        asm!(
            // This also zeroes the sums.
            "ldtilecfg [{shapes}]",
            "jmp 3f",
            "2:",
            ".rept {lines_ahead}",
            "prefetcht1 [{ahead}]",
            "add {ahead}, 64",
            ".endr",
            "tileloaddt1 tmm4, [{upper} + {stride} * 4]",
            "tileloadd tmm6, [{strips} + {width}]",
            "tdpbsud tmm0, tmm4, tmm6",
            "tileloadd tmm7, [{strips} + {width} + 64]",
            "tdpbsud tmm1, tmm4, tmm7",
            "tileloaddt1 tmm5, [{lower} + {stride} * 4]",
            "tdpbsud tmm2, tmm5, tmm6",
            "tdpbsud tmm3, tmm5, tmm7",
            "add {upper}, 64",
            "add {lower}, 64",
            "add {strips}, {step}",
            "3:",
            "sub {steps}, 1",
            "jae 2b",
            "tilestored [{tile} + {width}], tmm0",
            "tilestored [{tile} + {width} + 64], tmm1",
            "tilestored [{tile} + {width} + {half}], tmm2",
            "tilestored [{tile} + {width} + {half} + 64], tmm3",
            shapes = in(reg) &SHAPES,
            ahead = inout(reg) next.wrapping_add(turn * size_of_val(columns) / TURNS) => _,
            upper = inout(reg) rows.as_ptr() => _,
            lower = inout(reg) rows[MOST_ROWS / 2 * stride..].as_ptr() => _,
            stride = in(reg) stride,
            strips = inout(reg) columns.as_ptr() => _,
            steps = inout(reg) columns.len() / CACHE_LINE_LANES => _,
            // A row of sums is as wide as a strip.
            width = in(reg) size_of::<Strip>(),
            tile = in(reg) tile.0.as_mut_ptr(),
            step = const CACHE_LINE_LANES * size_of::<Strip>(),
            lines_ahead = const CACHE_LINE_LANES * size_of::<Strip>() / TURNS / 64,
            half = const size_of::<Tile>() / 2,
            out("tmm0") _, out("tmm1") _, out("tmm2") _, out("tmm3") _,
            out("tmm4") _, out("tmm5") _, out("tmm6") _, out("tmm7") _,
            options(nostack),
        );
    }
    for sum in tile.0.as_flattened_mut() {
        *sum = sum.to_bits().cast_signed() as f32;
    }
}
