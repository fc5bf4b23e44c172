//! The checks. Each says when it applies, what it asks a judge, and how the replies become
//! findings. This crate does no I/O.

mod built_in;
mod definition;
mod material;
mod own;
mod plan;
mod prompt;
mod ratings;
mod registry;
pub mod remedy;
mod reply;
pub mod rubric;
mod scored;
mod survey;

pub use definition::{Definition, Subject};
pub use material::leading_evidence;
pub use own::{OwnCheck, compile_pattern};
pub use plan::{CheckPlan, Conclusion, NoRoom, Request};
pub use prompt::{Prompt, Wording};
pub use registry::Registry;
pub use reply::{Flaw, FlawKind};
pub use scored::{
    Assessment, BLOCKING_RISK, Case, Citing, Difference, Quote, REPORTED_RISK, ScoredFinding,
};

/// Property tests try the same cases on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
