//! Clopper-Pearson intervals. Wilson's miss a rare fault's true rate about one time in ten.

use veriqueue_core::Rate;

/// The chance that the true rate lies beyond each end of an interval.
const TAIL: f64 = 0.025;

/// The served texts, or the held-back ones.
#[derive(Clone, Copy)]
pub struct Stratum {
    pub jobs: u64,
    pub labels: u64,
    pub faulty: u64,
}

impl Stratum {
    pub fn of(jobs: u64) -> Self {
        Self { jobs, labels: 0, faulty: 0 }
    }

    pub fn rate(self) -> Option<Rate> {
        let Self { jobs, labels, faulty } = self;
        let rate = (labels > 0).then(|| faulty as f64 / labels as f64)?;
        if labels == jobs {
            return Some(Rate { rate, low: rate, high: rate });
        }
        let low = 1.0 - upper_limit(labels - faulty, labels);
        Some(Rate { rate, low, high: upper_limit(faulty, labels) })
    }
}

/// The rate of the served and the held-back texts together.
pub fn joined([served, held_back]: [Stratum; 2]) -> Rate {
    let jobs = (served.jobs + held_back.jobs).max(1) as f64;
    // With no label, the judge's word stands, and any rate is possible.
    let term = |stratum: Stratum, rate| {
        (stratum.jobs as f64 / jobs, stratum.rate().unwrap_or(Rate { rate, low: 0.0, high: 1.0 }))
    };
    let Rate { rate, low, high } = Rate::sum([term(served, 0.0), term(held_back, 1.0)]);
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
