//! A run: a function of the job, its terms and the replies so far. It does no I/O.
//!
//! It goes in rounds. In each, one run of each check asks its requests side by side. When
//! they are all over, the checks' states say which round comes next.

mod arena;
mod beginning;
mod check_run;
mod check_state;
mod handover;
mod mending;

pub(crate) use arena::Arena;
use check_run::CheckRun;
use check_state::CheckState;
use mending::{Mending, Need};
use veriqueue_core::verdict::{Fate, Progress, decide};
use veriqueue_core::{Failure, Job, Reason, Report, Stage, Usage, Why};

use crate::ask::{Ask, Reply, Stop};
use crate::outcome::{Delay, Outcome};
use crate::settings::Doubt;
use crate::terms::Terms;

pub(crate) enum Step<'a> {
    /// Send these, and have the run hear each reply. There may be none while others are out.
    Ask(Vec<Order<'a>>),
    Over(Outcome),
}

pub(crate) struct Order<'a> {
    pub ask: Ask<'a>,
    /// Whether the run can go on without this judge, and so must learn whether it is paused.
    pub has_alternative: bool,
    check_run: usize,
    request: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Round {
    /// By the judge at this position in the chain of fallbacks.
    Judging(usize),
    Escalating(Why),
    Rewriting,
    Rechecking,
}

pub(crate) struct Run<'a> {
    job: &'a Job,
    terms: &'a Terms<'a>,
    arena: &'a Arena,
    /// With the stages of the rounds that are over.
    report: Report,
    states: Vec<CheckState<'a>>,
    round: Round,
    /// Each with the position of its check in `Run::states`.
    check_runs: Vec<(usize, CheckRun<'a>)>,
    /// The requests of the rounds that are over.
    asked: usize,
    mending: Option<Mending<'a>>,
}

impl<'a> Run<'a> {
    pub fn new(job: &'a Job, terms: &'a Terms<'a>, arena: &'a Arena) -> Self {
        let state = |check: &&'a _| CheckState::new(check, job, terms.checks.len() == 1);
        let mut run = Self {
            report: Report {
                profile: terms.profile_name.map(Into::into),
                ..Report::unchecked(job)
            },
            states: terms.checks.iter().map(state).collect(),
            round: Round::Judging(0),
            check_runs: Vec::new(),
            asked: 0,
            mending: None,
            job,
            terms,
            arena,
        };
        run.begin_checks(Round::Judging(0), 0..terms.checks.len(), |_| terms.first_judge());
        run
    }

    pub fn evidence_sha256(&self) -> Option<String> {
        self.report.evidence_sha256.clone()
    }

