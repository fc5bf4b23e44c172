//! Mends a flagged text in rounds, each of which makes a text and has it checked.

use veriqueue_checks::remedy::{note, rollback};
use veriqueue_model::{Check, Failure, Finding, Reason, Remedy, RemedyRound, Stakes, Verdict};

use super::Arena;
use super::check_run::CheckRun;
use super::check_state::{self, CheckState};
use crate::terms::Terms;

pub(super) struct Mending<'a> {
    remedy: Remedy,
    most_rounds: u32,
    arena: &'a Arena,
    /// The latest text, and what is wrong with it.
    pub text: &'a str,
    pub findings: Vec<Finding>,
    pub rounds: Vec<RemedyRound>,
    pub revised: Option<String>,
}

/// What a remedy needs next.
pub(super) enum Need {
    Rewrite,
    Check,
    Nothing,
}

impl<'a> Mending<'a> {
    /// `None` unless the profile has a remedy that can do anything about what was found.
    pub fn of(
        text: &'a str,
        states: &[CheckState],
        terms: &Terms,
        arena: &'a Arena,
    ) -> Option<Self> {
        let profile = &terms.rules.profile;
        let remedy = profile.remedy.filter(|_| terms.policy.stakes != Stakes::High)?;
        let is_needed = !check_state::verdict(states, terms).serves()
            || check_state::wants_regeneration(states);
        let findings = check_state::findings(states);
        let can_help =
            findings.iter().any(|it| remedy == Remedy::Regenerate || it.check == Check::DRIFT);
        let most_rounds = profile.retries.remedy_rounds;
        // With a check skipped, no text could come out clean.
        (is_needed && can_help && states.iter().all(|it| it.is_finished)).then(|| Self {
            remedy,
            most_rounds,
            arena,
            text,
            findings,
            rounds: Vec::new(),
            revised: None,
        })
    }

    pub fn round(&self) -> u32 {
        self.rounds.len() as u32 + 1
    }

    pub fn begin_round(&mut self, original: &[CheckState], terms: &Terms) -> Need {
        match self.remedy {
            Remedy::Regenerate => Need::Rewrite,
            Remedy::Rollback => match rollback(self.text, &self.findings) {
                Some(rest) => self.rewritten(rest),
                None => {
                    let message = "rollback: every sentence drifts, so no text is left";
                    self.fail(Failure::new(Reason::InvalidJob, message))
                }
            },
            // A note owns up to drift and to nothing else, so the other findings still count.
            Remedy::Note => {
                self.text = self.arena.mended_texts.push(note(self.text, &self.findings));
                self.findings.retain(|finding| finding.check != Check::DRIFT);
                let at_best =
                    original.iter().map(|it| it.at_best(terms)).fold(Verdict::Pass, Verdict::max);
                let verdict = terms.policy.verdict(&self.findings, at_best);
                self.close_round(verdict, verdict.serves(), None);
                Need::Nothing
            }
        }
    }

    /// Takes what came of asking the generator.
    pub fn take_rewrite(&mut self, rewrite: &CheckRun) -> Need {
        if let Some(stop) = &rewrite.stop {
            return self.fail(stop.clone().into_failure());
        }
        let text = rewrite.conclusion().and_then(|it| it.result.as_str().map(Into::into));
        self.rewritten(text.unwrap_or_default())
    }

    fn rewritten(&mut self, text: String) -> Need {
        self.text = self.arena.mended_texts.push(text);
        Need::Check
    }

    /// A round that makes no text ends the remedy, and not the job.
    fn fail(&mut self, failure: Failure) -> Need {
        let (round, remedy, error) = (self.round(), self.remedy, Some(failure));
        self.rounds.push(RemedyRound {
            round,
            remedy,
            text: None,
            verdict: Verdict::Review,
            findings: Vec::new(),
            error,
        });
        Need::Nothing
    }

    pub fn checked(
        &mut self,
        mended: &[CheckState],
        original: &[CheckState],
        terms: &Terms,
    ) -> Need {
        let (verdict, error) = (check_state::verdict(mended, terms), check_state::gravest(mended));
        let is_mended = verdict.serves() && !check_state::wants_regeneration(mended);
        self.findings = check_state::findings(mended);
        let is_hopeless = error.is_some()
            || self.round() == self.most_rounds
            || (self.remedy == Remedy::Rollback
                && self.findings.iter().all(|it| it.check != Check::DRIFT));
        self.close_round(verdict, is_mended, error.map(|stop| stop.into_failure()));
        if is_mended || is_hopeless { Need::Nothing } else { self.begin_round(original, terms) }
    }

    fn close_round(&mut self, verdict: Verdict, is_mended: bool, error: Option<Failure>) {
        let (round, remedy, findings) = (self.round(), self.remedy, self.findings.clone());
        self.rounds.push(RemedyRound {
            round,
            remedy,
            text: Some(self.text.into()),
            verdict,
            findings,
            error,
        });
        self.revised = is_mended.then(|| self.text.into());
    }
}
