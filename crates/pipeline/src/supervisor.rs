//! The hooks around each call, through which a fleet adds its cache, limits, budget and audit.

use async_trait::async_trait;
use uuid::Uuid;
use veriqueue_model::verdict::Progress;
use veriqueue_model::{CacheKey, CallRecord, Deferral, Returned};

use crate::client::JudgeClient;
use crate::outcome::Delay;

/// Watches over the calls of one job. The defaults admit every call and remember nothing.
#[async_trait]
pub trait Supervisor: Send + Sync {
    fn context(&self) -> &RunContext {
        &PLAIN_RUN
    }

    /// A reply that was valid for this very request before. It is validated again.
    async fn recall(&self, _key: CacheKey) -> Option<String> {
        None
    }

    /// Waits until the judge's rate limit has room for the call.
    async fn pace(&self, call: PlannedCall<'_>) {
        call.client.wait_on_own_clock(call.tokens).await;
    }

    /// Is told that a call is in a queue for its client, and may have the run suspended instead.
    fn queue_up(&self, _client: &JudgeClient) -> Result<(), Delay> {
        Ok(())
    }

    /// Waits until the call may be sent. Each `Ok` is followed by one [`RunEvent::Call`] with the
    /// call's `max_cost_usd`, unless the run is interrupted.
    async fn admit(&self, _call: PlannedCall<'_>) -> Result<(), Delay> {
        Ok(())
    }

    async fn record(&self, _event: RunEvent) {}

    /// Returns when the run is to be suspended at once, whatever calls are in flight.
    async fn interruption(&self) {
        std::future::pending().await
    }
}

pub struct Unsupervised;

impl Supervisor for Unsupervised {}

/// What is known of a run as it starts.
#[derive(Default)]
pub struct RunContext {
    /// Under a budget, a call that gets no answer is charged the most that it could have cost.
    pub has_budget: bool,
    /// Whether calls are left for a provider's batch interface, where their judge has one.
    pub defers: bool,
    /// Whether any call of this run has been deferred before.
    pub has_deferred: bool,
    /// The valid replies that the run had before it was suspended, each with its `cache_key`.
    pub earlier: Vec<CallRecord>,
    /// All that has come back for its deferred calls.
    pub returned: Vec<Returned>,
}

static PLAIN_RUN: RunContext = RunContext {
    has_budget: false,
    defers: false,
    has_deferred: false,
    earlier: Vec::new(),
    returned: Vec::new(),
};

impl RunContext {
    /// What came back for this attempt at a request.
    pub(crate) fn returned_for(&self, key: CacheKey, attempt: u32) -> Option<&Returned> {
        self.returned.iter().find(|returned| returned.key == key && returned.attempt == attempt)
    }
}

/// A call that is about to be sent.
#[derive(Clone, Copy)]
pub struct PlannedCall<'a> {
    pub client: &'a JudgeClient,
    /// About what its provider counts against a limit on tokens.
    pub tokens: u64,
    /// The most that the call can cost; `None` for a model with no known price.
    pub max_cost_usd: Option<f64>,
}

/// Something that a supervisor may want to store.
pub enum RunEvent {
    /// How a call came out. A run reports each only once, however often it is resumed.
    Call(Box<CallRecord>, ReplyOrigin),
    /// A call to keep until it can go in a provider's batch. The same one may be deferred again.
    Deferred(Box<Deferral>),
    /// What a run that is still going has found. It comes ahead of the call that brought it.
    Found(Box<Progress>),
}

/// Where a reply came from.
#[derive(Clone, Copy, PartialEq)]
pub enum ReplyOrigin {
    Call {
        max_cost_usd: Option<f64>,
    },
    /// The deferred call with this id.
    Batch {
        call: Uuid,
        is_audited: bool,
    },
    Cache,
    /// This run had it before it was suspended, and audited it then.
    Earlier,
}

impl ReplyOrigin {
    /// The money that was set aside when the call was admitted, if it was and had a price.
    pub fn max_cost_usd(self) -> Option<f64> {
        match self {
            Self::Call { max_cost_usd } => max_cost_usd,
            _ => None,
        }
    }
}
