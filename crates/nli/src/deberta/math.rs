//! Element-wise functions, free of branches and library calls so that the compiler vectorises
//! them.

use std::f32::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

pub const LANES: usize = 16;

/// Adding this to a small float leaves the nearest integer in the low bits of the mantissa.
const ROUND: f32 = 12_582_912.0;

/// Runs a loop compiled for the widest vectors that the CPU has. Only what is inlined gains.
#[inline(always)]
pub fn with_widest_vectors<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "avx512bw")]
        fn with_avx512<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        #[target_feature(enable = "avx2")]
        fn with_avx2<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        if is_x86_feature_detected!("avx512bw") {
            // SAFETY: the CPU has AVX-512.
            return unsafe { with_avx512(work) };
        } else if is_x86_feature_detected!("avx2") {
            // SAFETY: the CPU has AVX2.
            return unsafe { with_avx2(work) };
        }
    }
    work()
}

/// In one instruction only where every CPU of the kind has it; elsewhere that is a library call.
#[inline(always)]
pub fn multiply_add(a: f32, b: f32, sum: f32) -> f32 {
    if cfg!(target_arch = "aarch64") { a.mul_add(b, sum) } else { a * b + sum }
}

/// Rotates a vector, whose width is a multiple of four, so that each element is spread over hundreds
/// of others. It is a Walsh-Hadamard transform, in passes that are all alike. `scratch` is
/// twice as long as the vector.
pub fn rotate<'a>(values: &[f32], scratch: &'a mut [f32]) -> &'a [f32] {
    #[inline(always)]
    fn pass(from: &[f32], to: &mut [[f32; 4]]) {
        let quarter = |number: usize| &from[number * to.len()..][..to.len()];
        let a = quarter(0);
        let b = quarter(1);
        let c = quarter(2);
        let d = quarter(3);
        for at in 0..to.len() {
            let half = (a[at] + b[at] + c[at] + d[at]) * 0.5;
            to[at] = [half - a[at], half - b[at], half - c[at], half - d[at]];
        }
    }
    let (mut done, mut spare) = scratch.split_at_mut(values.len());
    for number in 0..values.len().ilog(4).min(4) {
        let from = if number == 0 { values } else { &*done };
        let to = spare.as_chunks_mut().0;
        with_widest_vectors(
            #[inline(always)]
            || pass(from, to),
        );
        std::mem::swap(&mut done, &mut spare);
    }
    done
}

/// The exact GELU, with the error function of Abramowitz and Stegun (7.1.26; within 1.5e-7).
pub fn gelu(values: &mut [f32]) {
    const TERMS: [f32; 6] =
        [1.061_405_4, -1.453_152_1, 1.421_413_8, -0.284_496_72, 0.254_829_6, 0.0];
    with_widest_vectors(
        #[inline(always)]
        || {
            for value in values {
                let z = value.abs() * FRAC_1_SQRT_2;
                let tail = polynomial(TERMS, 1.0 / (1.0 + 0.327_591_1 * z)) * exp(-z * z);
                *value = 0.5 * (*value + value.abs() * (1.0 - tail));
            }
        },
    );
}

/// The softmax of the values times `scale`, in place.
#[inline(always)]
pub fn softmax(values: &mut [f32], scale: f32) {
    let most = reduce(values, |value| value, f32::MIN, larger);
    for value in &mut *values {
        *value = exp((*value - most) * scale);
    }
    let share = reduce(values, |value| value, 0.0, |a, b| a + b).recip();
    for value in values {
        *value *= share;
    }
}

/// Shifts and scales to a mean of 0 and a variance of 1.
#[inline(always)]
pub fn standardise(values: &mut [f32], epsilon: f32) {
    let count = values.len() as f32;
    let mean = reduce(values, |value| value, 0.0, |a, b| a + b) / count;
    let variance = reduce(values, |value| (value - mean).powi(2), 0.0, |a, b| a + b) / count;
    let scale = (variance + epsilon).sqrt().recip();
    for value in values {
        *value = (*value - mean) * scale;
    }
}

/// The Euclidean length.
#[inline(always)]
pub fn length(values: &[f32]) -> f32 {
    reduce(values, |value| value * value, 0.0, |a, b| a + b).sqrt()
}

#[inline(always)]
pub fn largest_magnitude(values: &[f32]) -> f32 {
    // The bits of positive floats are in the same order, and integers may be folded in any.
    f32::from_bits(values.iter().fold(0, |most, value| most.max(value.abs().to_bits())))
}

/// For a value within 2²² of zero.
#[inline(always)]
pub fn nearest_integer(value: f32) -> i32 {
    (value + ROUND).to_bits().wrapping_sub(ROUND.to_bits()).cast_signed()
}

/// One instruction, where `f32::max` takes three to look for NaN.
#[inline(always)]
fn larger(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

/// A fold in independent lanes: the compiler may not reorder a plain sum of floats.
#[inline(always)]
fn reduce(
    values: &[f32],
    map: impl Fn(f32) -> f32,
    start: f32,
    combine: impl Fn(f32, f32) -> f32,
) -> f32 {
    let (chunks, rest) = values.as_chunks::<LANES>();
    let mut lanes = [start; LANES];
    for chunk in chunks {
        for at in 0..LANES {
            lanes[at] = combine(lanes[at], map(chunk[at]));
        }
    }
    // If it saw through to the halving, the compiler would narrow the loop above to match.
    lanes = std::hint::black_box(lanes);
    for half in [8, 4, 2, 1] {
        for at in 0..half {
            lanes[at] = combine(lanes[at], lanes[at + half]);
        }
    }
    rest.iter().fold(lanes[0], |folded, value| combine(folded, map(*value)))
}

/// `e^x` for `x <= 0`, as a power of two times a short Taylor series.
#[inline(always)]
fn exp(x: f32) -> f32 {
    const TERMS: [f32; 7] = [1.0 / 720.0, 1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0];
    // Anything smaller is as good as 0, and would lead to subnormal numbers, which are slow.
    let x = larger(x, -40.0);
    let exponent = nearest_integer(x * LOG2_E);
    let power_of_two = f32::from_bits((exponent + 127).cast_unsigned() << 23);
    power_of_two * polynomial(TERMS, x - exponent as f32 * LN_2)
}

#[inline(always)]
fn polynomial<const N: usize>(highest_first: [f32; N], x: f32) -> f32 {
    highest_first[1..].iter().fold(highest_first[0], |sum, term| sum * x + term)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fast_exponential_agrees_with_the_standard_one() {
        for x in (0..4000).map(|step| step as f32 * -0.01) {
            assert!((exp(x) / x.exp() - 1.0).abs() < 1e-5, "at {x}");
        }
    }

    #[test]
    fn gelu_gives_the_tabulated_values() {
        let mut values = [-100.0, -1.0, 0.0, 1.0, 2.0, 100.0];
        gelu(&mut values);
        for (got, want) in values.iter().zip([0.0, -0.158_655_3, 0.0, 0.841_344_7, 1.954_5, 100.0])
        {
            assert!((got - want).abs() < 1e-5, "{got} is not {want}");
        }
    }
}
