//! A run: a function of the job, its terms and the replies so far. It does no I/O.
//!
//! It goes in rounds. In each, one run of each check asks its requests side by side. When
//! they are all over, the checks' states say which round comes next.

mod arena;
mod check_run;
mod check_state;
mod handover;
mod remedy;
mod reporting;
mod starting;

pub(crate) use arena::Arena;
use check_run::CheckRun;
use check_state::CheckState;
use remedy::RemedyRun;
use veriqueue_model::{Failure, Job, Reason, Report, Why};

use crate::ask::{Ask, Reply, Stop};
use crate::client::JudgeClient;
use crate::outcome::Delay;
use crate::settings::EscalationTrigger;
use crate::terms::Terms;

pub(crate) enum Step<'a> {
    /// Send these, and give each reply to [`Run::take_reply`]. The list is empty if the run only
    /// waits for calls that are in flight.
    Ask(Vec<PendingCall<'a>>),
    /// Nothing more is to be asked. Give this to [`Run::into_outcome`].
    Over(Result<(), Stop>),
}

pub(crate) struct PendingCall<'a> {
    pub ask: Ask<'a>,
    /// Whether the run can go on without this judge, and so must learn whether it is paused.
    pub has_alternative: bool,
    /// The position in `Run::check_runs`.
    check_run: usize,
    /// The request's number in its check's plan.
    request: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Round {
    /// By the judge at this position in the chain of fallbacks.
    Judging(usize),
    Escalating(Why),
    /// The generator writes a mended text.
    Rewriting,
    /// The mended text is checked.
    Rechecking,
}

/// What follows a round.
enum Next<'a> {
    /// Another judge is asked about the checks at these positions.
    Judge {
        round: Round,
        checks: Vec<usize>,
        client: &'a JudgeClient,
    },
    Rewrite,
    Recheck,
    Stop(Stop),
    Done,
}

pub(crate) struct Run<'a> {
    job: &'a Job,
    terms: &'a Terms<'a>,
    arena: &'a Arena,
    /// With the stages of the rounds that are over.
    report: Report,
    states: Vec<CheckState<'a>>,
    round: Round,
    /// Those of the round that is under way.
    check_runs: Vec<CheckRun<'a>>,
    /// How many requests the earlier rounds made.
    asked: usize,
    /// Set once a remedy has begun.
    remedy: Option<RemedyRun<'a>>,
}

