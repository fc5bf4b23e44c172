//! Clopper-Pearson intervals. Wilson's miss a rare fault's true rate about one time in ten.

use veriqueue_model::Rate;

use crate::strata::{Stratum, Weighted, sum_of_sample};

/// The chance that the true rate lies beyond each end of an interval.
const TAIL: f64 = 0.025;

/// The bisection stops when it is this close.
const PRECISION: f64 = 1e-9;
/// A sum of chances leaves out any that are smaller.
const NEGLIGIBLE: f64 = 1e-15;

/// Keeps a whole number that was worked out in floating point from being rounded to its neighbour.
const SLACK: f64 = 1e-6;

/// Some texts that were drawn from at one rate.
#[derive(Clone, Copy)]
pub struct DrawnStratum {
    pub stratum: Stratum,
    pub is_held_back: bool,
}

impl DrawnStratum {
    /// `is_sample` says that the jobs stand for a larger corpus. The rate is then uncertain even if
    /// every job has a label.
    pub fn rate(self, is_sample: bool) -> Rate {
        let Stratum { all, seen, faulty } = self.stratum;
        if seen.count == 0 {
            // With no label, the judge is taken to be right, but any rate is possible.
            return Rate { rate: f64::from(self.is_held_back), low: 0.0, high: 1.0 };
        }
        let rate = faulty.share_of(seen);
        if seen.count == all.count && !is_sample {
            return Rate { rate, low: rate, high: rate };
        }
        // Unequal weights make the labels worth fewer. Each end is rounded outwards.
        let labels = (seen.effective_count() + SLACK).floor();
        let at_most = |share: f64| (share * labels - SLACK).ceil() as u64;
        let high = upper_limit(at_most(rate), labels as u64);
        let low = 1.0 - upper_limit(at_most(1.0 - rate), labels as u64);
        Rate { rate, low: low.min(rate), high: high.max(rate) }
    }
}

/// The rate of all the strata's texts together.
pub fn joined(strata: &[DrawnStratum], is_sample: bool) -> Rate {
    let jobs: Weighted = strata.iter().map(|drawn| drawn.stratum.all).sum();
    let term = |drawn: &DrawnStratum| (drawn.stratum.all.share_of(jobs), drawn.rate(is_sample));
    let terms: Vec<_> = strata.iter().map(term).collect();
    let Rate { rate, low, high } =
        if is_sample { sum_of_sample(&terms, jobs) } else { Rate::sum(terms) };
    Rate { rate, low: low.max(0.0), high: high.min(1.0) }
}

/// The highest rate at which so few of `labels` could well be faulty, found by bisection.
fn upper_limit(faulty: u64, labels: u64) -> f64 {
    let mut low = faulty as f64 / labels as f64;
    let mut high = 1.0;
    while high - low > PRECISION {
        let middle = low.midpoint(high);
        if chance_of_at_most(faulty, labels, middle) > TAIL { low = middle } else { high = middle }
    }
    high
}

/// The binomial distribution's lower tail.
fn chance_of_at_most(faulty: u64, labels: u64, rate: f64) -> f64 {
    let log_factorial = |n: u64| libm::lgamma(n as f64 + 1.0);
    let chance_of = |count: u64| {
        let ways = log_factorial(labels) - log_factorial(count) - log_factorial(labels - count);
        (ways + count as f64 * rate.ln() + (labels - count) as f64 * (-rate).ln_1p()).exp()
    };
    (0..=faulty).rev().map(chance_of).take_while(|chance| *chance > NEGLIGIBLE).sum()
}
