//! `daily_usd` for `check` and `eval`, which have no database. As in the fleet, the most that a call
//! can cost is set aside before it is made.

mod ledger;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use anyhow::Context;
use chrono::NaiveDate;
use tokio::sync::watch;
use tokio::time::Instant;
use veriqueue_model::CallRecord;
use veriqueue_pipeline::{Delay, Engine, JudgeClient, PlannedCall, ReplyOrigin};

use self::ledger::{Ledger, today};

/// The cap of each judge that has one, by its name.
pub struct DailyCaps(HashMap<String, Cap>);

struct Cap {
    client: Arc<JudgeClient>,
    usd: f64,
    ledger: Ledger,
    calls_in_flight: watch::Sender<usize>,
    /// The day on which this process last found the cap reached.
    reached_on: Mutex<Option<NaiveDate>>,
}

impl DailyCaps {
    /// A cap that could not be counted is an error, and is never ignored.
    pub fn open(engine: &Engine) -> anyhow::Result<Self> {
        let mut caps = HashMap::new();
        for client in engine.capped_clients() {
            let judge = client.name().to_owned();
            let ledger = Ledger::open(&judge)
                .with_context(|| format!("cannot count {judge} against its daily_usd"))?;
            let cap = Cap {
                usd: client.daily_usd().unwrap_or_default(),
                calls_in_flight: watch::Sender::new(0),
                reached_on: Mutex::default(),
                client,
                ledger,
            };
            caps.insert(judge, cap);
        }
        Ok(Self(caps))
    }

    /// Begins one job's calls. A judge that was paused before midnight is asked again.
    pub fn begin_job(&self) -> CappedCalls<'_> {
        for cap in self.0.values() {
            if cap.reached_on().take_if(|day| *day != today()).is_some() {
                cap.client.resume_under_daily_cap(Instant::now());
            }
        }
        CappedCalls { caps: self, in_flight: Mutex::default() }
    }
}

impl Cap {
    fn reached_on(&self) -> MutexGuard<'_, Option<NaiveDate>> {
        self.reached_on.lock().expect("no panic holds this lock")
    }

    async fn reserve(&self, usd: f64) -> Result<Reservation<'_>, Delay> {
        let mut calls_in_flight = self.calls_in_flight.subscribe();
        loop {
            let day = today();
            let mut fits = false;
            let mut may_get_refund = false;
            // The count is locked meanwhile, so it agrees with the ledger.
            self.calls_in_flight.send_if_modified(|calls| {
                fits = self.ledger.add(day, usd, self.usd).unwrap_or_else(|error| {
                    tracing::error!(judge = self.client.name(), "cannot count its cost: {error:#}");
                    false
                });
                may_get_refund = *calls > 0;
                *calls += usize::from(fits);
                // Only the end of a call wakes those that wait.
                false
            });
            if fits {
                return Ok(Reservation { cap: self, day, usd });
            } else if !may_get_refund || calls_in_flight.changed().await.is_err() {
                *self.reached_on() = Some(day);
                return Err(Delay::Paused(self.client.pause_at_daily_cap()));
            }
        }
    }
}

/// Money for one call. If it is dropped unsettled, the call may have been billed, so it stays spent.
struct Reservation<'a> {
    cap: &'a Cap,
    day: NaiveDate,
    usd: f64,
}

impl Reservation<'_> {
    fn settle(self, cost_usd: f64) {
        if let Err(error) = self.cap.ledger.add(self.day, cost_usd - self.usd, f64::INFINITY) {
            tracing::error!(judge = self.cap.client.name(), "cannot count its cost: {error:#}");
        }
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        self.cap.calls_in_flight.send_modify(|calls| *calls -= 1);
    }
}

/// One job's calls to judges that have a cap.
pub struct CappedCalls<'a> {
    caps: &'a DailyCaps,
    in_flight: Mutex<Vec<Reservation<'a>>>,
}

impl<'a> CappedCalls<'a> {
    pub async fn admit(&self, call: PlannedCall<'_>) -> Result<(), Delay> {
        if let Some(cap) = self.caps.0.get(call.client.name()) {
            let reservation = cap.reserve(call.max_cost_usd.unwrap_or(f64::INFINITY)).await?;
            self.in_flight().push(reservation);
        }
        Ok(())
    }

    /// Replaces the money that was set aside for a call with its real cost.
    pub fn record(&self, origin: ReplyOrigin, record: &CallRecord) {
        let Some(most_usd) = origin.max_cost_usd() else { return };
        let mut in_flight = self.in_flight();
        let is_for_call = |reservation: &Reservation| {
            reservation.cap.client.name() == record.judge && reservation.usd == most_usd
        };
        if let Some(at) = in_flight.iter().position(is_for_call) {
            in_flight.swap_remove(at).settle(record.cost_usd.unwrap_or(most_usd));
        }
    }

    fn in_flight(&self) -> MutexGuard<'_, Vec<Reservation<'a>>> {
        self.in_flight.lock().expect("no panic holds this lock")
    }
}
