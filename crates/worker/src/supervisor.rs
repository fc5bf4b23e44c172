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
use veriqueue_core::verdict::Progress;
use veriqueue_core::{CacheKey, CallRecord, Deferral, Priority, Returned};
use veriqueue_judge::{Halted, JudgeClient, NotAdmitted, PlannedCall, Supervisor};
use veriqueue_metrics::Metrics;
use veriqueue_store::{Call, Claim, Grant, Reservation, Run, Write};

use crate::budget::BudgetRequest;
use crate::group::{ByPriority, Grouper};
use crate::rate_limit::RateLimit;
use crate::slots::Slots;

/// How soon a call asks again while the calls in flight hold the rest of the budget.
const BUDGET_RETRY: Duration = Duration::from_millis(200);
/// How often a job that the local judge is at work on makes sure that it is still wanted.
const CLAIM_WATCH: Duration = Duration::from_millis(500);

/// What the supervisors of all of a worker's runs share.
pub struct Oversight {
    /// Asked with a batch's name and a request's key.
    pub recalls: ByPriority<Grouper<(String, CacheKey), Option<String>>>,
    pub writes: Arc<ByPriority<Grouper<Write, bool>>>,
    pub fences: ByPriority<Grouper<Run, bool>>,
    pub budgets: Grouper<BudgetRequest, Grant>,
    pub rate_limit: RateLimit,
    pub slots: Arc<Slots>,
    pub metrics: Arc<Metrics>,
    pub hand_back: CancellationToken,
}

pub struct FleetSupervisor<'a> {
    shared: &'a Oversight,
    claim: &'a Claim,
    past: Past,
    stepped_aside: &'a Notify,
    /// Told when the job's first call to the local judge begins.
    computing: Notify,
    seen: Mutex<Seen>,
}

/// What a run had before it was put down.
#[derive(Default)]
pub struct Past {
    pub replies: Vec<CallRecord>,
    pub returned: Vec<Returned>,
}

/// Why the supervisor stopped a run.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Halt {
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
struct Seen {
    /// Reservations that were asked for and not yet settled.
    asked: Vec<Uuid>,
    /// Those of them whose call is in flight.
    granted: Vec<Granted>,
    place_aside: Option<OwnedSemaphorePermit>,
    /// When the claim was last known to hold, if since it was made.
    confirmed: Option<Instant>,
    halt: Halt,
}

struct Granted {
    id: Uuid,
    judge: String,
    usd: Option<f64>,
}

impl<'a> FleetSupervisor<'a> {
    pub fn new(
        shared: &'a Oversight,
        claim: &'a Claim,
        past: Past,
        stepped_aside: &'a Notify,
    ) -> Self {
        Self {
            shared,
            claim,
            past,
            stepped_aside,
            computing: Notify::new(),
            seen: Mutex::default(),
        }
    }

    /// Gives up on the calls that never came back, and says why the run was halted, if it was.
    pub async fn close(self) -> Halt {
        let Seen { asked, halt, .. } =
            self.seen.into_inner().unwrap_or_else(PoisonError::into_inner);
        if !asked.is_empty() {
            self.shared.budgets.ask(BudgetRequest::Abandon(asked)).await;
        }
        halt
    }

    fn seen(&self) -> MutexGuard<'_, Seen> {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Keeps a text that was erased or cancelled from going to the judge again.
    async fn confirm_claim(&self) -> Result<(), Halted> {
        let (asked, run) = (Instant::now(), &self.claim.run);
        if asked - self.seen().confirmed.unwrap_or(self.claim.made) > Claim::TRUSTED_FOR {
            self.shared
                .fences
                .of(run.priority)
                .ask(run.clone())
                .await
                .then_some(())
                .ok_or(Halted)?;
            self.seen().confirmed = Some(asked);
        }
        Ok(())
    }

    /// A job that has to wait leaves its slot to one that can run. A suspect keeps its own.
    fn step_aside(&self, waiting_for: &str) -> Result<(), Halted> {
        let (mut seen, run) = (self.seen(), &self.claim.run);
        if seen.place_aside.is_some() || run.crashes >= Run::CRASHES_TO_SUSPECT {
            return Ok(());
        }
        seen.place_aside = self.shared.slots.step_aside(waiting_for);
        match (&seen.place_aside, run.priority) {
            (Some(_), _) => self.stepped_aside.notify_one(),
            (None, Priority::Interactive) => {}
            (None, Priority::Bulk) => {
                seen.halt = Halt::Crowded;
                return Err(Halted);
            }
        }
        Ok(())
    }

    /// Returns once a job that the local judge is at work on is no longer this worker's. A hosted
    /// call is paid for already, but the local judge would keep the CPU for a cancelled job.
    async fn claim_lost_while_computing(&self) {
        self.computing.notified().await;
        while self.confirm_claim().await.is_ok() {
            sleep(CLAIM_WATCH).await;
        }
    }

