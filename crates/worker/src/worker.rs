//! Makes a worker's services, starts them, and stops them in stages.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::task::{JoinHandle, JoinSet};
use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use uuid::Uuid;
use veriqueue_broker::{Broker, BrokerError, Publisher, Queue};
use veriqueue_core::{CacheKey, Limits, Priority};
use veriqueue_input::Reader;
use veriqueue_judge::Engine;
use veriqueue_metrics::Metrics;
use veriqueue_store::{Run, Store, StoreError, Write};

use crate::alerts;
use crate::batch_poller;
use crate::budget::reserve_group;
use crate::claims::{Claims, Wanted, claim_group};
use crate::commits::{Commits, write_group};
use crate::daily_caps::DailyCaps;
use crate::delivery::Deliveries;
use crate::feeder::{self, Feeder};
use crate::group::{ByPriority, Grouper, Task};
use crate::heartbeat::{HeartbeatService, keep_alive};
use crate::intake::Intake;
use crate::intake_policy::{self, IntakePolicy};
use crate::memory::Memory;
use crate::rate_limit::RateLimit;
use crate::relay::{Relay, relay_outbox, relay_own, resend_refused};
use crate::retry::{Waits, until_settled};
use crate::runs::Runs;
use crate::settings::WorkerSettings;
use crate::shutdown::Shutdown;
use crate::slots::Slots;
use crate::supervisor::Oversight;
use crate::upkeep::Upkeep;

/// How long the last commits, acks and events may take once no job is running.
const LAST_WORDS: Duration = Duration::from_secs(4);

pub struct Servers {
    pub database_url: String,
    pub broker: Broker,
}

/// What waiting will not mend.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Broker(#[from] BrokerError),
    #[error(
        "worker.lease and worker.longest_hold must be at least a second, and worker.probe_interval above zero"
    )]
    Settings,
    #[error("one of the worker's services panicked")]
    Service,
}

