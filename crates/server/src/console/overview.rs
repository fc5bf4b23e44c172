//! The first page: how the fleet stands, and how that has changed.

use std::time::Duration;

use askama::Template;
use axum::Extension;
use serde::Deserialize;
use serde_json::Value;
use veriqueue_model::event::CloudEvent;
use veriqueue_store::{
    Backlog, BatchStatus, FleetPace, JudgeOutage, LetterFilter, Measure, WorkerStatus,
};

use super::batch_row::BatchRow;
use super::chart::{Chart, Timeline};
use super::page::{PageResult, render};
use super::query::PageQuery;
use super::session::Viewer;
use super::show::{Count, Dollars, Moment, span};
use crate::App;

/// The name of each range of the charts, and its length in hours.
const RANGES: [(&str, u64); 4] = [("1h", 1), ("24h", 24), ("7d", 7 * 24), ("30d", 30 * 24)];
const BATCHES: i64 = 20;
const ALERTS: i64 = 5;

#[derive(Template)]
#[template(path = "overview.html")]
struct Overview {
    viewer: Viewer,
    range: &'static str,
    backlog: Backlog,
    pace: FleetPace,
    to_review: i64,
    dead_letters: i64,
    workers: Vec<WorkerStatus>,
    outages: Vec<JudgeOutage>,
    alerts: Vec<CloudEvent<Value>>,
    charts: [Chart; 3],
    batches: Vec<BatchStatus>,
    batch_count: i64,
}

impl Overview {
    fn wording(&self, alert: &CloudEvent<Value>) -> String {
        let message = alert.data["message"].as_str();
        message.or(alert.data["judge"].as_str()).unwrap_or_default().into()
    }
}

#[derive(Deserialize)]
pub struct OverviewQuery {
    range: Option<String>,
}

pub async fn show(
    Extension(app): Extension<App>,
    viewer: Viewer,
    PageQuery(asked): PageQuery<OverviewQuery>,
) -> PageResult {
    let known = RANGES.into_iter().find(|(name, _)| Some(*name) == asked.range.as_deref());
    let (range, hours) = known.unwrap_or(RANGES[0]);
    let store = &app.store;
    let timeline = Timeline::ending_now(Duration::from_secs(hours * 3600));
    let points = store.trends(timeline.since, timeline.step).await?;
    let causes = store.letter_causes(&LetterFilter::default()).await?;
    Ok(render(&Overview {
        viewer,
        range,
        backlog: store.backlog().await?,
        pace: store.pace().await?,
        to_review: store.review_queue_length(&Default::default()).await?,
        dead_letters: causes.iter().map(|cause| cause.count).sum(),
        workers: store.workers().await?,
        outages: store.outages().await?,
        alerts: store.alerts(ALERTS).await?,
        charts: [
            timeline.flag_rates(&points),
            timeline.bars("Findings by severity", &points, Measure::Findings),
            timeline.bars("Replies that failed validation", &points, Measure::InvalidReplies),
        ],
        batches: store.busiest_batches("", 0, BATCHES).await?,
        batch_count: store.batch_count().await?,
    }))
}
