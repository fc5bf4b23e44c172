//! The three checks. Each gives a risk for every statement that it reads.

mod actions;
mod conflict;
mod contradiction;
mod corrections;
mod doubt;
mod drift;
mod evidence_reader;
mod figures;
mod grounding;
mod history;
mod inferred;
mod invented;
mod mixed_rows;
mod opposed;
mod probes;
mod relevance;
mod restated;
mod settled;
mod unasserted;

#[cfg(test)]
mod tests;

use veriqueue_checks::{Assessment, Case, REPORTED_RISK};
use veriqueue_model::Check;

use crate::classifier::{AssessError, Classifier};

/// Changes when the judge would answer differently, so that no stale reply is used again. It is a
/// hash of what the checks make of the labelled sets, and a test says what it should be.
pub const VERSION: &str = "fe2b9b22";

pub fn assess(
    check: Check,
    case: &Case,
    classifier: Classifier,
) -> Result<Assessment, AssessError> {
    let mut findings = match check {
        Check::CONTRADICTION => contradiction::check(case, classifier)?,
        Check::DRIFT => drift::check(case, classifier)?,
        _ => grounding::check(case, classifier)?,
    };
    let risk = findings.iter().map(|finding| finding.risk).fold(0.0, f64::max);
    findings.retain(|finding| finding.risk >= REPORTED_RISK);
    Ok(Assessment { risk, findings, caveat: None })
}
