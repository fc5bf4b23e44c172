//! The review queue: its list, whose turn each job is, and the download of what was decided.

use std::collections::BTreeSet;

use askama::Template;
use axum::Extension;
use axum::body::Body;
use axum::http::header;
use axum::response::{IntoResponse, Redirect};
use chrono::{DateTime, Utc};
use futures::{StreamExt, TryStreamExt, stream};
use serde::Deserialize;
use veriqueue_model::{Check, Severity};
use veriqueue_store::{
    Closing, JobFilter, JobNo, ReviewItem, ReviewOrder, ReviewReason, Store, StoreError,
};

use super::forms::{NoFields, ReviewerForm};
use super::job::{CurrentDecision, JobRef, PreviousJob};
use super::links::link;
use super::page::{PageResult, cut_to_page, render};
use super::query::{JobFilterQuery, PageQuery};
use super::session::Viewer;
use super::show::{Count, Moment, excerpt, worst_finding};
use crate::App;
use crate::problem::Problem;

const ITEMS: i64 = 50;
const EXPORT_ROWS: usize = 500;

#[derive(Template)]
#[template(path = "queue.html")]
struct QueuePage {
    viewer: Viewer,
    filter: JobFilter,
    order: Option<ReviewOrder>,
    checks: Vec<Check>,
    length: i64,
    whole_length: i64,
    items: Vec<ReviewItem>,
    later: Option<String>,
    now: DateTime<Utc>,
    previous: Option<CurrentDecision>,
    closing: Option<Closing>,
    /// After a search for the next job found none free: who has the rest open.
    holders: Vec<String>,
}

impl QueuePage {
    fn link(&self, path: &str) -> String {
        queue_link(path, &self.filter, self.order)
    }

    fn link_to(&self, item: &ReviewItem) -> String {
        let batch = item.report.batch.clone();
        let id = item.report.id.clone();
        JobRef { batch, id, from: Some(self.link("/review")) }.link("/job")
    }
}

fn queue_link(path: &str, filter: &JobFilter, order: Option<ReviewOrder>) -> String {
    link(&link(path, filter), [("order", order)])
}

/// The checks that a filter offers: those of the server's settings, and the one in use.
pub fn known_checks(app: &App, filter: &JobFilter) -> Vec<Check> {
    let names = app.reader.checks.iter().map(|check| check.name).chain(filter.check);
    BTreeSet::from_iter(names).into_iter().collect()
}

#[derive(Deserialize)]
pub struct QueuePosition {
    #[serde(default)]
    after: JobNo,
    order: Option<ReviewOrder>,
    #[serde(default)]
    none_free: bool,
    /// How many jobs were just closed, and when.
    closed: Option<u64>,
    at: Option<DateTime<Utc>>,
}

pub async fn queue(
    Extension(app): Extension<App>,
    viewer: Viewer,
    JobFilterQuery(filter): JobFilterQuery,
    PageQuery(position): PageQuery<QueuePosition>,
    PageQuery(previous): PageQuery<PreviousJob>,
) -> PageResult {
    let now = app.store.now().await?;
    let here = queue_link("/review", &filter, position.order);
    let order = position.order.unwrap_or(ReviewOrder::Oldest);
    let mut items: Vec<_> =
        app.store.review_queue(&filter, order, position.after, ITEMS + 1).try_collect().await?;
    let later = cut_to_page(&mut items, ITEMS)
        .then(|| link(&here, [("after", items[items.len() - 1].job)]));
    let holders = match viewer.reviewer() {
        Some(reviewer) if position.none_free => {
            app.store.other_reviewers(&filter, &reviewer).await?
        }
        _ => Vec::new(),
    };
    Ok(render(&QueuePage {
        holders,
        checks: known_checks(&app, &filter),
        length: app.store.review_queue_length(&filter).await?,
        whole_length: app.store.review_queue_length(&JobFilter::default()).await?,
        previous: previous.decision(&app, &viewer, Some(here)).await?,
        closing: position.closed.zip(position.at).map(|(closed, at)| Closing { closed, at }),
        order: position.order,
        viewer,
        filter,
        items,
        later,
        now,
    }))
}

/// Leads to a waiting job that no other reviewer has open, or back to the list.
pub async fn next(
    Extension(app): Extension<App>,
    viewer: Viewer,
    JobFilterQuery(filter): JobFilterQuery,
    PageQuery(position): PageQuery<QueuePosition>,
    PageQuery(previous): PageQuery<PreviousJob>,
) -> PageResult {
    let list = queue_link("/review", &filter, position.order);
    let order = position.order.unwrap_or(ReviewOrder::Oldest);
    let reviewer = viewer.reviewer();
    let next = app.store.next_to_review(&filter, order, position.after, reviewer.as_ref()).await?;
    let page = match next {
        Some(key) => JobRef { batch: key.batch, id: key.id, from: Some(list) }.link("/job"),
        None => link(&list, [("none_free", true)]),
    };
    Ok(Redirect::to(&link(&page, previous)).into_response())
}

pub async fn close(
    Extension(app): Extension<App>,
    JobFilterQuery(filter): JobFilterQuery,
    ReviewerForm(viewer, fields): ReviewerForm<Vec<(String, String)>>,
) -> PageResult {
    let values =
        |wanted| fields.iter().filter(move |(name, _)| name == wanted).map(|(_, value)| value);
    let Some(until) = values("until").find_map(|time| time.parse().ok()) else {
        return Err(Problem::bad_request("The form does not say when it was shown.").into());
    };
    let ticked: Vec<JobNo> = values("job").filter_map(|job| job.parse().ok()).collect();
    let closes_all = values("all").next().is_some();
    let only = if closes_all { None } else { Some(&ticked[..]) };
    let closing = app.store.close_reviews(&filter, only, until, &viewer.token.name).await?;
    Ok(Redirect::to(&link(&link("/review", &filter), closing)).into_response())
}

pub async fn reopen(
    Extension(app): Extension<App>,
    JobFilterQuery(filter): JobFilterQuery,
    PageQuery(closing): PageQuery<Closing>,
    ReviewerForm(viewer, NoFields {}): ReviewerForm<NoFields>,
) -> PageResult {
    app.store.reopen_reviews(closing.at, &viewer.token.name).await?;
    Ok(Redirect::to(&link("/review", &filter)).into_response())
}

/// Read a page at a time, so that a slow download holds no connection to the database.
pub async fn export(
    Extension(app): Extension<App>,
    JobFilterQuery(filter): JobFilterQuery,
) -> impl IntoResponse {
    let pages =
        stream::try_unfold(0, move |after| lines_after(app.store.clone(), filter.clone(), after));
    let headers = [
        (header::CONTENT_TYPE, "application/jsonl"),
        (header::CONTENT_DISPOSITION, "attachment; filename=\"reviewed.jsonl\""),
    ];
    (headers, Body::from_stream(pages))
}

async fn lines_after(
    store: Store,
    filter: JobFilter,
    after: JobNo,
) -> Result<Option<(String, JobNo)>, StoreError> {
    let rows: Vec<_> = store.labelled_rows(&filter, after).take(EXPORT_ROWS).try_collect().await?;
    let lines = rows.iter().map(|(_, row)| format!("{row}\n")).collect();
    Ok(rows.last().map(|(last, _)| (lines, *last)))
}
