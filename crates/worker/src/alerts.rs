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
    let mut changes = engine.watch_clients();
    // For each paused judge, the reason that the database has.
    let mut told = HashMap::new();
    loop {
        for client in engine.clients() {
            let judge = client.name();
            let reason = client.paused().map(|(outage, _)| outage.to_string());
            if told.get(judge) == reason.as_ref() {
                continue;
            }
            metrics.set_judge_paused(judge, reason.is_some());
            if let Some(reason) = reason {
                let raising = || store.judge_paused(worker, judge, &reason);
                with_retries("raise an alert", raising).await.ok();
                told.insert(judge.to_owned(), reason);
            } else {
                with_retries("end an alert", || store.judge_resumed(worker, judge)).await.ok();
                told.remove(judge);
            }
        }
        changes.changed().await.ok();
    }
}

/// When to probe a judge next. Each wait is twice the last.
struct NextProbe {
    due: Instant,
    wait: Duration,
}

/// Probes the judges that have an alert but no worker that has paused them, and ends the alerts of
/// those that answer. This happens when workers are restarted, as they are for a new key.
pub async fn end_orphaned(engine: Arc<Engine>, store: Store, worker: Uuid, interval: Duration) {
    let mut next_probes: HashMap<String, NextProbe> = HashMap::new();
    loop {
        let orphans = with_deadline(store.orphaned_alerts()).await.unwrap_or_default();
        next_probes.retain(|judge, _| orphans.contains(judge));
        for judge in orphans {
            let client = engine.client(&judge);
            let first = NextProbe { due: Instant::now(), wait: interval };
            let next = next_probes.entry(judge.clone()).or_insert(first);
            if next.due > Instant::now() || client.is_at_daily_cap() {
                continue;
            }
            if client.probe().await.is_ok() {
                with_deadline(store.judge_resumed(worker, &judge)).await.ok();
            }
            next.due = Instant::now() + next.wait;
            next.wait = RAREST_PROBE.min(next.wait * 2);
        }
        sleep(interval).await;
    }
}
