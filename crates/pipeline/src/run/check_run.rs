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

pub(super) type Begin<'a> =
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
    pub call_settings: CallSettings<'a>,
    begin: Begin<'a>,
    window: Window,
    plan: Option<Box<dyn CheckPlan + 'a>>,
    /// The first request that has not gone out.
    next: usize,
    again: Vec<(usize, Ask<'a>)>,
    in_flight: usize,
    /// Requests that went out, those that were asked again included.
    pub asked: usize,
    pub stop: Option<Stop>,
    pub usage: Usage,
}

impl<'a> CheckRun<'a> {
    pub fn new(call_settings: CallSettings<'a>, begin: Begin<'a>) -> Self {
        let is_free = call_settings.prompt.is_none() || call_settings.client.is_priced();
        let mut check_run = Self {
            window: call_settings.client.judge.window(),
            plan: None,
            next: 0,
            again: Vec::new(),
            in_flight: 0,
            asked: 0,
            stop: None,
            usage: Usage { cost_usd: is_free.then_some(0.0), ..Usage::default() },
            call_settings,
            begin,
        };
        check_run.make_plan();
        check_run
    }

    fn make_plan(&mut self) {
        let room = self.call_settings.prompt.map_or(usize::MAX, |prompt| self.window.room(prompt));
        let plan = (self.begin)(room);
        self.stop = match (&plan, self.call_settings.prompt) {
            (Err(no_room), Some(prompt)) => Some(Stop::dead(Reason::TooLarge, prompt, no_room)),
            _ => None,
        };
        self.plan = plan.ok();
        self.next = 0;
        self.again.clear();
    }

    fn plan(&self) -> Option<&dyn CheckPlan> {
        self.plan.as_deref()
    }

    /// The requests that are known to be needed and have not gone out.
    pub fn waiting(&self) -> usize {
        let planned = self.plan().map_or(0, |plan| plan.requests() - self.next);
        if self.stop.is_some() && !self.is_deferred() { 0 } else { planned + self.again.len() }
    }

    /// The other requests are then deferred too, so that they all go in one batch.
    pub fn is_deferred(&self) -> bool {
        matches!(self.stop, Some(Stop::Wait(Delay::Deferred)))
    }

    pub fn is_halted(&self) -> bool {
        matches!(self.stop, Some(Stop::Wait(Delay::Halted)))
    }

    /// Whether its judge has had no part in the run so far, though it was to be asked.
    pub fn is_unheard(&self) -> bool {
        let waits = matches!(self.stop, Some(Stop::Wait(Delay::Paused(_) | Delay::Deferred)));
        waits && self.usage.calls + self.usage.cached_replies == 0
    }

    pub fn is_over(&self) -> bool {
        self.in_flight == 0 && self.waiting() == 0
    }

    pub fn is_finished(&self) -> bool {
        self.is_over() && self.stop.is_none()
    }

    pub fn conclusion(&self) -> Option<Conclusion> {
        self.plan().map(CheckPlan::conclude)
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
        match (self.is_over(), &self.stop, self.call_settings.prompt) {
            (true, None, _) => self.plan.as_mut().expect("only a plan has requests").follow_up(),
            (true, Some(Stop::TooLong { material, stated }), Some(prompt)) => {
                self.window = self.window.shrunk(prompt, *material, *stated);
                self.make_plan();
            }
            _ => {}
        }
        // Only a window that worked is kept, so one hopeless job cannot shrink it for all.
        if self.is_finished() {
            self.call_settings.client.judge.remember(self.window);
        }
    }

    pub fn halt(&mut self, stop: Stop) {
        if self.stop.as_ref().is_none_or(|kept| stop.gravity() > kept.gravity()) {
            self.stop = Some(stop);
        }
    }
}
