//! Asks whether two claims can both hold, for contradiction and drift alike.

use std::collections::BTreeSet;

use super::{Scorer, roles};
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
    /// The heading that each stands under, or nothing.
    pub headings: [&'a str; 2],
}

impl Candidate<'_> {
    /// What holds under "Clothing" need not hold under "Electronics", so the model sees both.
    fn texts(&self) -> [String; 2] {
        let are_apart = !self.headings.contains(&"") && self.headings[0] != self.headings[1];
        [0, 1].map(|at| match &self.claims[at].plain {
            plain if are_apart => format!("{}: {plain}", self.headings[at]),
            plain => plain.clone(),
        })
    }
}

/// The log-odds that each candidate is a conflict. Those far under `threshold` are only rough.
///
/// A true conflict holds whichever claim is read first, so both readings count. The more pairs are
/// tried, the likelier one is to look bad by chance, so the odds are divided by their number.
pub fn odds(candidates: &[Candidate], threshold: f32, score: Scorer) -> Result<Vec<f32>, Error> {
    let chance = (candidates.len() as f32).ln();
    let texts: Vec<_> = candidates.iter().map(Candidate::texts).collect();
    let read = |which: &[usize], first: usize| -> Result<Vec<f32>, Error> {
        let pair =
            |&at: &usize| Pair { premise: &texts[at][first], hypothesis: &texts[at][1 - first] };
        let scores = which.iter().zip(score(&which.iter().map(pair).collect::<Vec<_>>())?);
        Ok(scores
            .map(|(&at, scores)| scores.conflict + NEARNESS * candidates[at].nearness - chance)
            .collect())
    };
    let mut which: Vec<_> = (0..candidates.len()).collect();
    let mut odds = read(&which, 0)?;
    which.retain(|&at| odds[at] > threshold - HOPELESS);
    for (&at, backward) in which.iter().zip(read(&which, 1)?) {
        odds[at] = odds[at].midpoint(backward);
    }
    // Asked last, since it takes the model longer than a pair does.
    which.retain(|&at| odds[at] >= threshold);
    let claims: Vec<_> = which.iter().flat_map(|&at| candidates[at].claims).collect();
    for (&at, are_polite) in which.iter().zip(roles::courtesies(&claims, score)?.chunks(2)) {
        if are_polite.contains(&true) {
            odds[at] = f32::MIN;
        }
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
