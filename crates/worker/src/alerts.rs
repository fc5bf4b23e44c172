//! Tells the fleet which of this worker's clients are paused, and ends the alerts that others left.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep};
use uuid::Uuid;
use veriqueue_metrics::Metrics;
use veriqueue_pipeline::Engine;
use veriqueue_store::Store;

use crate::retry::{with_deadline, with_retries};

/// A judge that no worker uses any more may never answer again.
const RAREST_PROBE: Duration = Duration::from_secs(600);

pub async fn tell_of_pauses(
    engine: Arc<Engine>,
    store: Store,
    metrics: Arc<Metrics>,
    worker: Uuid,
) {
    let (mut changes, mut told) = (engine.watch_clients(), HashMap::new());
    loop {
        for client in engine.clients() {
            let (judge, message) =
                (client.name(), client.paused().map(|(outage, _)| outage.to_string()));
            if told.get(judge) == message.as_ref() {
                continue;
            }
            metrics.set_judge_paused(judge, message.is_some());
            if let Some(message) = message {
                with_retries("raise an alert", || store.judge_paused(worker, judge, &message))
                    .await
                    .ok();
                told.insert(judge.to_owned(), message);
            } else {
                with_retries("end an alert", || store.judge_resumed(worker, judge)).await.ok();
                told.remove(judge);
            }
        }
        changes.changed().await.ok();
    }
}

/// A new key takes a restart, after which no worker remembers that the judge was paused.
pub async fn end_orphaned(engine: Arc<Engine>, store: Store, worker: Uuid, interval: Duration) {
    let mut next_probes: HashMap<String, (Instant, Duration)> = HashMap::new();
    loop {
        let orphans = with_deadline(store.orphaned_alerts()).await.unwrap_or_default();
        next_probes.retain(|judge, _| orphans.contains(judge));
        for judge in orphans {
            let (due, wait) =
                next_probes.entry(judge.clone()).or_insert((Instant::now(), interval));
            if *due > Instant::now() || engine.client(&judge).is_at_daily_cap() {
                continue;
            } else if engine.client(&judge).probe().await.is_ok() {
                with_deadline(store.judge_resumed(worker, &judge)).await.ok();
            }
            (*due, *wait) = (Instant::now() + *wait, RAREST_PROBE.min(*wait * 2));
        }
        sleep(interval).await;
    }
}
