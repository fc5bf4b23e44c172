//! The text against itself.

use std::collections::HashSet;

use serde::Deserialize;
use serde_json::{Value, json};

use super::conflict::{Candidate, Difference, odds};
use super::{Scorer, Tuning, roles};
use crate::Error;
use crate::text::{Claim, Cue, Index};

/// How many of the nearest earlier claims each claim may be paired with.
const PARTNERS: usize = 3;

#[derive(Deserialize)]
pub struct Material {
    text: String,
}

pub fn reply(material: &Material, tuning: Tuning, score: Scorer) -> Result<Value, Error> {
    let tuning = tuning.for_reading([&*material.text]);
    let bounds = tuning.contradiction;
    let claims = roles::statements(&material.text, tuning.language, score)?.into_iter().flatten();
    let mut claims: Vec<_> = claims.filter(|claim| !claim.has(Cue::Unasserted)).collect();
    let mut seen = HashSet::new();
    claims.retain(|claim| seen.insert(claim.plain.clone()));
    let candidates = candidates(&claims);
    let scored = candidates.iter().zip(odds(&candidates, bounds.flag, score)?);
    let found = (1..).zip(scored.filter(|(_, odds)| *odds >= bounds.flag));
    let found: Vec<_> = found
        .map(|(id, (pair, odds))| contradiction(id, pair.claims, odds >= bounds.stop))
        .collect();
    Ok(json!({
        "overall_consistency_score": 1.0 / (1.0 + found.len() as f64),
        "summary": format!("Pairs of statements compared: {}. In conflict: {}.", candidates.len(), found.len()),
        "contradictions": found,
    }))
}

/// The pairs likeliest to speak of one thing: about one a claim, and fewer in a long text.
fn candidates<'a>(claims: &'a [Claim]) -> Vec<Candidate<'a>> {
    let index = Index::new(claims.iter().map(Claim::keys));
    let mut candidates = Vec::new();
    for (later, claim) in claims.iter().enumerate().skip(1) {
        let earlier = index.nearest(index.keys(later)).into_iter().filter(|(at, _)| *at < later);
        let mut partners: Vec<_> = earlier.take(PARTNERS).collect();
        if partners.is_empty() {
            // A pronoun shares no word with what it stands for.
            partners.push((later - 1, 0.0));
        }
        let with = |(at, nearness)| Candidate { claims: [&claims[at], claim], nearness };
        candidates.extend(partners.into_iter().map(with));
    }
    // Two headings, two cells or two parts of a sentence are about different things by design.
    candidates.retain(|Candidate { claims: [a, b], .. }| {
        let both = |is: fn(&Claim) -> bool| is(a) && is(b);
        a.quote != b.quote
            && !both(|claim| claim.leads_in)
            && !both(|claim| claim.quote.contains('|'))
    });
    candidates.sort_by(|a, b| b.nearness.total_cmp(&a.nearness));
    candidates.truncate(claims.len().clamp(6, 20 + claims.len() / 10));
    candidates
}

fn contradiction(id: usize, claims: [&Claim; 2], is_clear: bool) -> Value {
    let difference = Difference::between(claims);
    // The pipeline computes each location from the excerpt.
    let [a, b] = claims.map(|claim| json!({"excerpt": claim.quote, "location": ""}));
    json!({
        "id": id,
        "statement_a": a,
        "statement_b": b,
        "conflict_explanation": difference.explanation(),
        "root_cause_hypothesis": match difference {
            Difference::Figures => "numerical_error",
            Difference::Negation => "negation_error",
            Difference::Other => "other",
        },
        "severity": if is_clear { "major" } else { "minor" },
    })
}
