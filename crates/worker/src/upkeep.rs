//! The duties that every worker does on a timer. Each is safe beside another worker's.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use tokio::task::JoinSet;
use veriqueue_broker::{Publication, Queue};
use veriqueue_core::{Priority, Report};
use veriqueue_store::StoreError;

use crate::judging::expired;
use crate::retry::once;
use crate::worker::Worker;

/// How long a message may stay unseen in a queue that is not empty, before it is sent again.
const PATIENCE_WITH_A_BUSY_QUEUE: Duration = Duration::from_secs(900);

type Done = Result<(), StoreError>;

pub fn start(worker: &Arc<Worker>, services: &mut JoinSet<()>) {
    let second = Duration::from_secs(1);
    services.spawn(every(second / 2, "start retries", worker.clone(), ripen_retries));
    services.spawn(every(
        second / 2,
        "end expired or cancelled jobs",
        worker.clone(),
        end_unwanted,
    ));
    services.spawn(every(second, "count jobs", worker.clone(), close_batches));
    services.spawn(every(worker.settings.lease / 4, "find lost jobs", worker.clone(), resend_lost));
    services.spawn(every(5 * second, "measure the backlog", worker.clone(), measure_backlog));
    services.spawn(every(5 * second, "vacuum", worker.clone(), vacuum));
}

async fn every<Duty: Future<Output = Done>>(
    interval: Duration,
    task: &str,
    worker: Arc<Worker>,
    duty: impl Fn(Arc<Worker>) -> Duty,
) {
    loop {
        match once(duty(worker.clone())).await {
            Ok(()) => {}
            // The heartbeat tells of a database that is away.
            Err(error @ StoreError::Unavailable(_)) => tracing::debug!(%error, "cannot {task}"),
            Err(error) => tracing::warn!(%error, "cannot {task}"),
        }
        tokio::time::sleep(interval).await;
    }
}

async fn ripen_retries(worker: Arc<Worker>) -> Done {
    if worker.core.store.ripen_retries().await? > 0 {
        worker.core.feeder.wakeup.notify_one();
    }
    Ok(())
}

async fn end_unwanted(worker: Arc<Worker>) -> Done {
    let count = |reports: Vec<Report>| {
        reports.iter().for_each(|report| worker.core.metrics.job_ended(report));
        reports.len()
    };
    let store = &worker.core.store;
    // A long pile is left for the next turn, so that no turn outlasts its deadline.
    for _ in 0..100 {
        if count(store.end_expired(&expired()).await?) + count(store.end_cancelled().await?) == 0 {
            break;
        }
    }
    Ok(())
}

async fn close_batches(worker: Arc<Worker>) -> Done {
    worker.core.store.fold_tallies().await?;
    worker.core.store.announce_done_batches().await?;
    if worker.connected.load(Ordering::Relaxed) {
        for batch in &worker.core.store.batches_to_mark().await? {
            // The store asks for another marker if this one does not arrive.
            worker.core.publisher.publish(&[Publication::BatchEnd { batch }]).await.ok();
        }
    }
    Ok(())
}

/// A job whose queue is empty, and which nobody has claimed for a while, has no message.
async fn resend_lost(worker: Arc<Worker>) -> Done {
    for &priority in Priority::ALL {
        let patience = match worker.core.publisher.depth(Queue::for_stored(priority)).await {
            Ok(0) => worker.settings.lease,
            Ok(_) if !worker.own_judge().is_down() => PATIENCE_WITH_A_BUSY_QUEUE,
            _ => continue,
        };
        let jobs = worker.core.store.presume_lost(priority, patience).await?;
        if jobs > 0 {
            tracing::debug!(jobs, "sending messages again that nobody has claimed");
        }
    }
    Ok(())
}

async fn measure_backlog(worker: Arc<Worker>) -> Done {
    let mut backlog = worker.core.store.backlog().await?;
    for queue in [Queue::Jobs, Queue::Interactive] {
        backlog.jobs += i64::from(worker.core.publisher.depth(queue).await.unwrap_or_default());
    }
    worker.core.metrics.set_backlog(backlog.jobs, backlog.outbox_lag_seconds);
    Ok(())
}

async fn vacuum(worker: Arc<Worker>) -> Done {
    worker.core.store.vacuum_queues().await
}
