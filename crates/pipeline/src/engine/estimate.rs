//! What a job should take. It is a run that is fed the cached replies, and prices every other call.

use std::ops::AddAssign;

use serde::Serialize;
use veriqueue_model::{CacheKey, Job, Priority, Tokens};
use veriqueue_providers::window::usual_input;

use super::Engine;
use crate::ask::Ask;
use crate::call::Caller;
use crate::outcome::{Choice, Delay};
use crate::run::{Arena, Run, Step};
use crate::supervisor::Unsupervised;
use crate::terms::Terms;

/// It assumes that every reply is valid at once. Costs are `None` when a model has no known price.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Estimate {
    pub calls: u64,
    pub cached_replies: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// With the second judge's sample of passes.
    pub cost_usd: Option<f64>,
    /// If the second judge is asked about every text that the first has yet to see.
    pub escalated_cost_usd: Option<f64>,
}

impl Default for Estimate {
    fn default() -> Self {
        let free = Some(0.0);
        Self {
            calls: 0,
            cached_replies: 0,
            input_tokens: 0,
            output_tokens: 0,
            cost_usd: free,
            escalated_cost_usd: free,
        }
    }
}

impl AddAssign for Estimate {
    fn add_assign(&mut self, more: Self) {
        self.calls += more.calls;
        self.cached_replies += more.cached_replies;
        self.input_tokens += more.input_tokens;
        self.output_tokens += more.output_tokens;
        self.cost_usd = self.cost_usd.zip(more.cost_usd).map(|(sum, usd)| sum + usd);
        self.escalated_cost_usd =
            self.escalated_cost_usd.zip(more.escalated_cost_usd).map(|(sum, usd)| sum + usd);
    }
}

/// Looks a reply up in the cache.
type Recall<'a> = &'a mut dyn FnMut(CacheKey) -> Option<String>;

impl Engine {
    /// At the normal price, with nothing in the cache.
    pub fn estimate(&self, job: &Job, choice: &Choice) -> Estimate {
        self.estimate_with(job, choice, false, &mut |_| None)
    }

    pub fn estimate_with(
        &self,
        job: &Job,
        choice: &Choice,
        in_batches: bool,
        recall: Recall,
    ) -> Estimate {
        let Ok(terms) = self.terms(job, choice) else { return Estimate::default() };
        let NextRound { mut estimate, asks_first_judge } =
            next_round(job, &terms, in_batches, recall);
        if !asks_first_judge {
            return estimate;
        }
        let Some(escalation) = &terms.rules.profile.escalate else { return estimate };
        let second_choice = Choice { judge: Some(escalation.judge.clone()), ..choice.clone() };
        let Ok(second_terms) = self.terms(job, &second_choice) else { return estimate };
        let whole = next_round(job, &second_terms, in_batches, recall).estimate.cost_usd;
        let sample = if escalation.sample > 0.0 {
            whole.map(|usd| usd * escalation.sample)
        } else {
            Some(0.0)
        };
        estimate += Estimate { cost_usd: sample, escalated_cost_usd: whole, ..Estimate::default() };
        estimate
    }
}

/// The first round that the cache cannot answer.
#[derive(Default)]
struct NextRound {
    estimate: Estimate,
    asks_first_judge: bool,
}

fn next_round(job: &Job, terms: &Terms, in_batches: bool, recall: Recall) -> NextRound {
    let arena = Arena::default();
    let caller = Caller::new(&Unsupervised, job.priority);
    let mut run = Run::new(job, terms, &arena);
    let mut round = NextRound::default();
    while let Step::Ask(pending_calls) = run.step() {
        for mut pending in pending_calls {
            if let Some(cached) = recall_once(&mut pending.ask, recall) {
                round.estimate.cached_replies += 1;
                let mut reply = caller.cached(&pending.ask, cached);
                run.take_reply(pending, Ok(&mut reply));
                continue;
            }
            let client = pending.ask.client;
            let tokens = usual_tokens(&pending.ask);
            let is_deferred =
                in_batches && job.priority == Priority::Bulk && client.batch_client().is_some();
            let usd = if is_deferred {
                client.judge.batch_cost(tokens)
            } else {
                client.judge.cost(tokens)
            };
            round.estimate += Estimate {
                calls: 1,
                cached_replies: 0,
                input_tokens: tokens.input,
                output_tokens: tokens.output,
                cost_usd: usd,
                escalated_cost_usd: usd,
            };
            round.asks_first_judge |= client.name() == terms.first_judge().name();
            // Deferring makes the run show all of this round's requests, and then end.
            run.take_reply(pending, Err(Delay::Deferred.into()));
        }
    }
    round
}

/// A request comes up again if its cached reply is no longer valid, and then needs a call.
fn recall_once(ask: &mut Ask, recall: Recall) -> Option<String> {
    if ask.cache_key.is_some() {
        return None;
    }
    let key = ask.client.judge.cache_key(ask.prompt, ask.query().material);
    ask.cache_key = Some(key);
    recall(key)
}

fn usual_tokens(ask: &Ask) -> Tokens {
    if ask.client.is_local() {
        return Tokens::default();
    }
    Tokens { input: usual_input(ask.query()), output: ask.usual_output, ..Tokens::default() }
}