impl<'a> Run<'a> {
    pub fn new(job: &'a Job, terms: &'a Terms<'a>, arena: &'a Arena) -> Self {
        let is_only_check = terms.checks.len() == 1;
        let mut run = Self {
            report: Report {
                profile: terms.profile_name.map(Into::into),
                ..Report::unchecked(job)
            },
            states: terms
                .checks
                .iter()
                .map(|check| CheckState::new(check, job, is_only_check))
                .collect(),
            round: Round::Judging(0),
            check_runs: Vec::new(),
            asked: 0,
            remedy: None,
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
                Next::Judge { round, checks, client } => {
                    self.begin_checks(round, checks, |_| client)
                }
                Next::Rewrite => self.begin_rewrite(),
                // Each check goes back to the judge that last answered it.
                Next::Recheck => {
                    self.begin_checks(Round::Rechecking, 0..terms.checks.len(), |state| {
                        state.client.unwrap_or(terms.first_judge())
                    })
                }
                Next::Stop(stop) => return Step::Over(Err(stop)),
                Next::Done => return Step::Over(Ok(())),
            }
        }
    }

    /// Returns true if the reply ended a check that has findings, while the run may go on. They are
    /// then worth storing, in case the job is ended early.
    pub fn take_reply(
        &mut self,
        pending: PendingCall<'a>,
        reply: Result<&mut Reply, Stop>,
    ) -> bool {
        self.check_runs[pending.check_run].take_reply(pending.request, pending.ask, reply);
        self.remedy.is_none()
            && self.may_go_on()
            && self.check_runs[pending.check_run].ended_with_findings()
    }

    fn may_go_on(&self) -> bool {
        let profile = &self.terms.rules.profile;
        !self.is_round_over()
            || profile.escalate.is_some()
            || profile.remedy.is_some()
            || !profile.fallback.is_empty()
    }

    fn is_round_over(&self) -> bool {
        self.check_runs.iter().all(CheckRun::is_over)
    }

    fn pending_calls(&mut self) -> Vec<PendingCall<'a>> {
        let has_alternative = self.can_do_without_the_judge();
        let mut pending_calls = Vec::new();
        for (at, check_run) in self.check_runs.iter_mut().enumerate() {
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
                has_fallback
                    || escalation.is_some_and(|escalation| {
                        escalation.when.contains(&EscalationTrigger::Dead)
                    })
            }
            Round::Escalating(_) => false,
            Round::Rewriting | Round::Rechecking => true,
        }
    }

    /// Stops the checks that still have requests to make, as soon as the job is known to need more
    /// than `limits.calls_per_job`. Calls for a job that cannot finish would be wasted.
    fn keep_within_limit(&mut self) {
        let most = self.terms.most_calls;
        let in_round: usize = self.check_runs.iter().map(|run| run.asked + run.waiting()).sum();
        let needed = self.asked + in_round;
        if needed <= most {
            return;
        }
        let message =
            format!("the job needs {needed} calls; the limit is {most} (limits.calls_per_job)");
        for check_run in &mut self.check_runs {
            if check_run.waiting() > 0 {
                check_run.halt(Stop::Dead(Failure::new(Reason::TooLarge, &message)));
            }
        }
    }

    fn close_round(&mut self) -> Next<'a> {
        let mended_states = self.record_round();
        let mut check_runs = std::mem::take(&mut self.check_runs);
        self.asked += check_runs.iter().map(|check_run| check_run.asked).sum::<usize>();
        if check_runs.iter().any(CheckRun::is_halted) {
            return Next::Stop(Delay::Halted.into());
        }
        if check_runs.iter().any(CheckRun::is_deferred) {
            return Next::Stop(Delay::Deferred.into());
        }
        match (self.round, &mut self.remedy) {
            (Round::Judging(at), _) => {
                let other_judge = self.fallback_after(at).or_else(|| self.escalation());
                other_judge.unwrap_or_else(|| self.after_judging())
            }
            (Round::Rewriting, Some(remedy)) => remedy.take_rewrite(&mut check_runs[0]),
            (Round::Rechecking, Some(remedy)) => {
                remedy.take_recheck(&mended_states, &self.states, self.terms)
            }
            _ => self.after_judging(),
        }
    }

    /// The next judge of the chain takes the checks that the one at this position would not do.
    fn fallback_after(&self, at: usize) -> Option<Next<'a>> {
        let fallback = self.terms.chain.get(at + 1)?;
        let is_left = |check: &usize| handover::needs_fallback(&self.states[*check]);
        let checks: Vec<_> = (0..self.states.len()).filter(is_left).collect();
        if checks.is_empty() {
            return None;
        }
        Some(Next::Judge { round: Round::Judging(at + 1), checks, client: fallback })
    }

    fn escalation(&self) -> Option<Next<'a>> {
        let second = self.terms.second.as_ref()?;
        let (why, checks) = handover::escalation(self.job, &self.states, self.terms)?;
        Some(Next::Judge { round: Round::Escalating(why), checks, client: second })
    }

    /// No further judge is to be asked, so only a remedy can follow.
    fn after_judging(&mut self) -> Next<'a> {
        if let Some(stop) = check_state::gravest_stop(&self.states) {
            return Next::Stop(stop);
        }
        self.remedy = RemedyRun::if_needed(&self.job.text, &self.states, self.terms, self.arena);
        match &mut self.remedy {
            Some(remedy) => remedy.begin_round(&self.states, self.terms),
            None => Next::Done,
        }
    }
}
