//! Jobs, reports, verdicts and the checks of veriqueue. This crate does no I/O.

mod audit;
mod check;
pub mod checks;
pub mod event;
mod evidence;
mod hash;
mod job;
mod job_schema;
mod prompt;
mod rate;
mod rejection;
pub mod remedy;
mod repeat;
mod reply;
mod report;
pub mod rubric;
pub mod text;
pub mod verdict;
mod vocabulary;

pub use audit::{CacheKey, CallRecord, CallResult, Deferral, Returned, Tokens};
pub use check::Check;
pub use evidence::{Evidence, ToolCall};
pub use hash::sha256_hex;
pub use job::{DEFAULT_BATCH, JOB_FIELDS, Job, JobKey, MAX_KEY_BYTES, READER_VERSION, Turn};
pub use prompt::{Prompt, Wording};
pub use rate::Rate;
pub use rejection::{Limits, Rejection};
pub use repeat::{Fingerprint, Repeat};
pub use reply::{Flaw, FlawKind};
pub use report::{
    Against, Failure, Finding, Origin, RemedyRound, Report, SCHEMA_VERSION, Skipped, Span, Stage,
    Usage, Windowed, worst_first,
};
pub use vocabulary::{
    Decision, Disposition, Priority, Reason, Remedy, Severity, Source, SourceKind, Stakes, State,
    Verdict, Why,
};

/// Property tests try the same cases on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
