//! Gets one reply for a request: from the cache, or through its client with backoff and adaptation.

mod deferring;
mod receiving;

use std::pin::pin;
use std::time::{Duration, Instant};

use receiving::{receive, stop_for};
use tokio::time::timeout;
use tracing::{Instrument, debug_span};
use veriqueue_checks::Flaw;
use veriqueue_model::{CacheKey, CallRecord, CallResult, Priority, Tokens};
use veriqueue_providers::window::{
    FEWEST_BYTES_A_TOKEN, USUAL_BYTES_A_TOKEN, prompt_tokens, usual_input,
};
use veriqueue_providers::{Completion, Fault, FaultKind, Params, Query};

use crate::ask::{Ask, NextAction, Reply, Stop};
use crate::client::{CallPermit, JudgeClient};
use crate::judge::Judge;
use crate::outcome::Delay;
use crate::prompt_cache::CacheEntry;
use crate::retry::Retry;
use crate::supervisor::{PlannedCall, ReplyOrigin, RunEvent, Supervisor};

/// An address that has never taken a connection is more likely mistyped than restarting.
const PATIENCE_WITH_A_NEW_ADDRESS: Duration = Duration::from_secs(2);

/// A call that waits longer than this for its client is in a queue.
const BRIEF_WAIT: Duration = Duration::from_millis(250);

/// Makes the calls of one job.
pub(crate) struct Caller<'a> {
    pub supervisor: &'a dyn Supervisor,
    pub priority: Priority,
    pub evidence_sha256: Option<String>,
    /// The first judge and its fallbacks, except any that is also the second judge or the
    /// generator.
    pub chain: Vec<&'a str>,
    /// A probe is sent to a paused judge too, at once, and only once.
    pub is_probe: bool,
}

impl<'a> Caller<'a> {
    pub fn new(supervisor: &'a dyn Supervisor, priority: Priority) -> Self {
        Self { supervisor, priority, evidence_sha256: None, chain: Vec::new(), is_probe: false }
    }

    /// Asks until there is an answer. This is for a request that belongs to no run, such as a
    /// probe.
    pub async fn answer<T>(
        &self,
        mut ask: Ask<'_>,
        mut read: impl FnMut(&str) -> Result<T, Flaw>,
    ) -> Result<T, Stop> {
        loop {
            let mut reply = self.fetch(&mut ask).await?;
            let next_action = ask.take_reply(&mut reply, &mut read);
            self.record(reply.record, reply.origin).await;
            match next_action {
                NextAction::Answer(answer) => return Ok(answer),
                NextAction::Stop(stop) => return Err(stop),
                NextAction::Again => {}
            }
        }
    }

    /// Calls that fail are recorded here. The reply is recorded once it is known to be valid or not.
    pub async fn fetch(&self, ask: &mut Ask<'_>) -> Result<Reply, Stop> {
        if ask.cache_key.is_none() {
            ask.client.prepare().await.map_err(Delay::Outage)?;
            let key = ask.client.judge.cache_key(ask.prompt, ask.query().material);
            ask.cache_key = Some(key);
            if let Some(reply) = self.stored_reply(ask, key).await {
                return Ok(reply);
            }
        }
        let context = self.supervisor.context();
        let mut adapted = None;
        if (context.defers || context.has_deferred)
            && let Some(settled) = Box::pin(self.through_batch(ask, &mut adapted)).await
        {
            return settled;
        }
        self.call(ask, adapted).await
    }

    async fn stored_reply(&self, ask: &Ask<'_>, key: CacheKey) -> Option<Reply> {
        let context = self.supervisor.context();
        // A batch's answer is paid for, so it is used even if the cache has another by now.
        if context.returned_for(key, 1).is_some() {
            return None;
        }
        if let Some(record) = context.earlier.iter().find(|record| record.cache_key == Some(key)) {
            return Some(Reply::kept(record.clone(), ReplyOrigin::Earlier));
        }
        let reply = self.supervisor.recall(key).await?;
        Some(self.cached(ask, reply))
    }

