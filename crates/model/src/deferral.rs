//! A call that goes through a provider's batch interface, and what comes back for it.

use crate::{CacheKey, CallRecord};

/// A call that is to go through a provider's batch interface.
#[derive(Debug)]
pub struct Deferral {
    pub key: CacheKey,
    /// With the most that it can cost, and nothing yet of a reply.
    pub record: CallRecord,
    pub body: String,
    /// The optional parameters in the body, which an error may be about.
    pub params: String,
}

/// What a provider's batch gave for a [`Deferral`]: the status and the body of a normal call.
#[derive(Debug)]
pub struct Returned {
    /// Names the call in the audit, so that a run can read it any number of times.
    pub call: uuid::Uuid,
    pub key: CacheKey,
    pub judge: String,
    pub check: String,
    pub attempt: u32,
    pub params: String,
    pub status: u16,
    pub body: Vec<u8>,
    pub latency_ms: u32,
    /// Whether a run has read it before, and recorded the call then.
    pub is_audited: bool,
}
