//! The duties that are done on a timer, some by the leading worker alone. Each is safe beside another
//! worker's, so two may lead for a moment.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::task::JoinSet;
use veriqueue_broker::{Publication, Publisher, Queue};
use veriqueue_core::{Priority, Report};
use veriqueue_metrics::Metrics;
use veriqueue_store::{Store, StoreError};

use crate::feeder::Feeder;
use crate::intake_policy::IntakePolicy;
use crate::retry::once;
use crate::runs::expired;

/// How long a message may stay unseen in a queue that is not empty, before it is sent again.
const PATIENCE_WITH_A_BUSY_QUEUE: Duration = Duration::from_secs(900);

type Done = Result<(), StoreError>;
type Servers = (Store, Arc<Publisher>);

pub struct Upkeep {
    pub store: Store,
    pub publisher: Arc<Publisher>,
    pub metrics: Arc<Metrics>,
    pub feeder: Arc<Feeder>,
    pub connected: watch::Receiver<bool>,
    pub intake_policy: watch::Receiver<IntakePolicy>,
    pub leads: watch::Receiver<bool>,
    pub lease: Duration,
}

impl Upkeep {
    pub fn start(self, services: &mut JoinSet<()>) {
        let Self { store, publisher, metrics, feeder, connected, intake_policy, leads, lease } =
            self;
        let (second, servers) = (Duration::from_secs(1), (store.clone(), publisher));
        let leader = |interval, task| Duty { interval, task, only_if: Some(leads.clone()) };
        let anyone = |interval, task| Duty { interval, task, only_if: None };
        services.spawn(every(
            leader(second / 2, "start retries"),
            (store.clone(), feeder),
            ripen_retries,
        ));
        services.spawn(every(
            leader(second / 2, "end unwanted jobs"),
            (store.clone(), metrics.clone()),
            end_unwanted,
        ));
        services.spawn(every(leader(second, "count jobs"), store.clone(), close_batches));
        services.spawn(every(leader(5 * second, "vacuum"), store, vacuum));
        // These need the broker, which the leader may be cut off from.
        services.spawn(every(
            anyone(second, "mark batches"),
            (servers.clone(), connected),
            mark_batches,
        ));
        services.spawn(every(
            anyone(lease / 4, "find lost jobs"),
            (servers.clone(), intake_policy, lease),
            resend_lost,
        ));
        services.spawn(every(
            anyone(5 * second, "measure the backlog"),
            (servers, metrics),
            measure_backlog,
        ));
    }
}

struct Duty {
    interval: Duration,
    task: &'static str,
    only_if: Option<watch::Receiver<bool>>,
}

async fn every<Uses: Clone, Doing: Future<Output = Done>>(
    Duty { interval, task, mut only_if }: Duty,
    uses: Uses,
    duty: impl Fn(Uses) -> Doing,
) {
    loop {
        if let Some(is_due) = &mut only_if {
            is_due.wait_for(|is_due| *is_due).await.ok();
        }
        match once(duty(uses.clone())).await {
            Ok(()) => {}
            // The heartbeat tells of a database that is away.
            Err(error @ StoreError::Unavailable(_)) => tracing::debug!(%error, "cannot {task}"),
            Err(error) => tracing::warn!(%error, "cannot {task}"),
        }
        tokio::time::sleep(interval).await;
    }
}

async fn ripen_retries((store, feeder): (Store, Arc<Feeder>)) -> Done {
    if store.ripen_retries().await? > 0 {
        feeder.wakeup.notify_one();
    }
    Ok(())
}

async fn end_unwanted((store, metrics): (Store, Arc<Metrics>)) -> Done {
    let count = |reports: Vec<Report>| {
        reports.iter().for_each(|report| metrics.job_ended(report));
        reports.len()
    };
    // A long pile is left for the next turn, so that no turn outlasts its deadline.
    for _ in 0..100 {
        if count(store.end_expired(&expired()).await?) + count(store.end_cancelled().await?) == 0 {
            break;
        }
    }
    Ok(())
}

async fn close_batches(store: Store) -> Done {
    store.fold_tallies().await?;
    store.fold_spending().await?;
    store.announce_done_batches().await
}

async fn vacuum(store: Store) -> Done {
    store.vacuum_queues().await
}

async fn mark_batches(((store, publisher), connected): (Servers, watch::Receiver<bool>)) -> Done {
    if *connected.borrow() {
        for batch in &store.batches_to_mark().await? {
            // The store asks for another marker if this one does not arrive.
            publisher.publish(&[Publication::BatchEnd { batch }]).await.ok();
        }
    }
    Ok(())
}

/// A job whose queue is empty, and which nobody has claimed for a while, has no message.
async fn resend_lost(
    ((store, publisher), intake_policy, lease): (Servers, watch::Receiver<IntakePolicy>, Duration),
) -> Done {
    for &priority in Priority::ALL {
        let patience = match publisher.depth(Queue::for_stored(priority)).await {
            Ok(0) => lease,
            Ok(_) if *intake_policy.borrow() != IntakePolicy::Nothing => PATIENCE_WITH_A_BUSY_QUEUE,
            _ => continue,
        };
        let jobs = store.presume_lost(priority, patience).await?;
        if jobs > 0 {
            tracing::debug!(jobs, "sending messages again that nobody has claimed");
        }
    }
    Ok(())
}

async fn measure_backlog(((store, publisher), metrics): (Servers, Arc<Metrics>)) -> Done {
    let mut backlog = store.backlog().await?;
    for queue in [Queue::Jobs, Queue::Interactive] {
        backlog.jobs += i64::from(publisher.depth(queue).await.unwrap_or_default());
    }
    metrics.set_backlog(backlog.jobs, backlog.outbox_lag_seconds);
    Ok(())
}
