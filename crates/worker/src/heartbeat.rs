//! Renews this worker's lease, and takes back the jobs of those that have let theirs run out.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout};
use veriqueue_store::{Heartbeat, StoreError};

use crate::worker::Worker;

pub async fn beat(worker: &Worker) -> Result<(), StoreError> {
    let in_flight = worker.slots.in_use();
    worker.core.metrics.set_in_flight(in_flight);
    let heartbeat = Heartbeat {
        worker: worker.core.id,
        name: &worker.name,
        judge: worker.engine.default_judge(),
        concurrency: worker.slots.concurrency as i32,
        in_flight: in_flight as i32,
        lease: worker.settings.lease,
    };
    worker.core.store.heartbeat(&heartbeat).await
}

pub async fn keep_alive(worker: Arc<Worker>) {
    let lease = worker.settings.lease;
    let interval = (lease / 8).min(Duration::from_secs(2));
    // After the database was away, every lease has run out. The others get time to renew theirs.
    let mut trusted_from = Instant::now() + 2 * interval;
    loop {
        sleep(interval).await;
        let beating = async {
            beat(&worker).await?;
            if Instant::now() < trusted_from { Ok(0) } else { worker.core.store.rescue().await }
        };
        let rescued = timeout(lease / 2, beating).await.unwrap_or(Err(StoreError::TimedOut));
        let taking =
            worker.connected.load(Ordering::Relaxed) && !worker.shutdown.stop.is_cancelled();
        worker.core.metrics.set_ready(taking && rescued.is_ok());
        match rescued {
            Ok(0) => {}
            Ok(jobs) => {
                tracing::warn!(jobs, "took back the jobs of a dead worker");
                worker.core.feeder.wakeup.notify_one();
            }
            Err(error) => {
                tracing::warn!(%error, "cannot renew the lease");
                trusted_from = Instant::now() + lease / 2;
            }
        }
    }
}
