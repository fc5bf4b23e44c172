//! How many jobs run at once.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use tokio::sync::{OwnedSemaphorePermit, Semaphore, SemaphorePermit};
use veriqueue_model::Priority;
use veriqueue_store::RunRow;

pub struct Slots {
    pub concurrency: usize,
    pub total: usize,
    shared: Semaphore,
    interactive: Semaphore,
    /// Every running job takes some of this, and a suspect more.
    room: Semaphore,
    /// Interactive jobs that are no suspects take this instead, and so need not wait behind those that are.
    interactive_room: Semaphore,
    /// The places of the jobs that have given up their slots, by the judge or budget that they wait for.
    waiting_places: Mutex<HashMap<String, Arc<Semaphore>>>,
}

pub struct Room<'a> {
    share: SemaphorePermit<'a>,
    /// Held to keep interactive jobs out.
    interactive_room: Option<SemaphorePermit<'a>>,
}

impl Slots {
    pub fn new(concurrency: usize, interactive: usize) -> Self {
        let total = concurrency + interactive;
        Self {
            concurrency,
            total,
            shared: Semaphore::new(concurrency),
            interactive: Semaphore::new(interactive),
            room: Semaphore::new(total),
            interactive_room: Semaphore::new(total),
            waiting_places: Mutex::default(),
        }
    }

    /// A slot, to be had before a job is claimed.
    pub async fn take(&self, priority: Priority) -> SemaphorePermit<'_> {
        let slot = tokio::select! {
            biased;
            slot = self.interactive.acquire(), if priority == Priority::Interactive => slot,
            slot = self.shared.acquire() => slot,
        };
        slot.expect("the slots are never closed")
    }

    pub fn in_use(&self) -> usize {
        self.total - self.shared.available_permits() - self.interactive.available_permits()
    }

    /// Waits until a job may run. The more workers have died holding it, the less company it
    /// gets; going straight to none would have ten thousand bystanders run one by one.
    ///
    /// Interactive jobs are kept out only for a job that has already seen a worker die while it had all
    /// the room. So the crash of one can count against a suspect once, which is not enough to kill it.
    pub async fn room_for(&self, run: &RunRow) -> Room<'_> {
        let (room, share) = match run.crashes {
            ..RunRow::CRASHES_TO_SUSPECT if run.priority == Priority::Interactive => {
                (&self.interactive_room, 1)
            }
            ..RunRow::CRASHES_TO_SUSPECT => (&self.room, 1),
            RunRow::CRASHES_TO_SUSPECT => (&self.room, self.total.isqrt()),
            _ => (&self.room, self.total),
        };
        let share = room.acquire_many(share as u32).await.expect("the slots are never closed");
        let has_crashed_alone = run.crashes > RunRow::CRASHES_TO_SUSPECT + 1;
        let interactive_room = if has_crashed_alone {
            self.interactive_room.acquire_many(self.total as u32).await.ok()
        } else {
            None
        };
        Room { share, interactive_room }
    }

    /// Whether the job that has this room is the only one in the worker.
    pub fn is_alone_in(&self, room: &Room) -> bool {
        let aside = self.waiting_places.lock().unwrap_or_else(PoisonError::into_inner);
        room.share.num_permits() == self.total
            && (room.interactive_room.is_some()
                || self.interactive_room.available_permits() == self.total)
            && aside.values().all(|it| it.available_permits() == self.concurrency)
    }

    /// A place to wait in, unless as many jobs as there are slots wait there already.
    pub fn step_aside(&self, waiting_for: &str) -> Option<OwnedSemaphorePermit> {
        let mut aside = self.waiting_places.lock().unwrap_or_else(PoisonError::into_inner);
        let places = aside
            .entry(waiting_for.into())
            .or_insert_with(|| Semaphore::new(self.concurrency).into());
        places.clone().try_acquire_owned().ok()
    }
}
