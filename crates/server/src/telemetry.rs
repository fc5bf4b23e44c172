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

type WithLabels<const LABELS: usize, M> = Family<[(&'static str, String); LABELS], M>;

type FloatGauge = Gauge<f64, AtomicU64>;

pub struct Telemetry {
    requests: WithLabels<1, Counter>,
    attempts: WithLabels<1, Counter>,
    shifts: WithLabels<2, Counter>,
    spans: WithLabels<1, Counter>,
    traces: WithLabels<1, Counter>,
}

impl Telemetry {
    pub fn new() -> Self {
        let shifts = WithLabels::default();
        // Each series starts at 0, since Prometheus's `increase()` misses a step from absent to 1.
        for check in Check::USUAL {
            for direction in ["up", "down"] {
                drop(shifts.get_or_create(&shift_labels(check, direction)));
            }
        }
        Self {
            requests: WithLabels::default(),
            attempts: WithLabels::default(),
            shifts,
            spans: WithLabels::default(),
            traces: WithLabels::default(),
        }
    }

    pub fn request_answered(&self, status: StatusCode) {
        self.requests.get_or_create(&[("status", status.as_str().into())]).inc();
    }

    pub fn delivery_attempted(&self, state: DeliveryState) {
        self.attempts.get_or_create(&[("state", state.to_string())]).inc();
    }

    pub fn rate_shifted(&self, check: Check, direction: &str) {
        self.shifts.get_or_create(&shift_labels(check, direction)).inc();
    }

    pub fn spans_received(&self, counts: SpanCounts, invalid: u64) {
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

    pub fn trace_closed(&self, outcome: &str) {
        self.traces.get_or_create(&[("outcome", outcome.into())]).inc();
    }

    /// The gauges are read afresh, so a server that has lost the database reports none as current.
    pub async fn scrape(&self, store: &Store) -> Result<String> {
        let mut registry = Registry::with_prefix("veriqueue");
        // What all teams share is not a confined token's to count.
        if !store.is_confined() {
            self.register_counters(&mut registry);
            let workers = store.workers().await?.len();
            set_gauge(&mut registry, "live_workers", "Workers whose lease holds", workers as f64);
        }
        register_backlogs(&mut registry, store).await?;
        register_judges(&mut registry, store).await?;
        register_dead_letters(&mut registry, store).await?;
        Ok(encode(&registry))
    }

    fn register_counters(&self, registry: &mut Registry) {
        registry.register("http_requests", "Requests answered", self.requests.clone());
        registry.register(
            "webhook_attempts",
            "Attempts, by the state they left",
            self.attempts.clone(),
        );
        registry.register("rate_shifts", "Rate-shift alerts raised", self.shifts.clone());
        registry.register("spans", "Spans received, by what became of them", self.spans.clone());
        registry.register("traces", "Traces closed, by what became of them", self.traces.clone());
    }
}

fn set_gauge(registry: &mut Registry, name: &str, help: &str, value: f64) {
    register::<FloatGauge>(registry, name, help).set(value);
}

async fn register_backlogs(registry: &mut Registry, store: &Store) -> Result<()> {
    let backlog = store.backlog().await?;
    let reviews = store.review_queue_length(&Default::default()).await?;
    let traces = store.open_traces().await?;
    let webhook_lag = store.webhook_lag().await?;
    set_gauge(registry, "backlog_jobs", "Unfinished jobs of the whole fleet", backlog.jobs as f64);
    set_gauge(
        registry,
        "outbox_lag_seconds",
        "Age of the oldest unsent event",
        backlog.outbox_lag_seconds,
    );
    set_gauge(registry, "open_traces", "Traces that are not jobs yet", traces as f64);
    set_gauge(registry, "review_queue_jobs", "Jobs that wait for a person", reviews as f64);
    set_gauge(registry, "webhook_lag_seconds", "Age of the oldest undelivered event", webhook_lag);
    Ok(())
}

async fn register_judges(registry: &mut Registry, store: &Store) -> Result<()> {
    let paused: WithLabels<1, Gauge> =
        register(registry, "judge_paused", "1 while a worker waits for the judge");
    for outage in store.outages().await? {
        paused.get_or_create(&[("judge", outage.judge)]).set(1);
    }
    let spent: WithLabels<1, FloatGauge> =
        register(registry, "daily_spent_usd", "Dollars that the fleet has spent today");
    let cap: WithLabels<1, FloatGauge> =
        register(registry, "daily_cap_usd", "Dollars that the fleet may spend in a day");
    for today in store.daily_spending().await? {
        let labels = [("judge", today.judge)];
        spent.get_or_create(&labels).set(today.spent_usd);
        cap.get_or_create(&labels).set(today.daily_usd);
    }
    Ok(())
}

async fn register_dead_letters(registry: &mut Registry, store: &Store) -> Result<()> {
    let open: WithLabels<1, Gauge> =
        register(registry, "open_dead_letters", "Dead letters in triage");
    let causes = store.letter_causes(&LetterFilter::default()).await?;
    for reason in Reason::ALL {
        let of_reason = causes.iter().filter(|cause| cause.reason == *reason);
        let letters = of_reason.map(|cause| cause.count).sum();
        open.get_or_create(&[("reason", reason.to_string())]).set(letters);
    }
    Ok(())
}

fn shift_labels(check: Check, direction: &str) -> [(&'static str, String); 2] {
    [("check", check.to_string()), ("direction", direction.into())]
}
