//! One batch: what it showed, and its jobs.

use askama::Template;
use axum::Extension;
use axum::http::header;
use axum::response::{Html, IntoResponse};
use futures::TryStreamExt;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use veriqueue_model::{Check, Report, Severity};
use veriqueue_store::{BatchStatus, JobFilter, ListedJob, ReviewState, StoreError};
use veriqueue_summary::words::group_name;
use veriqueue_summary::{Counter, DAY, Summary, column_key};

use super::batches::BatchRow;
use super::job::Which;
use super::page::{Filtered, Page, Query, forgiving, has_more, link, render};
use super::review::known_checks;
use super::session::Viewer;
use super::show::{Cost, Count, excerpt, worst_finding};
use super::summary::{SummaryView, summary_page};
use crate::App;

const WORST: usize = 5;
const JOBS: i64 = 50;
/// How many reports are read at once in search of a group's.
const SIFTED: i64 = 2000;
const VERDICTS: [(&str, &str); 7] = [
    ("review,block", "Held back"),
    ("pass", "pass"),
    ("warn", "warn"),
    ("review", "review"),
    ("block", "block"),
    ("dead", "dead"),
    ("cancelled", "cancelled"),
];

#[derive(Serialize, Deserialize)]
pub struct Question {
    /// A name, or a pattern.
    batch: String,
    by: Option<String>,
    compare: Option<String>,
    /// Whether the worst texts are quoted; they are by default.
    quotes: Option<bool>,
}

impl Question {
    async fn batches(&self, app: &App) -> Result<Vec<BatchStatus>, StoreError> {
        app.store.batches_matching(std::slice::from_ref(&self.batch)).await
    }

    async fn own_summary(&self, app: &App, batches: &[BatchStatus]) -> Result<Summary, StoreError> {
        let worst = if self.quotes == Some(false) { 0 } else { WORST };
        app.store.summary_of(batches, std::slice::from_ref(&self.batch), self.counter(worst)).await
    }

    async fn compare(&self, app: &App, summary: &mut Summary) -> Result<(), StoreError> {
        if let Some(other) = forgiving(app, self.compare.clone()).await {
            summary.compare(app.store.summary(&[other], self.counter(0)).await?);
        }
        Ok(())
    }

    fn counter(&self, worst: usize) -> Counter {
        Counter::new(self.by.as_deref(), worst).with_every_column(self.compare.is_some())
    }
}

#[derive(Template)]
#[template(path = "batch.html")]
struct BatchPage<'a> {
    viewer: Viewer,
    /// Less whatever `complaint` is about.
    question: Question,
    typed_compare: String,
    complaint: Option<String>,
    batches: Vec<BatchStatus>,
    view: SummaryView<'a>,
    others: Vec<BatchStatus>,
}

impl BatchPage<'_> {
    fn may_change(&self) -> bool {
        self.batches.iter().any(|it| !it.sealed || it.awaited + it.counts.unfinished() > 0)
    }

    fn download_link(&self, quotes: Option<bool>) -> String {
        let Question { batch, by, compare, .. } = &self.question;
        let question =
            Question { batch: batch.clone(), by: by.clone(), compare: compare.clone(), quotes };
        link("/batch/report", question)
    }
}

/// A slip in the form is told above the figures, and does not take the page away.
pub async fn show(
    Extension(app): Extension<App>,
    viewer: Viewer,
    Query(mut question): Query<Question>,
) -> Page {
    let batches = question.batches(&app).await?;
    let typed_compare = question.compare.clone().unwrap_or_default();
    let mut complaint = None;
    let mut summary = match question.own_summary(&app, &batches).await {
        Err(StoreError::Invalid(cause)) => {
            complaint = Some(format!("There are no groups: {cause}."));
            question.by = None;
            question.own_summary(&app, &batches).await?
        }
        summary => summary?,
    };
    match question.compare(&app, &mut summary).await {
        Err(cause @ (StoreError::NotFound(_) | StoreError::Invalid(_))) => {
            complaint = Some(format!("Nothing was compared: {cause}."));
            question.compare = None;
        }
        compared => compared?,
    }
    let is_one_batch = batches.iter().all(|status| status.batch == question.batch);
    let view = SummaryView { summary: &summary, links_texts: true, links_lists: is_one_batch };
    let others = app.store.busiest_batches("", 0, 20).await?;
    Ok(render(&BatchPage { viewer, question, typed_compare, complaint, batches, view, others }))
}

