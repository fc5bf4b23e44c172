//! The text against its evidence.

use serde::Deserialize;
use serde_json::{Value, json};

use super::evidence::{Evidence, Source};
use super::rating::{Level, Rating};
use super::reading::Reading;
use super::{Scorer, Tuning, roles, unasserted};
use crate::Error;
use crate::text::{Claim, Language, Role, claims_by_segment, join_answers};

#[derive(Deserialize)]
pub struct Material {
    evidence: Vec<Source>,
    segments: Vec<Segment>,
    question: Option<String>,
}

#[derive(Deserialize)]
struct Segment {
    index: usize,
    text: String,
    /// The header row of the segment's table, when that was in an earlier request.
    header: Option<String>,
}

pub fn reply(material: &Material, tuning: Tuning, score: Scorer) -> Result<Value, Error> {
    let Tuning { language, grounding: bounds, .. } = tuning;
    let question = material.question.as_deref();
    let evidence = Evidence::new(&material.evidence, question.unwrap_or_default(), language);
    let lines = material.segments.iter().map(|line| (line.text.as_str(), line.header.as_deref()));
    let mut segments = claims_by_segment(&lines.collect::<Vec<_>>(), language);
    let polite = roles::courtesies(&Vec::from_iter(segments.iter().flatten()), score)?;
    for (claim, _) in segments.iter_mut().flatten().zip(polite).filter(|(_, is_polite)| *is_polite)
    {
        claim.role = Role::Courtesy;
    }
    let opens_text = material.segments.first().is_some_and(|segment| segment.index == 0);
    let question = question.filter(|_| opens_text);
    match language {
        Language::English => join_answers(&mut segments, question, |word| evidence.holds(word)),
        Language::Any if opens_text => roles::join_answer(&mut segments, question, score)?,
        Language::Any => {}
    }

    let is_read = |claim: &&Claim| claim.needs_support() && !claim.words.is_empty();
    let readings =
        Reading::all(segments.iter().flatten().filter(is_read), &evidence, bounds, score)?;
    let relied_on = readings.iter().filter_map(Reading::relies_on).collect();
    let mut readings = readings.iter();
    let mut replies = Vec::new();
    for (segment, claims) in material.segments.iter().zip(&segments) {
        let mut worst =
            Rating::new(Level::NoRisk, "It asserts nothing that evidence could support.");
        for claim in claims {
            let rating = if is_read(&claim) {
                Rating::of(readings.next().expect("each was read"), &evidence)
            } else if matches!(claim.role, Role::Unreadable | Role::Answer { .. })
                || claim.role == Role::Assertion && !claim.is_english()
            {
                Rating::new(
                    Level::Unverifiable,
                    "The local judge cannot read this without its question or its table's headers.",
                )
            } else if let Some(fault) =
                unasserted::fault(claim, &evidence, &relied_on, bounds, score)?
            {
                fault
            } else {
                continue;
            };
            if rating.level >= worst.level {
                worst = Rating { span: Some(claim.quote), ..rating };
            }
        }
        replies.push(json!({
            "index": segment.index,
            "rationale": worst.rationale,
            "flagged_span": worst.span.filter(|_| worst.level >= Level::Unverifiable),
            "contradicting_evidence": worst.against,
            "risk_level": worst.level,
        }));
    }
    Ok(json!({"segments": replies}))
}
