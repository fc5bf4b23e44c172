//! The duties that are done on a timer, some by the leading worker alone. Each is safe beside another
//! worker's, so two may lead for a moment.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::task::JoinSet;
use veriqueue_broker::{Publication, Publisher, Queue};
use veriqueue_metrics::Metrics;
use veriqueue_model::{Priority, Report};
use veriqueue_store::{Store, StoreError};

use crate::feeder::Feeder;
use crate::intake_policy::IntakePolicy;
use crate::retry::with_deadline;
use crate::runs::expired;

/// How long a message may stay unseen in a queue that is not empty, before it is sent again.
const PATIENCE_WITH_A_BUSY_QUEUE: Duration = Duration::from_secs(900);

/// The most groups of expired or cancelled jobs that one turn ends.
const GROUPS_A_TURN: usize = 100;

type Done = Result<(), StoreError>;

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

/// When a duty is done, and by which workers.
struct Schedule {
    /// Completes "cannot …" in the log.
    task: &'static str,
    interval: Duration,
    is_for_the_leader: bool,
}

impl Schedule {
    fn leader(task: &'static str, interval: Duration) -> Self {
        Self { task, interval, is_for_the_leader: true }
    }

    fn everyone(task: &'static str, interval: Duration) -> Self {
        Self { task, interval, is_for_the_leader: false }
    }
}

impl Upkeep {
    pub fn start(self, services: &mut JoinSet<()>) {
        let upkeep = Arc::new(self);
        let second = Duration::from_secs(1);

        let schedule = Schedule::leader("start retries", second / 2);
        services.spawn(upkeep.clone().repeat(schedule, Self::start_retries));
        let schedule = Schedule::leader("end unwanted jobs", second / 2);
        services.spawn(upkeep.clone().repeat(schedule, Self::end_unwanted));
        let schedule = Schedule::leader("count jobs", second);
        services.spawn(upkeep.clone().repeat(schedule, Self::close_batches));
        let schedule = Schedule::leader("vacuum", 5 * second);
        services.spawn(upkeep.clone().repeat(schedule, Self::vacuum));

        // These need the broker, which the leader may be cut off from.
        let schedule = Schedule::everyone("mark batches", second);
        services.spawn(upkeep.clone().repeat(schedule, Self::mark_batches));
        let schedule = Schedule::everyone("find lost jobs", upkeep.lease / 4);
        services.spawn(upkeep.clone().repeat(schedule, Self::resend_lost));
        let schedule = Schedule::everyone("measure the backlog", 5 * second);
        services.spawn(upkeep.repeat(schedule, Self::measure_backlog));
    }

    async fn repeat<Doing: Future<Output = Done>>(
        self: Arc<Self>,
        schedule: Schedule,
        duty: impl Fn(Arc<Self>) -> Doing,
    ) {
        let task = schedule.task;
        let mut leads = self.leads.clone();
        loop {
            if schedule.is_for_the_leader {
                leads.wait_for(|leads| *leads).await.ok();
            }
            match with_deadline(duty(self.clone())).await {
                Ok(()) => {}
                // The heartbeat already warns of a database that is away.
                Err(error @ StoreError::Unavailable(_)) => tracing::debug!(%error, "cannot {task}"),
                Err(error) => tracing::warn!(%error, "cannot {task}"),
            }
            tokio::time::sleep(schedule.interval).await;
        }
    }

    async fn start_retries(self: Arc<Self>) -> Done {
        if self.store.start_due_retries().await? > 0 {
            self.feeder.wakeup.notify_one();
        }
        Ok(())
    }

    async fn end_unwanted(self: Arc<Self>) -> Done {
        // A long pile is left for the next turn, so that no turn outlasts its deadline.
        for _ in 0..GROUPS_A_TURN {
            let expired = self.store.end_expired(&expired()).await?;
            self.count_ended(&expired);
            let cancelled = self.store.end_cancelled().await?;
            self.count_ended(&cancelled);
            if expired.is_empty() && cancelled.is_empty() {
                break;
            }
        }
        Ok(())
    }

    fn count_ended(&self, reports: &[Report]) {
        for report in reports {
            self.metrics.job_ended(report);
        }
    }

    async fn close_batches(self: Arc<Self>) -> Done {
        self.store.fold_tallies().await?;
        self.store.fold_spending().await?;
        self.store.announce_done_batches().await
    }

    async fn vacuum(self: Arc<Self>) -> Done {
        self.store.vacuum_queues().await
    }

    /// Publishes a marker behind each sealed batch's jobs. Its arrival shows that all are in.
    async fn mark_batches(self: Arc<Self>) -> Done {
        if *self.connected.borrow() {
            for batch in &self.store.batches_to_mark().await? {
                // The store asks for another marker if this one does not arrive.
                self.publisher.publish(&[Publication::BatchEnd { batch }]).await.ok();
            }
        }
        Ok(())
    }

    /// A job whose queue is empty, and which nobody has claimed for a while, has no message.
    async fn resend_lost(self: Arc<Self>) -> Done {
        for &priority in Priority::ALL {
            let patience = match self.publisher.depth(Queue::for_stored(priority)).await {
                Ok(0) => self.lease,
                Ok(_) if *self.intake_policy.borrow() != IntakePolicy::Nothing => {
                    PATIENCE_WITH_A_BUSY_QUEUE
                }
                _ => continue,
            };
            let jobs = self.store.presume_lost(priority, patience).await?;
            if jobs > 0 {
                tracing::debug!(jobs, "sending messages again that nobody has claimed");
            }
        }
        Ok(())
    }

    async fn measure_backlog(self: Arc<Self>) -> Done {
        let mut backlog = self.store.backlog().await?;
        for queue in [Queue::Jobs, Queue::Interactive] {
            backlog.jobs += i64::from(self.publisher.depth(queue).await.unwrap_or_default());
        }
        self.metrics.set_backlog(backlog.jobs, backlog.outbox_lag_seconds);
        Ok(())
    }
}
