//! The server's metrics: what it did, and how the whole fleet stands.

use std::sync::atomic::AtomicU64;

use axum::http::StatusCode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;
use veriqueue_metrics::{encode, register};
use veriqueue_model::{Check, Reason};
use veriqueue_store::{DeliveryState, LetterFilter, Result, SpanCounts, Store};

type By<const LABELS: usize, M> = Family<[(&'static str, String); LABELS], M>;

pub struct Telemetry {
    requests: By<1, Counter>,
    attempts: By<1, Counter>,
    shifts: By<2, Counter>,
    spans: By<1, Counter>,
    traces: By<1, Counter>,
}

impl Telemetry {
    pub fn new() -> Self {
        let shifts = By::default();
        // `increase()` cannot see the step from an absent series to 1.
        for (check, direction) in Check::USUAL.iter().flat_map(|&it| [(it, "up"), (it, "down")]) {
            drop(shifts.get_or_create(&shift_labels(check, direction)));
        }
        Self {
            requests: By::default(),
            attempts: By::default(),
            shifts,
            spans: By::default(),
            traces: By::default(),
        }
    }

    pub fn answered(&self, status: StatusCode) {
        self.requests.get_or_create(&[("status", status.as_str().into())]).inc();
    }

    pub fn attempted(&self, state: DeliveryState) {
        self.attempts.get_or_create(&[("state", state.to_string())]).inc();
    }

    pub fn shifted(&self, check: Check, direction: &str) {
        self.shifts.get_or_create(&shift_labels(check, direction)).inc();
    }

    pub fn took_spans(&self, counts: SpanCounts, invalid: u64) {
        for (outcome, count) in [
            ("stored", counts.stored),
            ("repeated", counts.repeated),
            ("late", counts.late),
            ("too_large", counts.too_large),
            ("no_room", counts.no_room),
            ("invalid", invalid),
        ] {
            self.spans.get_or_create(&[("outcome", outcome.into())]).inc_by(count);
        }
    }

    pub fn closed_trace(&self, outcome: &str) {
        self.traces.get_or_create(&[("outcome", outcome.into())]).inc();
    }

    /// The gauges are read afresh, so a server that has lost the database reports none as current.
    pub async fn scrape(&self, store: &Store) -> Result<String> {
        let mut registry = Registry::with_prefix("veriqueue");
        let r = &mut registry;
        // What all teams share is not a confined token's to count.
        if !store.is_confined() {
            r.register("http_requests", "Requests answered", self.requests.clone());
            r.register(
                "webhook_attempts",
                "Attempts, by the state they left",
                self.attempts.clone(),
            );
            r.register("rate_shifts", "Rate-shift alerts raised", self.shifts.clone());
            r.register("spans", "Spans received, by what became of them", self.spans.clone());
            r.register("traces", "Traces closed, by what became of them", self.traces.clone());
            let workers = store.workers().await?.len() as f64;
            register::<Gauge<f64, AtomicU64>>(r, "live_workers", "Workers whose lease holds")
                .set(workers);
        }

        let (backlog, reviews) =
            (store.backlog().await?, store.review_queue_length(&Default::default()).await?);
        for (name, help, value) in [
            ("backlog_jobs", "Unfinished jobs of the whole fleet", backlog.jobs as f64),
            ("outbox_lag_seconds", "Age of the oldest unsent event", backlog.outbox_lag_seconds),
            ("open_traces", "Traces that are not jobs yet", store.open_traces().await? as f64),
            ("review_queue_jobs", "Jobs that wait for a person", reviews as f64),
            (
                "webhook_lag_seconds",
                "Age of the oldest undelivered event",
                store.webhook_lag().await?,
            ),
        ] {
            register::<Gauge<f64, AtomicU64>>(r, name, help).set(value);
        }

        let paused: By<1, Gauge> =
            register(r, "judge_paused", "1 while a worker waits for the judge");
        for outage in store.outages().await? {
            paused.get_or_create(&[("judge", outage.judge)]).set(1);
        }
        let spent: By<1, Gauge<f64, AtomicU64>> =
            register(r, "daily_spent_usd", "Dollars that the fleet has spent today");
        let cap: By<1, Gauge<f64, AtomicU64>> =
            register(r, "daily_cap_usd", "Dollars that the fleet may spend in a day");
        for today in store.daily_spending().await? {
            let labels = [("judge", today.judge)];
            spent.get_or_create(&labels).set(today.spent_usd);
            cap.get_or_create(&labels).set(today.daily_usd);
        }
        let open: By<1, Gauge> = register(r, "open_dead_letters", "Dead letters in triage");
        let causes = store.letter_causes(&LetterFilter::default()).await?;
        for reason in Reason::ALL {
            let count =
                causes.iter().filter(|cause| cause.reason == *reason).map(|cause| cause.count);
            open.get_or_create(&[("reason", reason.to_string())]).set(count.sum());
        }
        Ok(encode(&registry))
    }
}

fn shift_labels(check: Check, direction: &str) -> [(&'static str, String); 2] {
    [("check", check.to_string()), ("direction", direction.into())]
}
