//! The limits on a job, and why something is no valid job.

use serde::Deserialize;

use crate::{Failure, Job, Reason};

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

/// Why some bytes are not a valid job.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{}", failure.message)]
pub struct Rejection {
    pub failure: Failure,
    /// For a JSON object with a usable key: the key, and each field that could be read. Such a
    /// job ends as dead, so that whoever waits for its id hears. Without it there is no job to end.
    pub remains: Option<Box<Job>>,
}

impl Rejection {
    pub fn new(reason: Reason, message: impl Into<String>) -> Self {
        Self { failure: Failure::new(reason, message), remains: None }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(Reason::InvalidJob, message)
    }

    pub fn trace_too_large(bytes: usize, limits: &Limits) -> Self {
        let limit = limits.trace_bytes();
        let message =
            format!("the trace has {bytes} bytes; the limit is {limit} (8 times limits.job_bytes)");
        Self::new(Reason::TooLarge, message)
    }

    pub fn too_large(bytes: usize, limits: &Limits) -> Self {
        let limit = limits.job_bytes;
        let message = format!("the job has {bytes} bytes; the limit is {limit} (limits.job_bytes)");
        Self::new(Reason::TooLarge, message)
    }
}
