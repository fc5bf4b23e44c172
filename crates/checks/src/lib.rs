//! The checks. Each says when it applies, what it asks a judge, and how the replies become
//! findings. This crate does no I/O.

mod built_in;
mod definition;
mod flaw;
mod material;
mod pairing;
mod plan;
mod prompt;
mod ratings;
mod registry;
pub mod remedy;
mod reply;
pub mod rubric;
mod scored;
mod segments;
mod user_defined;
mod violations;
mod windowing;
mod wording;

pub use definition::{Definition, Subject};
pub use flaw::{Flaw, FlawKind};
pub use material::leading_evidence;
pub use plan::{CheckPlan, Conclusion, NoRoom, Request};
pub use prompt::Prompt;
pub use registry::Registry;
pub use scored::{Assessment, Case, Citing, Difference, Quote, REPORTED_RISK, ScoredFinding};
pub use user_defined::{OwnCheck, compile_pattern};
pub use wording::Wording;

/// Property tests try the same cases on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
