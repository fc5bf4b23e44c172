//! Where each of a text's checks stands, and the report that they add up to.

use veriqueue_checks::{Conclusion, Definition};
use veriqueue_model::verdict::Progress;
use veriqueue_model::{Finding, Job, Report, Severity, Skipped, Stakes, Verdict, Windowed};

use super::check_run::CheckRun;
use crate::ask::Stop;
use crate::client::JudgeClient;
use crate::terms::Terms;

const HELD_BY_RISK: &str =
    "the local judge's doubt is too slight to quote, but reaches the profile's `thresholds.risk`";

#[derive(Clone)]
pub(super) struct CheckState<'a> {
    pub check: &'a Definition,
    /// Why no judge could run it on this job.
    pub obstacle: Option<&'static str>,
    /// The judge whose conclusion this is; `None` if it asked none.
    pub client: Option<&'a JudgeClient>,
    pub conclusion: Option<Conclusion>,
    pub is_finished: bool,
    /// Why the last judge to be asked did not finish.
    pub stop: Option<Stop>,
}

impl<'a> CheckState<'a> {
    pub fn new(check: &'a Definition, job: &Job, is_only: bool) -> Self {
        let obstacle = (check.obstacle)(job, is_only);
        Self { check, obstacle, client: None, conclusion: None, is_finished: false, stop: None }
    }

    /// The local judge reads no instructions, so it cannot apply a rule.
    pub fn can_go_to(&self, client: &JudgeClient) -> bool {
        let is_beyond_it =
            client.is_local() && self.check.wording.is_some() && self.check.shape.is_none();
        self.obstacle.is_none() && !is_beyond_it
    }

    /// Takes a later judge's conclusion. Unless that judge did all it was asked, it can add
    /// findings where there were none, but clears nothing.
    pub fn take(&mut self, job: &Job, check_run: &CheckRun<'a>, is_round_whole: bool) {
        self.stop.clone_from(&check_run.stop);
        let Some(conclusion) = check_run.conclusion() else { return };
        let adds =
            self.findings().is_empty() && (!self.is_finished || !conclusion.findings.is_empty());
        if adds || (check_run.is_finished() && (is_round_whole || !self.is_finished)) {
            self.conclude(job, check_run, conclusion);
        }
    }

    /// Takes a fallback's conclusion, which adds to what was found before it and clears nothing.
    pub fn add(&mut self, job: &Job, check_run: &CheckRun<'a>) {
        self.stop.clone_from(&check_run.stop);
        let Some(conclusion) = check_run.conclusion() else { return };
        let earlier = self.conclusion.take().map(|it| it.findings).unwrap_or_default();
        self.conclude(job, check_run, conclusion);
        let Some(Conclusion { findings, .. }) = &mut self.conclusion else { return };
        for old in earlier {
            let is_same = |new: &&mut Finding| new.span == old.span && new.kind == old.kind;
            match findings.iter_mut().find(is_same) {
                Some(new) if new.severity < old.severity => *new = old,
                Some(_) => {}
                None => findings.push(old),
            }
        }
    }

    fn conclude(&mut self, job: &Job, check_run: &CheckRun<'a>, mut conclusion: Conclusion) {
        self.client = Some(check_run.call_settings.client).filter(|_| check_run.asked > 0);
        for finding in &mut conclusion.findings {
            finding.judge = self.client.map(|client| client.name().into());
            if let Some(against) = &mut finding.against {
                against.add_origin(job);
            }
        }
        self.conclusion = Some(conclusion);
        self.is_finished = check_run.is_finished();
    }

    /// The same check, with the same judge, ready for a mended text.
    pub fn for_mended_text(&self) -> Self {
        Self { conclusion: None, is_finished: false, stop: self.stop.clone(), ..*self }
    }

    pub fn findings(&self) -> &[Finding] {
        self.conclusion.as_ref().map_or(&[], |conclusion| &conclusion.findings)
    }

