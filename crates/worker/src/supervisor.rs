//! What the fleet adds around each call: the cache, the budget, the rate limit and the audit.

use std::future::pending;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use chrono::Utc;
use tokio::sync::{Notify, OwnedSemaphorePermit};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;
use veriqueue_metrics::Metrics;
use veriqueue_model::{CacheKey, CallRecord, Priority};
use veriqueue_pipeline::{
    Delay, JudgeClient, PlannedCall, ReplyOrigin, RunContext, RunEvent, Supervisor,
};
use veriqueue_store::{CallToAudit, Claim, Grant, Reservation, RunRow, Store, Write};

use crate::budget::BudgetRequest;
use crate::group::{ByPriority, Grouper};
use crate::rate_limit::RateLimit;
use crate::retry::with_retries;
use crate::slots::Slots;

/// How soon a call asks again while the calls in flight hold the rest of the budget.
const BUDGET_RETRY: Duration = Duration::from_millis(200);
/// How often a job that the local judge is at work on makes sure that it is still wanted.
const CLAIM_WATCH: Duration = Duration::from_millis(500);

/// What the supervisors of all of a worker's runs share.
pub struct CallServices {
    /// Asked with a batch's name and a request's key.
    pub recalls: ByPriority<Grouper<(String, CacheKey), Option<String>>>,
    pub writes: Arc<ByPriority<Grouper<Write, bool>>>,
    /// Says of a run whether its claim still holds.
    pub confirmations: ByPriority<Grouper<RunRow, bool>>,
    pub budgets: Grouper<BudgetRequest, Grant>,
    pub rate_limit: RateLimit,
    pub slots: Arc<Slots>,
    pub metrics: Arc<Metrics>,
    pub hand_back: CancellationToken,
}

pub async fn recall_group(store: Store, keys: Vec<(String, CacheKey)>) -> Vec<Option<String>> {
    let replies = with_retries("read the cache", || store.recall(&keys)).await;
    replies.unwrap_or_else(|_| vec![None; keys.len()])
}

pub async fn confirm_group(store: Store, runs: Vec<RunRow>) -> Vec<bool> {
    let held = with_retries("confirm claims", || store.still_held(&runs)).await;
    held.unwrap_or_else(|_| vec![false; runs.len()])
}

pub struct FleetSupervisor<'a> {
    services: &'a CallServices,
    claim: &'a Claim,
    context: RunContext,
    /// Told when the job has to wait, and can do without its slot.
    must_wait: &'a Notify,
    /// Told when the job's first call to the local judge begins.
    computing: Notify,
    state: Mutex<State>,
}

/// Why the supervisor stopped a run.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum HaltReason {
    /// The worker is stopping, the batch is paused, or the job is no longer this worker's.
    #[default]
    HandBack,
    /// Too many jobs wait for its judge's client, or for money.
    Crowded,
    /// Its batch's budget is set aside for calls at a provider.
    Unfunded,
    Expired,
}

#[derive(Default)]
struct State {
    /// Reservations that were asked for and not yet settled.
    asked: Vec<Uuid>,
    /// Those of them whose call is in flight.
    granted: Vec<Granted>,
    waiting_place: Option<OwnedSemaphorePermit>,
    /// When the claim was last known to hold, if since it was made.
    confirmed: Option<Instant>,
    halt: HaltReason,
}

struct Granted {
    id: Uuid,
    judge: String,
    usd: Option<f64>,
}

impl<'a> FleetSupervisor<'a> {
    pub fn new(
        services: &'a CallServices,
        claim: &'a Claim,
        context: RunContext,
        must_wait: &'a Notify,
    ) -> Self {
        Self {
            services,
            claim,
            context,
            must_wait,
            computing: Notify::new(),
            state: Mutex::default(),
        }
    }

