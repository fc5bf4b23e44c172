//! A share of some rows, and how far chance could have moved it.

use schemars::JsonSchema;
use serde::Serialize;

/// An estimate with its interval.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, JsonSchema)]
pub struct Rate {
    pub rate: f64,
    pub low: f64,
    pub high: f64,
}

impl Rate {
    /// The normal quantile of a 95% interval.
    pub const Z: f64 = 1.96;

    /// With Wilson's 95% interval, which keeps a width when the share is 0 or 1.
    pub fn of(part: u64, whole: u64) -> Option<Self> {
        (whole > 0).then(|| Self::wilson(part as f64 / whole as f64, whole as f64, Self::Z))
    }

    /// `count` need not be whole: weighted rows tell as much as some smaller number of plain ones.
    pub fn wilson(rate: f64, count: f64, z: f64) -> Self {
        let part = rate * count;
        let spread = z * (part * (1.0 - rate) + z * z / 4.0).sqrt();
        let centre = part + z * z / 2.0;
        let low = (centre - spread) / (count + z * z);
        let high = (centre + spread) / (count + z * z);
        Self { rate, low: low.clamp(0.0, rate), high: high.clamp(rate, 1.0) }
    }

    /// The weighted sum of independent estimates, by Newcombe's square-and-add.
    pub fn sum(terms: impl IntoIterator<Item = (f64, Self)>) -> Self {
        let mut sum = 0.0;
        let mut below = 0_f64;
        let mut above = 0_f64;
        for (weight, Self { rate, low, high }) in terms {
            // A negative weight swaps the two ends.
            let to_low = weight * (low - rate);
            let to_high = weight * (high - rate);
            sum += weight * rate;
            below = below.hypot(to_low.min(to_high));
            above = above.hypot(to_low.max(to_high));
        }
        Self { rate: sum, low: sum - below, high: sum + above }
    }
}

#[cfg(test)]
mod tests {
    use super::Rate;

    #[test]
    fn the_intervals_are_those_of_newcombes_worked_examples() {
        let rounded = |it: Rate| [it.low, it.high].map(|bound| (bound * 1e4).round() / 1e4);
        let of = |part, whole| Rate::of(part, whole).unwrap();
        assert_eq!(rounded(of(81, 263)), [0.2553, 0.3662]);
        assert_eq!(rounded(of(0, 20)), [0.0, 0.1611]);
        assert_eq!(rounded(Rate::sum([(1.0, of(56, 70)), (-1.0, of(48, 80))])), [0.0524, 0.3339]);
        assert_eq!(Rate::of(0, 0), None);
    }
}
