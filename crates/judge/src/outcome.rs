//! What goes into a run of the pipeline besides the job, and what comes out.

use veriqueue_core::Report;

/// The judge and profile stored with a batch, or given to a replay.
///
/// The profile is this one, else the job's, else the default. The judge is this one, else the
/// profile's, else the default.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Choice {
    pub judge: Option<String>,
    pub profile: Option<String>,
}

/// How a run ended, as what the caller should do next.
#[derive(Debug)]
pub enum Outcome {
    /// The job is `done` or `dead`: store the report.
    Finished(Report),
    /// Time-outs or server errors outlasted the backoff, which may be the job's fault or the
    /// judge's. Try later, or give up with this report, which is dead as `judge_unavailable`.
    Unavailable { report: Report, outage: Outage },
    /// The judge can serve no job: pause, and spend none of this job's attempts.
    Outage(Outage),
    /// The supervisor refused a call.
    Halted,
}

/// A judge that cannot be used for now. The message holds no key and no text of a job.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("the judge {judge} {kind}: {message}")]
pub struct Outage {
    pub judge: String,
    pub kind: OutageKind,
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum OutageKind {
    #[error("is not answering")]
    Down,
    #[error("keeps refusing for rate limits")]
    Throttled,
    #[error("is out of credit")]
    OutOfCredit,
    /// A missing or bad key, an unknown model, a wrong address.
    #[error("is misconfigured")]
    Misconfigured,
    #[error("gives only invalid replies")]
    InvalidReplies,
}

/// What a job should take if every reply is valid at once.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Estimate {
    pub calls: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// `None` when a model has no known price.
    pub cost_usd: Option<f64>,
}
