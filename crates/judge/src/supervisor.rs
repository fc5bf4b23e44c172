//! The hooks around each call, through which a fleet adds its cache, limits, budget and audit.

use async_trait::async_trait;
use veriqueue_core::{CacheKey, CallRecord};

/// A call that is about to be sent.
#[derive(Debug, Clone, Copy)]
pub struct PlannedCall<'a> {
    /// The judge or generator, such as `openai:gpt-6-luna`.
    pub judge: &'a str,
    /// The estimated input plus the output cap, which is what providers count against a limit.
    pub tokens: u64,
    /// The most that the call can cost; `None` for a model with no known price.
    pub max_cost_usd: Option<f64>,
}

/// The supervisor wants no more calls for this job, and knows why.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Halted;

/// Watches over the calls of one job.
#[async_trait]
pub trait Supervisor: Send + Sync {
    /// A reply that was valid for this very request before. It is validated again.
    async fn recall(&self, _key: CacheKey) -> Option<String> {
        None
    }

    /// Waits until the call may be sent. Each `Ok` is followed by one `record` with that call,
    /// unless the whole run is dropped.
    async fn admit(&self, _call: PlannedCall<'_>) -> Result<(), Halted> {
        Ok(())
    }

    /// Hears how a call came out. A cached reply was never admitted, so it has no `admitted`.
    async fn record(&self, _admitted: Option<PlannedCall<'_>>, _record: CallRecord) {}
}

/// Admits every call and remembers nothing.
pub struct Unsupervised;

impl Supervisor for Unsupervised {}
