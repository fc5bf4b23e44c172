//! A request's way through a provider's batch interface. Each time that its run resumes, the
//! request is fed again all that has come back for it, and its next call is left for a batch.

use futures::future::BoxFuture;
use veriqueue_model::{CallRecord, Deferral, Reason};
use veriqueue_providers::{FaultKind, Params};

use super::receiving::{receive, stop_for};
use super::{Caller, choose_caching, most_tokens};
use crate::ask::{Ask, Reply, Stop};
use crate::client::JudgeClient;
use crate::outcome::{Delay, Outage, OutageKind};
use crate::supervisor::{ReplyOrigin, RunEvent};

/// At a failure rate of 5%, this loses one request in 64 million.
const MOST_SENDINGS: u32 = 6;

impl Caller<'_> {
    /// `None` if the next call is to be a normal one.
    pub(super) async fn through_batch(
        &self,
        ask: &mut Ask<'_>,
        adapted: &mut Option<Params>,
    ) -> Option<Result<Reply, Stop>> {
        let client = ask.client;
        let key = ask.cache_key?;
        let hosted = client.judge.hosted()?;
        let context = self.supervisor.context();
        let first_attempt = ask.attempts + 1;
        let mut failures = 0;
        let next_record = |ask: &Ask| CallRecord {
            repair: ask.follows_a_bad_reply() && ask.attempts + 1 == first_attempt,
            ..self.blank_record(ask, ask.attempts + 1)
        };
        while let Some(returned) = context.returned_for(key, ask.attempts + 1) {
            let record = CallRecord { latency_ms: returned.latency_ms, ..next_record(ask) };
            let origin =
                ReplyOrigin::Batch { call: returned.call, is_audited: returned.is_audited };
            ask.attempts += 1;
            let (fault, record) =
                match receive(ask, hosted.take_reply(ask.query(), returned), record, origin) {
                    Ok(reply) => return Some(Ok(reply)),
                    Err(failed) => *failed,
                };
            ask.usage.add(&record);
            self.record(record, origin).await;
            match fault.kind {
                FaultKind::Adapt(params) => *adapted = Some(params),
                FaultKind::Unavailable | FaultKind::Throttled | FaultKind::Crowded => failures += 1,
                // An outage stops the run only the first time that it is read. After that, the
                // call is sent again.
                FaultKind::OutOfCredit | FaultKind::Misconfigured if returned.is_audited => {}
                _ => return Some(Err(stop_for(&client.judge, ask.query(), fault))),
            }
            if failures == MOST_SENDINGS {
                let message =
                    format!("it failed in {failures} of the provider's batches; its calls say why");
                return Some(Err(Stop::dead(Reason::JudgeUnavailable, ask.prompt, message)));
            }
        }
        if self.went_to_a_fallback(ask) {
            let outage = client.judge.outage(OutageKind::Down, "a fallback took its place");
            return Some(Err(Delay::Paused(outage).into()));
        }
        if !context.defers || client.batch_client().is_none() {
            return None;
        }
        if let Err(delay) = self.ensure_it_takes_batches(client).await {
            return Some(Err(delay.into()));
        }
        choose_caching(ask);
        let query = ask.query();
        let params = hosted.params(*adapted);
        let deferral = Deferral {
            record: CallRecord {
                cost_usd: client.judge.batch_cost(most_tokens(query)),
                ..next_record(ask)
            },
            body: hosted.batch_body(query, params),
            params: serde_json::json!(params).to_string(),
            key,
        };
        self.supervisor.record(RunEvent::Deferred(Box::new(deferral))).await;
        Some(Err(Delay::Deferred.into()))
    }

    async fn ensure_it_takes_batches(&self, client: &JudgeClient) -> Result<(), Delay> {
        client.ensure_not_paused()?;
        if let Some(outage) = client.batch_outage()
            && self.has_a_fallback(client)
        {
            return Err(Delay::Paused(outage));
        }
        settle_params(client).await.map_err(Delay::Outage)
    }

    fn has_a_fallback(&self, client: &JudgeClient) -> bool {
        self.chain.split_last().is_some_and(|(_, earlier)| earlier.contains(&client.name()))
    }

    /// A fallback's answers are paid for, so they are used even if this judge is back by now.
    fn went_to_a_fallback(&self, ask: &Ask) -> bool {
        let Some(at) = self.chain.iter().position(|name| *name == ask.client.name()) else {
            return false;
        };
        let fallbacks = &self.chain[at + 1..];
        self.supervisor.context().returned.iter().any(|returned| {
            returned.check == ask.prompt.task && fallbacks.contains(&returned.judge.as_str())
        })
    }
}

/// Makes one normal call to learn which parameters the model takes. In a batch, a bad one would
/// show only hours later, and on every request.
fn settle_params(client: &JudgeClient) -> BoxFuture<'_, Result<(), Outage>> {
    Box::pin(async { client.params_settled.get_or_try_init(|| client.probe()).await.map(drop) })
}
