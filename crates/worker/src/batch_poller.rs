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

use tokio::task::JoinSet;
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

/// How a worker's turn for a judge ended.
enum TurnEnd {
    Done {
        judge: String,
    },
    /// This worker has no key for the judge, and asks for no further turn.
    Unable,
}

pub async fn serve(engine: Arc<Engine>, store: Store, worker: Uuid) {
    // The judges whose turn is under way, and those that this worker has no key for.
    let mut left_out: Vec<String> = Vec::new();
    let mut turns = JoinSet::new();
    loop {
        while let Some(ended) = turns.try_join_next() {
            match ended {
                Ok(TurnEnd::Done { judge }) => left_out.retain(|other| *other != judge),
                Ok(TurnEnd::Unable) => {}
                Err(error) => resume_unwind(error.into_panic()),
            }
        }
        let judges = with_deadline(store.take_poller_turns(worker, &left_out)).await;
        for judge in judges.unwrap_or_default() {
            left_out.push(judge.clone());
            turns.spawn(take_turn(engine.clone(), store.clone(), worker, judge));
        }
        with_deadline(outages::keep_clients_current(&engine, &store)).await.ok();
        tokio::time::sleep(TICK).await;
    }
}

async fn take_turn(engine: Arc<Engine>, store: Store, worker: Uuid, judge: String) -> TurnEnd {
    let client = engine.client(&judge);
    let is_ready = client.prepare().await.is_ok();
    let batch_client = if is_ready { client.batch_client() } else { None };
    if let Some(batch_client) = batch_client {
        let poller = BatchPoller {
            store: &store,
            judge: &judge,
            client: &client,
            batch_client,
            poll: batch_client.poll_interval(),
            has_fallbacks: engine.has_fallbacks(),
        };
        poller.collect_and_send().await;
    }
    with_retries("end a poller's turn", || store.end_poller_turn(&judge, worker)).await.ok();
    match batch_client {
        Some(_) => TurnEnd::Done { judge },
        None => TurnEnd::Unable,
    }
}

impl BatchPoller<'_> {
    fn soon(&self) -> Duration {
        self.poll.min(SOON)
    }

    async fn collect_and_send(&self) {
        let due = with_deadline(self.store.due_shipments(self.judge, self.poll)).await;
        for shipment in due.unwrap_or_default() {
            if let Err(error) = self.look_after(shipment).await {
                self.report(error).await;
            }
        }
        if let Err(error) = self.send_unsent().await {
            self.report(error).await;
        }
    }

    /// Whatever failed is tried again at a later turn.
    async fn report(&self, error: PollError) {
        tracing::warn!(judge = self.judge, error = %error, "cannot deal with the provider's batches");
        if let PollError::Provider(error) = error {
            let shown_for = self.poll * (sending::POLLS_TO_RECOVER + 1) + SOON;
            with_deadline(self.store.tell_problem(self.judge, &error.message, shown_for))
                .await
                .ok();
            if error.kind == BatchErrorKind::Outage {
                self.begin_outage(&error).await.ok();
            }
        }
    }
}
