//! The innermost loop of a matrix product, once for each family of instructions.

#[cfg(target_arch = "x86_64")]
mod amx;
#[cfg(target_arch = "aarch64")]
mod arm;
#[cfg(target_arch = "x86_64")]
mod x86;

use super::math;

/// A tile of sums fills twelve registers of 512 bits. Narrower registers take it in parts.
pub const ROWS: usize = 6;
pub const COLUMNS: usize = 32;
/// Matrix registers take a taller tile.
const MOST_ROWS: usize = 32;
/// How many tiles in a row use the same columns of a large product.
pub const TURNS: usize = 8;

/// As many neighbouring elements of a vector as fit in four bytes, which one instruction
/// multiplies and adds.
pub type Lane = [u8; 4];

/// The lanes in a line of the cache.
pub const CACHE_LINE_LANES: usize = 16;

/// One lane of each of a tile's columns.
#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
pub struct Strip(pub [Lane; COLUMNS]);

/// The block of a product that one call of a [`Multiplier`] computes.
#[derive(Default)]
#[repr(C, align(64))]
pub struct Tile(pub [[f32; COLUMNS]; MOST_ROWS]);

/// Added to the bytes of a strip, since x86 multiplies unsigned bytes by signed ones. ARM
/// multiplies signed by signed.
pub const OFFSET: u8 = if cfg!(target_arch = "x86_64") { 128 } else { 0 };

/// What a lane holds.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum LaneFormat {
    Float,
    /// Two integers, which round about as finely as the half floats that models ship in.
    #[cfg_attr(not(target_arch = "x86_64"), expect(dead_code))]
    Int16,
    /// Four integers, at twice the speed again. A strip's are stored with [`OFFSET`] added.
    Int8,
}

/// Needs a CPU that has the instructions, and what [`Multiplier::tile`] asserts.
type Multiply = unsafe fn(&[Lane], usize, &[Strip], usize, &mut Tile);

/// A function that computes a tile, and the layout that it needs.
#[derive(Clone, Copy)]
pub struct Multiplier {
    pub format: LaneFormat,
    /// How many rows of a tile it fills.
    pub rows: usize,
    /// It reads this many lanes of a row at a time.
    pub step: usize,
    tile: Multiply,
}

impl Multiplier {
    fn of_vectors(format: LaneFormat, tile: Multiply) -> Self {
        Self { format, rows: ROWS, step: 1, tile }
    }

    /// The dot product of each row with each column. The rows start `stride` lanes apart.
    ///
    /// Meanwhile it may fetch one of the [`TURNS`] parts of the memory that follows the columns.
    /// The next columns are there, and waiting for them would take a fifth of the time.
    #[inline(always)]
    pub fn tile(
        self,
        rows: &[Lane],
        stride: usize,
        columns: &[Strip],
        turn: usize,
        tile: &mut Tile,
    ) {
        assert!(rows.len() >= self.rows * stride && stride >= columns.len());
        // SAFETY: only `Kernel::available` makes a multiplier, and it asks the CPU first.
        unsafe { (self.tile)(rows, stride, columns, turn % TURNS, tile) }
    }
}

/// The arithmetic for one kind of CPU.
#[derive(Clone, Copy)]
pub struct Kernel {
    pub name: &'static str,
    /// For attention, which counts on a tile of [`ROWS`] rows.
    pub(super) precise: Multiplier,
    /// For the large products, which can stand some rounding.
    pub(super) quick: Multiplier,
}

impl Kernel {
    /// Those that this CPU can run, fastest first.
    pub fn available() -> Vec<Self> {
        let floats = Multiplier::of_vectors(LaneFormat::Float, float_tile);
        let mut kernels = Vec::new();
        #[cfg(target_arch = "x86_64")]
        kernels.extend(x86::available());
        #[cfg(target_arch = "aarch64")]
        kernels.extend(arm::available(floats));
        kernels.push(Self { name: "float", precise: floats, quick: floats });
        kernels
    }

    /// The one of that name, or else the fastest.
    pub fn named(name: Option<&str>) -> Result<Self, String> {
        let kernels = Self::available();
        let found = kernels.iter().find(|kernel| name.is_none_or(|name| name == kernel.name));
        found.copied().ok_or_else(|| {
            let names: Vec<_> = kernels.iter().map(|kernel| kernel.name).collect();
            format!(
                "this CPU has no kernel `{}`; it has {}",
                name.unwrap_or_default(),
                names.join(", ")
            )
        })
    }

    /// Whether it rounds to 8 bits, which moves a score a little.
    pub fn is_rough(self) -> bool {
        self.quick.format == LaneFormat::Int8
    }
}

/// Plain Rust that the compiler vectorises with what every CPU of a kind has: NEON, or SSE.
unsafe fn float_tile(
    rows: &[Lane],
    stride: usize,
    columns: &[Strip],
    _turn: usize,
    tile: &mut Tile,
) {
    /// The columns in two registers of 128 bits.
    const PART: usize = 8;
    for part in (0..COLUMNS).step_by(PART) {
        let mut sums = [[0.0; PART]; ROWS];
        for (at, strip) in columns.iter().enumerate() {
            let right: &[Lane; PART] = &strip.0.as_chunks().0[part / PART];
            for (row, sums) in sums.iter_mut().enumerate() {
                // SAFETY: `Multiplier::tile` has checked the rows' lengths.
                let left = f32::from_ne_bytes(unsafe { *rows.get_unchecked(row * stride + at) });
                for column in 0..PART {
                    let right = f32::from_ne_bytes(right[column]);
                    sums[column] = math::multiply_add(left, right, sums[column]);
                }
            }
        }
        for (row, sums) in tile.0.iter_mut().zip(&sums) {
            row[part..part + PART].copy_from_slice(sums);
        }
    }
}
