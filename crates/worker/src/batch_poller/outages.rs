//! A batch interface that refuses the account: an alert, a pause, and the fallbacks.

use veriqueue_pipeline::Engine;
use veriqueue_providers::batch_interface::BatchError;
use veriqueue_store::{Store, StoreError};

use super::sending::POLLS_TO_RECOVER;
use super::{BatchPoller, SOON, TICK};
use crate::retry::with_deadline;

impl BatchPoller<'_> {
    pub(super) async fn begin_outage(&self, error: &BatchError) -> Result<(), StoreError> {
        let quiet = SOON.max(self.poll * POLLS_TO_RECOVER);
        let message = format!("the judge {} takes no batches: {error}", self.judge);
        with_deadline(self.store.keep_quiet(self.judge, quiet)).await?;
        with_deadline(self.store.note_batch_outage(self.judge, &message, 3 * quiet)).await?;
        if self.has_fallbacks {
            // Every worker should know of the outage before the runs ask again.
            tokio::time::sleep(2 * TICK).await;
            with_deadline(self.store.withdraw_unsent(self.judge)).await?;
        }
        Ok(())
    }
}

/// Tells this worker's clients what the pollers have found, and ends the outages that are over.
pub(super) async fn keep_clients_current(engine: &Engine, store: &Store) -> Result<(), StoreError> {
    let outages = store.batch_outages().await?;
    for outage in &outages {
        let message = outage.is_quiet.then(|| outage.message.clone());
        engine.client(&outage.judge).set_batch_outage(message);
        if outage.is_over {
            store.end_batch_outage(&outage.judge).await?;
        }
    }
    for client in engine.clients() {
        if outages.iter().all(|outage| outage.judge != client.name()) {
            client.set_batch_outage(None);
        }
    }
    Ok(())
}
