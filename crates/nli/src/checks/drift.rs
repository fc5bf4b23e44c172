//! The answer against earlier assistant turns.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::{Value, json};

use super::conflict::{Candidate, Difference, odds};
use super::{Scorer, Tuning, roles};
use crate::Error;
use crate::text::{Claim, Index, Kind, Language, claims};

/// The pairs are shared among the claims of the answer, each of which gets 2 to 5.
const PAIRS: usize = 20;

#[derive(Deserialize)]
pub struct Material {
    text: String,
    history: Vec<Turn>,
    question: Option<String>,
}

#[derive(Deserialize)]
struct Turn {
    index: usize,
    role: String,
    content: String,
}

pub fn reply(material: &Material, tuning: Tuning, score: Scorer) -> Result<Value, Error> {
    let Tuning { language, drift: bounds, .. } = tuning;
    let (mut turns, mut earlier) = (Vec::new(), Vec::new());
    for turn in earlier_answers(material, language) {
        earlier.extend(claims(&turn.content, language).into_iter().flatten().filter(Claim::states));
        turns.resize(earlier.len(), turn.index);
    }
    let index = Index::new(earlier.iter().map(Claim::keys));
    let now = unowned_claims(&material.text, language, score)?;
    let each = (PAIRS / now.len().max(1)).clamp(2, 5).min(earlier.len());
    let (mut partners, mut candidates) = (Vec::new(), Vec::new());
    for claim in &now {
        for (at, nearness) in index.partners(&claim.keys(), earlier.len(), each) {
            partners.push(turns[at]);
            candidates.push(Candidate {
                claims: [&earlier[at], claim],
                nearness,
                headings: [""; 2],
            });
        }
    }
    let odds = odds(&candidates, bounds.flag, score)?;
    let worst = |claim: usize| {
        (claim * each..(claim + 1) * each).max_by(|a, b| odds[*a].total_cmp(&odds[*b]))
    };
    let found = (0..now.len()).filter_map(worst).filter(|&at| odds[at] >= bounds.flag);
    let found: Vec<_> = found
        .map(|at| instance(partners[at], candidates[at].claims, odds[at] >= bounds.stop))
        .collect();
    Ok(json!({
        "drift_detected": !found.is_empty(),
        "overall_assessment": format!("Statements in conflict with an earlier answer: {}.", found.len()),
        "recommended_action": if found.is_empty() { "NO_ACTION" } else { "FLAG_FOR_REVIEW" },
        "drift_instances": found,
    }))
}

/// What the assistant said before, but for its answers to questions on other subjects.
fn earlier_answers(material: &Material, language: Language) -> impl Iterator<Item = &Turn> {
    let last = material.history.last().filter(|turn| turn.role == "user");
    let asked_now = material.question.as_deref().or(last.map(|turn| turn.content.as_str()));
    let now = Exchange::new(asked_now.unwrap_or_default(), &material.text, language);
    let mut asked = "";
    material.history.iter().filter(move |turn| match turn.role.as_str() {
        "assistant" => !Exchange::new(asked, &turn.content, language).differs_in_subject(&now),
        _ => {
            asked = &turn.content;
            false
        }
    })
}

/// A question and its answer.
struct Exchange {
    names_asked: Vec<String>,
    keys: BTreeSet<String>,
}

impl Exchange {
    fn new(question: &str, answer: &str, language: Language) -> Self {
        let names = language.words(question).into_iter().filter(|word| word.kind == Kind::Name);
        Self {
            names_asked: names.map(|word| word.key).collect(),
            keys: &language.keys(question) | &language.keys(answer),
        }
    }

    /// Each asks about names of which the other has none: delivery to Canada, then to Australia.
    fn differs_in_subject(&self, other: &Self) -> bool {
        let is_apart = |a: &Self, b: &Self| {
            !a.names_asked.is_empty() && !a.names_asked.iter().any(|name| b.keys.contains(name))
        };
        is_apart(self, other) && is_apart(other, self)
    }
}

/// Leaves out each admission of a mistake and the sentences beside it, which put the mistake right.
fn unowned_claims<'a>(
    text: &'a str,
    language: Language,
    score: Scorer,
) -> Result<Vec<Claim<'a>>, Error> {
    let admits = roles::admissions(text, language, score)?;
    let owned = |at: usize| admits[at.saturating_sub(1)..admits.len().min(at + 2)].contains(&true);
    let sentences = claims(text, language).into_iter().enumerate();
    Ok(sentences
        .filter(|(at, _)| !owned(*at))
        .flat_map(|(_, claims)| claims)
        .filter(Claim::states)
        .collect())
}

fn instance(turn: usize, [earlier, now]: [&Claim; 2], is_clear: bool) -> Value {
    let difference = Difference::between([earlier, now]);
    json!({
        "current_answer_excerpt": now.quote,
        "previous_answer_excerpt": earlier.quote,
        "prior_turn_index": turn,
        "explanation": difference.explanation(),
        "drift_type": if difference == Difference::Figures { "UNSOURCED_CORRECTION" } else { "CONTRADICTION" },
        "severity": if is_clear { "MEDIUM" } else { "LOW" },
    })
}
