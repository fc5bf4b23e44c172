//! Makes a worker's services, gives each what it uses, and starts them.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::task::{JoinHandle, JoinSet};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use uuid::Uuid;
use veriqueue_broker::{Broker, Publisher, Queue};
use veriqueue_input::Reader;
use veriqueue_metrics::Metrics;
use veriqueue_model::{Limits, Priority};
use veriqueue_pipeline::Engine;
use veriqueue_store::{Store, Write};

use crate::budget::reserve_group;
use crate::claims::{ClaimRequest, Claims};
use crate::commits::Commits;
use crate::daily_caps::DailyCaps;
use crate::delivery::Deliveries;
use crate::feeder::{self, Feeder};
use crate::group::{ByPriority, Grouper, Task, group_interval};
use crate::heartbeat::{HeartbeatService, keep_alive};
use crate::intake::Intake;
use crate::intake_policy::{self, IntakePolicy};
use crate::memory::Memory;
use crate::rate_limit::RateLimit;
use crate::relay::{Relay, relay_outbox, relay_own, resend_refused};
use crate::retry::with_retries;
use crate::runs::Runner;
use crate::settings::WorkerSettings;
use crate::shutdown::Shutdown;
use crate::slots::Slots;
use crate::supervisor::{CallServices, confirm_group, recall_group};
use crate::upkeep::Upkeep;
use crate::{alerts, batch_poller};

/// What a worker is made from.
pub struct Setup {
    pub worker: Uuid,
    pub name: String,
    pub settings: WorkerSettings,
    pub limits: Limits,
    pub store: Store,
    pub broker: Broker,
    pub engine: Arc<Engine>,
    pub metrics: Arc<Metrics>,
    pub shutdown: Shutdown,
}

/// What several services share.
struct Shared {
    slots: Arc<Slots>,
    publisher: Arc<Publisher>,
    relay: Arc<Relay>,
    feeder: Arc<Feeder>,
    intake_policy: watch::Sender<IntakePolicy>,
    /// Whether the link to the broker is up.
    connected: watch::Sender<bool>,
    /// Whether the fleet's upkeep falls to this worker.
    leads: watch::Sender<bool>,
    leased_until: watch::Sender<Instant>,
}

/// The tasks of a worker that has started, in the groups in which they are stopped.
pub struct Running {
    pub slots: Arc<Slots>,
    pub jobs: TaskTracker,
    pub services: JoinSet<()>,
    pub intakes: JoinSet<()>,
    pub own_events: JoinHandle<()>,
    pub no_more_events: CancellationToken,
    pub publisher: Arc<Publisher>,
}

impl Running {
    /// Before a stop, only a panic ends one.
    pub async fn any_service_ends(&mut self) {
        tokio::select! {
            Some(_) = self.services.join_next() => {}
            Some(_) = self.intakes.join_next() => {}
            _ = &mut self.own_events => {}
        }
    }
}

impl Setup {
    /// `None` if the worker is told to stop before it has registered.
    pub async fn start(&self) -> Option<Running> {
        let concurrency = self.settings.concurrency(&self.engine);
        let publisher = Arc::new(Publisher::new(self.broker.clone()));
        let (relay, committed) = Relay::new(self.store.clone(), publisher.clone());
        let shared = Shared {
            slots: Arc::new(Slots::new(concurrency, self.settings.interactive_slots(concurrency))),
            publisher,
            relay: Arc::new(relay),
            feeder: Arc::new(Feeder::new(concurrency)),
            intake_policy: watch::Sender::new(IntakePolicy::All),
            connected: watch::Sender::new(false),
            leads: watch::Sender::new(false),
            leased_until: watch::Sender::new(Instant::now()),
        };
        self.metrics.vitals.set_patience(3 * self.settings.lease);

        // What a service wrote before the first heartbeat would look like a dead worker's.
        let heartbeat = self.heartbeat(&shared);
        let daily_caps = DailyCaps::new(&self.engine, self.store.clone(), self.metrics.clone());
        let registering = async {
            daily_caps.register().await;
            with_retries("register", || heartbeat.beat()).await.ok();
        };
        self.shutdown.stop.run_until_cancelled(registering).await?;

        let mut services = JoinSet::new();
        let connected = shared.connected.subscribe();
        let stop = self.shutdown.stop.clone();
        services.spawn(keep_alive(heartbeat, shared.feeder.clone(), connected, stop));
        services.spawn(daily_caps.keep_current());
        self.start_publishing(&shared, &mut services);
        self.start_watching_judges(&shared, &mut services);
        self.upkeep(&shared).start(&mut services);
        let no_more_events = CancellationToken::new();
        let own_events = relay_own(shared.relay.clone(), committed, no_more_events.clone());
        let jobs = TaskTracker::new();
        let intakes = self.start_intakes(&shared, &jobs);
        tracing::info!(
            name = self.name,
            judge = self.engine.default_judge(),
            concurrency,
            "started"
        );
        Some(Running {
            own_events: tokio::spawn(own_events),
            slots: shared.slots,
            publisher: shared.publisher,
            jobs,
            services,
            intakes,
            no_more_events,
        })
    }

    fn heartbeat(&self, shared: &Shared) -> HeartbeatService {
        HeartbeatService {
            worker: self.worker,
            name: self.name.clone(),
            judge: self.engine.default_judge().into(),
            profiles: self.engine.profiles().map(Into::into).collect(),
            lease: self.settings.lease,
            store: self.store.apart(),
            leads: shared.leads.clone(),
            leased_until: shared.leased_until.clone(),
            slots: shared.slots.clone(),
            metrics: self.metrics.clone(),
        }
    }

