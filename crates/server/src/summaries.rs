//! Keeps the batches' stored sums current, so that a batch's page finds little left to read.

use std::time::Duration;

use veriqueue_store::Store;

const PAUSE: Duration = Duration::from_secs(5);

pub async fn run(store: Store) {
    loop {
        if let Err(error) = store.refresh_summaries().await {
            tracing::warn!(%error, "cannot sum the batches' reports");
        }
        tokio::time::sleep(PAUSE).await;
    }
}