/// Waits for the servers, then works until `shutdown` says to stop. `name` is shown by `status`.
pub async fn run(
    name: String,
    settings: WorkerSettings,
    limits: Limits,
    Servers { database_url, broker }: Servers,
    engine: Engine,
    metrics: Arc<Metrics>,
    shutdown: Shutdown,
) -> Result<(), StartError> {
    if settings.lease.min(settings.longest_hold) < Duration::from_secs(1)
        || settings.probe_interval.is_zero()
    {
        return Err(StartError::Settings);
    }
    let preparing = shutdown.stop.run_until_cancelled(prepare(&database_url, &broker));
    let Some(store) = preparing.await.transpose()? else { return Ok(()) };

    let (worker, engine, publisher) =
        (Uuid::now_v7(), Arc::new(engine), Arc::new(Publisher::new(broker.clone())));
    let (concurrency, Shutdown { stop, hand_back }) = (settings.concurrency(&engine), &shutdown);
    let slots = Arc::new(Slots::new(concurrency, settings.interactive_slots(concurrency)));
    let (relay, committed) = Relay::new(store.clone(), publisher.clone());
    let (relay, feeder) = (Arc::new(relay), Arc::new(Feeder::new(concurrency)));
    let ((set_intake_policy, intake_policy), (set_connected, connected)) =
        (watch::channel(IntakePolicy::All), watch::channel(false));

    let ((set_leads, leads), intake_bytes) = (watch::channel(false), settings.intake_bytes.get());
    let (set_leased_until, leased_until) = watch::channel(Instant::now());
    metrics.vitals.set_patience(3 * settings.lease);

    let claims = Arc::new(Claims {
        worker,
        leased_until,
        store: store.clone(),
        metrics: metrics.clone(),
        feeder: feeder.clone(),
    });
    let commits =
        Arc::new(Commits { store: store.clone(), metrics: metrics.clone(), relay: relay.clone() });
    let writes = Arc::new(ByPriority::new(|_| {
        Grouper::start(Task("commit", Write::bytes), &metrics, &commits, write_group)
    }));
    let oversight = Oversight {
        recalls: ByPriority::new(|_| {
            Grouper::start(Task("read the cache", |_| 0), &metrics, &store, recall_group)
        }),
        fences: ByPriority::new(|_| {
            Grouper::start(Task("confirm claims", |_| 0), &metrics, &store, fence_group)
        }),
        writes: writes.clone(),
        budgets: Grouper::start(
            Task("reserve budget", |_| 0),
            &metrics,
            &(store.clone(), worker),
            reserve_group,
        ),
        rate_limit: RateLimit::new(store.clone(), &settings),
        slots: slots.clone(),
        metrics: metrics.clone(),
        hand_back: hand_back.clone(),
    };
    let deliveries = Arc::new(Deliveries {
        reader: Reader { limits, checks: engine.checks().clone(), ..Reader::default() },
        store: store.clone(),
        slots: slots.clone(),
        memory: ByPriority::new(|priority| {
            Memory::new(if priority == Priority::Bulk {
                intake_bytes
            } else {
                intake_bytes.div_ceil(4)
            })
        }),
        longest_hold: settings.longest_hold,
        claims: ByPriority::new(|_| {
            Grouper::start(Task("claim jobs", Wanted::bytes), &metrics, &claims, claim_group)
        }),
        runs: Runs {
            engine: engine.clone(),
            store: store.clone(),
            oversight,
            settings: settings.clone(),
            intake_policy: intake_policy.clone(),
        },
        writes,
        intake_policy: intake_policy.clone(),
        shutdown: shutdown.clone(),
    });
    let heart = HeartbeatService {
        worker,
        name: name.clone(),
        judge: engine.default_judge().into(),
        profiles: engine.profiles().map(Into::into).collect(),
        lease: settings.lease,
        store: store.apart(),
        leads: set_leads,
        leased_until: set_leased_until,
        slots: slots.clone(),
        metrics: metrics.clone(),
    };

    let (jobs, finished) = (TaskTracker::new(), CancellationToken::new());
    let mut relaying = tokio::spawn(relay_own(relay.clone(), committed, finished.clone()));
    let (mut services, mut intakes) = (JoinSet::new(), JoinSet::new());
    // What a service wrote before the first heartbeat would look like a dead worker's.
    let daily_caps = DailyCaps::new(&engine, store.clone(), metrics.clone());
    let registering = async {
        daily_caps.register().await;
        until_settled("register", || heart.beat()).await
    };
    if stop.run_until_cancelled(registering).await.is_some() {
        services.spawn(daily_caps.keep_current());
        services.spawn(keep_alive(heart, feeder.clone(), connected.clone(), stop.clone()));
        services.spawn(relay_outbox(relay.clone()));
        services.spawn(resend_refused(relay.clone()));
        services.spawn(feeder::feed(
            feeder.clone(),
            store.clone(),
            publisher.clone(),
            metrics.clone(),
        ));
        services.spawn(feeder::listen(store.clone(), feeder.clone(), relay));
        services.spawn(batch_poller::serve(engine.clone(), store.clone(), worker));
        services.spawn(intake_policy::keep_current(
            set_intake_policy,
            engine.clone(),
            store.clone(),
            worker,
        ));
        services.spawn(alerts::tell_of_pauses(
            engine.clone(),
            store.clone(),
            metrics.clone(),
            worker,
        ));
        services.spawn(alerts::end_orphaned(
            engine.clone(),
            store.clone(),
            worker,
            settings.probe_interval,
        ));
        let (store, publisher, metrics, lease) =
            (store.clone(), publisher.clone(), metrics.clone(), settings.lease);
        Upkeep {
            store,
            publisher,
            metrics: metrics.clone(),
            feeder,
            connected,
            intake_policy,
            leads,
            lease,
        }
        .start(&mut services);
        let (jobs, stop) = (jobs.clone(), stop.clone());
        let intake = Arc::new(Intake {
            name: name.clone(),
            broker,
            deliveries,
            jobs,
            metrics,
            connected: set_connected,
            stop,
            waiting_bytes: intake_bytes,
        });
        for queue in [Queue::Interactive, Queue::Jobs, Queue::Fed, Queue::Returned] {
            intakes.spawn(intake.clone().take_from(queue));
        }
        tracing::info!(name, judge = engine.default_judge(), concurrency, "started");
    }

    tokio::select! {
        biased;
        () = stop.cancelled() => {}
        () = any_ends(&mut services, &mut intakes, &mut relaying) => {
            // The lease runs out, and the other workers take over.
            metrics.vitals.service_ended();
            return Err(StartError::Service);
        }
    }
    metrics.set_ready(false);
    tracing::info!(in_flight = slots.in_use(), "stopping");
    jobs.close();
    hand_back.run_until_cancelled(timeout(settings.grace, jobs.wait())).await;
    hand_back.cancel();
    drop(services);

    let last_words = async {
        jobs.wait().await;
        finished.cancel();
        let _ = tokio::join!(relaying, intakes.join_all(), store.retire(worker));
        publisher.close().await;
    };
    match timeout(LAST_WORDS, last_words).await {
        Ok(()) => tracing::info!("stopped"),
        Err(_) => tracing::warn!("stopped without reaching the servers; the lease will run out"),
    }
    Ok(())
}

/// Before a stop, only a panic ends one of these.
async fn any_ends(
    services: &mut JoinSet<()>,
    intakes: &mut JoinSet<()>,
    relaying: &mut JoinHandle<()>,
) {
    tokio::select! {
        Some(_) = services.join_next() => {}
        Some(_) = intakes.join_next() => {}
        _ = relaying => {}
    }
}

async fn fence_group(store: Store, runs: Vec<Run>) -> Vec<bool> {
    let held = until_settled("confirm claims", || store.still_held(&runs)).await;
    held.unwrap_or_else(|_| vec![false; runs.len()])
}

async fn recall_group(store: Store, keys: Vec<(String, CacheKey)>) -> Vec<Option<String>> {
    let replies = until_settled("read the cache", || store.recall(&keys)).await;
    replies.unwrap_or_else(|_| vec![None; keys.len()])
}

/// Waits until both servers answer and any older workers have stopped, and brings the tables and queues up to date.
async fn prepare(database_url: &str, broker: &Broker) -> Result<Store, StartError> {
    let mut waits = Waits::new();
    loop {
        let preparing = async {
            let store = Store::connect_worker(database_url).await?;
            store.migrate().await?;
            store.ensure_unicode().await?;
            let link = broker.connect("migrate").await?;
            link.declare().await?;
            link.close().await;
            Ok(store)
        };
        match preparing.await {
            Err(
                away @ (StartError::Store(StoreError::Unavailable(_) | StoreError::OlderWorkers(_))
                | StartError::Broker(BrokerError::Unavailable(_))),
            ) => waits.after("start", away).await,
            settled => return settled,
        }
    }
}
