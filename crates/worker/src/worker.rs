//! A worker's life: wait for the servers, start the services, and stop them in stages.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::timeout;
use uuid::Uuid;
use veriqueue_broker::Broker;
use veriqueue_metrics::Metrics;
use veriqueue_model::Limits;
use veriqueue_pipeline::Engine;
use veriqueue_store::Store;

use crate::error::{ServerError, WorkerError};
use crate::retry::RetryDelays;
use crate::services::{Running, Setup};
use crate::settings::WorkerSettings;
use crate::shutdown::Shutdown;

/// How long the last commits, acks and events may take once no job is running.
const FLUSH_TIME: Duration = Duration::from_secs(4);

pub struct Servers {
    pub database_url: String,
    pub broker: Broker,
}

/// Waits for the servers, then works until `shutdown` says to stop. `name` is shown by `status`.
pub async fn run(
    name: String,
    settings: WorkerSettings,
    limits: Limits,
    servers: Servers,
    engine: Engine,
    metrics: Arc<Metrics>,
    shutdown: Shutdown,
) -> Result<(), WorkerError> {
    let shortest = settings.lease.min(settings.longest_hold);
    if shortest < Duration::from_secs(1) || settings.probe_interval.is_zero() {
        return Err(WorkerError::Settings);
    }
    let Some(store) = shutdown.stop.run_until_cancelled(wait_for(&servers)).await else {
        return Ok(());
    };
    let setup = Setup {
        worker: Uuid::now_v7(),
        store: store?,
        broker: servers.broker,
        engine: Arc::new(engine),
        name,
        settings,
        limits,
        metrics,
        shutdown,
    };
    let Some(mut running) = setup.start().await else { return Ok(()) };
    tokio::select! {
        biased;
        () = setup.shutdown.stop.cancelled() => {}
        () = running.any_service_ends() => {
            // The lease runs out, and the other workers take over.
            setup.metrics.vitals.service_ended();
            return Err(WorkerError::Service);
        }
    }
    stop(&setup, running).await;
    Ok(())
}

/// Waits until both servers answer and any older workers have stopped.
async fn wait_for(servers: &Servers) -> Result<Store, ServerError> {
    let mut delays = RetryDelays::new();
    loop {
        match prepare(servers).await {
            Err(error) if error.is_temporary() => delays.after("start", error).await,
            settled => return settled,
        }
    }
}

/// Brings the tables and queues up to date.
async fn prepare(servers: &Servers) -> Result<Store, ServerError> {
    let store = Store::connect_worker(&servers.database_url).await?;
    store.migrate().await?;
    store.ensure_unicode().await?;
    let link = servers.broker.connect("migrate").await?;
    link.declare().await?;
    link.close().await;
    Ok(store)
}

/// Lets the jobs in flight finish, hands back those that do not, and sends the last events.
async fn stop(setup: &Setup, running: Running) {
    let Running { slots, jobs, services, intakes, own_events, no_more_events, publisher } = running;
    setup.metrics.set_ready(false);
    tracing::info!(in_flight = slots.in_use(), "stopping");
    jobs.close();
    let hand_back = &setup.shutdown.hand_back;
    hand_back.run_until_cancelled(timeout(setup.settings.grace, jobs.wait())).await;
    hand_back.cancel();
    drop(services);

    let flushing = async {
        jobs.wait().await;
        no_more_events.cancel();
        let _ = tokio::join!(own_events, intakes.join_all(), setup.store.retire(setup.worker));
        publisher.close().await;
    };
    match timeout(FLUSH_TIME, flushing).await {
        Ok(()) => tracing::info!("stopped"),
        Err(_) => tracing::warn!("stopped without reaching the servers; the lease will run out"),
    }
}
