//! A worker's parts, how they start, and the stages in which they stop.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use tokio::sync::SemaphorePermit;
use tokio::task::JoinSet;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use uuid::Uuid;
use veriqueue_broker::{Broker, BrokerError, Publisher, Queue};
use veriqueue_core::{CacheKey, Limits, Priority};
use veriqueue_judge::Engine;
use veriqueue_metrics::Metrics;
use veriqueue_store::{Claim, Grant, Run, Store, StoreError, Write};

use crate::budget::{BudgetRequest, reserve_group};
use crate::claims::{Claimed, Wanted, claim_group};
use crate::feeder::{self, Feeder};
use crate::group::Grouper;
use crate::outages::{Health, Judges};
use crate::rate_limit::RateLimit;
use crate::relay::{Relay, relay_outbox, relay_own};
use crate::retry::{Waits, persist};
use crate::slots::Slots;
use crate::writes::write_group;
use crate::{WorkerSettings, heartbeat, intake, upkeep};

/// How long the last commits, acks and events may take once no job is running.
const LAST_WORDS: Duration = Duration::from_secs(4);

pub struct Servers {
    pub database_url: String,
    pub broker: Broker,
}

/// The stages of stopping. The second follows the first after the grace period, if not sooner.
#[derive(Clone, Default)]
pub struct Shutdown {
    /// Take no more jobs.
    pub stop: CancellationToken,
    /// Give up on the jobs in flight, and let other workers have them.
    pub hand_back: CancellationToken,
}

/// What waiting will not mend.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Broker(#[from] BrokerError),
    #[error("worker.lease must be at least a second, and worker.probe_interval above zero")]
    Settings,
}

/// What the groupers and the services need.
pub(crate) struct Core {
    pub id: Uuid,
    pub store: Store,
    pub publisher: Publisher,
    pub metrics: Arc<Metrics>,
    pub relay: Relay,
    pub feeder: Feeder,
}

/// The way to the database for one priority, so that an interactive job joins no bulk group.
pub(crate) struct Lane {
    pub claims: Grouper<Wanted, Claimed>,
    pub recalls: Grouper<CacheKey, Option<String>>,
    pub writes: Grouper<Write, bool>,
}

pub(crate) struct Worker {
    pub core: Arc<Core>,
    pub name: String,
    pub settings: WorkerSettings,
    pub limits: Limits,
    pub broker: Broker,
    pub engine: Arc<Engine>,
    pub judges: Judges,
    pub slots: Slots,
    pub budgets: Grouper<BudgetRequest, Grant>,
    pub rate_limit: RateLimit,
    pub jobs: TaskTracker,
    pub shutdown: Shutdown,
    pub connected: AtomicBool,
    own_judge: Arc<Health>,
    bulk: Lane,
    interactive: Lane,
}

impl Lane {
    fn start(core: &Arc<Core>) -> Self {
        Self {
            claims: grouper(core, claim_group),
            writes: grouper(core, write_group),
            recalls: grouper(core, |core, keys| async move {
                let replies = persist("read the cache", || core.store.recall(&keys)).await;
                replies.unwrap_or_else(|_| vec![None; keys.len()])
            }),
        }
    }
}

fn grouper<Request: Send + 'static, Answer: Send + 'static, Handling>(
    core: &Arc<Core>,
    handle: impl Fn(Arc<Core>, Vec<Request>) -> Handling + Send + 'static,
) -> Grouper<Request, Answer>
where
    Handling: Future<Output = Vec<Answer>> + Send,
{
    let core = core.clone();
    Grouper::start(move |group| handle(core.clone(), group))
}

impl Worker {
    pub fn lane(&self, priority: Priority) -> &Lane {
        match priority {
            Priority::Bulk => &self.bulk,
            Priority::Interactive => &self.interactive,
        }
    }

    /// The judge of jobs that name none. While it is down, the worker takes no bulk jobs.
    pub fn own_judge(&self) -> &Health {
        &self.own_judge
    }

