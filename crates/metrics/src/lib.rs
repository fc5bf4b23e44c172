//! Prometheus metrics and health probes of veriqueue. No label can take more than a fixed number
//! of values, whatever producers send.

mod bounded;
mod connections;
mod http;
mod vitals;

use std::borrow::Cow;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};
use veriqueue_model::{CallRecord, CallResult, Reason, Report};

pub use bounded::BoundedLabel;
pub use connections::serve_routes;
pub use http::{CONTENT_TYPE, serve};
pub use vitals::Vitals;

/// A label's name and value.
type LabelPair = (&'static str, Cow<'static, str>);
type WithLabels<const LABELS: usize, M> = Family<[LabelPair; LABELS], M>;

fn label(name: &'static str, value: impl Into<Cow<'static, str>>) -> LabelPair {
    (name, value.into())
}

/// Registers a metric and hands back the handle that records it.
pub fn register<M: Metric + Clone + Default>(registry: &mut Registry, name: &str, help: &str) -> M {
    let metric = M::default();
    registry.register(name, help, metric.clone());
    metric
}

/// The registry in the OpenMetrics text format.
pub fn encode(registry: &Registry) -> String {
    let mut text = String::new();
    prometheus_client::encoding::text::encode(&mut text, registry)
        .expect("a string takes any text");
    text
}

/// What one worker has done since it started.
pub struct Metrics {
    registry: Registry,
    content_types: BoundedLabel,
    judges: BoundedLabel,
    jobs: WithLabels<3, Counter>,
    findings: WithLabels<2, Counter>,
    dead_letters: WithLabels<1, Counter>,
    calls: WithLabels<3, Counter>,
    validation_failures: WithLabels<2, Counter>,
    repairs: WithLabels<2, Counter>,
    latency: WithLabels<2, Histogram>,
    tokens: WithLabels<2, Counter>,
    cost: WithLabels<1, Counter<f64, AtomicU64>>,
    judge_paused: WithLabels<1, Gauge>,
    daily_spent: WithLabels<1, Gauge<f64, AtomicU64>>,
    daily_cap: WithLabels<1, Gauge<f64, AtomicU64>>,
    in_flight: Gauge,
    backlog: Gauge,
    outbox_lag: Gauge<f64, AtomicU64>,
    ready: AtomicBool,
    pub vitals: Vitals,
}

impl Metrics {
    pub fn new() -> Self {
        let mut registry = Registry::with_prefix("veriqueue");
        // From 25 ms to over three minutes.
        let latency: WithLabels<2, Histogram> =
            Family::new_with_constructor(|| Histogram::new(exponential_buckets(0.025, 2.0, 14)));
        registry.register(
            "judge_latency_seconds",
            "Time that a call to a judge took",
            latency.clone(),
        );
        let metrics = Self {
            content_types: BoundedLabel::default(),
            judges: BoundedLabel::default(),
            jobs: register(&mut registry, "jobs", "Jobs that ended"),
            findings: register(&mut registry, "findings", "Faults found"),
            dead_letters: register(
                &mut registry,
                "dead_letters",
                "Dead jobs and rejected messages",
            ),
            calls: register(&mut registry, "judge_calls", "Calls to a judge, by how they came out"),
            validation_failures: register(
                &mut registry,
                "validation_failures",
                "Invalid or cut-off replies",
            ),
            repairs: register(&mut registry, "repairs", "Calls that asked again after a bad reply"),
            latency,
            tokens: register(&mut registry, "tokens", "Tokens that judges read and wrote"),
            cost: register(&mut registry, "cost_usd", "Dollars spent on models with a known price"),
            judge_paused: register(
                &mut registry,
                "judge_paused",
                "1 while this worker waits for the judge",
            ),
            daily_spent: register(
                &mut registry,
                "daily_spent_usd",
                "Dollars that the fleet has spent today",
            ),
            daily_cap: register(
                &mut registry,
                "daily_cap_usd",
                "Dollars that the fleet may spend in a day",
            ),
            in_flight: register(
                &mut registry,
                "in_flight_jobs",
                "Jobs that this worker is running",
            ),
            backlog: register(&mut registry, "backlog_jobs", "Unfinished jobs of the whole fleet"),
            outbox_lag: register(
                &mut registry,
                "outbox_lag_seconds",
                "Age of the oldest unsent event",
            ),
            ready: AtomicBool::new(false),
            vitals: Vitals::default(),
            registry,
        };
        // Each series starts at 0, since Prometheus's `increase()` misses a step from absent to 1.
        for reason in Reason::ALL {
            drop(metrics.dead_letters.get_or_create(&[label("reason", reason.as_str())]));
        }
        metrics
    }

    pub fn job_ended(&self, report: &Report) {
        let labels = [
            label("state", report.state.as_str()),
            label("verdict", report.verdict.as_str()),
            label("content_type", self.content_types.admit(report.content_type.as_deref())),
        ];
        self.jobs.get_or_create(&labels).inc();
        for finding in &report.findings {
            let labels = [
                label("check", finding.check.to_string()),
                label("severity", finding.severity.as_str()),
            ];
            self.findings.get_or_create(&labels).inc();
        }
        if let Some(failure) = &report.error {
            self.message_rejected(failure.reason);
        }
    }

    pub fn call_made(&self, call: &CallRecord) {
        let judge = label("judge", self.judges.admit(Some(&call.judge)));
        let check = label("check", call.check.clone());
        let result = label("result", call.result.as_str());
        self.calls.get_or_create(&[judge.clone(), check.clone(), result]).inc();
        if call.result == CallResult::Cached {
            return;
        }
        for (kind, count) in [("input", call.tokens.input), ("output", call.tokens.output)] {
            self.tokens.get_or_create(&[judge.clone(), label("kind", kind)]).inc_by(count);
        }
        if let Some(usd) = call.cost_usd {
            self.cost.get_or_create(std::array::from_ref(&judge)).inc_by(usd);
        }
        let labels = [judge, check];
        let failed = matches!(call.result, CallResult::Invalid | CallResult::CutOff);
        self.validation_failures.get_or_create(&labels).inc_by(failed.into());
        self.repairs.get_or_create(&labels).inc_by(call.repair.into());
        self.latency.get_or_create(&labels).observe(f64::from(call.latency_ms) / 1000.0);
    }

    /// Counts a dead letter that ended no job. [`Self::job_ended`] counts the others.
    pub fn message_rejected(&self, reason: Reason) {
        self.dead_letters.get_or_create(&[label("reason", reason.as_str())]).inc();
    }

    pub fn set_in_flight(&self, jobs: usize) {
        self.in_flight.set(jobs as i64);
    }

    pub fn set_judge_paused(&self, judge: &str, paused: bool) {
        let labels = [label("judge", self.judges.admit(Some(judge)))];
        self.judge_paused.get_or_create(&labels).set(paused.into());
    }

    pub fn set_daily_spending(&self, judge: &str, spent_usd: f64, cap_usd: f64) {
        let labels = [label("judge", self.judges.admit(Some(judge)))];
        self.daily_spent.get_or_create(&labels).set(spent_usd);
        self.daily_cap.get_or_create(&labels).set(cap_usd);
    }

    pub fn set_backlog(&self, jobs: i64, outbox_lag_seconds: f64) {
        self.backlog.set(jobs);
        self.outbox_lag.set(outbox_lag_seconds);
    }

    pub fn set_ready(&self, ready: bool) {
        self.ready.store(ready, Ordering::Relaxed);
    }
}

impl Default for Metrics {
    fn default() -> Self {
        Self::new()
    }
}

#[cfg(test)]
mod tests;