    pub fn at_best(&self, terms: &Terms) -> Verdict {
        let only_screened =
            self.client.is_some_and(JudgeClient::is_local) && terms.policy.stakes == Stakes::High;
        let is_whole = self.is_finished && self.stop.is_none() && !only_screened;
        let mut floor = if is_whole { Verdict::Pass } else { Verdict::Review };
        if self.has_unquoted_doubt(terms) {
            floor = floor.max(terms.policy.verdict_for(Severity::Major));
        }
        self.conclusion.as_ref().map_or(floor, |conclusion| conclusion.at_best.max(floor))
    }

    pub fn risk(&self) -> Option<f64> {
        self.conclusion.as_ref()?.risk
    }

    /// The local judge makes no finding of a slight doubt, though a low bound must count it.
    fn has_unquoted_doubt(&self, terms: &Terms) -> bool {
        let Some(bound) = terms.policy.thresholds.risk else { return false };
        let reaches_bound = |risk: Option<f64>| risk.is_some_and(|risk| risk >= bound);
        reaches_bound(self.risk()) && !self.findings().iter().any(|it| reaches_bound(it.risk))
    }

    pub fn verdict(&self, terms: &Terms) -> Verdict {
        terms.policy.verdict(self.findings(), self.at_best(terms))
    }
}

pub(super) fn verdict(states: &[CheckState], terms: &Terms) -> Verdict {
    states.iter().map(|state| state.verdict(terms)).max().unwrap_or(Verdict::Review)
}

pub(super) fn findings(states: &[CheckState]) -> Vec<Finding> {
    states.iter().flat_map(CheckState::findings).cloned().collect()
}

pub(super) fn wants_regeneration(states: &[CheckState]) -> bool {
    states.iter().filter_map(|it| it.conclusion.as_ref()).any(|it| it.wants_regeneration)
}

pub(super) fn gravest(states: &[CheckState]) -> Option<Stop> {
    states.iter().rev().filter_map(|it| it.stop.as_ref()).max_by_key(|stop| stop.gravity()).cloned()
}

/// The highest risk of the checks that a judge did, unless one of those judges gives no score.
fn risk(states: &[CheckState]) -> Option<f64> {
    let judged = states.iter().filter(|it| it.client.is_some());
    let risks: Option<Vec<_>> = judged.map(CheckState::risk).collect();
    risks?.into_iter().reduce(f64::max)
}

/// Enters the checks' states in `report`, which has all else.
pub(super) fn progress(states: Vec<CheckState>, terms: &Terms, mut report: Report) -> Progress {
    let at_best = states.iter().map(|it| it.at_best(terms)).max().unwrap_or(Verdict::Review);
    report.risk = risk(&states);
    for state in states {
        let check = state.check.name;
        let is_unable =
            !state.is_finished && state.stop.is_none() && !state.can_go_to(terms.first_judge());
        if is_unable {
            let reason = state.obstacle.unwrap_or("the local judge cannot apply a rule");
            report.skipped.push(Skipped { check, reason: reason.into() });
            continue;
        }
        report.prompts.insert(check, terms.prompt_version(state.check, state.client));
        let unheeded =
            state.client.and_then(|client| terms.rules.profile.unheeded_by(client.name()));
        let caveat = state.conclusion.as_ref().and_then(|it| it.caveat.clone());
        let held =
            (caveat.is_none() && state.has_unquoted_doubt(terms)).then(|| HELD_BY_RISK.into());
        for note in [unheeded, caveat, held] {
            report.notes.extend(note.filter(|note| !report.notes.contains(note)));
        }
        let Some(Conclusion { findings, result, windows, .. }) = state.conclusion else {
            continue;
        };
        report.findings.extend(findings);
        report.windowed.extend(windows.into_iter().map(|(source, windows)| Windowed {
            check,
            source,
            windows,
        }));
        if state.is_finished {
            report.checked.push(check);
            report.results.insert(check, result);
        }
    }
    Progress { report, policy: terms.policy, at_best }
}