    /// Gives up on the calls that never came back, and says why the run was halted, if it was.
    pub async fn close(self) -> HaltReason {
        let state = self.state.into_inner().unwrap_or_else(PoisonError::into_inner);
        if !state.asked.is_empty() {
            self.services.budgets.ask(BudgetRequest::Abandon(state.asked)).await;
        }
        state.halt
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn halt(&self, reason: HaltReason) -> Delay {
        self.state().halt = reason;
        Delay::Halted
    }

    /// Keeps a text that was erased or cancelled from going to the judge again.
    async fn confirm_claim(&self) -> Result<(), Delay> {
        let now = Instant::now();
        let last_confirmed = self.state().confirmed.unwrap_or(self.claim.made);
        if now - last_confirmed <= Claim::TRUSTED_FOR {
            return Ok(());
        }
        let run = self.claim.run.clone();
        if !self.services.confirmations.of(run.priority).ask(run).await {
            return Err(Delay::Halted);
        }
        self.state().confirmed = Some(now);
        Ok(())
    }

    /// A job that has to wait leaves its slot to one that can run. A suspect keeps its own.
    fn step_aside(&self, waiting_for: &str) -> Result<(), Delay> {
        if self.state().waiting_place.is_some() || self.claim.run.is_suspect() {
            return Ok(());
        }
        match self.services.slots.step_aside(waiting_for) {
            Some(place) => {
                self.state().waiting_place = Some(place);
                self.must_wait.notify_one();
                Ok(())
            }
            None if self.claim.run.priority == Priority::Interactive => Ok(()),
            None => Err(self.halt(HaltReason::Crowded)),
        }
    }

    /// Returns once a job that the local judge is at work on is no longer this worker's. A hosted
    /// call is paid for already, but the local judge would keep the CPU for a cancelled job.
    async fn claim_lost_while_computing(&self) {
        self.computing.notified().await;
        while self.confirm_claim().await.is_ok() {
            sleep(CLAIM_WATCH).await;
        }
    }

    /// Sets aside the most that the call can cost, under its batch's budget and its judge's daily cap.
    async fn reserve(&self, call: PlannedCall<'_>) -> Result<(), Delay> {
        let reservation = Reservation {
            id: Uuid::now_v7(),
            batch: self.claim.job.batch.clone(),
            is_budgeted: self.context.has_budget,
            judge: call.client.name().into(),
            daily_usd: call.client.daily_usd(),
            usd: call.max_cost_usd,
        };
        self.state().asked.push(reservation.id);
        let refusal = loop {
            self.confirm_claim().await?;
            match self.services.budgets.ask(BudgetRequest::Reserve(reservation.clone())).await {
                Grant::Granted => {
                    let Reservation { id, judge, usd, .. } = reservation;
                    self.state().granted.push(Granted { id, judge, usd });
                    return Ok(());
                }
                Grant::Later if self.step_aside("budget").is_ok() => sleep(BUDGET_RETRY).await,
                Grant::Later | Grant::Stopped => break Delay::Halted,
                Grant::AfterProvider => break self.halt(HaltReason::Unfunded),
                Grant::DailyCap => break Delay::Paused(call.client.pause_at_daily_cap()),
            }
        };
        self.state().asked.retain(|asked| *asked != reservation.id);
        Err(refusal)
    }

    /// Any reservation of the call's judge and amount will do.
    fn take_reservation(&self, judge: &str, usd: Option<f64>) -> Option<Uuid> {
        let granted = &mut self.state().granted;
        let at = granted.iter().position(|it| it.judge == judge && it.usd == usd)?;
        Some(granted.swap_remove(at).id)
    }

    /// A call is written at once, and not with the report, so that a crash does not pay for it twice.
    async fn audit(&self, record: CallRecord, origin: ReplyOrigin) {
        self.services.metrics.call_made(&record);
        let reservation = match origin {
            ReplyOrigin::Call { max_cost_usd } => {
                self.take_reservation(&record.judge, max_cost_usd)
            }
            _ => None,
        };
        let call = match origin {
            ReplyOrigin::Batch { call, .. } => CallToAudit::deferred(self.claim, record, call),
            _ => CallToAudit::new(self.claim, record, reservation),
        };
        self.writes().tell(Write::Call(Box::new(call))).await;
        self.state().asked.retain(|asked| Some(*asked) != reservation);
    }

    fn writes(&self) -> &Grouper<Write, bool> {
        self.services.writes.of(self.claim.run.priority)
    }
}

/// Returns at the job's `expires_at`.
pub async fn expiry(claim: &Claim) {
    let Some(expires_at) = claim.options.expires_at else { return pending().await };
    if let Ok(left) = (expires_at - Utc::now()).to_std() {
        sleep(left).await;
    }
}

#[async_trait]
impl Supervisor for FleetSupervisor<'_> {
    fn context(&self) -> &RunContext {
        &self.context
    }

    async fn recall(&self, key: CacheKey) -> Option<String> {
        let batch = self.claim.job.batch.clone();
        self.services.recalls.of(self.claim.run.priority).ask((batch, key)).await
    }

    async fn pace(&self, call: PlannedCall<'_>) {
        self.services.rate_limit.wait_for_turn(call, self.claim.run.priority).await;
    }

    fn queue_up(&self, client: &JudgeClient) -> Result<(), Delay> {
        self.step_aside(client.name())
    }

    async fn admit(&self, call: PlannedCall<'_>) -> Result<(), Delay> {
        if call.client.is_local() {
            self.computing.notify_one();
        }
        if self.context.has_budget || call.client.daily_usd().is_some() {
            Box::pin(self.reserve(call)).await
        } else {
            self.confirm_claim().await
        }
    }

    async fn record(&self, event: RunEvent) {
        match event {
            RunEvent::Call(record, origin) => self.audit(*record, origin).await,
            RunEvent::Found(progress) => {
                self.writes().tell(Write::Keep(self.claim.run.clone(), progress)).await;
            }
            // Waiting for the write keeps a long job's requests from piling up in memory.
            RunEvent::Deferred(call) => {
                self.writes().ask(Write::Defer(self.claim.run.clone(), call)).await;
            }
        }
    }

    async fn interruption(&self) {
        let reason = tokio::select! {
            biased;
            () = expiry(self.claim) => HaltReason::Expired,
            () = self.services.hand_back.cancelled() => HaltReason::HandBack,
            () = self.claim_lost_while_computing() => HaltReason::HandBack,
        };
        self.state().halt = reason;
    }
}