    async fn write(&self, write: Write) {
        self.shared.writes.of(self.claim.run.priority).tell(write).await;
    }
}

/// Returns at the job's `expires_at`.
pub async fn expiry(claim: &Claim) {
    let Some(expires_at) = claim.orders.expires_at else { return pending().await };
    if let Ok(left) = (expires_at - Utc::now()).to_std() {
        sleep(left).await;
    }
}

#[async_trait]
impl Supervisor for FleetSupervisor<'_> {
    fn earlier(&self) -> &[CallRecord] {
        &self.past.replies
    }

    async fn recall(&self, key: CacheKey) -> Option<String> {
        self.shared
            .recalls
            .of(self.claim.run.priority)
            .ask((self.claim.job.batch.clone(), key))
            .await
    }

    async fn pace(&self, call: PlannedCall<'_>) {
        self.shared.rate_limit.wait_for_turn(call, self.claim.run.priority).await;
    }

    fn queue_up(&self, client: &JudgeClient) -> Result<(), Halted> {
        self.step_aside(client.name())
    }

    async fn admit(&self, call: PlannedCall<'_>) -> Result<(), NotAdmitted> {
        if call.client.is_local() {
            self.computing.notify_one();
        }
        let daily_usd = call.client.daily_usd();
        if !self.has_budget() && daily_usd.is_none() {
            return Ok(self.confirm_claim().await?);
        }
        let (id, usd) = (Uuid::now_v7(), call.max_cost_usd);
        self.seen().asked.push(id);
        loop {
            self.confirm_claim().await?;
            let reservation = Reservation {
                id,
                batch: self.claim.job.batch.clone(),
                is_budgeted: self.has_budget(),
                judge: call.client.name().into(),
                daily_usd,
                usd,
            };
            let refusal = match self.shared.budgets.ask(BudgetRequest::Reserve(reservation)).await {
                Grant::Granted => {
                    self.seen().granted.push(Granted { id, judge: call.client.name().into(), usd });
                    return Ok(());
                }
                Grant::Later if self.step_aside("budget").is_ok() => {
                    sleep(BUDGET_RETRY).await;
                    continue;
                }
                Grant::AfterProvider => {
                    self.seen().halt = Halt::Unfunded;
                    NotAdmitted::Halted
                }
                Grant::Later | Grant::Stopped => NotAdmitted::Halted,
                Grant::DailyCap => NotAdmitted::Paused(call.client.pause_at_daily_cap()),
            };
            self.seen().asked.retain(|asked| *asked != id);
            return Err(refusal);
        }
    }

    fn has_budget(&self) -> bool {
        self.claim.orders.budgeted
    }

    async fn record(&self, admitted: Option<Option<f64>>, record: CallRecord) {
        self.shared.metrics.call_made(&record);
        // Any reservation of the call's judge and amount will do.
        let reservation = admitted.and_then(|most_usd| {
            let granted = &mut self.seen().granted;
            let at =
                granted.iter().position(|it| it.judge == record.judge && it.usd == most_usd)?;
            Some(granted.swap_remove(at).id)
        });
        // It is written at once, not with the report, so that a crash does not pay for it twice.
        self.write(Write::Call(Box::new(Call::new(self.claim, record, reservation)))).await;
        self.seen().asked.retain(|asked| Some(*asked) != reservation);
    }

    /// Somebody is waiting for an interactive job, so it never waits for a batch.
    fn defers(&self) -> bool {
        self.claim.orders.batch_api && self.claim.run.priority == Priority::Bulk
    }

    fn uses_batches(&self) -> bool {
        self.defers() || self.claim.has_requests
    }

    /// Waiting for the write keeps a long job's requests from piling up in memory.
    async fn defer(&self, call: Deferral) {
        let write = Write::Defer(self.claim.run.clone(), call.into());
        self.shared.writes.of(self.claim.run.priority).ask(write).await;
    }

    fn all_returned(&self) -> &[Returned] {
        &self.past.returned
    }

    async fn record_returned(&self, call: Uuid, record: CallRecord) {
        self.shared.metrics.call_made(&record);
        self.write(Write::Call(Box::new(Call::deferred(self.claim, record, call)))).await;
    }

    async fn keep(&self, progress: Progress) {
        self.write(Write::Keep(self.claim.run.clone(), progress.into())).await;
    }

    async fn interruption(&self) {
        let halt = tokio::select! {
            biased;
            () = expiry(self.claim) => Halt::Expired,
            () = self.shared.hand_back.cancelled() => Halt::HandBack,
            () = self.claim_lost_while_computing() => Halt::HandBack,
        };
        self.seen().halt = halt;
    }
}
