//! One judge's run of one check: which requests go out next, and what comes of their replies.

use veriqueue_checks::{CheckPlan, Conclusion, NoRoom, Prompt, Wording};
use veriqueue_model::{Check, Reason, Usage};
use veriqueue_providers::window::Window;

use crate::ask::{Ask, NextAction, Reply, Stop};
use crate::client::JudgeClient;
use crate::outcome::Delay;
use crate::settings::Retries;

/// So that one long text takes about as much of a rate limit as a few short ones.
const CALLS_AT_ONCE: usize = 4;

/// Plans the requests, given the bytes of material that each has room for.
pub(super) type MakePlan<'a> =
    Box<dyn Fn(usize) -> Result<Box<dyn CheckPlan + 'a>, NoRoom> + Send + Sync + 'a>;

/// What stays the same for all of a check run's requests.
pub(super) struct CallSettings<'a> {
    pub client: &'a JudgeClient,
    /// `None` where no judge is needed.
    pub prompt: Option<&'a Prompt>,
    pub shape: Option<Check>,
    pub retries: Retries,
    pub text_sha256: String,
}

pub(super) struct CheckRun<'a> {
    /// The position of its check in `Run::states`. A rewrite has no check, and gives 0.
    pub position: usize,
    pub call_settings: CallSettings<'a>,
    make_plan: MakePlan<'a>,
    window: Window,
    /// `None` if the window has no room for the text.
    plan: Option<Box<dyn CheckPlan + 'a>>,
    /// Kept by [`Self::ended_with_findings`], so that the end of the round need not build it again.
    conclusion: Option<Box<Conclusion>>,
    /// The first request that has not gone out.
    next: usize,
    /// The requests to send again after a bad reply, each with its number.
    again: Vec<(usize, Ask<'a>)>,
    in_flight: usize,
    /// Requests that went out, those that were asked again included.
    pub asked: usize,
    pub stop: Option<Stop>,
    pub usage: Usage,
}

impl<'a> CheckRun<'a> {
    pub fn new(position: usize, call_settings: CallSettings<'a>, make_plan: MakePlan<'a>) -> Self {
        let is_cost_known = call_settings.prompt.is_none() || call_settings.client.is_priced();
        let mut check_run = Self {
            window: call_settings.client.judge.window(),
            plan: None,
            conclusion: None,
            next: 0,
            again: Vec::new(),
            in_flight: 0,
            asked: 0,
            stop: None,
            usage: Usage { cost_usd: is_cost_known.then_some(0.0), ..Usage::default() },
            position,
            call_settings,
            make_plan,
        };
        check_run.plan_afresh();
        check_run
    }

    fn plan_afresh(&mut self) {
        let room = self.call_settings.prompt.map_or(usize::MAX, |prompt| self.window.room(prompt));
        let plan = (self.make_plan)(room);
        self.stop = match (&plan, self.call_settings.prompt) {
            (Err(no_room), Some(prompt)) => Some(Stop::dead(Reason::TooLarge, prompt, no_room)),
            _ => None,
        };
        self.plan = plan.ok();
        self.next = 0;
        self.again.clear();
    }

    /// The requests that are known to be needed and have not gone out.
    pub fn waiting(&self) -> usize {
        // After a deferral the other requests are deferred too, so that all go in one batch.
        if self.stop.is_some() && !self.is_deferred() {
            return 0;
        }
        let planned = self.plan.as_ref().map_or(0, |plan| plan.requests() - self.next);
        planned + self.again.len()
    }

    pub fn is_deferred(&self) -> bool {
        matches!(self.stop, Some(Stop::Wait(Delay::Deferred)))
    }

    pub fn is_halted(&self) -> bool {
        matches!(self.stop, Some(Stop::Wait(Delay::Halted)))
    }

