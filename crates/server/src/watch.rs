//! Follows the event log to keep the console's trends and raise the alerts on rates.

mod rate;
mod rules;
mod shift;
mod trends;

use std::collections::BTreeMap;
use std::time::Duration;

use chrono::{DateTime, Utc};
use serde::Serialize;
use veriqueue_metrics::BoundedLabel;
use veriqueue_model::Check;
use veriqueue_model::event::Event;
use veriqueue_store::{Alert, Result, WatchedEnding};

pub use self::rules::AlertRule;
use self::shift::{Detector, Observation, Shift};
use crate::App;

const STRETCH_EVENTS: i64 = 1000;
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
        match read_next_events(&app, window_jobs, &rules).await {
            Ok(true) => continue,
            Ok(false) => {}
            Err(error) => tracing::warn!(%error, "cannot follow the event log"),
        }
        tokio::time::sleep(IDLE).await;
    }
}

/// Takes in the next events of the log, and says whether more are likely to be waiting.
async fn read_next_events(app: &App, window_jobs: u32, rules: &[AlertRule]) -> Result<bool> {
    let _turn = app.vitals.turn("follow the event log");
    let Some(mut stretch) = app.store.next_stretch(STRETCH_EVENTS).await? else { return Ok(false) };
    // State that another version wrote is dropped, since it takes only a few windows to learn again.
    let mut detectors: Detectors = serde_json::from_str(&stretch.detectors).unwrap_or_default();
    let shifts = detect_shifts(&mut detectors, &stretch.endings, window_jobs);
    stretch.detectors = serde_json::json!(detectors).to_string();

    let points = trends::points(&stretch.endings);
    let rates = rate::observe(&app.store, rules, &stretch.endings).await?;
    let mut alerts = rates.alerts;
    for shift in &shifts {
        let event = Event::named("alert.rate_shift", Some(shift.check.as_str()), shift);
        alerts.push(Alert { event, batch: None });
    }
    let is_stored = app.store.end_stretch(&stretch, &points, &rates.windows, &alerts).await?;
    if !is_stored {
        return Ok(false);
    }
    for alert in shifts {
        tracing::warn!("{}", alert.message);
        app.telemetry.rate_shifted(alert.check, alert.shift.direction);
    }
    Ok(stretch.events == STRETCH_EVENTS)
}

fn detect_shifts(
    detectors: &mut Detectors,
    endings: &[WatchedEnding],
    window_jobs: u32,
) -> Vec<ShiftAlert> {
    let content_types: BoundedLabel = detectors.keys().cloned().collect();
    let mut alerts = Vec::new();
    for ending in endings {
        let content_type = content_types.admit(ending.report.content_type.as_deref());
        let by_check = detectors.entry(content_type.to_string()).or_default();
        for &check in ending.report.results.keys() {
            let Some(seen) = observation(ending, check) else { continue };
            if let Some(shift) = by_check.entry(check).or_default().observe(&seen, window_jobs) {
                alerts.push(ShiftAlert::new(check, &content_type, ending, shift));
            }
        }
    }
    alerts
}

/// `None` if the report does not say which model or prompt made the check.
fn observation(ending: &WatchedEnding, check: Check) -> Option<Observation<'_>> {
    let report = &ending.report;
    let answering_model = ending.calls.get(check.as_str()).and_then(|calls| calls.model.as_deref());
    let has_finding = report.findings.iter().any(|finding| finding.check == check);
    Some(Observation {
        flagged: !report.verdict.serves() && has_finding,
        model: answering_model.or(report.judge.as_deref())?,
        prompt: report.prompts.get(&check)?,
    })
}

impl ShiftAlert {
    fn new(check: Check, content_type: &str, ending: &WatchedEnding, shift: Shift) -> Self {
        let batch = ending.report.batch.clone();
        let from = 100.0 * shift.baseline_rate;
        let to = 100.0 * shift.rate;
        let mut message = format!(
            "The share of the content type {content_type} that {check} holds back went from {from:.1}% to {to:.1}%, in the batch {batch}."
        );
        for shift::VersionChange { what, from, to } in &shift.changes {
            message += &format!(" The {what} changed from {from:?} to {to:?}.");
        }
        Self { check, content_type: content_type.into(), batch, at: ending.minute, shift, message }
    }
}
