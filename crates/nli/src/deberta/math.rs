//! Element-wise functions, free of branches and library calls so that the compiler vectorises
//! them.

use std::f32::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

const LANES: usize = 16;

/// Adding this to a small float leaves the nearest integer in the low bits of the mantissa.
const ROUND: f32 = 12_582_912.0;

/// Runs a loop compiled for the widest vectors that the CPU has.
fn widest(work: impl FnOnce()) {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn with_avx2(work: impl FnOnce()) {
            work();
        }
        // SAFETY: the CPU has AVX2.
        return unsafe { with_avx2(work) };
    }
    work();
}

/// The exact GELU, with the error function of Abramowitz and Stegun (7.1.26; within 1.5e-7).
pub fn gelu(values: &mut [f32]) {
    const TERMS: [f32; 6] =
        [1.061_405_4, -1.453_152_1, 1.421_413_8, -0.284_496_72, 0.254_829_6, 0.0];
    widest(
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

pub fn softmax(values: &mut [f32]) {
    widest(
        #[inline(always)]
        || {
            let most = reduce(values, f32::MIN, f32::max);
            values.iter_mut().for_each(|value| *value = exp(*value - most));
            let scale = 1.0 / reduce(values, 0.0, |sum, value| sum + value);
            values.iter_mut().for_each(|value| *value *= scale);
        },
    );
}

/// Shifts and scales to a mean of 0 and a variance of 1.
pub fn standardise(values: &mut [f32], epsilon: f32) {
    let count = values.len() as f32;
    let mean = reduce(values, 0.0, |sum, value| sum + value) / count;
    values.iter_mut().for_each(|value| *value -= mean);
    let variance = length(values).powi(2) / count;
    let scale = (variance + epsilon).sqrt().recip();
    values.iter_mut().for_each(|value| *value *= scale);
}

pub fn length(values: &[f32]) -> f32 {
    let (chunks, rest) = values.as_chunks::<LANES>();
    let mut lanes = [0.0; LANES];
    for chunk in chunks {
        lanes.iter_mut().zip(chunk).for_each(|(lane, value)| *lane += value * value);
    }
    lanes.into_iter().chain(rest.iter().map(|value| value * value)).sum::<f32>().sqrt()
}

/// In the low 22 bits, as two's complement.
#[inline(always)]
pub fn nearest_integer(value: f32) -> u32 {
    (value + ROUND).to_bits()
}

/// A fold in independent lanes: the compiler may not reorder a plain sum of floats.
#[inline(always)]
fn reduce(values: &[f32], start: f32, combine: impl Fn(f32, f32) -> f32) -> f32 {
    let (chunks, rest) = values.as_chunks::<LANES>();
    let mut lanes = [start; LANES];
    for chunk in chunks {
        for (lane, value) in lanes.iter_mut().zip(chunk) {
            *lane = combine(*lane, *value);
        }
    }
    lanes.iter().chain(rest).copied().fold(start, combine)
}

/// `e^x` for `x <= 0`, as a power of two times a short Taylor series.
#[inline(always)]
fn exp(x: f32) -> f32 {
    const TERMS: [f32; 7] = [1.0 / 720.0, 1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0];
    // Anything smaller is as good as 0, and would lead to subnormal numbers, which are slow.
    let x = x.max(-40.0);
    let exponent = nearest_integer(x * LOG2_E);
    let power_of_two = f32::from_bits(exponent.wrapping_add(127) << 23);
    power_of_two * polynomial(TERMS, x - (f32::from_bits(exponent) - ROUND) * LN_2)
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
