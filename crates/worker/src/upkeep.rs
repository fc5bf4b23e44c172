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

/// Which workers do a duty.
#[derive(PartialEq)]
enum By {
    Leader,
    Everyone,
}

impl Upkeep {
    pub fn start(self, services: &mut JoinSet<()>) {
        let upkeep = Arc::new(self);
        let second = Duration::from_secs(1);
        services.spawn(upkeep.clone().every(
            second / 2,
            By::Leader,
            "start retries",
            Self::start_retries,
        ));
        services.spawn(upkeep.clone().every(
            second / 2,
            By::Leader,
            "end unwanted jobs",
            Self::end_unwanted,
        ));
        services.spawn(upkeep.clone().every(second, By::Leader, "count jobs", Self::close_batches));
        services.spawn(upkeep.clone().every(5 * second, By::Leader, "vacuum", Self::vacuum));
        // These need the broker, which the leader may be cut off from.
        services.spawn(upkeep.clone().every(
            second,
            By::Everyone,
            "mark batches",
            Self::mark_batches,
        ));
        services.spawn(upkeep.clone().every(
            upkeep.lease / 4,
            By::Everyone,
            "find lost jobs",
            Self::resend_lost,
        ));
        services.spawn(upkeep.every(
            5 * second,
            By::Everyone,
            "measure the backlog",
            Self::measure_backlog,
        ));
    }

    async fn every<Doing: Future<Output = Done>>(
        self: Arc<Self>,
        interval: Duration,
        by: By,
        task: &str,
        duty: impl Fn(Arc<Self>) -> Doing,
    ) {
        let mut leads = self.leads.clone();
        loop {
            if by == By::Leader {
                leads.wait_for(|leads| *leads).await.ok();
            }
            match with_deadline(duty(self.clone())).await {
                Ok(()) => {}
                // The heartbeat tells of a database that is away.
                Err(error @ StoreError::Unavailable(_)) => tracing::debug!(%error, "cannot {task}"),
                Err(error) => tracing::warn!(%error, "cannot {task}"),
            }
            tokio::time::sleep(interval).await;
        }
    }

    async fn start_retries(self: Arc<Self>) -> Done {
        if self.store.start_due_retries().await? > 0 {
            self.feeder.wakeup.notify_one();
        }
        Ok(())
    }

    async fn end_unwanted(self: Arc<Self>) -> Done {
        let count = |reports: Vec<Report>| {
            for report in &reports {
                self.metrics.job_ended(report);
            }
            reports.len()
        };
        // A long pile is left for the next turn, so that no turn outlasts its deadline.
        for _ in 0..100 {
            let expired = count(self.store.end_expired(&expired()).await?);
            let cancelled = count(self.store.end_cancelled().await?);
            if expired + cancelled == 0 {
                break;
            }
        }
        Ok(())
    }

    async fn close_batches(self: Arc<Self>) -> Done {
        self.store.fold_tallies().await?;
        self.store.fold_spending().await?;
        self.store.announce_done_batches().await
    }

    async fn vacuum(self: Arc<Self>) -> Done {
        self.store.vacuum_queues().await
    }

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
