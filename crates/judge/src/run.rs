//! A run: a function of the job, its terms and the replies so far. It does no I/O.
//!
//! It goes in rounds. In each, one sitting for each check asks its requests side by side. When
//! they are all over, the standings say which round comes next.

mod handover;
mod mending;
mod sitting;
mod standing;

pub(crate) use mending::Shelf;
use mending::{Mending, Need};
use sitting::{Brief, Sitting};
use standing::Standing;
use veriqueue_core::checks::Subject;
use veriqueue_core::remedy::Rewrite;
use veriqueue_core::verdict::{Fate, Progress, decide};
use veriqueue_core::{Failure, Job, Reason, Report, Stage, Usage, Why, Wording, sha256_hex};

use crate::ask::{Ask, Reply, Stop};
use crate::lane::Lane;
use crate::outcome::{Hitch, Outcome};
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
    sitting: usize,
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
    shelf: &'a Shelf,
    /// With the stages of the rounds that are over.
    report: Report,
    standings: Vec<Standing<'a>>,
    round: Round,
    /// Each with the position of its check among the standings.
    sittings: Vec<(usize, Sitting<'a>)>,
    /// The requests of the rounds that are over.
    asked: usize,
    mending: Option<Mending<'a>>,
}

impl<'a> Run<'a> {
    pub fn new(job: &'a Job, terms: &'a Terms<'a>, shelf: &'a Shelf) -> Self {
        let standing = |check: &&'a _| Standing::new(check, job, terms.checks.len() == 1);
        let mut run = Self {
            report: Report {
                profile: terms.profile_name.map(Into::into),
                ..Report::unchecked(job)
            },
            standings: terms.checks.iter().map(standing).collect(),
            round: Round::Judging(0),
            sittings: Vec::new(),
            asked: 0,
            mending: None,
            job,
            terms,
            shelf,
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
            if self.sittings.iter().any(|(_, sitting)| !sitting.is_over()) {
                return Step::Ask(self.orders());
            }
            if let Some(stop) = self.next_round() {
                return Step::Over(self.outcome(stop));
            }
        }
    }

    /// Says whether the reply finished a check that found something, while the run goes on.
    pub fn hear(&mut self, order: Order<'a>, reply: Result<&mut Reply, Stop>) -> bool {
        let (_, sitting) = &mut self.sittings[order.sitting];
        sitting.hear(order.request, order.ask, reply);
        let is_over = sitting.is_over();
        let profile = &self.terms.rules.profile;
        let may_go_on = profile.escalate.is_some()
            || profile.remedy.is_some()
            || !profile.fallback.is_empty()
            || self.sittings.iter().any(|(_, other)| !other.is_over());
        let conclusion = || self.sittings[order.sitting].1.conclusion();
        is_over
            && may_go_on
            && self.mending.is_none()
            && conclusion().is_some_and(|it| !it.findings.is_empty())
    }

    /// What the run has found, with the replies of the round that is under way.
    pub fn progress(&self) -> Progress {
        let (mut standings, mut report) = (self.standings.clone(), self.report.clone());
        if !self.sittings.is_empty() {
            if self.mending.is_none() {
                self.enter_sittings(&mut standings);
            }
            self.enter_stage(&mut report.stages, &standings);
        }
        self.finish_report(standings, report)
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
        for (at, (_, sitting)) in self.sittings.iter_mut().enumerate() {
            let asks = std::iter::from_fn(|| sitting.next_ask());
            orders.extend(asks.map(|(request, ask)| Order {
                ask,
                has_alternative,
                sitting: at,
                request,
            }));
        }
        orders
    }

    /// A plan that is known to pass the limit is not begun, and nothing more is paid for.
    fn keep_within_limit(&mut self) {
        let most = self.terms.most_calls;
        let needed: usize = self.sittings.iter().map(|(_, it)| it.asked + it.waiting()).sum();
        let needed = self.asked + needed;
        for (_, sitting) in
            self.sittings.iter_mut().filter(|(_, it)| needed > most && it.waiting() > 0)
        {
            let message =
                format!("the job needs {needed} calls; the limit is {most} (limits.calls_per_job)");
            sitting.halt(Stop::Dead(Failure::new(Reason::TooLarge, message)));
        }
    }

