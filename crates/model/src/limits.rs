//! The limits on the size of a job.

use serde::Deserialize;

/// The `[limits]` table of the settings.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// The most bytes that one job may have, as JSON.
    pub job_bytes: usize,
    /// The deepest that a job's JSON may nest.
    pub nesting: usize,
    /// The most requests to judges that one job may take.
    pub calls_per_job: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { job_bytes: 4 << 20, nesting: 64, calls_per_job: 2000 }
    }
}

impl Limits {
    /// For reading back a job that was already accepted, perhaps under other limits.
    pub const NONE: Self =
        Self { job_bytes: usize::MAX, nesting: usize::MAX, calls_per_job: usize::MAX };

    /// A trace repeats its prompt in each call to the model, so it may be larger than a job.
    pub fn trace_bytes(&self) -> usize {
        self.job_bytes.saturating_mul(8)
    }
}
