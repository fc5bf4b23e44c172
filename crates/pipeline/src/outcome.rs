//! What goes into a run of the pipeline besides the job, and what comes out.

use veriqueue_model::verdict::{Fate, Progress, decide};
use veriqueue_model::{Failure, Reason, Report};

/// The judge and profile stored with a batch, or given to a command or a replay.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Choice {
    pub judge: Option<String>,
    pub profile: Option<String>,
}

/// How a run came out.
#[derive(Debug)]
pub enum Outcome {
    /// The job is `done` or `dead`: store the report.
    Finished(Box<Report>),
    /// The run can be resumed later, or ended with what it has found.
    Suspended(Delay, Box<Progress>),
}

/// Why a run cannot go on for now.
#[derive(Debug, Clone, PartialEq)]
pub enum Delay {
    /// Time-outs or server errors outlasted the backoff, which may be the job's fault or the judge's.
    Unavailable(Outage),
    /// The provider's answer suggests that the judge can serve no job.
    Outage(Outage),
    /// The judge's client is paused, so a fallback may take the call.
    Paused(Outage),
    /// Its next calls are left for a provider's batch.
    Deferred,
    /// The supervisor stopped it, for a reason that it keeps itself.
    Halted,
}

impl Delay {
    pub fn outage(&self) -> Option<&Outage> {
        match self {
            Self::Unavailable(outage) | Self::Outage(outage) | Self::Paused(outage) => Some(outage),
            Self::Deferred | Self::Halted => None,
        }
    }
}

/// A judge that cannot be used for now. The message holds no key and no text of a job.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("the judge {judge} {kind}: {message}")]
pub struct Outage {
    pub judge: String,
    pub kind: OutageKind,
    pub message: String,
}

impl Outage {
    /// The report of a job that waits no longer for this judge.
    pub fn give_up(&self, progress: Progress) -> Report {
        decide(progress, Fate::Dead(Failure::new(Reason::JudgeUnavailable, &self.message)))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum OutageKind {
    #[error("is not answering")]
    Down,
    #[error("keeps refusing for rate limits")]
    Throttled,
    #[error("is out of credit")]
    OutOfCredit,
    #[error("has reached its daily cap")]
    DailyCap,
    /// A missing or bad key, an unknown model, a wrong address.
    #[error("is misconfigured")]
    Misconfigured,
    #[error("takes no batches")]
    NoBatches,
    #[error("gives only invalid replies or refusals")]
    InvalidReplies,
}
