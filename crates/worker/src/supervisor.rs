//! What the fleet adds around each call: the cache, the budget, the rate limit and the audit.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use uuid::Uuid;
use veriqueue_core::{CacheKey, CallRecord, CallResult, Report, Usage};
use veriqueue_judge::{Halted, PlannedCall, Supervisor};
use veriqueue_store::{Call, Claim, Grant, Reservation, Write};

use crate::budget::BudgetRequest;
use crate::outages::Health;
use crate::worker::Worker;

/// How soon a call asks again while the calls in flight hold the rest of the budget.
const BUDGET_RETRY: Duration = Duration::from_millis(200);

pub struct FleetSupervisor<'a> {
    worker: &'a Worker,
    claim: &'a Claim,
    health: &'a Health,
    seen: Mutex<Seen>,
}

#[derive(Default)]
struct Seen {
    /// Reservations that were asked for and not yet settled.
    asked: Vec<Uuid>,
    /// Those of them whose call is in flight, with their amounts.
    granted: Vec<(Uuid, Option<f64>)>,
    batch_stopped: bool,
    usage: Usage,
}

impl<'a> FleetSupervisor<'a> {
    pub fn new(worker: &'a Worker, claim: &'a Claim, health: &'a Health) -> Self {
        Self { worker, claim, health, seen: Mutex::default() }
    }

    /// Whether a call was refused because the batch is paused or cancelled.
    pub fn batch_stopped(&self) -> bool {
        self.seen().batch_stopped
    }

    /// Adds what was spent to the report of a run that was cut short.
    pub fn account(&self, report: Report) -> Report {
        Report {
            usage: self.seen().usage.clone(),
            judge: Some(self.health.judge.clone()),
            ..report
        }
    }

    /// Gives up on the calls that never came back.
    pub async fn close(&self) {
        let unsettled = std::mem::take(&mut self.seen().asked);
        if !unsettled.is_empty() {
            self.worker.budgets.ask(BudgetRequest::Abandon(unsettled)).await;
        }
    }

    fn seen(&self) -> MutexGuard<'_, Seen> {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn reserve(&self, usd: Option<f64>) -> Result<(), Halted> {
        let id = Uuid::now_v7();
        self.seen().asked.push(id);
        loop {
            let reservation = Reservation { id, batch: self.claim.job.batch.clone(), usd };
            match self.worker.budgets.ask(BudgetRequest::Reserve(reservation)).await {
                Grant::Later => tokio::time::sleep(BUDGET_RETRY).await,
                Grant::Granted => {
                    self.seen().granted.push((id, usd));
                    return Ok(());
                }
                Grant::Stopped => {
                    let mut seen = self.seen();
                    seen.asked.retain(|asked| *asked != id);
                    seen.batch_stopped = true;
                    return Err(Halted);
                }
            }
        }
    }
}

impl Seen {
    /// Any reservation of the call's amount will do.
    fn settle(&mut self, call: PlannedCall) -> Option<Uuid> {
        let position = self.granted.iter().position(|(_, usd)| *usd == call.max_cost_usd)?;
        Some(self.granted.swap_remove(position).0)
    }
}

#[async_trait]
impl Supervisor for FleetSupervisor<'_> {
    async fn recall(&self, key: CacheKey) -> Option<String> {
        self.worker.lane(self.claim.run.priority).recalls.ask(key).await
    }

    async fn admit(&self, call: PlannedCall<'_>) -> Result<(), Halted> {
        if self.worker.judges.health(call.judge).is_down() {
            return Err(Halted);
        }
        // The wait comes first: money set aside for a call that is then handed back stays set aside.
        self.worker.rate_limit.wait_for_turn(call, self.claim.run.priority).await;
        if self.claim.terms.budgeted {
            self.reserve(call.max_cost_usd).await?;
        }
        Ok(())
    }

    async fn record(&self, admitted: Option<PlannedCall<'_>>, record: CallRecord) {
        self.worker.core.metrics.call_made(&record);
        if record.result == CallResult::Valid && record.judge == self.health.judge {
            self.health.replied_validly();
        }
        let reservation = {
            let mut seen = self.seen();
            seen.usage.add(&record);
            admitted.and_then(|call| seen.settle(call))
        };
        // It is written at once, not with the report, so that a crash does not pay for it twice.
        let call = Write::Call(Box::new(Call::new(self.claim, record, reservation)));
        self.worker.lane(self.claim.run.priority).writes.tell(call).await;
        self.seen().asked.retain(|asked| Some(*asked) != reservation);
    }
}
