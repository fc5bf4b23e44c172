//! Asks whether two claims can both hold, for contradiction and drift alike.

use std::collections::BTreeSet;

use super::Scorer;
use crate::Error;
use crate::model::Pair;
use crate::text::{Claim, Cue, Kind};

/// How far each pair conflicts, in log-odds. A true conflict holds whichever claim is read first,
/// so this is the lower of the two readings; the second is spared where the first is under `floor`.
pub fn conflicts(pairs: &[[&Claim; 2]], floor: f32, score: Scorer) -> Result<Vec<f32>, Error> {
    let pair = |at: usize, first: usize| Pair {
        premise: &pairs[at][first].plain,
        hypothesis: &pairs[at][1 - first].plain,
    };
    let forward: Vec<_> = (0..pairs.len()).map(|at| pair(at, 0)).collect();
    let mut conflicts: Vec<_> = score(&forward)?.iter().map(|scores| scores.conflict).collect();
    let suspects: Vec<_> = (0..pairs.len()).filter(|&at| conflicts[at] >= floor).collect();
    let backward: Vec<_> = suspects.iter().map(|&at| pair(at, 1)).collect();
    for (at, scores) in suspects.into_iter().zip(score(&backward)?) {
        tracing::trace!(lab = %serde_json::json!({"a": pairs[at][0].quote, "b": pairs[at][1].quote, "f": conflicts[at], "r": scores.conflict}));
        conflicts[at] = conflicts[at].min(scores.conflict);
    }
    Ok(conflicts)
}

/// What visibly sets two conflicting claims apart.
#[derive(Clone, Copy, PartialEq)]
pub enum Difference {
    Figures,
    Negation,
    Other,
}

impl Difference {
    pub fn between([a, b]: [&Claim; 2]) -> Self {
        let figures = |claim: &Claim| -> BTreeSet<_> {
            let numbers = claim.words.iter().filter(|word| word.kind == Kind::Number);
            numbers.map(|word| word.key.clone()).collect()
        };
        let (of_a, of_b) = (figures(a), figures(b));
        if !of_a.is_subset(&of_b) && !of_b.is_subset(&of_a) {
            Self::Figures
        } else if Cue::Negation.is_in(&a.plain) != Cue::Negation.is_in(&b.plain) {
            Self::Negation
        } else {
            Self::Other
        }
    }

    pub fn explanation(self) -> &'static str {
        match self {
            Self::Figures => {
                "The two statements give different figures for what reads as one thing."
            }
            Self::Negation => "One statement denies what the other asserts.",
            Self::Other => "The two statements read as if they cannot both hold.",
        }
    }
}
