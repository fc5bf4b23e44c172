//! How a group's rate differs from another run's.

use schemars::JsonSchema;
use serde::Serialize;
use veriqueue_model::Rate;

/// A group's rate against the same group's in the other run.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Change {
    pub other_jobs: u64,
    pub other_held_back: Option<Rate>,
    /// This run's rate less the other's; null if either has no done job.
    pub difference: Option<Rate>,
    /// Whether the difference is more than noise: its interval leaves out 0.
    pub significant: bool,
    /// What else differs between the runs, and so could be the cause.
    pub caveats: Vec<String>,
}

impl Change {
    /// Whether more is held back than before, beyond noise.
    pub fn is_higher(&self) -> bool {
        self.difference.is_some_and(|difference| difference.low > 0.0)
    }
}
