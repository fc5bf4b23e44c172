//! How many bytes of jobs a worker holds at once.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use veriqueue_broker::{Body, Content};

/// Semaphores count in `u32`.
const UNIT: usize = 1024;

/// Room for so many bytes. What is larger than all of it takes all of it.
pub struct Memory {
    units: u32,
    free: Arc<Semaphore>,
}

impl Memory {
    pub fn new(bytes: usize) -> Self {
        let units = u32::try_from(bytes.div_ceil(UNIT)).unwrap_or(u32::MAX);
        Self { units, free: Semaphore::new(units as usize).into() }
    }

    /// At least one, or a batch's marker would overtake the jobs that wait ahead of it.
    fn units(&self, bytes: usize) -> u32 {
        bytes.div_ceil(UNIT).clamp(1, self.units as usize) as u32
    }

    pub async fn take(&self, bytes: usize) -> OwnedSemaphorePermit {
        let taking = self.free.clone().acquire_many_owned(self.units(bytes));
        taking.await.expect("it is never closed")
    }

    pub fn try_take(&self, bytes: usize) -> Option<OwnedSemaphorePermit> {
        self.free.clone().try_acquire_many_owned(self.units(bytes)).ok()
    }

    /// How many of this size fit.
    pub fn holds(&self, bytes: usize) -> usize {
        (self.units / self.units(bytes)) as usize
    }
}

/// What a message takes while it waits.
pub fn message_bytes(content: &Content) -> usize {
    if let Content::Body(body) = content { body.bytes.len() } else { 0 }
}

/// The size of its job, once that is read or unpacked.
pub fn job_bytes(content: &Content, limit: usize) -> usize {
    match content {
        Content::Stored { bytes, .. } => *bytes,
        Content::Body(Body { bytes, is_gzip: true, .. }) => {
            // A gzip stream ends with the size of what it holds.
            let unpacked = bytes.last_chunk().map_or(0, |trailer| u32::from_le_bytes(*trailer));
            bytes.len() + limit.min(unpacked as usize)
        }
        _ => message_bytes(content),
    }
}
