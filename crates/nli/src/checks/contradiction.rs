//! The text against itself.

use std::collections::HashSet;

use serde::Deserialize;
use serde_json::{Value, json};

use super::conflict::{Candidate, Difference, odds};
use super::{Scorer, Tuning};
use crate::Error;
use crate::text::{Claim, Index, Kind, claims, has_verb};

/// How many of the nearest earlier claims each claim may be paired with.
const PARTNERS: usize = 3;

#[derive(Deserialize)]
pub struct Material {
    text: String,
}

pub fn reply(material: &Material, tuning: Tuning, score: Scorer) -> Result<Value, Error> {
    let bounds = tuning.contradiction;
    let claims = claims(&material.text, tuning.language);
    let candidates = candidates(claims.iter().flatten());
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
fn candidates<'a>(all: impl Iterator<Item = &'a Claim<'a>>) -> Vec<Candidate<'a>> {
    let (mut claims, mut headings, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
    let mut heading = "";
    for claim in all {
        if claim.states() && seen.insert((heading, &claim.plain)) {
            claims.push(claim);
            headings.push(heading);
        } else if claim.leads_in && !claim.states() {
            heading = claim.plain.trim_end_matches([':', '：']);
        }
    }
    let index = Index::new(claims.iter().map(|claim| claim.keys()));
    let mut candidates = Vec::new();
    for later in 1..claims.len() {
        for (at, nearness) in index.partners(index.keys(later), later, PARTNERS) {
            let (claims, headings) = ([claims[at], claims[later]], [headings[at], headings[later]]);
            candidates.push(Candidate { claims, nearness, headings });
        }
    }
    // Two parts of one sentence or row make no pair of quotes.
    candidates.retain(|Candidate { claims: [a, b], .. }| a.quote != b.quote && !are_items(a, b));
    candidates.sort_by(|a, b| b.nearness.total_cmp(&a.nearness));
    candidates.truncate(claims.len().clamp(6, 20 + claims.len() / 10));
    candidates
}

/// "Flour" and "2 eggs" in a list, or two cells of a table, which the model would take for rivals.
fn are_items(a: &Claim, b: &Claim) -> bool {
    if a.quote.contains('|') && b.quote.contains('|') {
        let [a, b] = [a, b].map(|cell| cell.plain.split(": ").next());
        return a != b;
    }
    let is_bare = |claim: &Claim| {
        claim.words.len() <= 3
            && claim.plain.ends_with(char::is_alphanumeric)
            && !claim.plain.contains([':', '：'])
            && !has_verb(&claim.plain)
    };
    let [of_a, of_b] = [a, b].map(|item| &item.keys_of(Kind::Term) | &item.keys_of(Kind::Name));
    is_bare(a) && is_bare(b) && !of_a.is_subset(&of_b) && !of_b.is_subset(&of_a)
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
