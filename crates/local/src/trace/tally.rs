//! Tells a value that was worked out from one that some calculation gives by chance.

/// Sums the weights of the calculations that give a result, and of those that give a value near it.
pub struct Tally {
    of_result: f64,
    of_all: f64,
}

impl Tally {
    /// `untried` is the weight of the calculations that are not tried.
    pub fn new(untried: f64) -> Self {
        Self { of_result: 0.0, of_all: untried }
    }

    /// Counts a calculation whose outcome lies so many steps from the result.
    pub fn add(&mut self, distance: f64, weight: f64) {
        self.of_all += weight;
        if distance == 0.0 {
            self.of_result += weight;
        }
    }

    /// The result's weight, over the mean weight of the `count` values in its neighbourhood.
    pub fn odds_among(&self, count: f64) -> f64 {
        self.of_result / self.of_all * count
    }
}