    /// Whether it is waiting for its judge, and has had no reply yet.
    pub fn awaits_first_reply(&self) -> bool {
        let waits = matches!(self.stop, Some(Stop::Wait(Delay::Paused(_) | Delay::Deferred)));
        waits && self.usage.calls + self.usage.cached_replies == 0
    }

    /// Whether it has nothing more to ask or to wait for, perhaps because it was stopped.
    pub fn is_over(&self) -> bool {
        self.in_flight == 0 && self.waiting() == 0
    }

    /// Whether every request was answered.
    pub fn is_finished(&self) -> bool {
        self.is_over() && self.stop.is_none()
    }

    pub fn ended_with_findings(&mut self) -> bool {
        if !self.is_over() {
            return false;
        }
        self.conclusion = self.conclude().map(Box::new);
        self.conclusion.as_ref().is_some_and(|conclusion| !conclusion.findings.is_empty())
    }

    /// What the replies so far show. `None` if there is no plan.
    pub fn conclude(&mut self) -> Option<Conclusion> {
        match self.conclusion.take() {
            Some(kept) => Some(*kept),
            None => self.plan.as_deref().map(CheckPlan::conclude),
        }
    }

    /// After a stop no more requests go out, and those under way are waited for.
    pub fn next_ask(&mut self) -> Option<(usize, Ask<'a>)> {
        let CallSettings { client, prompt, shape, retries, text_sha256 } = &self.call_settings;
        let prompt = (*prompt)?;
        let plan = self.plan.as_deref()?;
        if self.in_flight == CALLS_AT_ONCE || self.waiting() == 0 {
            return None;
        }
        self.in_flight += 1;
        self.asked += 1;
        if let Some(again) = self.again.pop() {
            return Some(again);
        }
        let request = self.next;
        self.next += 1;
        let mut ask = Ask::new(client, prompt, *shape, plan.material(request));
        ask.retries = *retries;
        ask.text_sha256.clone_from(text_sha256);
        ask.usual_output = plan.usual_reply_tokens(request);
        ask.output_cap = self.window.output_cap();
        // A rewrite is as long as its text, however small the share that a window gives a reply.
        if prompt.task == Wording::REGENERATE.name {
            ask.output_cap = ask.output_cap.max(2 * ask.usual_output as usize);
        }
        Some((request, ask))
    }

    pub fn take_reply(
        &mut self,
        request: usize,
        mut ask: Ask<'a>,
        reply: Result<&mut Reply, Stop>,
    ) {
        self.in_flight -= 1;
        let plan = self.plan.as_mut().expect("only a plan has requests");
        let next_action = match reply {
            Ok(reply) => ask.take_reply(reply, |json| plan.accept(request, json)),
            Err(stop) => NextAction::Stop(stop),
        };
        self.usage.merge(&std::mem::take(&mut ask.usage));
        match next_action {
            NextAction::Answer(()) => {}
            NextAction::Again => self.again.push((request, ask)),
            NextAction::Stop(stop) => self.halt(stop),
        }
        if self.is_over() {
            self.plan_further();
        }
        // Only a window that worked is kept, so one hopeless job cannot shrink it for all.
        if self.is_finished() {
            self.call_settings.client.judge.remember_window(self.window);
        }
    }

    /// Adds the requests that the answers call for, or starts again if the window was too large.
    fn plan_further(&mut self) {
        match (&self.stop, self.call_settings.prompt) {
            (None, _) => self.plan.as_mut().expect("only a plan has requests").follow_up(),
            (Some(Stop::TooLong { material_bytes, stated_limit }), Some(prompt)) => {
                self.window = self.window.shrunk(prompt, *material_bytes, *stated_limit);
                self.plan_afresh();
            }
            _ => {}
        }
    }

    /// Of several reasons to stop, the gravest is kept.
    pub fn halt(&mut self, stop: Stop) {
        if self.stop.as_ref().is_none_or(|kept| stop.gravity() > kept.gravity()) {
            self.stop = Some(stop);
        }
    }
}
