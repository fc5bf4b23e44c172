//! The three checks, as questions to the model about pairs of passages.

mod conflict;
mod contradiction;
mod drift;
mod evidence;
mod grounding;
mod rating;
mod reading;
mod roles;
mod unasserted;

use serde_json::{Value, from_value};
use veriqueue_core::Check;

use crate::Error;
use crate::model::{Pair, Scores};
use crate::text::Language;

/// Changes with the rules, as a prompt's version does, so that no stale reply is recalled.
pub const VERSION: &str = env!("RULES_VERSION");

/// Gives one result for each pair.
pub type Scorer<'a> = &'a dyn Fn(&[Pair]) -> Result<Vec<Scores>, Error>;

/// How one model's scores become findings.
#[derive(Clone, Copy)]
pub struct Tuning {
    pub language: Language,
    pub contradiction: Bounds,
    pub drift: Bounds,
    pub grounding: Bounds,
}

/// Two thresholds on the log-odds of a fault.
#[derive(Clone, Copy)]
pub struct Bounds {
    /// From here there is a finding.
    pub flag: f32,
    /// From here it is severe enough to keep the text from being served.
    pub stop: f32,
}

pub fn reply(check: Check, material: Value, tuning: Tuning, score: Scorer) -> Result<Value, Error> {
    match check {
        Check::CONTRADICTION => contradiction::reply(&from_value(material)?, tuning, score),
        Check::DRIFT => drift::reply(&from_value(material)?, tuning, score),
        _ => grounding::reply(&from_value(material)?, tuning, score),
    }
}
