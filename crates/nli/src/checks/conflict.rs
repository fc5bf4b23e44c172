//! Asks whether two claims can both hold, for contradiction and drift alike.

use std::collections::BTreeSet;

use super::Scorer;
use crate::Error;
use crate::model::Pair;
use crate::text::{Claim, Cue, Kind};

/// What full nearness adds to the log-odds. The model also sees conflict between claims about
/// different things, so shared words count as evidence that they are about one.
const NEARNESS: f32 = 6.0;
/// A pair this far under the threshold on its first reading is spared the second.
const HOPELESS: f32 = 2.0;

/// Two claims, the earlier first.
pub struct Candidate<'a> {
    pub claims: [&'a Claim<'a>; 2],
    /// From 0 for no word in common to 1 for the same words.
    pub nearness: f32,
}

impl Candidate<'_> {
    /// "Boil the eggs" and "Cool the eggs" are steps in turn, which the model takes for rivals.
    fn is_two_steps(&self) -> bool {
        matches!(self.claims.map(Claim::instructs), [Some(a), Some(b)] if a != b)
    }
}

/// The log-odds that each candidate is a conflict. Those far under `threshold` are only rough.
///
/// A true conflict holds whichever claim is read first, so both readings count. The more pairs are
/// tried, the likelier one is to look bad by chance, so the odds are divided by their number.
pub fn odds(candidates: &[Candidate], threshold: f32, score: Scorer) -> Result<Vec<f32>, Error> {
    let chance = (candidates.len() as f32).ln();
    let read = |which: &[usize], first: usize| -> Result<Vec<f32>, Error> {
        let chosen = || which.iter().map(|&at| &candidates[at]);
        let pairs = chosen().map(|Candidate { claims, .. }| Pair {
            premise: &claims[first].plain,
            hypothesis: &claims[1 - first].plain,
        });
        let scores = chosen().zip(score(&pairs.collect::<Vec<_>>())?);
        Ok(scores
            .map(|(pair, scores)| scores.conflict + NEARNESS * pair.nearness - chance)
            .collect())
    };
    let mut odds = vec![f32::MIN; candidates.len()];
    let mut which: Vec<_> =
        (0..candidates.len()).filter(|&at| !candidates[at].is_two_steps()).collect();
    for (&at, forward) in which.iter().zip(read(&which, 0)?) {
        odds[at] = forward;
    }
    which.retain(|&at| odds[at] > threshold - HOPELESS);
    for (&at, backward) in which.iter().zip(read(&which, 1)?) {
        odds[at] = odds[at].midpoint(backward);
    }
    Ok(odds)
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
        let (of_a, of_b) = (a.keys_of(Kind::Number), b.keys_of(Kind::Number));
        if each_has_its_own(&of_a, &of_b) {
            Self::Figures
        } else if a.has(Cue::Negation) != b.has(Cue::Negation) {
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

fn each_has_its_own(a: &BTreeSet<&str>, b: &BTreeSet<&str>) -> bool {
    !a.is_subset(b) && !b.is_subset(a)
}
