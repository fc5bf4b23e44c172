//! Follows the event log to keep the console's trends and raise the alerts on rates.

mod rate;
mod rules;
mod shift;

use std::collections::BTreeMap;
use std::time::Duration;

use chrono::{DateTime, Utc};
use serde::Serialize;
use veriqueue_metrics::BoundedLabel;
use veriqueue_model::event::Event;
use veriqueue_model::{Check, State, Verdict};
use veriqueue_store::{Alert, Measure, Result, TrendPoint, WatchedEnding};

pub use self::rules::AlertRule;
use self::shift::{Detector, Observation, Shift};
use crate::App;

const STRETCH_EVENTS: i64 = 1000;
const LABEL_CHARS: usize = 100;
const IDLE: Duration = Duration::from_secs(1);

/// By content type, then check.
type Detectors = BTreeMap<String, BTreeMap<Check, Detector>>;

/// The `data` of `alert.rate_shift`.
#[derive(Serialize)]
struct ShiftAlert {
    check: Check,
    content_type: String,
    /// That of the job with which the window ended.
    batch: String,
    /// The minute in which the window ended.
    at: DateTime<Utc>,
    #[serde(flatten)]
    shift: Shift,
    message: String,
}

pub async fn run(app: App, window_jobs: u32, rules: Vec<AlertRule>) {
    loop {
        match read_on(&app, window_jobs, &rules).await {
            Ok(true) => continue,
            Ok(false) => {}
            Err(error) => tracing::warn!(%error, "cannot follow the event log"),
        }
        tokio::time::sleep(IDLE).await;
    }
}

/// Takes in one stretch of the log, and says whether more is likely to be waiting.
async fn read_on(app: &App, window_jobs: u32, rules: &[AlertRule]) -> Result<bool> {
    let _turn = app.vitals.turn("follow the event log");
    let Some(mut stretch) = app.store.next_stretch(STRETCH_EVENTS).await? else { return Ok(false) };
    // State that another version wrote is worth less than the few windows it takes to learn again.
    let mut detectors: Detectors = serde_json::from_str(&stretch.detectors).unwrap_or_default();
    let content_types: BoundedLabel = detectors.keys().cloned().collect();
    let (mut sums, mut alerts) = (BTreeMap::new(), Vec::new());
    for ending in &stretch.endings {
        let content_type = ending.report.content_type.as_deref();
        for (measure, label, amount) in measures(ending, &trend_label(content_type)) {
            *sums.entry((ending.minute, measure, label.to_owned())).or_default() += amount;
        }
        let content_type = content_types.admit(content_type);
        let detectors = detectors.entry(content_type.to_string()).or_default();
        for (check, seen) in observations(ending) {
            let shift = detectors.entry(check).or_default().observe(&seen, window_jobs);
            alerts.extend(shift.map(|shift| ShiftAlert::new(check, &content_type, ending, shift)));
        }
    }

    stretch.detectors = serde_json::json!(detectors).to_string();
    let point = |((at, measure, label), amount)| TrendPoint { at, measure, label, amount };
    let points: Vec<_> = sums.into_iter().filter(|(_, amount)| *amount > 0).map(point).collect();
    let rates = rate::observe(&app.store, rules, &stretch.endings).await?;
    let mut raised = rates.alerts;
    for alert in &alerts {
        let event = Event::named("alert.rate_shift", Some(alert.check.as_str()), alert);
        raised.push(Alert { event, batch: None });
    }
    if !app.store.end_stretch(&stretch, &points, &rates.windows, &raised).await? {
        return Ok(false);
    }
    for alert in alerts {
        tracing::warn!("{}", alert.message);
        app.telemetry.shifted(alert.check, alert.shift.direction);
    }
    Ok(stretch.events == STRETCH_EVENTS)
}

/// Every content type has a trend of its own, however many there are.
fn trend_label(content_type: Option<&str>) -> String {
    let name = content_type.filter(|name| !name.is_empty()).unwrap_or("none");
    name.chars().take(LABEL_CHARS).map(|it| if it.is_control() { ' ' } else { it }).collect()
}

fn measures<'a>(
    ending: &'a WatchedEnding,
    content_type: &'a str,
) -> impl Iterator<Item = (Measure, &'a str, i64)> {
    let report = &ending.report;
    let done = report.state == State::Done;
    let jobs = [
        (Measure::Checked, content_type, done.into()),
        (Measure::Flagged, content_type, (done && report.verdict != Verdict::Pass).into()),
    ];
    // A dead job may be replayed, and find the same again.
    let findings = report.findings.iter().filter(|_| report.state != State::Dead);
    let findings = findings.map(|it| (Measure::Findings, it.severity.as_str(), 1));
    let calls = ending.calls.iter();
    let invalid = calls.map(|(check, calls)| (Measure::InvalidReplies, &**check, calls.invalid));
    jobs.into_iter().chain(findings).chain(invalid)
}

fn observations(ending: &WatchedEnding) -> impl Iterator<Item = (Check, Observation<'_>)> {
    let report = &ending.report;
    report.results.keys().filter_map(move |&check| {
        let answered = ending.calls.get(check.as_str()).and_then(|calls| calls.model.as_deref());
        let seen = Observation {
            flagged: !report.verdict.serves() && report.findings.iter().any(|it| it.check == check),
            model: answered.or(report.judge.as_deref())?,
            prompt: report.prompts.get(&check)?,
        };
        Some((check, seen))
    })
}

impl ShiftAlert {
    fn new(check: Check, content_type: &str, ending: &WatchedEnding, shift: Shift) -> Self {
        let batch = ending.report.batch.clone();
        let (from, to) = (100.0 * shift.baseline_rate, 100.0 * shift.rate);
        let mut message = format!(
            "The share of the content type {content_type} that {check} holds back went from {from:.1}% to {to:.1}%, in the batch {batch}."
        );
        for shift::Change { what, from, to } in &shift.changes {
            message += &format!(" The {what} changed from {from:?} to {to:?}.");
        }
        Self { check, content_type: content_type.into(), batch, at: ending.minute, shift, message }
    }
}
