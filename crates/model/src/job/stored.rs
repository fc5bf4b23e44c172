//! Reads back a job that was stored.

use super::{DEFAULT_BATCH, Job};
use crate::Rejection;

impl Job {
    /// Reads back what [`Job::to_json`] wrote. Other tools' names for a field are not recognised
    /// here.
    pub fn stored(bytes: &[u8]) -> Result<Self, Rejection> {
        let mut job: Self = serde_json::from_slice(bytes)
            .map_err(|_| Rejection::invalid("the stored job cannot be read"))?;
        if job.batch.is_empty() {
            job.batch = DEFAULT_BATCH.into();
        }
        match job.missing_material() {
            Some(fault) => {
                Err(Rejection { remains: Some(job.into()), ..Rejection::invalid(fault) })
            }
            None => Ok(job),
        }
    }
}
