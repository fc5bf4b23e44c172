//! Takes deferred calls to the providers' batch interfaces, and brings the answers back.
//!
//! One worker at a time has the turn for a judge. Every step is recorded before the next, so that
//! any worker with that judge's key can go on from wherever another died.

mod collecting;
mod outages;
mod sending;

use std::panic::resume_unwind;
use std::sync::Arc;
use std::time::Duration;

use tokio::task::{JoinError, JoinSet};
use uuid::Uuid;
use veriqueue_pipeline::{BatchClient, Engine, JudgeClient};
use veriqueue_providers::batch_interface::{BatchError, BatchErrorKind};
use veriqueue_store::{Store, StoreError};

use crate::retry::{with_deadline, with_retries};

const TICK: Duration = Duration::from_millis(500);
/// How soon to look again at what should not take long, however slow `batch_poll` is.
const SOON: Duration = Duration::from_secs(5);

struct BatchPoller<'a> {
    store: &'a Store,
    judge: &'a str,
    client: &'a JudgeClient,
    batch_client: BatchClient<'a>,
    poll: Duration,
    has_fallbacks: bool,
}

#[derive(Debug, thiserror::Error)]
enum PollError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Provider(#[from] BatchError),
}

pub async fn serve(engine: Arc<Engine>, store: Store, worker: Uuid) {
    // The judges whose turn is under way, and those that this worker has no key for.
    let mut left_out: Vec<String> = Vec::new();
    let mut turns = JoinSet::new();
    loop {
        while let Some(ended) = turns.try_join_next() {
            let able = ended.unwrap_or_else(|error: JoinError| resume_unwind(error.into_panic()));
            if let Some(able) = able {
                left_out.retain(|judge| *judge != able);
            }
        }
        for judge in
            with_deadline(store.take_poller_turns(worker, &left_out)).await.unwrap_or_default()
        {
            left_out.push(judge.clone());
            turns.spawn(take_turn(engine.clone(), store.clone(), worker, judge));
        }
        with_deadline(outages::keep_clients_current(&engine, &store)).await.ok();
        tokio::time::sleep(TICK).await;
    }
}

/// Gives the judge back if this worker can deal with it.
async fn take_turn(
    engine: Arc<Engine>,
    store: Store,
    worker: Uuid,
    judge: String,
) -> Option<String> {
    let client = engine.client(&judge);
    let is_able = client.prepare().await.is_ok() && client.batch_client().is_some();
    if let Some(batch_client) = client.batch_client().filter(|_| is_able) {
        let batch_poller = BatchPoller {
            store: &store,
            judge: &judge,
            client: &client,
            batch_client,
            poll: batch_client.poll_interval(),
            has_fallbacks: engine.has_fallbacks(),
        };
        for shipment in
            with_deadline(store.due_shipments(&judge, batch_poller.poll)).await.unwrap_or_default()
        {
            batch_poller.note(batch_poller.attend(shipment).await).await;
        }
        batch_poller.note(batch_poller.send_unsent().await).await;
    }
    with_retries("end a poller's turn", || store.end_poller_turn(&judge, worker)).await.ok();
    is_able.then_some(judge)
}

impl BatchPoller<'_> {
    fn soon(&self) -> Duration {
        self.poll.min(SOON)
    }

    /// Whatever failed is tried again at a later turn.
    async fn note(&self, done: Result<(), PollError>) {
        let Err(error) = done else { return };
        tracing::warn!(judge = self.judge, error = %error, "cannot deal with the provider's batches");
        if let PollError::Provider(error) = error {
            let news_for = self.poll * (sending::POLLS_TO_RECOVER + 1) + SOON;
            with_deadline(self.store.tell_problem(self.judge, &error.message, news_for)).await.ok();
            if error.kind == BatchErrorKind::Outage {
                self.begin_outage(&error).await.ok();
            }
        }
    }
}
