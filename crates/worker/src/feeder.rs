//! Gives stored jobs their messages, a window at a time.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::timeout;
use veriqueue_broker::{Publication, Publisher};
use veriqueue_metrics::Metrics;
use veriqueue_store::{JobToPublish, Store, Wakeup};

use crate::relay::Relay;
use crate::retry::{RetryDelays, with_retries};

pub struct Feeder {
    pub wakeup: Notify,
    taken: AtomicUsize,
    refill_after: usize,
}

impl Feeder {
    pub fn new(concurrency: usize) -> Self {
        Self { wakeup: Notify::new(), taken: AtomicUsize::new(0), refill_after: concurrency / 3 }
    }

    /// Counts stored jobs that were claimed, and wakes the feeder once there are enough to be worth a query.
    pub fn took(&self, jobs: usize) {
        if self.taken.fetch_add(jobs, Ordering::Relaxed) + jobs >= self.refill_after {
            self.wakeup.notify_one();
        }
    }
}

pub async fn feed(
    feeder: Arc<Feeder>,
    store: Store,
    publisher: Arc<Publisher>,
    metrics: Arc<Metrics>,
) {
    loop {
        feeder.taken.store(0, Ordering::Relaxed);
        let turn = metrics.vitals.turn("feed jobs");
        let jobs = with_retries("feed jobs", || store.feed()).await.unwrap_or_default();
        drop(turn);
        let stored = jobs.into_iter().map(|JobToPublish { job, priority, bytes }| {
            Publication::StoredJob { number: job, priority, bytes }
        });
        let publications: Vec<_> = stored.collect();
        // What the broker refuses, or this worker dies with, is later presumed lost and fed again.
        let mut delays = RetryDelays::new();
        while !publications.is_empty()
            && let Err(error) = publisher.publish(&publications).await
        {
            delays.after("publish jobs", error).await;
        }
        timeout(Duration::from_secs(1), feeder.wakeup.notified()).await.ok();
    }
}

/// Wakes the feeder and the relay when another process has given them something to do.
pub async fn listen(store: Store, feeder: Arc<Feeder>, relay: Arc<Relay>) {
    loop {
        if let Ok(mut wakeups) = with_retries("listen for jobs", || store.wakeups()).await {
            while let Ok(wakeup) = wakeups.next().await {
                match wakeup {
                    Wakeup::Jobs => feeder.wakeup.notify_one(),
                    Wakeup::Events => relay.wakeup.notify_one(),
                }
            }
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}
