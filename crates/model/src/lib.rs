//! The data model: jobs, reports, events, and the policy that gives a verdict. This crate does no I/O.

mod audit;
mod check_name;
mod deferral;
mod enums;
pub mod event;
mod evidence;
mod finding;
mod fingerprint;
mod hash;
mod job;
mod limits;
mod rate;
mod rejection;
mod report;
mod usage;
pub mod verdict;

pub use audit::{CacheKey, CallRecord, CallResult, Tokens};
pub use check_name::Check;
pub use deferral::{Deferral, Returned};
pub use enums::{
    Decision, Disposition, Priority, Reason, Remedy, Severity, Source, SourceKind, Stakes, State,
    Verdict, Why,
};
pub use evidence::{Evidence, LONG_EVIDENCE_BYTES, ToolCall};
pub use finding::{Against, Finding, Origin, Span, worst_first};
pub use fingerprint::{Fingerprint, Repeat};
pub use hash::sha256_hex;
pub use job::{DEFAULT_BATCH, JOB_FIELDS, Job, JobKey, MAX_KEY_BYTES, READER_VERSION, Turn};
pub use limits::Limits;
pub use rate::Rate;
pub use rejection::Rejection;
pub use report::{Failure, RemedyRound, Report, Skipped, Stage, Windowed};
pub use usage::Usage;
