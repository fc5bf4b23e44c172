//! One claim read against the evidence, by the model and by its words.

use super::evidence::Evidence;
use super::{Bounds, Scorer};
use crate::Error;
use crate::model::{Pair, Scores};
use crate::text::{Claim, Kind, Role, Word, tokens};

/// How many bytes of evidence a claim is read against. Time goes with length.
struct Look {
    /// The most for passages that hold the claim's words.
    covering: usize,
    /// Their context fills the premise up to this.
    filled: usize,
}

const FIRST_LOOK: Look = Look { covering: 600, filled: 300 };
/// For a claim that the first look would flag.
const SECOND_LOOK: Look = Look { covering: 1200, filled: 1200 };

// What each sign adds to the log-odds that a claim is unsupported.
const CONFLICT: f32 = 0.4;
const ABSENT_WORD: f32 = 0.6;
const ABSENT_NUMBER: f32 = 4.0;

/// How many of the best passages are tried alone for the one that contradicts a claim.
const WITNESSES: usize = 3;

pub struct Reading<'a> {
    pub claim: &'a Claim<'a>,
    pub scores: Scores,
    /// The claim's words that are nowhere in the evidence or the question.
    pub absent: Vec<&'a Word>,
    /// A passage that conflicts with the claim both among the others and alone, and how strongly.
    pub witness: Option<(usize, f32)>,
    passages: Vec<usize>,
    bounds: Bounds,
}

impl<'a> Reading<'a> {
    pub fn all(
        claims: impl Iterator<Item = &'a Claim<'a>>,
        evidence: &Evidence,
        bounds: Bounds,
        score: Scorer,
    ) -> Result<Vec<Self>, Error> {
        let mut readings = Self::look(claims.collect(), FIRST_LOOK, evidence, bounds, score)?;
        let doubted: Vec<_> = readings
            .iter_mut()
            .filter(|reading| {
                reading.is_unsupported() && reading.passages.len() < evidence.passages.len()
            })
            .collect();
        let claims = doubted.iter().map(|reading| reading.claim).collect();
        for (first, second) in
            doubted.into_iter().zip(Self::look(claims, SECOND_LOOK, evidence, bounds, score)?)
        {
            if second.risk() < first.risk() {
                *first = second;
            }
        }
        find_witnesses(readings.iter_mut().filter(|it| it.is_unsupported()), evidence, score)?;
        Ok(readings)
    }

    /// One look, for a claim that needs no support.
    pub fn first(
        claim: &'a Claim<'a>,
        evidence: &Evidence,
        bounds: Bounds,
        score: Scorer,
    ) -> Result<Self, Error> {
        let mut readings = Self::look(vec![claim], FIRST_LOOK, evidence, bounds, score)?;
        find_witnesses(readings.iter_mut(), evidence, score)?;
        Ok(readings.remove(0))
    }

    fn look(
        claims: Vec<&'a Claim<'a>>,
        Look { covering, filled }: Look,
        evidence: &Evidence,
        bounds: Bounds,
        score: Scorer,
    ) -> Result<Vec<Self>, Error> {
        let pick =
            |claim: &&Claim| evidence.widened(claim, evidence.covering(claim, covering), filled);
        let picks: Vec<_> = claims.iter().map(pick).collect();
        let premises: Vec<_> = picks.iter().map(|picked| evidence.premise(picked)).collect();
        let pairs = claims
            .iter()
            .zip(&premises)
            .map(|(claim, premise)| Pair { premise, hypothesis: &claim.plain });
        let scores = score(&pairs.collect::<Vec<_>>())?;
        let reading = |((claim, passages), scores): ((&'a Claim, Vec<_>), _)| {
            let absent = claim.words.iter().filter(|word| evidence.lacks(word)).collect();
            let scores = as_meant(claim, scores);
            Self { claim, scores, absent, witness: None, passages, bounds }
        };
        Ok(claims.into_iter().zip(picks).zip(scores).map(reading).collect())
    }

    pub fn is_unsupported(&self) -> bool {
        // An answer's words are mostly the question's, so their presence shows nothing.
        let is_answer = matches!(self.claim.role, Role::Answer { .. });
        self.risk() >= self.bounds.flag || is_answer && self.scores.support < 0.0
    }

    pub fn is_far_from_supported(&self, evidence: &Evidence) -> bool {
        self.risk() >= self.bounds.stop && is_about(self.claim, evidence)
    }

    /// The passage that a supported claim rests on most.
    pub fn relies_on(&self) -> Option<usize> {
        self.passages.first().copied().filter(|_| !self.is_unsupported())
    }

    fn risk(&self) -> f32 {
        let lacks_number = self.absent.iter().any(|word| word.kind == Kind::Number);
        // Without a list of function words and endings, an absent word shows nothing.
        let absent = if self.claim.is_english() { self.absent.len() } else { 0 };
        CONFLICT * self.scores.conflict - self.scores.support
            + ABSENT_WORD * absent as f32
            + ABSENT_NUMBER * f32::from(lacks_number)
    }
}

/// Tries each reading's best passages alone, one at a time, until one conflicts with its claim.
fn find_witnesses<'r, 'a: 'r>(
    readings: impl Iterator<Item = &'r mut Reading<'a>>,
    evidence: &Evidence,
    score: Scorer,
) -> Result<(), Error> {
    let is_open = |it: &&mut Reading| it.scores.conflict >= 0.0 && is_about(it.claim, evidence);
    let mut open: Vec<_> = readings.filter(is_open).collect();
    for rank in 0..WITNESSES {
        open.retain(|reading| reading.witness.is_none() && rank < reading.passages.len());
        let pairs = open.iter().map(|reading| Pair {
            premise: &evidence.passages[reading.passages[rank]].plain,
            hypothesis: &reading.claim.plain,
        });
        let scores = score(&pairs.collect::<Vec<_>>())?;
        for (reading, scores) in open.iter_mut().zip(scores) {
            let conflict = as_meant(reading.claim, scores).conflict;
            reading.witness = (conflict > 0.0).then_some((reading.passages[rank], conflict));
        }
    }
    Ok(())
}

/// The model sets "No problem." and "Do not hesitate to ask me" against any passage at all.
fn is_about(claim: &Claim, evidence: &Evidence) -> bool {
    let has = |any: &[&str]| tokens(&claim.plain).iter().any(|token| any.contains(&token.as_str()));
    // In other languages the model has already set the courtesies aside.
    !claim.is_english()
        || claim.words.iter().any(|word| evidence.holds(word) || word.kind != Kind::Term)
        || !has(&["i", "me", "you", "your"]) && (claim.words.len() > 1 || has(&["it", "they"]))
}

/// What supports a statement conflicts with a "no" to it, and the other way round.
fn as_meant(claim: &Claim, scores: Scores) -> Scores {
    match claim.role {
        Role::Answer { denies: true } => {
            Scores { support: scores.conflict, conflict: scores.support }
        }
        _ => scores,
    }
}