    /// Waits until the job may run, and notes in the database that a suspect does.
    pub async fn room_for(&self, claim: &Claim) -> SemaphorePermit<'_> {
        let room = self.slots.room_for(claim.run.crashes).await;
        if claim.run.crashes >= Run::CRASHES_TO_SUSPECT {
            let alone = self.slots.is_all(&room);
            tracing::warn!(crashes = claim.run.crashes, alone, "running a suspect");
            persist("mark a suspect", || self.core.store.mark_suspect(&claim.run, alone))
                .await
                .ok();
        }
        room
    }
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
    if settings.lease < Duration::from_secs(1) || settings.probe_interval.is_zero() {
        return Err(StartError::Settings);
    }
    let preparing = shutdown.stop.run_until_cancelled(prepare(&database_url, &broker));
    let Some(store) = preparing.await.transpose()? else { return Ok(()) };

    let engine = Arc::new(engine);
    let concurrency = settings.concurrency(engine.default_judge());
    let (relay, committed) = Relay::new();
    let (publisher, feeder) = (Publisher::new(broker.clone()), Feeder::new(concurrency));
    let core = Arc::new(Core { id: Uuid::now_v7(), store, publisher, metrics, relay, feeder });
    let judges = Judges::new(core.clone(), engine.clone(), settings.probe_interval);
    let worker = Arc::new(Worker {
        own_judge: judges.health(engine.default_judge()),
        slots: Slots::new(concurrency, settings.interactive_slots(concurrency)),
        budgets: grouper(&core, reserve_group),
        rate_limit: RateLimit::new(core.store.clone(), &settings),
        bulk: Lane::start(&core),
        interactive: Lane::start(&core),
        jobs: TaskTracker::new(),
        connected: AtomicBool::new(false),
        core: core.clone(),
        name,
        settings,
        limits,
        broker,
        engine,
        judges,
        shutdown,
    });
    let finished = CancellationToken::new();
    let relaying = tokio::spawn(relay_own(core.clone(), committed, finished.clone()));
    let intakes = work(&worker).await;

    let last_words = async {
        worker.jobs.wait().await;
        finished.cancel();
        let _ = tokio::join!(relaying, intakes.join_all(), core.store.retire(core.id));
        core.publisher.close().await;
    };
    match timeout(LAST_WORDS, last_words).await {
        Ok(()) => tracing::info!("stopped"),
        Err(_) => tracing::warn!("stopped without reaching the servers; the lease will run out"),
    }
    Ok(())
}

/// Takes jobs until told to stop, then gives those in flight the grace period.
async fn work(worker: &Arc<Worker>) -> JoinSet<()> {
    let Shutdown { stop, hand_back } = &worker.shutdown;
    let (mut services, mut intakes) = (JoinSet::new(), JoinSet::new());
    // A job that was claimed before the first heartbeat would look like a dead worker's.
    if stop.run_until_cancelled(persist("register", || heartbeat::beat(worker))).await.is_some() {
        services.spawn(heartbeat::keep_alive(worker.clone()));
        services.spawn(relay_outbox(worker.core.clone()));
        services.spawn(feeder::feed(worker.core.clone()));
        services.spawn(feeder::listen(worker.core.clone()));
        upkeep::start(worker, &mut services);
        for queue in [Queue::Interactive, Queue::Jobs, Queue::Fed, Queue::Returned] {
            intakes.spawn(intake::take_from(worker.clone(), queue));
        }
        let judge = worker.engine.default_judge();
        tracing::info!(
            name = worker.name,
            judge,
            concurrency = worker.slots.concurrency,
            "started"
        );
    }

    stop.cancelled().await;
    worker.core.metrics.set_ready(false);
    tracing::info!(in_flight = worker.slots.in_use(), "stopping");
    worker.jobs.close();
    hand_back.run_until_cancelled(timeout(worker.settings.grace, worker.jobs.wait())).await;
    hand_back.cancel();
    intakes
}

/// Waits until both servers answer, and brings the tables and queues up to date.
async fn prepare(database_url: &str, broker: &Broker) -> Result<Store, StartError> {
    let mut waits = Waits::new();
    loop {
        let preparing = async {
            let store = Store::connect_worker(database_url).await?;
            store.migrate().await?;
            let link = broker.connect("migrate").await?;
            link.declare().await?;
            link.close().await;
            Ok(store)
        };
        match preparing.await {
            Err(
                away @ (StartError::Store(StoreError::Unavailable(_))
                | StartError::Broker(BrokerError::Unavailable(_))),
            ) => waits.after("start", away).await,
            settled => return settled,
        }
    }
}