    /// Starts what takes stored jobs and events from the database to the broker.
    fn start_publishing(&self, shared: &Shared, services: &mut JoinSet<()>) {
        let Shared { feeder, relay, publisher, .. } = shared;
        let Self { store, metrics, .. } = self;
        services.spawn(relay_outbox(relay.clone()));
        services.spawn(resend_refused(relay.clone()));
        services.spawn(feeder::feed(
            feeder.clone(),
            store.clone(),
            publisher.clone(),
            metrics.clone(),
        ));
        services.spawn(feeder::listen(store.clone(), feeder.clone(), relay.clone()));
    }

    fn start_watching_judges(&self, shared: &Shared, services: &mut JoinSet<()>) {
        let Self { engine, store, metrics, .. } = self;
        let worker = self.worker;
        let policy = shared.intake_policy.clone();
        let probe_interval = self.settings.probe_interval;
        services.spawn(batch_poller::serve(engine.clone(), store.clone(), worker));
        services.spawn(intake_policy::keep_current(policy, engine.clone(), store.clone(), worker));
        services.spawn(alerts::tell_of_pauses(
            engine.clone(),
            store.clone(),
            metrics.clone(),
            worker,
        ));
        services.spawn(alerts::end_orphaned(engine.clone(), store.clone(), worker, probe_interval));
    }

    fn upkeep(&self, shared: &Shared) -> Upkeep {
        Upkeep {
            store: self.store.clone(),
            publisher: shared.publisher.clone(),
            metrics: self.metrics.clone(),
            feeder: shared.feeder.clone(),
            connected: shared.connected.subscribe(),
            intake_policy: shared.intake_policy.subscribe(),
            leads: shared.leads.subscribe(),
            lease: self.settings.lease,
        }
    }

    fn start_intakes(&self, shared: &Shared, jobs: &TaskTracker) -> JoinSet<()> {
        let intake = Arc::new(Intake {
            name: self.name.clone(),
            broker: self.broker.clone(),
            deliveries: Arc::new(self.deliveries(shared)),
            jobs: jobs.clone(),
            metrics: self.metrics.clone(),
            connected: shared.connected.clone(),
            stop: self.shutdown.stop.clone(),
            waiting_bytes: self.settings.intake_bytes.get(),
        });
        let queues = [Queue::Interactive, Queue::Jobs, Queue::Fed, Queue::Returned];
        queues.into_iter().map(|queue| intake.clone().take_from(queue)).collect()
    }

    fn deliveries(&self, shared: &Shared) -> Deliveries {
        let claims = Arc::new(Claims {
            worker: self.worker,
            leased_until: shared.leased_until.subscribe(),
            store: self.store.clone(),
            metrics: self.metrics.clone(),
            feeder: shared.feeder.clone(),
        });
        let call_services = self.call_services(shared);
        let intake_bytes = self.settings.intake_bytes.get();
        let checks = self.engine.checks().clone();
        Deliveries {
            reader: Reader { limits: self.limits, checks, ..Reader::default() },
            store: self.store.clone(),
            slots: shared.slots.clone(),
            memory: ByPriority::new(|priority| match priority {
                Priority::Bulk => Memory::new(intake_bytes),
                Priority::Interactive => Memory::new(intake_bytes.div_ceil(4)),
            }),
            longest_hold: self.settings.longest_hold,
            claims: ByPriority::new(|priority| {
                let interval = group_interval(priority, shared.slots.concurrency);
                let task = Task { name: "claim jobs", bytes: ClaimRequest::bytes, interval };
                Grouper::start(task, &self.metrics, &claims, Claims::claim_group)
            }),
            writes: call_services.writes.clone(),
            runner: Runner {
                engine: self.engine.clone(),
                store: self.store.clone(),
                call_services,
                settings: self.settings.clone(),
                intake_policy: shared.intake_policy.subscribe(),
            },
            intake_policy: shared.intake_policy.subscribe(),
            shutdown: self.shutdown.clone(),
        }
    }

    fn call_services(&self, shared: &Shared) -> CallServices {
        let Self { store, metrics, .. } = self;
        let commits = Arc::new(Commits {
            store: store.clone(),
            metrics: metrics.clone(),
            relay: shared.relay.clone(),
        });
        let reserving = (store.clone(), self.worker);
        let interval = |priority| group_interval(priority, shared.slots.concurrency);
        let writes = ByPriority::new(|priority| {
            let task = Task { name: "commit", bytes: Write::bytes, interval: interval(priority) };
            Grouper::start(task, metrics, &commits, Commits::write_group)
        });
        let recalls = ByPriority::new(|priority| {
            // These come in bursts, as each group of jobs is claimed, so a short wait gathers them.
            let task = Task::small("read the cache", interval(priority) / 8);
            Grouper::start(task, metrics, store, recall_group)
        });
        let confirmations = ByPriority::new(|_| {
            let task = Task::small("confirm claims", Duration::ZERO);
            Grouper::start(task, metrics, store, confirm_group)
        });
        let reserve = Task::small("reserve budget", Duration::ZERO);
        CallServices {
            writes: Arc::new(writes),
            recalls,
            confirmations,
            budgets: Grouper::start(reserve, metrics, &reserving, reserve_group),
            rate_limit: RateLimit::new(store.clone(), &self.settings),
            slots: shared.slots.clone(),
            metrics: metrics.clone(),
            hand_back: self.shutdown.hand_back.clone(),
        }
    }
}
