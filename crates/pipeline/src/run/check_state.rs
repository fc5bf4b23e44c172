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
    pub fn new(check: &'a Definition, job: &Job, is_only_check: bool) -> Self {
        let obstacle = (check.obstacle)(job, is_only_check);
        Self { check, obstacle, client: None, conclusion: None, is_finished: false, stop: None }
    }

    /// The local judge reads no instructions, so it cannot apply a rule.
    pub fn can_go_to(&self, client: &JudgeClient) -> bool {
        let needs_instructions = self.check.wording.is_some() && self.check.shape.is_none();
        self.obstacle.is_none() && !(needs_instructions && client.is_local())
    }

    /// Takes the conclusion of the first judge or the second. The second can clear the first's
    /// findings only if it finished every check that it was asked about.
    pub fn replace(&mut self, job: &Job, check_run: &mut CheckRun<'a>, is_round_finished: bool) {
        self.stop.clone_from(&check_run.stop);
        let Some(conclusion) = check_run.conclude() else { return };
        let loses_nothing =
            self.findings().is_empty() && (!self.is_finished || !conclusion.findings.is_empty());
        let overrules = check_run.is_finished() && (is_round_finished || !self.is_finished);
        if loses_nothing || overrules {
            self.set_conclusion(job, check_run, conclusion);
        }
    }

    /// Takes a fallback's conclusion, which adds to what was found before it and clears nothing.
    pub fn add(&mut self, job: &Job, check_run: &mut CheckRun<'a>) {
        self.stop.clone_from(&check_run.stop);
        let Some(conclusion) = check_run.conclude() else { return };
        let earlier = self.conclusion.take().map(|earlier| earlier.findings).unwrap_or_default();
        self.set_conclusion(job, check_run, conclusion);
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

    fn set_conclusion(&mut self, job: &Job, check_run: &CheckRun<'a>, mut conclusion: Conclusion) {
        self.client = (check_run.asked > 0).then_some(check_run.call_settings.client);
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

    /// The best verdict that the check allows, whatever its findings.
    pub fn at_best(&self, terms: &Terms) -> Verdict {
        // At high stakes, the local judge alone cannot pass a text.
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

    /// Whether the check's risk reaches `thresholds.risk` although no finding's does. That happens
    /// under a low bound, since the local judge makes no finding of a slight doubt.
    fn has_unquoted_doubt(&self, terms: &Terms) -> bool {
        let Some(bound) = terms.policy.thresholds.risk else { return false };
        let reaches_bound = |risk: Option<f64>| risk.is_some_and(|risk| risk >= bound);
        reaches_bound(self.risk())
            && !self.findings().iter().any(|finding| reaches_bound(finding.risk))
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
    states
        .iter()
        .filter_map(|state| state.conclusion.as_ref())
        .any(|conclusion| conclusion.wants_regeneration)
}

/// The gravest reason for which a check stopped; of equal ones, the first.
pub(super) fn gravest_stop(states: &[CheckState]) -> Option<Stop> {
    states
        .iter()
        .rev()
        .filter_map(|state| state.stop.as_ref())
        .max_by_key(|stop| stop.gravity())
        .cloned()
}

/// The highest risk of the checks that a judge did, unless one of those judges gives no score.
fn risk(states: &[CheckState]) -> Option<f64> {
    let judged = states.iter().filter(|state| state.client.is_some());
    let risks: Option<Vec<_>> = judged.map(CheckState::risk).collect();
    risks?.into_iter().reduce(f64::max)
}

/// Adds what the checks have found to `report`.
pub(super) fn progress(states: Vec<CheckState>, terms: &Terms, mut report: Report) -> Progress {
    let at_best = states.iter().map(|state| state.at_best(terms)).max().unwrap_or(Verdict::Review);
    report.risk = risk(&states);
    for state in states {
        match skip_reason(&state, terms) {
            Some(reason) => {
                report.skipped.push(Skipped { check: state.check.name, reason: reason.into() });
            }
            None => {
                add_notes(&mut report, &state, terms);
                add_results(&mut report, state, terms);
            }
        }
    }
    Progress { report, policy: terms.policy, at_best }
}

fn skip_reason(state: &CheckState, terms: &Terms) -> Option<&'static str> {
    if state.is_finished || state.stop.is_some() || state.can_go_to(terms.first_judge()) {
        return None;
    }
    Some(state.obstacle.unwrap_or("the local judge cannot apply a rule"))
}

fn add_notes(report: &mut Report, state: &CheckState, terms: &Terms) {
    let mut add = |note: &str| {
        if !report.notes.iter().any(|known| known == note) {
            report.notes.push(note.into());
        }
    };
    if let Some(client) = state.client
        && let Some(note) = terms.rules.profile.rules_ignored_by(client.name())
    {
        add(&note);
    }
    if let Some(Conclusion { caveat: Some(caveat), .. }) = &state.conclusion {
        add(caveat);
    } else if state.has_unquoted_doubt(terms) {
        add(HELD_BY_RISK);
    }
}

fn add_results(report: &mut Report, state: CheckState, terms: &Terms) {
    let check = state.check.name;
    report.prompts.insert(check, terms.prompt_version(state.check, state.client));
    let Some(conclusion) = state.conclusion else { return };
    report.findings.extend(conclusion.findings);
    for (source, windows) in conclusion.windows {
        report.windowed.push(Windowed { check, source, windows });
    }
    if state.is_finished {
        report.checked.push(check);
        report.results.insert(check, conclusion.result);
    }
}
