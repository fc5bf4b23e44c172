//! One claim read against the evidence, by the model and by its words.

use super::Scorer;
use super::evidence::Evidence;
use crate::Error;
use crate::model::{Pair, Scores};
use crate::text::{Claim, Kind, Word};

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

const THRESHOLD: f32 = 2.5;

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
    passages: Vec<usize>,
}

impl<'a> Reading<'a> {
    pub fn all(
        claims: impl Iterator<Item = &'a Claim<'a>>,
        evidence: &Evidence,
        score: Scorer,
    ) -> Result<Vec<Self>, Error> {
        let mut readings = Self::look(claims.collect(), FIRST_LOOK, evidence, score)?;
        let doubted: Vec<_> = readings
            .iter_mut()
            .filter(|reading| {
                reading.is_unsupported() && reading.passages.len() < evidence.passages.len()
            })
            .collect();
        let claims = doubted.iter().map(|reading| reading.claim).collect();
        for (first, second) in
            doubted.into_iter().zip(Self::look(claims, SECOND_LOOK, evidence, score)?)
        {
            if second.risk() < first.risk() {
                *first = second;
            }
        }
        Ok(readings)
    }

    fn look(
        claims: Vec<&'a Claim<'a>>,
        Look { covering, filled }: Look,
        evidence: &Evidence,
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
        let reading = |((claim, passages), scores): ((&'a Claim, _), _)| {
            let absent = claim.words.iter().filter(|word| evidence.lacks(word)).collect();
            Self { claim, scores, absent, passages }
        };
        Ok(claims.into_iter().zip(picks).zip(scores).map(reading).collect())
    }

    pub fn is_unsupported(&self) -> bool {
        self.risk() >= THRESHOLD
    }

    pub fn risk(&self) -> f32 {
        let lacks_number = self.absent.iter().any(|word| word.kind == Kind::Number);
        CONFLICT * self.scores.conflict - self.scores.support
            + ABSENT_WORD * self.absent.len() as f32
            + ABSENT_NUMBER * f32::from(lacks_number)
    }

    /// A passage that conflicts with the claim both among the others and alone.
    pub fn contradicting_passage<'e>(
        &self,
        evidence: &Evidence<'e>,
        score: Scorer,
    ) -> Result<Option<&'e str>, Error> {
        if self.scores.conflict < 0.0 {
            return Ok(None);
        }
        let passages = || self.passages.iter().take(WITNESSES).map(|at| &evidence.passages[*at]);
        let pairs = passages()
            .map(|passage| Pair { premise: &passage.plain, hypothesis: &self.claim.plain });
        let mut scored = passages().zip(score(&pairs.collect::<Vec<_>>())?);
        Ok(scored.find(|(_, scores)| scores.conflict > 0.0).map(|(passage, _)| passage.quote))
    }
}