    /// Closes the round and begins the next. With none left, says what stopped the run, if anything.
    fn next_round(&mut self) -> Option<Option<Stop>> {
        let (terms, mut standings) = (self.terms, std::mem::take(&mut self.standings));
        let fresh =
            |it: &Standing<'a>| Standing { conclusion: None, is_finished: false, ..it.clone() };
        let mut mended: Vec<_> =
            standings.iter().filter(|_| self.round == Round::Rechecking).map(fresh).collect();
        let judged = if self.mending.is_some() { &mut mended } else { &mut standings };
        if self.round != Round::Rewriting {
            self.enter_sittings(judged);
        }
        let mut stages = std::mem::take(&mut self.report.stages);
        self.enter_stage(&mut stages, judged);
        (self.report.stages, self.standings) = (stages, standings);
        let sittings = std::mem::take(&mut self.sittings);
        self.asked += sittings.iter().map(|(_, sitting)| sitting.asked).sum::<usize>();
        if sittings.iter().any(|(_, sitting)| matches!(sitting.stop, Some(Stop::Halted))) {
            return Some(Some(Stop::Halted));
        } else if sittings.iter().any(|(_, sitting)| sitting.is_deferred()) {
            return Some(Some(Stop::Deferred));
        }

        if let Round::Judging(at) = self.round {
            let refused = (0..self.standings.len())
                .filter(|&at| handover::needs_fallback(&self.standings[at]));
            let refused: Vec<_> = refused.collect();
            if let Some(fallback) = terms.chain.get(at + 1).filter(|_| !refused.is_empty()) {
                self.begin_checks(Round::Judging(at + 1), refused, |_| fallback);
                return None;
            }
            if let Some(((why, asked), second)) =
                handover::escalation(self.job, &self.standings, terms).zip(terms.second.as_ref())
            {
                self.begin_checks(Round::Escalating(why), asked, |_| second);
                return None;
            }
        }
        let need = match (&mut self.mending, self.round) {
            (Some(mending), Round::Rewriting) => {
                match (&sittings[0].1.stop, sittings[0].1.conclusion()) {
                    (Some(stop), _) => mending.fail(stop.clone().into_failure()),
                    (None, text) => mending.rewritten(
                        text.and_then(|it| it.result.as_str().map(Into::into)).unwrap_or_default(),
                    ),
                }
            }
            (Some(mending), _) => mending.checked(&mended, &self.standings, terms),
            (None, _) => {
                let stop = standing::gravest(&self.standings);
                let mending = Mending::of(&self.job.text, &self.standings, terms, self.shelf);
                let Some(mending) = mending.filter(|_| stop.is_none()) else { return Some(stop) };
                self.mending.insert(mending).begin_round(&self.standings, terms)
            }
        };
        match need {
            Need::Nothing => return Some(None),
            Need::Rewrite => self.begin_rewrite(),
            // Each check goes back to the judge that had the last word on it.
            Need::Check => self.begin_checks(Round::Rechecking, 0..terms.checks.len(), |it| {
                it.lane.unwrap_or(terms.first_judge())
            }),
        }
        None
    }

