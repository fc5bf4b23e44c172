//! The text against itself.

use serde::Deserialize;
use serde_json::{Value, json};

use super::Scorer;
use super::conflict::{Difference, conflicts};
use crate::Error;
use crate::text::{Claim, Cue, Index, claims};

/// A text of a few claims has all its pairs read; a longer one has as many pairs as claims.
const FEWEST_PAIRS: usize = 6;
/// How many of a claim's nearest others it may be paired with.
const PARTNERS: usize = 3;
const CONFLICT: f32 = 0.0;

#[derive(Deserialize)]
pub struct Material {
    text: String,
}

pub fn reply(material: &Material, score: Scorer) -> Result<Value, Error> {
    let mut claims = claims(&material.text);
    claims.retain(|claim| !claim.leads_in && !Cue::Unasserted.is_in(&claim.plain));
    let candidates = candidates(&claims);
    let pairs: Vec<_> = candidates.iter().map(|(pair, _)| pair.map(|at| &claims[at])).collect();
    let threshold = CONFLICT + (claims.len().max(2) as f32 - 1.0).ln() * 2.0;
    let scores = conflicts(&pairs, -2.0, score)?;
    for ((pair, near), s) in candidates.iter().zip(&scores) {
        tracing::trace!(lab = %json!({"pair": pair, "near": near, "s": s, "n": claims.len(), "q": pair.map(|at| &claims[at].plain), "list": pair.map(|at| claims[at].in_list)}));
    }
    let found = pairs.into_iter().zip(scores).filter(|(_, conflict)| *conflict >= threshold);
    let found: Vec<_> = (1..).zip(found).map(|(id, (pair, _))| contradiction(id, pair)).collect();
    Ok(json!({
        "overall_consistency_score": 1.0 / (1.0 + found.len() as f64),
        "summary": format!("Pairs of statements compared: {}. In conflict: {}.", candidates.len(), found.len()),
        "contradictions": found,
    }))
}

/// The pairs likeliest to speak of one thing, with how near their words are.
fn candidates(claims: &[Claim]) -> Vec<([usize; 2], f32)> {
    let index = Index::new(claims.iter().map(|claim| claim.plain.as_str()));
    let mut pairs = Vec::new();
    for later in 1..claims.len() {
        let nearest = index.nearest(index.keys(later)).into_iter();
        let earlier =
            nearest.filter(|&(at, _)| at < later && claims[at].plain != claims[later].plain);
        let mut partners: Vec<_> = earlier.take(PARTNERS).collect();
        if partners.is_empty() {
            // A pronoun shares no word with what it stands for.
            partners.push((later - 1, 0.0));
        }
        pairs.extend(partners.into_iter().map(|(at, nearness)| ([at, later], nearness)));
    }
    pairs.sort_by(|a, b| b.1.total_cmp(&a.1));
    pairs.truncate(claims.len().max(FEWEST_PAIRS));
    pairs
}

fn contradiction(id: usize, pair: [&Claim; 2]) -> Value {
    let difference = Difference::between(pair);
    // The pipeline computes each location from the excerpt.
    let [a, b] = pair.map(|claim| json!({"excerpt": claim.quote, "location": ""}));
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
        "severity": "major",
    })
}
