//! The hooks around each call, through which a fleet adds its cache, limits, budget and audit.

use async_trait::async_trait;
use uuid::Uuid;
use veriqueue_core::verdict::Progress;
use veriqueue_core::{CacheKey, CallRecord, Deferral, Returned};

use crate::client::JudgeClient;
use crate::outcome::Outage;

/// A call that is about to be sent.
#[derive(Clone, Copy)]
pub struct PlannedCall<'a> {
    pub client: &'a JudgeClient,
    /// About what its provider counts against a limit on tokens.
    pub tokens: u64,
    /// The most that the call can cost; `None` for a model with no known price.
    pub max_cost_usd: Option<f64>,
}

/// The supervisor wants no more calls for this job, and knows why.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Halted;

/// Why a call may not be sent.
#[derive(Debug, Clone, PartialEq)]
pub enum NotAdmitted {
    Halted,
    /// Its judge is now paused, so a fallback may take the call.
    Paused(Outage),
}

impl From<Halted> for NotAdmitted {
    fn from(_: Halted) -> Self {
        Self::Halted
    }
}

/// Watches over the calls of one job.
#[async_trait]
pub trait Supervisor: Send + Sync {
    /// The valid replies that this run had before it was put down, each with its `cache_key`.
    fn earlier(&self) -> &[CallRecord] {
        &[]
    }

    /// A reply that was valid for this very request before. It is validated again.
    async fn recall(&self, _key: CacheKey) -> Option<String> {
        None
    }

    /// Waits until the judge's rate limit has room for the call.
    async fn pace(&self, call: PlannedCall<'_>) {
        call.client.wait_on_own_clock(call.tokens).await;
    }

    /// Hears that a call is in a queue for its client, and may have the run put down instead.
    fn queue_up(&self, _lane: &JudgeClient) -> Result<(), Halted> {
        Ok(())
    }

    /// Waits until the call may be sent. Each `Ok` is followed by one `record` with the call's
    /// `max_cost_usd`, unless the run is interrupted.
    async fn admit(&self, _call: PlannedCall<'_>) -> Result<(), NotAdmitted> {
        Ok(())
    }

    /// Under a budget, a call that gets no answer is charged the most that it could have cost.
    fn has_budget(&self) -> bool {
        false
    }

    /// Hears how a call came out. A cached reply was never admitted, so it has no `admitted`.
    async fn record(&self, _admitted: Option<Option<f64>>, _record: CallRecord) {}

    /// Whether calls are left for a provider's batch interface, where their judge has one.
    fn defers(&self) -> bool {
        false
    }

    /// Whether it defers calls, or has for this run before.
    fn uses_batches(&self) -> bool {
        false
    }

    /// Keeps a call until it can go in a batch. The same one may be deferred again.
    async fn defer(&self, _call: Deferral) {}

    /// All that has come back for the run's deferred calls.
    fn all_returned(&self) -> &[Returned] {
        &[]
    }

    /// What came back for this attempt at a request.
    fn returned(&self, key: CacheKey, attempt: u32) -> Option<&Returned> {
        self.all_returned().iter().find(|it| it.key == key && it.attempt == attempt)
    }

    /// Hears how a deferred call came out.
    async fn record_returned(&self, _call: Uuid, _record: CallRecord) {}

    /// Hears of findings while the run is still going, ahead of the call that brought them.
    async fn keep(&self, _progress: Progress) {}

    /// Returns when the run is to be put down at once, whatever calls are in flight.
    async fn interruption(&self) {
        std::future::pending().await
    }
}

/// Admits every call and remembers nothing.
pub struct Unsupervised;

impl Supervisor for Unsupervised {}
