//! The text against its evidence.

use serde::Deserialize;
use serde_json::{Value, json};

use super::Scorer;
use super::evidence::Evidence;
use super::reading::Reading;
use crate::Error;
use crate::text::{Kind, claims};

#[derive(Deserialize)]
pub struct Material {
    evidence: Vec<Item>,
    segments: Vec<Item>,
    question: Option<String>,
}

#[derive(Deserialize)]
struct Item {
    index: usize,
    text: String,
}

pub fn reply(material: &Material, score: Scorer) -> Result<Value, Error> {
    let sources = material.evidence.iter().map(|source| source.text.as_str());
    let evidence = Evidence::new(sources, material.question.as_deref().unwrap_or_default());
    let segments: Vec<_> = material.segments.iter().map(|segment| claims(&segment.text)).collect();
    let readings = Reading::all(segments.iter().flatten(), &evidence, score)?;

    let is_wordless = readings.is_empty();
    let mut readings = readings.iter();
    let mut ratings = Vec::new();
    for (segment, claims) in material.segments.iter().zip(&segments) {
        let worst =
            readings.by_ref().take(claims.len()).max_by(|a, b| a.risk().total_cmp(&b.risk()));
        let rating = match worst {
            None if is_wordless && is_yes_or_no(&segment.text) => {
                Rating::plain("UNVERIFIABLE", "The local judge cannot check a bare yes or no.")
            }
            None => Rating::plain("NO_RISK", "It asserts nothing that evidence could support."),
            Some(reading) if reading.is_unsupported() => {
                Rating::of_fault(reading, &evidence, score)?
            }
            Some(reading) if reading.scores.support < 0.0 => Rating::plain(
                "LOW_RISK",
                "It keeps close to the evidence, which does not state it outright.",
            ),
            Some(_) => Rating::plain("NO_RISK", "It follows from the evidence."),
        };
        ratings.push(json!({
            "index": segment.index,
            "rationale": rating.rationale,
            "flagged_span": rating.span,
            "contradicting_evidence": rating.against,
            "risk_level": rating.level,
        }));
    }
    Ok(json!({"segments": ratings}))
}

fn is_yes_or_no(text: &str) -> bool {
    let first = text.split(|c: char| !c.is_alphabetic()).find(|word| !word.is_empty());
    first.is_some_and(|word| ["yes", "no"].contains(&word.to_lowercase().as_str()))
}

struct Rating<'a> {
    level: &'static str,
    rationale: String,
    span: Option<&'a str>,
    against: Option<&'a str>,
}

impl<'a> Rating<'a> {
    fn plain(level: &'static str, rationale: &str) -> Self {
        Self { level, rationale: rationale.into(), span: None, against: None }
    }

    fn of_fault(
        reading: &'a Reading,
        evidence: &'a Evidence,
        score: Scorer,
    ) -> Result<Self, Error> {
        let against = reading.contradicting_passage(evidence, score)?;
        let specifics = reading.absent.iter().filter(|word| word.kind != Kind::Term);
        let specifics: Vec<_> =
            specifics.map(|word| &reading.claim.plain[word.bytes.clone()]).collect();
        let (level, rationale) = match (against, specifics.as_slice()) {
            (Some(_), _) => ("HIGH_RISK", "The evidence says otherwise.".into()),
            (None, []) => (
                "UNVERIFIABLE",
                "It does not follow from the nearest passages of the evidence.".into(),
            ),
            (None, absent) => {
                ("HIGH_RISK", format!("The evidence does not mention: {}.", absent.join(", ")))
            }
        };
        Ok(Self { level, rationale, span: Some(reading.claim.quote), against })
    }
}
