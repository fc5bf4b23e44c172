//! Enters a round's results in the checks' states and the report's stages, and makes the outcome.

use veriqueue_model::verdict::{Fate, Progress, decide};
use veriqueue_model::{Report, Stage, Usage, Why};

use super::check_state::{self, CheckState};
use super::{Round, Run};
use crate::ask::Stop;
use crate::outcome::Outcome;

impl<'a> Run<'a> {
    /// What the run has found, with the replies of the round that is under way.
    pub fn progress(&self) -> Progress {
        let mut states = self.states.clone();
        let mut report = self.report.clone();
        if self.mending.is_none() {
            self.enter_check_runs(&mut states);
        }
        report.stages.extend(self.stages_of_round(&states));
        self.finish_report(states, report)
    }

    /// Enters a round that is over. The run's own states always describe the text that was
    /// submitted, so those of a mended text are returned instead.
    pub(super) fn enter_round(&mut self) -> Vec<CheckState<'a>> {
        let mut states = match self.round {
            Round::Judging(_) | Round::Escalating(_) => std::mem::take(&mut self.states),
            Round::Rechecking => self.states.iter().map(CheckState::for_mended_text).collect(),
            Round::Rewriting => Vec::new(),
        };
        if self.round != Round::Rewriting {
            self.enter_check_runs(&mut states);
        }
        let stages = self.stages_of_round(&states);
        self.report.stages.extend(stages);
        if self.mending.is_some() {
            return states;
        }
        self.states = states;
        Vec::new()
    }

    pub(super) fn outcome(&mut self, stop: Option<Stop>) -> Outcome {
        let states = std::mem::take(&mut self.states);
        let progress = self.finish_report(states, self.report.clone());
        let fate = match stop {
            None => Fate::Done,
            Some(Stop::Wait(delay)) => return Outcome::Suspended(delay, progress.into()),
            Some(stop) => Fate::Dead(stop.into_failure()),
        };
        Outcome::Finished(decide(progress, fate).into())
    }

    fn enter_check_runs(&self, states: &mut [CheckState<'a>]) {
        let is_whole = self.check_runs.iter().all(|(_, check_run)| check_run.is_finished());
        for (at, check_run) in &self.check_runs {
            match self.round {
                Round::Judging(1..) => states[*at].add(self.job, check_run),
                _ => states[*at].take(self.job, check_run, is_whole),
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
        for (_, check_run) in &self.check_runs {
            if check_run.is_unheard() || check_run.call_settings.prompt.is_none() {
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

    fn finish_report(&self, states: Vec<CheckState>, mut report: Report) -> Progress {
        report.usage = Usage::default();
        for stage in &report.stages {
            report.usage.merge(&stage.usage);
        }
        let last = report.stages.iter().rfind(|stage| stage.why != Why::Remedy);
        let judge = last.map_or(self.terms.first_judge().name(), |stage| &stage.judge);
        report.judge = Some(judge.into());
        if let Some(mending) = &self.mending {
            report.remedy_rounds = mending.rounds.clone();
            report.revised_text = mending.revised.clone();
        }
        let mut progress = check_state::progress(states, self.terms, report);
        if let Some(place) = self.job.unread_sources.as_ref().filter(|_| !self.terms.names_checks) {
            progress.hold_for_unread(place);
        }
        progress
    }
}
