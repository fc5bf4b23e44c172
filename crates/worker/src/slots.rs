//! How many jobs run at once.

use tokio::sync::{Semaphore, SemaphorePermit};
use veriqueue_core::Priority;
use veriqueue_store::Run;

pub struct Slots {
    pub concurrency: usize,
    pub total: usize,
    shared: Semaphore,
    interactive: Semaphore,
    /// Every running job takes some of this; a suspect takes more.
    room: Semaphore,
}

impl Slots {
    pub fn new(concurrency: usize, interactive: usize) -> Self {
        let total = concurrency + interactive;
        let (shared, interactive) = (Semaphore::new(concurrency), Semaphore::new(interactive));
        Self { concurrency, total, shared, interactive, room: Semaphore::new(total) }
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
    pub async fn room_for(&self, crashes: i32) -> SemaphorePermit<'_> {
        let share = match crashes {
            ..Run::CRASHES_TO_SUSPECT => 1,
            Run::CRASHES_TO_SUSPECT => self.total.isqrt(),
            _ => self.total,
        };
        self.room.acquire_many(share as u32).await.expect("the slots are never closed")
    }

    pub fn is_all(&self, room: &SemaphorePermit) -> bool {
        room.num_permits() == self.total
    }
}
