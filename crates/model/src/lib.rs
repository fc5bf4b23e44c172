//! The data model: jobs, reports, events, and the policy that gives a verdict. This crate does no I/O.

mod audit;
mod check;
pub mod event;
mod evidence;
mod hash;
mod job;
mod rate;
mod rejection;
mod repeat;
mod report;
pub mod verdict;
mod vocabulary;

pub use audit::{CacheKey, CallRecord, CallResult, Deferral, Returned, Tokens};
pub use check::Check;
pub use evidence::{Evidence, LONG_EVIDENCE_BYTES, ToolCall};
pub use hash::sha256_hex;
pub use job::{DEFAULT_BATCH, JOB_FIELDS, Job, JobKey, MAX_KEY_BYTES, READER_VERSION, Turn};
pub use rate::Rate;
pub use rejection::{Limits, Rejection};
pub use repeat::{Fingerprint, Repeat};
pub use report::{
    Against, Failure, Finding, Origin, RemedyRound, Report, SCHEMA_VERSION, Skipped, Span, Stage,
    Usage, Windowed, worst_first,
};
pub use vocabulary::{
    Decision, Disposition, Priority, Reason, Remedy, Severity, Source, SourceKind, Stakes, State,
    Verdict, Why,
};