pub async fn download(Extension(app): Extension<App>, Query(question): Query<Question>) -> Page {
    let batches = question.batches(&app).await?;
    let mut summary = question.own_summary(&app, &batches).await?;
    question.compare(&app, &mut summary).await?;
    let headers = [(header::CONTENT_DISPOSITION, attachment(&question.batch))];
    Ok((headers, Html(summary_page(&summary))).into_response())
}

/// Names the file as RFC 6266 has it: in plain ASCII, and then in full for browsers that can.
fn attachment(batch: &str) -> String {
    let name = batch.replace(|it: char| !it.is_alphanumeric() && !"-_.".contains(it), "_");
    let ascii = name.replace(|it: char| !it.is_ascii(), "_");
    let encoded = utf8_percent_encode(&name, NON_ALPHANUMERIC);
    format!("attachment; filename=\"{ascii}.html\"; filename*=UTF-8''{encoded}.html")
}

/// What chooses jobs beside the filter that every list has.
#[derive(Serialize, Deserialize)]
pub struct InGroup {
    by: Option<String>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    group: String,
    /// The kind of a finding, of the filter's check if it has one.
    kind: Option<String>,
    #[serde(default, skip_serializing)]
    after: String,
}

impl InGroup {
    fn has(&self, ListedJob { report, fields, .. }: &ListedJob, check: Option<Check>) -> bool {
        let value = |by: &String| {
            let day = || (column_key(by) == DAY).then(|| fields.ended_at.date_naive().to_string());
            report.column(by).or_else(day).unwrap_or_default()
        };
        let has_kind = |kind: &String| {
            let mut findings = report.findings.iter();
            findings.any(|it| it.kind == *kind && check.is_none_or(|check| it.check == check))
        };
        self.by.as_ref().is_none_or(|by| value(by) == self.group)
            && self.kind.as_ref().is_none_or(has_kind)
    }
}

#[derive(Template)]
#[template(path = "jobs.html")]
struct Jobs {
    viewer: Viewer,
    batch: BatchStatus,
    filter: JobFilter,
    checks: Vec<Check>,
    chosen: InGroup,
    jobs: Vec<ListedJob>,
    later: Option<String>,
}

impl Jobs {
    fn verdicts(&self) -> String {
        Vec::from_iter(self.filter.verdict.iter().map(|ending| ending.as_str())).join(",")
    }

    fn link_to(&self, report: &Report) -> String {
        let here = link(&link("/batch/jobs", &self.filter), &self.chosen);
        let from = Some(link(&here, [("after", &self.chosen.after)]));
        Which { batch: report.batch.clone(), id: report.id.clone(), from }.link("/job")
    }
}

pub async fn jobs(
    Extension(app): Extension<App>,
    viewer: Viewer,
    Filtered(filter): Filtered,
    Query(chosen): Query<InGroup>,
) -> Page {
    let batch = app.store.batch(filter.batch.as_deref().unwrap_or_default()).await?;
    let (mut jobs, mut after) = (Vec::new(), Some(chosen.after.clone()));
    let at_once = if chosen.by.is_some() || chosen.kind.is_some() { SIFTED } else { JOBS + 1 };
    while let Some(id) = after.filter(|_| jobs.len() as i64 <= JOBS) {
        let page: Vec<_> =
            app.store.reports_by_id(&filter, &id, at_once, false).try_collect().await?;
        after = page.get(at_once as usize - 1).map(|last| last.report.id.clone());
        jobs.extend(page.into_iter().filter(|listed| chosen.has(listed, filter.check)));
    }
    let later = has_more(&mut jobs, JOBS).then(|| {
        let here = link(&link("/batch/jobs", &filter), &chosen);
        link(&here, [("after", &jobs[jobs.len() - 1].report.id)])
    });
    let checks = known_checks(&app, &filter);
    Ok(render(&Jobs { viewer, batch, filter, checks, chosen, jobs, later }))
}
