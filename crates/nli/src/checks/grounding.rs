//! The text against its evidence.

use serde::Deserialize;
use serde_json::{Value, json};

use super::Scorer;
use super::evidence::Evidence;
use crate::Error;
use crate::model::Pair;
use crate::text::{Kind, Word, claims, keys};

const PREMISE_BYTES: usize = 600;
const LEAST_PREMISE_BYTES: usize = 300;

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
    let evidence = Evidence::new(material.evidence.iter().map(|source| source.text.as_str()));
    let asked = keys(material.question.as_deref().unwrap_or_default());
    let claims: Vec<_> = material
        .segments
        .iter()
        .flat_map(|segment| claims(&segment.text).into_iter().map(|claim| (segment.index, claim)))
        .collect();
    let picks: Vec<_> = claims
        .iter()
        .map(|(_, claim)| {
            evidence.widened(claim, evidence.covering(claim, PREMISE_BYTES), LEAST_PREMISE_BYTES)
        })
        .collect();
    let premises: Vec<_> = picks.iter().map(|picked| evidence.premise(picked)).collect();
    let pairs: Vec<_> = claims
        .iter()
        .zip(&premises)
        .map(|((_, claim), premise)| Pair { premise, hypothesis: &claim.plain })
        .collect();
    let scores = score(&pairs)?;
    let mut replies: Vec<_> = material.segments.iter().map(|segment| json!({"index": segment.index, "rationale": "Nothing in it goes beyond the evidence.", "flagged_span": null, "contradicting_evidence": null, "risk_level": "NO_RISK"})).collect();
    for ((((index, claim), scores), picked), premise) in
        claims.iter().zip(scores).zip(&picks).zip(&premises)
    {
        let absent = |word: &&Word| !evidence.index.holds(&word.key) && !asked.contains(&word.key);
        let words: Vec<_> = claim
            .words
            .iter()
            .map(|w| {
                json!([
                    &claim.plain[w.bytes.clone()],
                    format!("{:?}", w.kind),
                    absent(&w),
                    picked.iter().any(|at| evidence.index.keys(*at).contains(&w.key))
                ])
            })
            .collect();
        tracing::trace!(lab = %json!({"seg": index, "q": claim.quote, "h": claim.plain, "p": premise, "e": scores.support, "c": scores.conflict, "w": words, "lead": claim.leads_in}));
        let specific = claim.words.iter().filter(absent).any(|word| word.kind != Kind::Term);
        let conflict =
            picked.first().filter(|_| scores.conflict > 2.0).map(|at| evidence.passages[*at].quote);
        if scores.support < -5.0 || scores.support < 0.0 && specific || conflict.is_some() {
            for reply in replies.iter_mut().filter(|reply| reply["index"] == *index) {
                *reply = json!({"index": index, "rationale": "The evidence does not support it.", "flagged_span": claim.quote, "contradicting_evidence": conflict, "risk_level": if specific || conflict.is_some() { "HIGH_RISK" } else { "UNVERIFIABLE" }});
            }
        }
    }
    Ok(json!({"segments": replies}))
}
