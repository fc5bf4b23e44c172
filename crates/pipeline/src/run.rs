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
mod reporting;

pub(crate) use arena::Arena;
use check_run::CheckRun;
use check_state::CheckState;
use mending::{Mending, Need};
use veriqueue_model::{Failure, Job, Reason, Report, Why};

use crate::ask::{Ask, Reply, Stop};
use crate::client::JudgeClient;
use crate::outcome::{Delay, Outcome};
use crate::settings::Doubt;
use crate::terms::Terms;

pub(crate) enum Step<'a> {
    /// Send these, and have the run hear each reply. There may be none while others are out.
    Ask(Vec<PendingCall<'a>>),
    Over(Outcome),
}

pub(crate) struct PendingCall<'a> {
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

/// What follows a round.
enum Next<'a> {
    /// This judge is asked about the checks at these positions.
    Judge(Round, Vec<usize>, &'a JudgeClient),
    Rewrite,
    /// The mended text is checked.
    Recheck,
    Stop(Stop),
    Done,
}

impl From<Need> for Next<'_> {
    fn from(need: Need) -> Self {
        match need {
            Need::Rewrite => Self::Rewrite,
            Need::Check => Self::Recheck,
            Need::Nothing => Self::Done,
        }
    }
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
            if !self.is_round_over() {
                return Step::Ask(self.pending_calls());
            }
            let terms = self.terms;
            match self.close_round() {
                Next::Judge(round, checks, judge) => self.begin_checks(round, checks, |_| judge),
                Next::Rewrite => self.begin_rewrite(),
                // Each check goes back to the judge that had the last word on it.
                Next::Recheck => {
                    self.begin_checks(Round::Rechecking, 0..terms.checks.len(), |state| {
                        state.client.unwrap_or(terms.first_judge())
                    })
                }
                Next::Stop(stop) => return Step::Over(self.outcome(Some(stop))),
                Next::Done => return Step::Over(self.outcome(None)),
            }
        }
    }

    /// Says whether the reply finished a check that found something, while the run goes on.
    pub fn take_reply(
        &mut self,
        pending: PendingCall<'a>,
        reply: Result<&mut Reply, Stop>,
    ) -> bool {
        let (_, check_run) = &mut self.check_runs[pending.check_run];
        check_run.take_reply(pending.request, pending.ask, reply);

        let (_, check_run) = &self.check_runs[pending.check_run];
        let profile = &self.terms.rules.profile;
        let may_go_on = !self.is_round_over()
            || profile.escalate.is_some()
            || profile.remedy.is_some()
            || !profile.fallback.is_empty();
        check_run.is_over()
            && may_go_on
            && self.mending.is_none()
            && check_run.conclusion().is_some_and(|it| !it.findings.is_empty())
    }

    fn is_round_over(&self) -> bool {
        self.check_runs.iter().all(|(_, check_run)| check_run.is_over())
    }

    fn pending_calls(&mut self) -> Vec<PendingCall<'a>> {
        let has_alternative = self.can_do_without_the_judge();
        let mut pending_calls = Vec::new();
        for (at, (_, check_run)) in self.check_runs.iter_mut().enumerate() {
            while let Some((request, ask)) = check_run.next_ask() {
                pending_calls.push(PendingCall { ask, has_alternative, check_run: at, request });
            }
        }
        pending_calls
    }

    fn can_do_without_the_judge(&self) -> bool {
        match self.round {
            Round::Judging(at) => {
                let escalation = self.terms.rules.profile.escalate.as_ref();
                let has_fallback = at + 1 < self.terms.chain.len();
                has_fallback || escalation.is_some_and(|it| it.when.contains(&Doubt::Dead))
            }
            Round::Escalating(_) => false,
            Round::Rewriting | Round::Rechecking => true,
        }
    }

    /// A plan that is known to pass the limit is not begun, and nothing more is paid for.
    fn keep_within_limit(&mut self) {
        let most = self.terms.most_calls;
        let in_round: usize = self.check_runs.iter().map(|(_, it)| it.asked + it.waiting()).sum();
        let needed = self.asked + in_round;
        if needed <= most {
            return;
        }
        let message =
            format!("the job needs {needed} calls; the limit is {most} (limits.calls_per_job)");
        for (_, check_run) in &mut self.check_runs {
            if check_run.waiting() > 0 {
                check_run.halt(Stop::Dead(Failure::new(Reason::TooLarge, &message)));
            }
        }
    }

    fn close_round(&mut self) -> Next<'a> {
        let of_mended_text = self.enter_round();
        let check_runs = std::mem::take(&mut self.check_runs);
        self.asked += check_runs.iter().map(|(_, check_run)| check_run.asked).sum::<usize>();
        if check_runs.iter().any(|(_, check_run)| check_run.is_halted()) {
            return Next::Stop(Delay::Halted.into());
        }
        if check_runs.iter().any(|(_, check_run)| check_run.is_deferred()) {
            return Next::Stop(Delay::Deferred.into());
        }
        match (self.round, &mut self.mending) {
            (Round::Judging(at), _) => {
                let other_judge = self.fallback_after(at).or_else(|| self.escalation());
                other_judge.unwrap_or_else(|| self.after_judging())
            }
            (Round::Rewriting, Some(mending)) => mending.take_rewrite(&check_runs[0].1).into(),
            (Round::Rechecking, Some(mending)) => {
                mending.checked(&of_mended_text, &self.states, self.terms).into()
            }
            _ => self.after_judging(),
        }
    }

    /// The next judge of the chain takes the checks that the one at this position would not do.
    fn fallback_after(&self, at: usize) -> Option<Next<'a>> {
        let fallback = self.terms.chain.get(at + 1)?;
        let is_left = |check: &usize| handover::needs_fallback(&self.states[*check]);
        let checks: Vec<_> = (0..self.states.len()).filter(is_left).collect();
        (!checks.is_empty()).then(|| Next::Judge(Round::Judging(at + 1), checks, fallback))
    }

    fn escalation(&self) -> Option<Next<'a>> {
        let second = self.terms.second.as_ref()?;
        let (why, checks) = handover::escalation(self.job, &self.states, self.terms)?;
        Some(Next::Judge(Round::Escalating(why), checks, second))
    }

    /// The judges have had their say, so only a remedy can follow.
    fn after_judging(&mut self) -> Next<'a> {
        if let Some(stop) = check_state::gravest(&self.states) {
            return Next::Stop(stop);
        }
        self.mending = Mending::of(&self.job.text, &self.states, self.terms, self.arena);
        match &mut self.mending {
            Some(mending) => mending.begin_round(&self.states, self.terms).into(),
            None => Next::Done,
        }
    }
}
