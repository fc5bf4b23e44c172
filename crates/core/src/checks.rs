//! The checks. Each says when it applies, what it asks, and how replies become findings.

mod definition;
mod material;
mod own;
mod plan;
mod ratings;
mod registry;
mod scored;
mod survey;

pub use definition::{Definition, Subject};
pub use material::{LONG_EVIDENCE_BYTES, leading_evidence};
pub use own::{OwnCheck, compile_pattern};
pub use plan::{CheckPlan, Conclusion, NoRoom, Request};
pub(crate) use plan::{Requests, one_each, parse};
pub use registry::Registry;
pub use scored::{
    Assessment, BLOCKING_RISK, Case, Citing, Difference, HOLDING_RISK, Quote, REPORTED_RISK,
    ScoredFinding,
};

/// Each name is a file in `checks/` that has a function `definition`.
macro_rules! built_in {
    ($($name:ident,)+) => {
        $(mod $name;)+

        fn built_in() -> Vec<Definition> {
            vec![$($name::definition()),+]
        }
    };
}

built_in! {
    contradiction,
    drift,
    grounding,
    citations,
}
