//! Why something is not a valid job.

use crate::{Failure, Job, Limits, Reason};

/// Why some bytes are not a valid job.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{}", failure.message)]
pub struct Rejection {
    pub failure: Failure,
    /// For a JSON object with a usable key: the key, and each field that could be read. Such a
    /// job ends as dead, so that whoever waits for its id is told. Without it there is no job to
    /// end.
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
