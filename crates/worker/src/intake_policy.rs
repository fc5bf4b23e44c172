//! Which queues a worker takes jobs from while its own judge is paused.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::timeout;
use uuid::Uuid;
use veriqueue_broker::Queue;
use veriqueue_pipeline::{Choice, Engine};
use veriqueue_store::Store;

use crate::retry::with_deadline;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum IntakePolicy {
    All,
    /// Stored jobs may be for other judges, and a waiting caller's job must expire on time. What
    /// producers publish in bulk could only wait, and the broker is the cheaper place for that.
    AllButPublished,
    /// A worker whose judge answers is there to take everything.
    Nothing,
}

impl IntakePolicy {
    pub fn takes(self, queue: Queue) -> bool {
        match self {
            Self::All => true,
            Self::AllButPublished => queue != Queue::Jobs,
            Self::Nothing => queue == Queue::Returned,
        }
    }
}

pub async fn keep_current(
    intake_policy: watch::Sender<IntakePolicy>,
    engine: Arc<Engine>,
    store: Store,
    worker: Uuid,
) {
    let mut changes = engine.watch_clients();
    loop {
        let policy = choose(&engine, &store, worker).await;
        intake_policy.send_if_modified(|before| std::mem::replace(before, policy) != policy);
        timeout(Duration::from_secs(1), changes.changed()).await.ok();
    }
}

async fn choose(engine: &Engine, store: &Store, worker: Uuid) -> IntakePolicy {
    let default_terms = engine.validate(&Choice::default());
    if default_terms.is_ok_and(|terms| terms.has_open_judge()) {
        return IntakePolicy::All;
    }
    let Ok(fleet) = with_deadline(store.fleet_health(worker)).await else {
        return IntakePolicy::AllButPublished;
    };
    let has_other_judges = engine.judges_in_use().len() > 1;
    if fleet.has_healthy_peer {
        IntakePolicy::Nothing
    } else if has_other_judges || fleet.has_other_batches {
        IntakePolicy::All
    } else {
        IntakePolicy::AllButPublished
    }
}
