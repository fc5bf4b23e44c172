//! Clopper-Pearson intervals. Wilson's miss a rare fault's true rate about one time in ten.

use veriqueue_model::Rate;

use crate::strata::{Stratum, Weighted, sum_of_sample};

/// The chance that the true rate lies beyond each end of an interval.
const TAIL: f64 = 0.025;

/// Keeps a whole number that was worked out in floating point from being rounded to its neighbour.
const SLACK: f64 = 1e-6;

/// Some texts that were drawn from at one rate.
#[derive(Clone, Copy)]
pub struct Term {
    pub stratum: Stratum,
    pub is_held_back: bool,
}

impl Term {
    /// `is_sample` says that the jobs stand for others, so that labels for all of them leave doubt.
    pub fn rate(self, is_sample: bool) -> Rate {
        let Stratum { all, seen, faulty } = self.stratum;
        if seen.count == 0 {
            // The judge's word stands, and any rate is possible.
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

/// The rate of all the terms' texts together.
pub fn joined(terms: &[Term], is_sample: bool) -> Rate {
    let jobs: Weighted = terms.iter().map(|term| term.stratum.all).sum();
    let weighted = |term: &Term| (term.stratum.all.share_of(jobs), term.rate(is_sample));
    let terms: Vec<_> = terms.iter().map(weighted).collect();
    let Rate { rate, low, high } =
        if is_sample { sum_of_sample(&terms, jobs) } else { Rate::sum(terms) };
    Rate { rate, low: low.max(0.0), high: high.min(1.0) }
}

/// The highest rate at which so few of `labels` could well be faulty, found by bisection.
fn upper_limit(faulty: u64, labels: u64) -> f64 {
    let (mut low, mut high) = (faulty as f64 / labels as f64, 1.0_f64);
    while high - low > 1e-9 {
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
    (0..=faulty).rev().map(chance_of).take_while(|chance| *chance > 1e-15).sum()
}
