//! Renews this worker's lease, and takes back the jobs of those that have let theirs run out.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;
use veriqueue_metrics::Metrics;
use veriqueue_store::{Heartbeat, Store, StoreError};

use crate::feeder::Feeder;
use crate::slots::Slots;

pub struct HeartbeatService {
    pub worker: Uuid,
    pub name: String,
    pub judge: String,
    pub profiles: Vec<String>,
    pub lease: Duration,
    /// With a connection of its own, so that a busy worker does not look dead.
    pub store: Store,
    /// Whether the fleet's upkeep falls to this worker.
    pub leads: watch::Sender<bool>,
    /// The earliest that the lease can run out.
    pub leased_until: watch::Sender<Instant>,
    pub slots: Arc<Slots>,
    pub metrics: Arc<Metrics>,
}

impl HeartbeatService {
    pub async fn beat(&self) -> Result<(), StoreError> {
        let in_flight = self.slots.in_use();
        self.metrics.set_in_flight(in_flight);
        let heartbeat = Heartbeat {
            worker: self.worker,
            name: &self.name,
            judge: &self.judge,
            profiles: &self.profiles,
            concurrency: self.slots.concurrency as i32,
            in_flight: in_flight as i32,
            lease: self.lease,
        };
        let asked = Instant::now();
        self.leads.send_replace(self.store.heartbeat(&heartbeat).await?);
        self.leased_until.send_replace(asked + self.lease);
        Ok(())
    }
}

/// Beats until the worker ends, and takes back dead workers' jobs after each beat.
pub async fn keep_alive(
    heart: HeartbeatService,
    feeder: Arc<Feeder>,
    connected: watch::Receiver<bool>,
    stop: CancellationToken,
) {
    let lease = heart.lease;
    let interval = (lease / 8).min(Duration::from_secs(2));
    // `None` while the database is away.
    let mut may_rescue_from = Some(Instant::now() + 2 * interval);
    let mut was_slow = false;
    loop {
        sleep(interval).await;
        let beating = async {
            heart.beat().await?;
            // While the database was away, nobody could renew, so the others get a whole lease.
            let from = *may_rescue_from.get_or_insert_with(|| Instant::now() + lease);
            if Instant::now() < from { Ok(0) } else { heart.store.rescue().await }
        };
        // A silent link is given up in time to renew over a new one. That one gets longer, or a
        // slow login would be started afresh for ever.
        let patience = if was_slow { 2 * lease } else { lease / 2 };
        let answer = timeout(patience, beating).await;
        was_slow = answer.is_err();
        let rescued = answer.unwrap_or(Err(StoreError::TimedOut));
        let takes_jobs = *connected.borrow() && !stop.is_cancelled();
        heart.metrics.set_ready(takes_jobs && rescued.is_ok());
        match rescued {
            Ok(0) => {}
            Ok(jobs) => {
                tracing::warn!(jobs, "took back the jobs of a dead worker");
                feeder.wakeup.notify_one();
            }
            Err(error) => {
                tracing::warn!(%error, "cannot renew the lease");
                heart.metrics.vitals.excuse();
                may_rescue_from = None;
            }
        }
    }
}
