//! Keeps a subscription to one queue alive, and starts a task for each message.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use tokio::sync::watch;
use tokio::time::Instant;
use veriqueue_broker::{BrokerError, Intake, Link, Queue};

use crate::delivery::deliver;
use crate::retry::Waits;
use crate::worker::Worker;

pub async fn take_from(worker: Arc<Worker>, queue: Queue) {
    let mut waits = Waits::new();
    while let Err(error) = subscribe(&worker, queue, &mut waits).await {
        mark_connected(&worker, queue, false);
        let task = format!("read {}", queue.name());
        if worker.shutdown.stop.run_until_cancelled(waits.after(&task, error)).await.is_none() {
            break;
        }
    }
}

/// Returns `Ok` when the worker is stopping.
async fn subscribe(
    worker: &Arc<Worker>,
    queue: Queue,
    waits: &mut Waits,
) -> Result<(), BrokerError> {
    let stop = &worker.shutdown.stop;
    let Some(link) = stop.run_until_cancelled(connect(worker, queue)).await.transpose()? else {
        return Ok(());
    };
    // Interactive jobs are taken in even then, so that each can be seen and can expire on time.
    let (_never, not_paused) = watch::channel(None);
    let mut paused = match queue {
        Queue::Jobs | Queue::Fed => worker.own_judge().watch(),
        _ => not_paused,
    };
    let prefetch = match queue {
        Queue::Interactive => worker.slots.total,
        _ => worker.slots.concurrency,
    };
    while stop.run_until_cancelled(until(&mut paused, false)).await.is_some() {
        let mut intake = link.consume(queue, prefetch).await?;
        *waits = Waits::new();
        mark_connected(worker, queue, true);
        tokio::select! {
            biased;
            () = stop.cancelled() => intake.finish().await,
            () = until(&mut paused, true) => {}
            error = pass_on(worker, queue, &mut intake) => return Err(error),
        }
    }
    link.close().await;
    Ok(())
}

async fn connect(worker: &Worker, queue: Queue) -> Result<Link, BrokerError> {
    let link = worker.broker.connect(&format!("{} from {}", worker.name, queue.name())).await?;
    link.declare().await?;
    Ok(link)
}

async fn until(paused: &mut watch::Receiver<Option<Instant>>, wanted: bool) {
    paused.wait_for(|since| since.is_some() == wanted).await.ok();
}

async fn pass_on(worker: &Arc<Worker>, queue: Queue, intake: &mut Intake) -> BrokerError {
    loop {
        match intake.next().await {
            Ok(message) => drop(worker.jobs.spawn(deliver(worker.clone(), queue, message))),
            Err(error) => return error,
        }
    }
}

/// The interactive queue is never left on purpose, so it stands for the link to the broker.
fn mark_connected(worker: &Worker, queue: Queue, connected: bool) {
    if queue == Queue::Interactive {
        worker.connected.store(connected, Ordering::Relaxed);
        worker.core.metrics.set_ready(connected);
    }
}
