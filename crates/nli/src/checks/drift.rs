//! The answer against earlier assistant turns.

use serde::Deserialize;
use serde_json::{Value, json};

use super::Scorer;
use super::conflict::{Difference, conflicts};
use crate::Error;
use crate::text::{Claim, Cue, Index, claims, keys};

/// How many earlier claims each claim of the answer is read against.
const PARTNERS: usize = 5;
const CONFLICT: f32 = 2.0;

#[derive(Deserialize)]
pub struct Material {
    text: String,
    history: Vec<Turn>,
}

#[derive(Deserialize)]
struct Turn {
    index: usize,
    role: String,
    content: String,
}

pub fn reply(material: &Material, score: Scorer) -> Result<Value, Error> {
    let answers = material.history.iter().filter(|turn| turn.role == "assistant");
    let (turns, earlier): (Vec<_>, Vec<_>) = answers
        .flat_map(|turn| claims(&turn.content).into_iter().map(|claim| (turn.index, claim)))
        .unzip();
    let index = Index::new(earlier.iter().map(|claim| claim.plain.as_str()));
    let mut found = Vec::new();
    let now = claims(&material.text);
    for claim in now.iter().filter(|_| !Cue::Correction.is_in(&material.text)) {
        let mut partners = index.nearest(&keys(&claim.plain));
        let unrelated =
            (0..earlier.len()).rev().filter(|at| partners.iter().all(|(near, _)| near != at));
        let unrelated: Vec<_> = unrelated.take(PARTNERS).map(|at| (at, 0.0)).collect();
        partners.extend(unrelated);
        partners.truncate(PARTNERS);
        let pairs: Vec<_> = partners.iter().map(|&(at, _)| [&earlier[at], claim]).collect();
        let scores = conflicts(&pairs, -1.0, score)?;
        for (rank, ((at, near), s)) in partners.iter().zip(&scores).enumerate() {
            tracing::trace!(lab = %json!({"turn": turns[*at], "rank": rank, "near": near, "s": s, "n": now.len(), "m": earlier.len(), "q": [&earlier[*at].plain, &claim.plain]}));
        }
        let worst = partners.iter().zip(scores).max_by(|a, b| a.1.total_cmp(&b.1));
        if let Some((&(at, _), _)) = worst.filter(|(_, conflict)| *conflict >= CONFLICT) {
            found.push(instance(turns[at], [&earlier[at], claim]));
        }
    }
    Ok(json!({
        "drift_detected": !found.is_empty(),
        "overall_assessment": format!("Statements in conflict with an earlier answer: {}.", found.len()),
        "recommended_action": if found.is_empty() { "NO_ACTION" } else { "FLAG_FOR_REVIEW" },
        "drift_instances": found,
    }))
}

fn instance(turn: usize, [earlier, now]: [&Claim; 2]) -> Value {
    let difference = Difference::between([earlier, now]);
    json!({
        "current_answer_excerpt": now.quote,
        "previous_answer_excerpt": earlier.quote,
        "prior_turn_index": turn,
        "explanation": difference.explanation(),
        "drift_type": if difference == Difference::Figures { "UNSOURCED_CORRECTION" } else { "CONTRADICTION" },
        "severity": "MEDIUM",
    })
}
