//! Pauses this worker's clients whose judges have reached their daily caps, and resumes them.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep};
use veriqueue_metrics::Metrics;
use veriqueue_pipeline::{Engine, JudgeClient};
use veriqueue_store::{DailyCap, Store, StoreError};

use crate::retry::{with_deadline, with_retries};

const INTERVAL: Duration = Duration::from_secs(1);

pub fn cap_of(client: &JudgeClient) -> Option<DailyCap<'_>> {
    client.daily_usd().map(|usd| DailyCap { judge: client.name(), usd })
}

pub struct DailyCaps {
    clients: Vec<Arc<JudgeClient>>,
    store: Store,
    metrics: Arc<Metrics>,
}

impl DailyCaps {
    pub fn new(engine: &Engine, store: Store, metrics: Arc<Metrics>) -> Self {
        Self { clients: engine.capped_clients(), store, metrics }
    }

    fn caps(&self) -> impl Iterator<Item = DailyCap<'_>> {
        self.clients.iter().filter_map(|client| cap_of(client))
    }

    /// Comes before any job or probe, so that a restart never looks like the end of a pause.
    pub async fn register(&self) {
        for cap in self.caps() {
            with_retries("set a daily cap", || self.store.set_daily_cap(cap)).await.ok();
        }
        with_retries("read the daily caps", || self.refresh()).await.ok();
    }

    pub async fn keep_current(self) {
        loop {
            sleep(INTERVAL).await;
            with_deadline(self.refresh()).await.ok();
        }
    }

    async fn refresh(&self) -> Result<(), StoreError> {
        if self.clients.is_empty() {
            return Ok(());
        }
        for cap in self.caps() {
            self.store.keep_daily_cap(cap).await?;
        }
        let asked = Instant::now();
        for today in self.store.daily_spending().await? {
            let Some(client) = self.clients.iter().find(|it| it.name() == today.judge) else {
                continue;
            };
            self.metrics.set_daily_spending(&today.judge, today.spent_usd, today.daily_usd);
            if today.reached {
                client.pause_at_daily_cap();
            } else {
                client.resume_under_daily_cap(asked);
            }
        }
        Ok(())
    }
}