    pub fn cached(&self, ask: &Ask, reply: String) -> Reply {
        Reply::kept(
            CallRecord { reply: Some(reply), ..self.blank_record(ask, 1) },
            ReplyOrigin::Cache,
        )
    }

    pub async fn record(&self, record: CallRecord, origin: ReplyOrigin) {
        let is_audited =
            matches!(origin, ReplyOrigin::Earlier | ReplyOrigin::Batch { is_audited: true, .. });
        if !is_audited {
            self.supervisor.record(RunEvent::Call(Box::new(record), origin)).await;
        }
    }

    /// Makes normal calls until one brings a reply, or no further one is worth making.
    async fn call(&self, ask: &mut Ask<'_>, mut adapted: Option<Params>) -> Result<Reply, Stop> {
        let client = ask.client;
        let judge = &client.judge;
        let first_attempt = ask.attempts + 1;
        let mut retry: Option<Box<Retry>> = None;
        // Held while this call writes a shared source to the provider's cache.
        let mut writing = None;
        if let Some(entry) = choose_caching(ask)
            && self.priority == Priority::Bulk
        {
            writing = Box::pin(entry.await_writer()).await;
        }
        loop {
            let cached_bytes = if writing.is_some() { 0 } else { ask.caching.shared_bytes };
            let planned = plan_call(ask, cached_bytes);
            // A call that is being tried again goes first too, so that an outage shows in time.
            let is_urgent = self.priority == Priority::Interactive || retry.is_some();
            let permit = self.take_turn(planned, is_urgent).await?;
            let span = debug_span!("call", judge = client.name(), check = ask.prompt.task);
            let (mut answer, latency) =
                send(judge, ask.query(), adapted, self.priority).instrument(span).await;
            if let Some(mut is_written) = writing.take() {
                *is_written = answer.is_ok();
            }
            note_crowding(client, permit, &mut answer);

            ask.attempts += 1;
            let mut record = self.blank_record(ask, ask.attempts);
            record.latency_ms = latency.as_millis().try_into().unwrap_or(u32::MAX);
            record.repair = ask.follows_a_bad_reply() && ask.attempts == first_attempt;
            let origin = ReplyOrigin::Call { max_cost_usd: planned.max_cost_usd };
            let (fault, mut record) = match receive(ask, answer, record, origin) {
                Ok(reply) => return Ok(reply),
                Err(failed) => *failed,
            };
            // A call that got no answer may have been billed, so a budget assumes the worst.
            let is_limited = self.supervisor.context().has_budget || client.daily_usd().is_some();
            if fault.is_unanswered && is_limited {
                record.cost_usd = planned.max_cost_usd;
            }
            ask.usage.add(&record);
            self.record(record, origin).await;

            match fault.kind {
                FaultKind::Adapt(params) => adapted = Some(params),
                FaultKind::Crowded if !self.is_probe => {}
                _ => {
                    let is_last = self.is_probe || fault.is_final;
                    let patience =
                        if is_last { Duration::ZERO } else { patience(judge, fault.kind) };
                    let retry = retry.get_or_insert_with(|| Box::new(Retry::new()));
                    let Some(wait) = retry.next_wait(fault.wait, patience) else {
                        return Err(stop_for(judge, ask.query(), fault));
                    };
                    tokio::time::sleep(wait).await;
                }
            }
        }
    }