    fn begin_checks(
        &mut self,
        round: Round,
        checks: impl IntoIterator<Item = usize>,
        lane: impl Fn(&Standing<'a>) -> &'a Lane,
    ) {
        let text = self.mending.as_ref().map_or(&*self.job.text, |mending| mending.text);
        self.round = round;
        for at in checks {
            let (check, lane) = (self.standings[at].check, lane(&self.standings[at]));
            if self.standings[at].can_go_to(lane) {
                let segments_per_call = lane.judge.settings.segments_per_call;
                let subject = Subject {
                    job: self.job,
                    text,
                    stakes: self.terms.policy.stakes,
                    segments_per_call,
                    needs_support: self.terms.names_checks || self.job.has_retrieval(),
                };
                let brief = Brief { shape: check.shape, ..self.brief(lane, check.name.as_str()) };
                let begin = move |room| match lane.is_local() {
                    true => check.begin_local(subject),
                    false => check.begin(subject, room),
                };
                self.sittings.push((at, Sitting::new(brief, Box::new(begin))));
            }
        }
    }

    fn begin_rewrite(&mut self) {
        let (mending, generator) = self
            .mending
            .as_ref()
            .zip(self.terms.generator.as_ref())
            .expect("the settings name a generator");
        let rewrite = Rewrite {
            job: self.job,
            text: mending.text,
            findings: mending.findings.clone(),
            round: mending.round(),
        };
        let brief = self.brief(generator, Wording::REGENERATE.name);
        self.round = Round::Rewriting;
        self.sittings
            .push((0, Sitting::new(brief, Box::new(move |room| rewrite.clone().begin(room)))));
    }

    fn brief(&self, lane: &'a Lane, task: &str) -> Brief<'a> {
        let mended = self.mending.as_ref().map(|mending| sha256_hex(mending.text));
        let text_sha256 = mended.unwrap_or_else(|| self.report.text_sha256.clone());
        let (prompt, retries) = (self.terms.prompt(task), self.terms.rules.profile.retries);
        Brief { lane, prompt, shape: None, retries, text_sha256 }
    }

    fn enter_sittings(&self, standings: &mut [Standing<'a>]) {
        let is_whole = self.sittings.iter().all(|(_, sitting)| sitting.is_finished());
        for (at, sitting) in &self.sittings {
            match self.round {
                Round::Judging(1..) => standings[*at].add(self.job, sitting),
                _ => standings[*at].take(self.job, sitting, is_whole),
            }
        }
    }

    fn enter_stage(&self, stages: &mut Vec<Stage>, judged: &[Standing]) {
        let why = match self.round {
            Round::Judging(0) => Why::First,
            Round::Judging(_) => Why::Fallback,
            Round::Escalating(why) => why,
            Round::Rewriting | Round::Rechecking => Why::Remedy,
        };
        let (earlier, verdict) = (stages.len(), standing::verdict(judged, self.terms));
        for (_, sitting) in &self.sittings {
            let is_unheard = matches!(sitting.stop, Some(Stop::Paused(_) | Stop::Deferred))
                && sitting.usage.calls + sitting.usage.cached_replies == 0;
            if is_unheard || sitting.brief.prompt.is_none() {
                continue;
            }
            let (judge, error) = (
                sitting.brief.lane.name(),
                sitting
                    .stop
                    .clone()
                    .filter(|_| !sitting.is_deferred())
                    .map(|stop| stop.into_failure().reason),
            );
            match stages[earlier..].iter_mut().find(|stage| stage.judge == judge) {
                Some(stage) => {
                    stage.usage.merge(&sitting.usage);
                    stage.error = stage.error.or(error);
                }
                None => stages.push(Stage {
                    judge: judge.into(),
                    why,
                    verdict,
                    usage: sitting.usage.clone(),
                    error,
                }),
            }
        }
    }

    fn finish_report(&self, standings: Vec<Standing>, mut report: Report) -> Progress {
        report.usage = Usage::default();
        report.stages.iter().for_each(|stage| report.usage.merge(&stage.usage));
        let last = report.stages.iter().rfind(|stage| stage.why != Why::Remedy);
        report.judge =
            Some(last.map_or(self.terms.first_judge().name(), |stage| &stage.judge).into());
        if let Some(Mending { rounds, revised, .. }) = &self.mending {
            (report.remedy_rounds, report.revised_text) = (rounds.clone(), revised.clone());
        }
        let mut progress = standing::progress(standings, self.terms, report);
        if let Some(place) = self.job.unread_sources.as_ref().filter(|_| !self.terms.names_checks) {
            progress.hold_for_unread(place);
        }
        progress
    }

    fn outcome(&mut self, stop: Option<Stop>) -> Outcome {
        let standings = std::mem::take(&mut self.standings);
        let progress = self.finish_report(standings, self.report.clone());
        let hitch = match stop {
            None => return Outcome::Finished(decide(progress, Fate::Done).into()),
            Some(Stop::Halted) => Hitch::Halted,
            Some(Stop::Deferred) => Hitch::Deferred,
            Some(Stop::Outage(outage) | Stop::Paused(outage)) => Hitch::Outage(outage),
            Some(Stop::Unavailable(outage)) => Hitch::Unavailable(outage),
            Some(stop) => {
                return Outcome::Finished(decide(progress, Fate::Dead(stop.into_failure())).into());
            }
        };
        Outcome::PutDown(hitch, progress.into())
    }
}
