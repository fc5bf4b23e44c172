//! Records a round's results in the checks' states and the report's stages, and makes the outcome.

use veriqueue_model::verdict::{Fate, Progress, decide};
use veriqueue_model::{Job, Report, Stage, Usage, Why};

use super::check_run::CheckRun;
use super::check_state::{self, CheckState};
use super::remedy::RemedyRun;
use super::{Round, Run};
use crate::ask::Stop;
use crate::outcome::Outcome;
use crate::terms::Terms;

impl<'a> Run<'a> {
    /// What the run has found, with the replies of the round that is under way.
    pub fn progress(&mut self) -> Progress {
        let mut states = self.states.clone();
        if self.remedy.is_none() {
            self.update_states(&mut states);
        }
        let mut report = self.report.clone();
        report.stages.extend(self.stages_of_round(&states));
        complete(report, states, self.remedy.as_ref(), self.job, self.terms)
    }

    /// Records a round that is over. The run's own states always describe the text that was
    /// submitted, so those of a mended text are returned instead.
    pub(super) fn record_round(&mut self) -> Vec<CheckState<'a>> {
        let mut states = match self.round {
            Round::Judging(_) | Round::Escalating(_) => std::mem::take(&mut self.states),
            Round::Rechecking => self.states.iter().map(CheckState::for_mended_text).collect(),
            Round::Rewriting => Vec::new(),
        };
        if self.round != Round::Rewriting {
            self.update_states(&mut states);
        }
        let stages = self.stages_of_round(&states);
        self.report.stages.extend(stages);
        if self.remedy.is_some() {
            return states;
        }
        self.states = states;
        Vec::new()
    }

    /// `ending` is what the last step gave.
    pub fn into_outcome(self, ending: Result<(), Stop>) -> Outcome {
        let progress =
            complete(self.report, self.states, self.remedy.as_ref(), self.job, self.terms);
        let fate = match ending {
            Ok(()) => Fate::Done,
            Err(Stop::Wait(delay)) => return Outcome::Suspended(delay, progress.into()),
            Err(stop) => Fate::Dead(stop.into_failure()),
        };
        Outcome::Finished(decide(progress, fate).into())
    }

    fn update_states(&mut self, states: &mut [CheckState<'a>]) {
        let is_round_finished = self.check_runs.iter().all(CheckRun::is_finished);
        let is_fallback = matches!(self.round, Round::Judging(1..));
        for check_run in &mut self.check_runs {
            let state = &mut states[check_run.position];
            if is_fallback {
                state.add(self.job, check_run);
            } else {
                state.replace(self.job, check_run, is_round_finished);
            }
        }
    }

    /// One stage for each judge that had a part in the round.
    fn stages_of_round(&self, judged: &[CheckState]) -> Vec<Stage> {
        let why = match self.round {
            Round::Judging(0) => Why::First,
            Round::Judging(_) => Why::Fallback,
            Round::Escalating(why) => why,
            Round::Rewriting | Round::Rechecking => Why::Remedy,
        };
        let verdict = check_state::verdict(judged, self.terms);
        let mut stages: Vec<Stage> = Vec::new();
        for check_run in &self.check_runs {
            if check_run.awaits_first_reply() || check_run.call_settings.prompt.is_none() {
                continue;
            }
            let judge = check_run.call_settings.client.name();
            let stop = check_run.stop.clone().filter(|_| !check_run.is_deferred());
            let error = stop.map(|stop| stop.into_failure().reason);
            if let Some(stage) = stages.iter_mut().find(|stage| stage.judge == judge) {
                stage.usage.merge(&check_run.usage);
                stage.error = stage.error.or(error);
            } else {
                let usage = check_run.usage.clone();
                stages.push(Stage { judge: judge.into(), why, verdict, usage, error });
            }
        }
        stages
    }
}

/// Fills in a report that has only its stages so far.
fn complete(
    mut report: Report,
    states: Vec<CheckState>,
    remedy: Option<&RemedyRun>,
    job: &Job,
    terms: &Terms,
) -> Progress {
    report.usage = Usage::default();
    for stage in &report.stages {
        report.usage.merge(&stage.usage);
    }
    let last = report.stages.iter().rfind(|stage| stage.why != Why::Remedy);
    let judge = last.map_or(terms.first_judge().name(), |stage| &stage.judge);
    report.judge = Some(judge.into());
    if let Some(remedy) = remedy {
        report.remedy_rounds = remedy.rounds.clone();
        report.revised_text = remedy.revised.clone();
    }
    let mut progress = check_state::progress(states, terms, report);
    if let Some(place) = &job.unread_sources
        && !terms.names_checks
    {
        progress.hold_for_unread(place);
    }
    progress
}