    /// Waits for a permit from the client, then for the rate limits, and last until the supervisor
    /// admits the call. A probe needs no permit.
    async fn take_turn<'c>(
        &self,
        call: PlannedCall<'c>,
        is_urgent: bool,
    ) -> Result<Option<CallPermit<'c>>, Delay> {
        let client = call.client;
        if self.is_probe {
            client.judge.wait_for_pacer(is_urgent).await;
            return Ok(None);
        }
        client.ensure_not_paused()?;
        let mut turn = pin!(async {
            let permit = client.permit(is_urgent).await;
            self.supervisor.pace(call).await;
            permit
        });
        let permit = if !client.has_own_limits() {
            turn.await
        } else if let Ok(permit) = timeout(BRIEF_WAIT, &mut turn).await {
            permit
        } else {
            self.supervisor.queue_up(client)?;
            turn.await
        };
        client.ensure_not_paused()?;
        client.judge.wait_for_pacer(is_urgent).await;
        self.supervisor.admit(call).await?;
        Ok(Some(permit))
    }

    /// The record of a call before anything is known of its reply, which is also that of a cached
    /// one.
    fn blank_record(&self, ask: &Ask, attempt: u32) -> CallRecord {
        let judge = &ask.client.judge;
        CallRecord {
            check: ask.prompt.task.clone(),
            attempt,
            repair: false,
            judge: judge.name.clone(),
            model: None,
            prompt_version: judge.prompt_version(ask.prompt).into(),
            text_sha256: ask.text_sha256.clone(),
            evidence_sha256: self.evidence_sha256.clone(),
            result: CallResult::Cached,
            errors: Vec::new(),
            latency_ms: 0,
            tokens: Tokens::default(),
            cost_usd: judge.price.map(|_| 0.0),
            reply: None,
            cache_key: None,
        }
    }
}

/// Decides what a request's first call tells the provider's cache.
fn choose_caching(ask: &mut Ask) -> Option<CacheEntry> {
    if ask.attempts > 0 {
        return None;
    }
    let hosted = ask.client.judge.hosted()?;
    let (caching, entry) = ask.client.prompt_cache.visit(ask.query(), hosted.params(None));
    ask.caching = caching;
    entry
}

/// Gives the call's permit back. If a server's shared context overflowed, fewer calls go to it at
/// once.
fn note_crowding(
    client: &JudgeClient,
    permit: Option<CallPermit>,
    answer: &mut Result<Completion, Fault>,
) {
    match (answer, permit) {
        (Ok(_), _) => client.shared_context.answered(),
        (Err(fault), Some(permit)) if fault.kind == FaultKind::Crowded => {
            let was_alone = !client.shared_context.thin_out(&permit.context_share);
            if was_alone {
                fault.kind = FaultKind::TooLong(None);
            }
        }
        _ => {}
    }
}

/// The most that a call can take.
fn most_tokens(query: Query) -> Tokens {
    let input = (prompt_tokens(query.prompt) + query.bytes() / FEWEST_BYTES_A_TOKEN) as u64;
    Tokens { input, output: query.output_cap as u64, ..Tokens::default() }
}

/// `cached_bytes` is how much of the material the provider's cache should hold already.
fn plan_call<'a>(ask: &Ask<'a>, cached_bytes: usize) -> PlannedCall<'a> {
    let judge = &ask.client.judge;
    let query = ask.query();
    let most = most_tokens(query);
    let cached_input = (cached_bytes / USUAL_BYTES_A_TOKEN) as u64;
    let usual = Tokens { input: usual_input(query), cached_input, ..most };
    let tokens = judge.hosted().map_or(0, |hosted| hosted.provider.rate_limited_tokens(usual));
    PlannedCall { client: ask.client, tokens, max_cost_usd: judge.cost(most) }
}

/// Times one call, and tells the judge's pacer how it went.
async fn send(
    judge: &Judge,
    query: Query<'_>,
    adapted: Option<Params>,
    priority: Priority,
) -> (Result<Completion, Fault>, Duration) {
    let started = Instant::now();
    let answer = judge.send(query, adapted, priority).await;
    match (&judge.pacer, &answer) {
        (Some(pacer), Ok(_)) => pacer.answered(),
        (Some(pacer), Err(Fault { kind: FaultKind::Throttled, wait, .. })) => {
            pacer.throttled(started, *wait)
        }
        _ => {}
    }
    (answer, started.elapsed())
}

/// How long a request goes on trying after this kind of fault.
fn patience(judge: &Judge, fault: FaultKind) -> Duration {
    match fault {
        _ if judge.is_local() => Duration::ZERO,
        FaultKind::Unreachable if !judge.has_connected() => {
            judge.settings.retry_for.min(PATIENCE_WITH_A_NEW_ADDRESS)
        }
        FaultKind::Throttled | FaultKind::Unreachable | FaultKind::Unavailable => {
            judge.settings.retry_for
        }
        _ => Duration::ZERO,
    }
}
