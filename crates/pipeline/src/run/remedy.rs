//! Mends a flagged text in rounds, each of which makes a text and has it checked.

use veriqueue_checks::remedy::{note, rollback};
use veriqueue_model::{Check, Failure, Finding, Reason, Remedy, RemedyRound, Stakes, Verdict};

use super::check_run::CheckRun;
use super::check_state::{self, CheckState};
use super::{Arena, Next};
use crate::terms::Terms;

pub(super) struct RemedyRun<'a> {
    remedy: Remedy,
    most_rounds: u32,
    arena: &'a Arena,
    /// The latest text, and what is wrong with it.
    pub text: &'a str,
    pub findings: Vec<Finding>,
    pub rounds: Vec<RemedyRound>,
    /// The mended text, once one may be served.
    pub revised: Option<String>,
}

impl<'a> RemedyRun<'a> {
    /// `None` unless the profile has a remedy that can do anything about what was found.
    pub fn if_needed(
        text: &'a str,
        states: &[CheckState],
        terms: &Terms,
        arena: &'a Arena,
    ) -> Option<Self> {
        let profile = &terms.rules.profile;
        let remedy = profile.remedy?;
        if terms.policy.stakes == Stakes::High {
            return None;
        }
        let is_needed = !check_state::verdict(states, terms).serves()
            || check_state::wants_regeneration(states);
        let findings = check_state::findings(states);
        let can_mend =
            |finding: &Finding| remedy == Remedy::Regenerate || finding.check == Check::DRIFT;
        // With a check skipped, no text could come out clean.
        let is_fully_checked = states.iter().all(|state| state.is_finished);
        if !(is_needed && findings.iter().any(can_mend) && is_fully_checked) {
            return None;
        }
        Some(Self {
            remedy,
            most_rounds: profile.retries.remedy_rounds,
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

    pub fn begin_round(&mut self, original: &[CheckState], terms: &Terms) -> Next<'a> {
        match self.remedy {
            Remedy::Regenerate => Next::Rewrite,
            Remedy::Rollback => match rollback(self.text, &self.findings) {
                Some(rest) => self.rewritten(rest),
                None => {
                    let message = "rollback: every sentence drifts, so no text is left";
                    self.fail(Failure::new(Reason::InvalidJob, message))
                }
            },
            // A note admits to drift and to nothing else, so the other findings still count.
            Remedy::Note => {
                self.text = self.arena.mended_texts.push(note(self.text, &self.findings));
                self.findings.retain(|finding| finding.check != Check::DRIFT);
                let at_best = original
                    .iter()
                    .map(|state| state.at_best(terms))
                    .fold(Verdict::Pass, Verdict::max);
                let verdict = terms.policy.verdict(&self.findings, at_best);
                self.close_round(verdict, verdict.serves(), None);
                Next::Done
            }
        }
    }

    /// Takes what came of asking the generator.
    pub fn take_rewrite(&mut self, rewrite: &mut CheckRun) -> Next<'a> {
        if let Some(stop) = &rewrite.stop {
            return self.fail(stop.clone().into_failure());
        }
        let text =
            rewrite.conclude().and_then(|conclusion| conclusion.result.as_str().map(Into::into));
        self.rewritten(text.unwrap_or_default())
    }

    fn rewritten(&mut self, text: String) -> Next<'a> {
        self.text = self.arena.mended_texts.push(text);
        Next::Recheck
    }

    /// A round that makes no text ends the remedy, and not the job.
    fn fail(&mut self, failure: Failure) -> Next<'a> {
        self.rounds.push(RemedyRound {
            round: self.round(),
            remedy: self.remedy,
            text: None,
            verdict: Verdict::Review,
            findings: Vec::new(),
            error: Some(failure),
        });
        Next::Done
    }

    /// Takes the checks of the mended text, and begins another round if that could help.
    pub fn take_recheck(
        &mut self,
        mended: &[CheckState],
        original: &[CheckState],
        terms: &Terms,
    ) -> Next<'a> {
        let verdict = check_state::verdict(mended, terms);
        let error = check_state::gravest_stop(mended);
        let is_mended = verdict.serves() && !check_state::wants_regeneration(mended);
        self.findings = check_state::findings(mended);
        let is_hopeless = error.is_some()
            || self.round() == self.most_rounds
            || (self.remedy == Remedy::Rollback
                && self.findings.iter().all(|finding| finding.check != Check::DRIFT));
        self.close_round(verdict, is_mended, error.map(|stop| stop.into_failure()));
        if is_mended || is_hopeless { Next::Done } else { self.begin_round(original, terms) }
    }

    fn close_round(&mut self, verdict: Verdict, is_mended: bool, error: Option<Failure>) {
        self.rounds.push(RemedyRound {
            round: self.round(),
            remedy: self.remedy,
            text: Some(self.text.into()),
            verdict,
            findings: self.findings.clone(),
            error,
        });
        self.revised = is_mended.then(|| self.text.into());
    }
}
