//! How a call can fail.

use std::time::Duration;

use crate::Params;

/// A call that gave no completion.
pub struct Fault {
    pub kind: FaultKind,
    /// For logs and reports, so it holds no key and no passage of a job.
    pub summary: String,
    /// In the provider's words, for the audit trail.
    pub detail: String,
    /// How long the provider asks us to wait.
    pub wait: Option<Duration>,
    /// The request went out and no whole answer came, so the provider may have billed it.
    pub is_unanswered: bool,
    /// The provider says that trying again at once is no use.
    pub is_final: bool,
    pub status: Option<u16>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FaultKind {
    /// The provider asks for fewer calls.
    Throttled,
    /// No connection was made, so no job is to blame.
    Unreachable,
    /// A time-out or a server's error, which may be the job's fault or the judge's.
    Unavailable,
    OutOfCredit,
    Misconfigured,
    /// The prompt does not fit. The provider may state its limit, in tokens.
    TooLong(Option<usize>),
    /// The calls in flight did not fit the server's context together.
    Crowded,
    /// A content filter stopped the request.
    Filtered,
    /// The request would do with these parameters.
    Adapt(Params),
    /// The provider turned the request down for any other reason.
    Rejected,
}

impl Fault {
    pub fn new(kind: FaultKind, summary: impl Into<String>, detail: impl Into<String>) -> Self {
        Self {
            kind,
            summary: summary.into(),
            detail: detail.into(),
            wait: None,
            is_unanswered: false,
            is_final: false,
            status: None,
        }
    }

    pub fn unanswered(summary: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { is_unanswered: true, ..Self::new(FaultKind::Unavailable, summary, detail) }
    }
}
