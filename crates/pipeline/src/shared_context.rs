//! Thins out the calls to a server whose slots share one context, as llama.cpp's do.

use std::sync::atomic::{AtomicU32, Ordering};

use tokio::sync::{Semaphore, SemaphorePermit};

/// The permits that stand for the whole server.
const WHOLE: u32 = 1 << 24;
/// Each answer takes one part in this many off the share of a call.
const RECOVERY: u32 = 500;

/// Each call takes a share of the server: next to nothing, until the context overflows.
pub(crate) struct SharedContext {
    server: Semaphore,
    share: AtomicU32,
}

impl SharedContext {
    pub fn new() -> Self {
        Self { server: Semaphore::new(WHOLE as usize), share: AtomicU32::new(1) }
    }

    pub async fn join(&self) -> SemaphorePermit<'_> {
        loop {
            let share = self.share.load(Ordering::Relaxed);
            let permit = self.server.acquire_many(share).await.expect("it is never closed");
            // The share may have grown during the wait, and is then asked for again.
            if share >= self.share.load(Ordering::Relaxed) {
                return permit;
            }
        }
    }

    /// Halves the calls at once. Returns false if the call that overflowed was alone already.
    pub fn thin_out(&self, overflowed: &SemaphorePermit) -> bool {
        let share = overflowed.num_permits() as u32;
        let larger = if share == 1 { WHOLE / 2 } else { (2 * share).min(WHOLE) };
        self.share.fetch_max(larger, Ordering::Relaxed);
        share <= WHOLE / 2
    }

    /// The calls at once double again over some 350 answers.
    pub fn answered(&self) {
        let smaller = |share| (share >= RECOVERY).then(|| share - share / RECOVERY);
        self.share.fetch_update(Ordering::Relaxed, Ordering::Relaxed, smaller).ok();
    }
}
