//! Gets one reply for a request: from the cache, or through its client with backoff and adaptation.

mod deferring;
mod receiving;

use std::pin::pin;
use std::time::{Duration, Instant};

use receiving::{receive, stop};
use tokio::time::timeout;
use tracing::{Instrument, debug_span};
use veriqueue_model::{CacheKey, CallRecord, CallResult, Priority, Tokens};
use veriqueue_providers::window::{
    FEWEST_BYTES_A_TOKEN, USUAL_BYTES_A_TOKEN, prompt_tokens, usual_input,
};
use veriqueue_providers::{Completion, Fault, FaultKind, Params, Query};

use crate::ask::{Ask, Reply, Stop};
use crate::client::{JudgeClient, Place};
use crate::judge::Judge;
use crate::outcome::Delay;
use crate::prefixes::Entry;
use crate::retry::Retry;
use crate::supervisor::{Origin, PlannedCall, RunEvent, Supervisor};

/// An address that has never taken a connection is more likely mistyped than restarting.
const PATIENCE_WITH_A_NEW_ADDRESS: Duration = Duration::from_secs(2);

/// A call that waits longer than this for its client is in a queue.
const BRIEF_WAIT: Duration = Duration::from_millis(250);

/// Makes the calls of one job.
pub(crate) struct Caller<'a> {
    pub supervisor: &'a dyn Supervisor,
    pub priority: Priority,
    pub evidence_sha256: Option<String>,
    /// The first judge and its fallbacks, but for any that has another part in the run too.
    pub chain: Vec<&'a str>,
    /// A probe is sent to a paused judge too, at once, and only once.
    pub is_probe: bool,
}

impl<'a> Caller<'a> {
    pub fn new(supervisor: &'a dyn Supervisor, priority: Priority) -> Self {
        Self { supervisor, priority, evidence_sha256: None, chain: Vec::new(), is_probe: false }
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
        // A batch's answer is paid for, so it is heard even if the cache has another by now.
        if context.returned_for(key, 1).is_some() {
            return None;
        }
        if let Some(record) = context.earlier.iter().find(|it| it.cache_key == Some(key)) {
            return Some(Reply::kept(record.clone(), Origin::Earlier));
        }
        let reply = self.supervisor.recall(key).await?;
        Some(self.cached(ask, reply))
    }

    pub fn cached(&self, ask: &Ask, reply: String) -> Reply {
        Reply::kept(CallRecord { reply: Some(reply), ..self.blank_record(ask, 1) }, Origin::Cache)
    }

    pub async fn record(&self, record: CallRecord, origin: Origin) {
        let is_audited = matches!(origin, Origin::Earlier | Origin::Batch { is_audited: true, .. });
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
        if let Some(entry) = note_prefix(ask).filter(|_| self.priority == Priority::Bulk) {
            writing = Box::pin(entry.await_writer()).await;
        }
        loop {
            let planned = plan(ask, writing.is_none());
            // A call that is being tried again goes first too, so that an outage shows in time.
            let is_urgent = self.priority == Priority::Interactive || retry.is_some();
            let place = self.take_turn(planned, is_urgent).await?;
            let span = debug_span!("call", judge = client.name(), check = ask.prompt.task);
            let (mut answer, latency) =
                send(judge, ask.query(), adapted, self.priority).instrument(span).await;
            if let Some(mut is_written) = writing.take() {
                *is_written = answer.is_ok();
            }
            note_crowding(client, place, &mut answer);

            ask.attempts += 1;
            let mut record = self.blank_record(ask, ask.attempts);
            record.latency_ms = latency.as_millis().try_into().unwrap_or(u32::MAX);
            record.repair = ask.follows_a_bad_reply() && ask.attempts == first_attempt;
            let origin = Origin::Call { max_cost_usd: planned.max_cost_usd };
            let (fault, mut record) = match receive(ask, answer, record, origin) {
                Ok(reply) => return Ok(reply),
                Err(failed) => *failed,
            };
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
                        return Err(stop(judge, ask.query(), fault));
                    };
                    tokio::time::sleep(wait).await;
                }
            }
        }
    }

    /// Waits for a place in the client, then for its clocks, and last for the supervisor's leave.
    async fn take_turn<'l>(
        &self,
        call: PlannedCall<'l>,
        is_urgent: bool,
    ) -> Result<Option<Place<'l>>, Delay> {
        let paced = async {
            if let Some(pacer) = &call.client.judge.pacer {
                pacer.turn(is_urgent).await;
            }
        };
        if self.is_probe {
            paced.await;
            return Ok(None);
        }
        let is_open =
            || call.client.paused().map_or(Ok(()), |(outage, _)| Err(Delay::Paused(outage)));
        is_open()?;
        let mut turn = pin!(async {
            let place = call.client.enter(is_urgent).await;
            self.supervisor.pace(call).await;
            place
        });
        let place = if !call.client.has_own_limits() {
            turn.await
        } else if let Ok(place) = timeout(BRIEF_WAIT, &mut turn).await {
            place
        } else {
            self.supervisor.queue_up(call.client)?;
            turn.await
        };
        is_open()?;
        paced.await;
        self.supervisor.admit(call).await?;
        Ok(Some(place))
    }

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
fn note_prefix(ask: &mut Ask) -> Option<Entry> {
    let hosted = ask.client.judge.hosted().filter(|_| ask.attempts == 0)?;
    let (caching, entry) = ask.client.prefixes.visit(ask.query(), hosted.params(None));
    ask.caching = caching;
    entry
}

/// Gives the call's place back. If a server's shared context overflowed, fewer calls go to it at once.
fn note_crowding(
    client: &JudgeClient,
    place: Option<Place>,
    answer: &mut Result<Completion, Fault>,
) {
    match (answer, place) {
        (Ok(_), _) => client.shared_context.answered(),
        (Err(fault), Some(place)) if fault.kind == FaultKind::Crowded => {
            let was_alone = !client.shared_context.thin_out(&place.in_crowd);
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

fn plan<'a>(ask: &Ask<'a>, is_cached: bool) -> PlannedCall<'a> {
    let (judge, most) = (&ask.client.judge, most_tokens(ask.query()));
    let cached_input =
        if is_cached { (ask.caching.shared_bytes / USUAL_BYTES_A_TOKEN) as u64 } else { 0 };
    let usual = Tokens { input: usual_input(ask.query()), cached_input, ..most };
    let tokens = judge.hosted().map_or(0, |hosted| hosted.provider.limited(usual));
    PlannedCall { client: ask.client, tokens, max_cost_usd: judge.cost(most) }
}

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
