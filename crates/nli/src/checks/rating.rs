//! What a reading of a claim comes to, in the words of the grounding check.

use serde::Serialize;

use super::evidence::Evidence;
use super::reading::Reading;
use crate::text::{Claim, Kind, Word};

#[derive(Clone, Copy, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Level {
    NoRisk,
    LowRisk,
    Unverifiable,
    HighRisk,
}

pub struct Rating<'a> {
    pub level: Level,
    pub rationale: String,
    pub span: Option<&'a str>,
    pub against: Option<&'a str>,
}

impl<'a> Rating<'a> {
    pub fn new(level: Level, rationale: &str) -> Self {
        Self { level, rationale: rationale.into(), span: None, against: None }
    }

    pub fn contradicted(level: Level, quote: &'a str) -> Self {
        Self { against: Some(quote), ..Self::new(level, "The evidence says otherwise.") }
    }

    /// `None` if no word is absent.
    pub fn unmentioned(level: Level, claim: &Claim, absent: &[&Word]) -> Option<Self> {
        let absent: Vec<_> = absent.iter().map(|word| &claim.plain[word.bytes.clone()]).collect();
        let rationale = format!("The evidence does not mention: {}.", absent.join(", "));
        (!absent.is_empty()).then(|| Self::new(level, &rationale))
    }

    /// For a claim that needs support.
    pub fn of(reading: &Reading, evidence: &Evidence<'a>) -> Self {
        if !reading.is_unsupported() {
            return if reading.scores.support < 0.0 {
                let why = "It keeps close to the evidence, which does not state it outright.";
                Self::new(Level::LowRisk, why)
            } else {
                Self::new(Level::NoRisk, "It follows from the evidence.")
            };
        }
        if let Some((at, _)) = reading.witness {
            return Self::contradicted(Level::HighRisk, evidence.passages[at].quote);
        }
        let mut specifics = reading.absent.clone();
        specifics.retain(|word| word.kind != Kind::Term);
        let level = if reading.is_far_from_supported(evidence) {
            Level::HighRisk
        } else {
            Level::Unverifiable
        };
        Self::unmentioned(Level::HighRisk, reading.claim, &specifics).unwrap_or_else(|| {
            Self::new(level, "It does not follow from the nearest passages of the evidence.")
        })
    }
}