    pub fn step(&mut self) -> Step<'a> {
        loop {
            self.keep_within_limit();
            if self.check_runs.iter().any(|(_, check_run)| !check_run.is_over()) {
                return Step::Ask(self.orders());
            }
            if let Some(stop) = self.next_round() {
                return Step::Over(self.outcome(stop));
            }
        }
    }

    /// Says whether the reply finished a check that found something, while the run goes on.
    pub fn take_reply(&mut self, order: Order<'a>, reply: Result<&mut Reply, Stop>) -> bool {
        let (_, check_run) = &mut self.check_runs[order.check_run];
        check_run.take_reply(order.request, order.ask, reply);
        let is_over = check_run.is_over();
        let profile = &self.terms.rules.profile;
        let may_go_on = profile.escalate.is_some()
            || profile.remedy.is_some()
            || !profile.fallback.is_empty()
            || self.check_runs.iter().any(|(_, other)| !other.is_over());
        let conclusion = || self.check_runs[order.check_run].1.conclusion();
        is_over
            && may_go_on
            && self.mending.is_none()
            && conclusion().is_some_and(|it| !it.findings.is_empty())
    }

    /// What the run has found, with the replies of the round that is under way.
    pub fn progress(&self) -> Progress {
        let (mut states, mut report) = (self.states.clone(), self.report.clone());
        if !self.check_runs.is_empty() {
            if self.mending.is_none() {
                self.enter_check_runs(&mut states);
            }
            self.enter_stage(&mut report.stages, &states);
        }
        self.finish_report(states, report)
    }

    fn orders(&mut self) -> Vec<Order<'a>> {
        let escalation = self.terms.rules.profile.escalate.as_ref();
        let has_alternative = match self.round {
            Round::Judging(at) => {
                at + 1 < self.terms.chain.len()
                    || escalation.is_some_and(|it| it.when.contains(&Doubt::Dead))
            }
            Round::Escalating(_) => false,
            Round::Rewriting | Round::Rechecking => true,
        };
        let mut orders = Vec::new();
        for (at, (_, check_run)) in self.check_runs.iter_mut().enumerate() {
            let asks = std::iter::from_fn(|| check_run.next_ask());
            orders.extend(asks.map(|(request, ask)| Order {
                ask,
                has_alternative,
                check_run: at,
                request,
            }));
        }
        orders
    }

    /// A plan that is known to pass the limit is not begun, and nothing more is paid for.
    fn keep_within_limit(&mut self) {
        let most = self.terms.most_calls;
        let needed: usize = self.check_runs.iter().map(|(_, it)| it.asked + it.waiting()).sum();
        let needed = self.asked + needed;
        for (_, check_run) in
            self.check_runs.iter_mut().filter(|(_, it)| needed > most && it.waiting() > 0)
        {
            let message =
                format!("the job needs {needed} calls; the limit is {most} (limits.calls_per_job)");
            check_run.halt(Stop::Dead(Failure::new(Reason::TooLarge, message)));
        }
    }

    /// Closes the round and begins the next. With none left, says what stopped the run, if anything.
    fn next_round(&mut self) -> Option<Option<Stop>> {
        let (terms, mut states) = (self.terms, std::mem::take(&mut self.states));
        let fresh =
            |it: &CheckState<'a>| CheckState { conclusion: None, is_finished: false, ..it.clone() };
        let mut mended: Vec<_> =
            states.iter().filter(|_| self.round == Round::Rechecking).map(fresh).collect();
        let judged = if self.mending.is_some() { &mut mended } else { &mut states };
        if self.round != Round::Rewriting {
            self.enter_check_runs(judged);
        }
        let mut stages = std::mem::take(&mut self.report.stages);
        self.enter_stage(&mut stages, judged);
        (self.report.stages, self.states) = (stages, states);
        let check_runs = std::mem::take(&mut self.check_runs);
        self.asked += check_runs.iter().map(|(_, check_run)| check_run.asked).sum::<usize>();
        if check_runs.iter().any(|(_, check_run)| matches!(check_run.stop, Some(Stop::Halted))) {
            return Some(Some(Stop::Halted));
        } else if check_runs.iter().any(|(_, check_run)| check_run.is_deferred()) {
            return Some(Some(Stop::Deferred));
        }

        if let Round::Judging(at) = self.round {
            let refused =
                (0..self.states.len()).filter(|&at| handover::needs_fallback(&self.states[at]));
            let refused: Vec<_> = refused.collect();
            if let Some(fallback) = terms.chain.get(at + 1).filter(|_| !refused.is_empty()) {
                self.begin_checks(Round::Judging(at + 1), refused, |_| fallback);
                return None;
            }
            if let Some(((why, asked), second)) =
                handover::escalation(self.job, &self.states, terms).zip(terms.second.as_ref())
            {
                self.begin_checks(Round::Escalating(why), asked, |_| second);
                return None;
            }
        }
        let need = match (&mut self.mending, self.round) {
            (Some(mending), Round::Rewriting) => {
                match (&check_runs[0].1.stop, check_runs[0].1.conclusion()) {
                    (Some(stop), _) => mending.fail(stop.clone().into_failure()),
                    (None, text) => mending.rewritten(
                        text.and_then(|it| it.result.as_str().map(Into::into)).unwrap_or_default(),
                    ),
                }
            }
            (Some(mending), _) => mending.checked(&mended, &self.states, terms),
            (None, _) => {
                let stop = check_state::gravest(&self.states);
                let mending = Mending::of(&self.job.text, &self.states, terms, self.arena);
                let Some(mending) = mending.filter(|_| stop.is_none()) else { return Some(stop) };
                self.mending.insert(mending).begin_round(&self.states, terms)
            }
        };
        match need {
            Need::Nothing => return Some(None),
            Need::Rewrite => self.begin_rewrite(),
            // Each check goes back to the judge that had the last word on it.
            Need::Check => self.begin_checks(Round::Rechecking, 0..terms.checks.len(), |it| {
                it.client.unwrap_or(terms.first_judge())
            }),
        }
        None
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

    fn enter_stage(&self, stages: &mut Vec<Stage>, judged: &[CheckState]) {
        let why = match self.round {
            Round::Judging(0) => Why::First,
            Round::Judging(_) => Why::Fallback,
            Round::Escalating(why) => why,
            Round::Rewriting | Round::Rechecking => Why::Remedy,
        };
        let (earlier, verdict) = (stages.len(), check_state::verdict(judged, self.terms));
        for (_, check_run) in &self.check_runs {
            let is_unheard = matches!(check_run.stop, Some(Stop::Paused(_) | Stop::Deferred))
                && check_run.usage.calls + check_run.usage.cached_replies == 0;
            if is_unheard || check_run.call_settings.prompt.is_none() {
                continue;
            }
            let (judge, error) = (
                check_run.call_settings.client.name(),
                check_run
                    .stop
                    .clone()
                    .filter(|_| !check_run.is_deferred())
                    .map(|stop| stop.into_failure().reason),
            );
            match stages[earlier..].iter_mut().find(|stage| stage.judge == judge) {
                Some(stage) => {
                    stage.usage.merge(&check_run.usage);
                    stage.error = stage.error.or(error);
                }
                None => stages.push(Stage {
                    judge: judge.into(),
                    why,
                    verdict,
                    usage: check_run.usage.clone(),
                    error,
                }),
            }
        }
    }

    fn finish_report(&self, states: Vec<CheckState>, mut report: Report) -> Progress {
        report.usage = Usage::default();
        report.stages.iter().for_each(|stage| report.usage.merge(&stage.usage));
        let last = report.stages.iter().rfind(|stage| stage.why != Why::Remedy);
        report.judge =
            Some(last.map_or(self.terms.first_judge().name(), |stage| &stage.judge).into());
        if let Some(Mending { rounds, revised, .. }) = &self.mending {
            (report.remedy_rounds, report.revised_text) = (rounds.clone(), revised.clone());
        }
        let mut progress = check_state::progress(states, self.terms, report);
        if let Some(place) = self.job.unread_sources.as_ref().filter(|_| !self.terms.names_checks) {
            progress.hold_for_unread(place);
        }
        progress
    }

    fn outcome(&mut self, stop: Option<Stop>) -> Outcome {
        let states = std::mem::take(&mut self.states);
        let progress = self.finish_report(states, self.report.clone());
        let delay = match stop {
            None => return Outcome::Finished(decide(progress, Fate::Done).into()),
            Some(Stop::Halted) => Delay::Halted,
            Some(Stop::Deferred) => Delay::Deferred,
            Some(Stop::Outage(outage) | Stop::Paused(outage)) => Delay::Outage(outage),
            Some(Stop::Unavailable(outage)) => Delay::Unavailable(outage),
            Some(stop) => {
                return Outcome::Finished(decide(progress, Fate::Dead(stop.into_failure())).into());
            }
        };
        Outcome::Suspended(delay, progress.into())
    }
}
