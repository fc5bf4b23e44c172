//! Counts of rows that may stand for unequal shares of a corpus, as those of a stratified sample do.

use std::iter::Sum;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};
use veriqueue_model::Rate;

/// Weights are summed in whole ten-thousandths, so that any order gives the same sums.
const UNITS: f64 = 1e4;
/// `--sample` gives no weight near this. It keeps the sums of an edited file from overflowing.
const HEAVIEST: f64 = 100.0;

/// Some rows: how many, the sum of their weights, and the sum of the weights' squares.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(from = "[u64; 3]", into = "[u64; 3]")]
pub(crate) struct Weighted {
    pub count: u64,
    sum: u64,
    squares: u64,
}

impl Weighted {
    pub fn of_one(weight: f64) -> Self {
        let units = ((weight.min(HEAVIEST) * UNITS).round() as u64).max(1);
        Self { count: 1, sum: units, squares: units * units }
    }

    /// `count` rows, with weights that vary as these do.
    pub fn scaled_to(self, count: u64) -> Self {
        let scaled = |total: u64| total / self.count.max(1) * count;
        Self { count, sum: scaled(self.sum), squares: scaled(self.squares) }
    }

    pub fn share_of(self, whole: Self) -> f64 {
        self.sum as f64 / whole.sum.max(1) as f64
    }

    /// How many rows of equal weight would tell as much, by Kish's formula.
    pub fn effective_count(self) -> f64 {
        let sum = self.sum as f64;
        sum * (sum / self.squares.max(1) as f64)
    }

    /// Their share of `whole`, with Wilson's interval.
    pub fn rate_among(self, whole: Self, z: f64) -> Option<Rate> {
        (whole.count > 0).then(|| Rate::wilson(self.share_of(whole), whole.effective_count(), z))
    }
}

impl AddAssign for Weighted {
    fn add_assign(&mut self, other: Self) {
        self.count += other.count;
        self.sum += other.sum;
        self.squares += other.squares;
    }
}

impl Sum for Weighted {
    fn sum<Parts: Iterator<Item = Self>>(parts: Parts) -> Self {
        let mut total = Self::default();
        for part in parts {
            total += part;
        }
        total
    }
}

impl From<[u64; 3]> for Weighted {
    fn from([count, sum, squares]: [u64; 3]) -> Self {
        Self { count, sum, squares }
    }
}

impl From<Weighted> for [u64; 3] {
    fn from(rows: Weighted) -> Self {
        [rows.count, rows.sum, rows.squares]
    }
}

/// Jobs that were equally likely to get a second look, those that got one, and those found faulty.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Stratum {
    pub all: Weighted,
    pub seen: Weighted,
    pub faulty: Weighted,
}

impl Stratum {
    pub fn is_empty(&self) -> bool {
        self.all.count == 0
    }

    /// `is_faulty` is `None` for a job that got no second look.
    pub fn add(&mut self, job: Weighted, is_faulty: Option<bool>) {
        self.all += job;
        if let Some(is_faulty) = is_faulty {
            self.label(job, is_faulty);
        }
    }

    /// Notes a second look at a job that is among `all` already.
    pub fn label(&mut self, job: Weighted, is_faulty: bool) {
        self.seen += job;
        if is_faulty {
            self.faulty += job;
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.all += other.all;
        self.seen += other.seen;
        self.faulty += other.faulty;
    }
}

/// Done jobs, as a spot check divides them.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Strata {
    pub served: Stratum,
    pub held_back: Stratum,
}

impl Strata {
    pub fn of_mut(&mut self, is_held_back: bool) -> &mut Stratum {
        if is_held_back { &mut self.held_back } else { &mut self.served }
    }

    pub fn all(&self) -> Weighted {
        [self.served.all, self.held_back.all].into_iter().sum()
    }

    pub fn held_back_rate(&self, z: f64) -> Option<Rate> {
        self.held_back.all.rate_among(self.all(), z)
    }
}

/// Joins the strata's rates. Each term is a stratum's share of `jobs` and its rate. The jobs are
/// themselves a sample, so the interval also allows for chance in those shares.
pub(crate) fn sum_of_sample(terms: &[(f64, Rate)], jobs: Weighted) -> Rate {
    let Rate { rate, low, high } = Rate::sum(terms.iter().copied());
    let spread: f64 = terms.iter().map(|(share, term)| share * (term.rate - rate).powi(2)).sum();
    let from_shares = Rate::Z * (spread / jobs.effective_count()).sqrt();
    let low = rate - from_shares.hypot(rate - low);
    let high = rate + from_shares.hypot(high - rate);
    Rate { rate, low, high }
}
