//! One batch: what it showed, and its jobs.

use askama::Template;
use axum::Extension;
use axum::http::header;
use axum::response::{Html, IntoResponse};
use futures::TryStreamExt;
use serde::{Deserialize, Serialize};
use veriqueue_core::{Check, Report, Severity};
use veriqueue_store::{BatchStatus, JobFilter, Listed, ReviewState};
use veriqueue_summary::words::group_name;
use veriqueue_summary::{Counter, Summary};

use super::batches::BatchRow;
use super::job::Which;
use super::page::{ErrorPage, Filtered, Page, Query, forgiving, has_more, link, render};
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
    batch: String,
    by: Option<String>,
    compare: Option<String>,
}

impl Question {
    async fn answer(&self, app: &App, worst: usize) -> Result<Summary, ErrorPage> {
        let counter = |worst| Counter::new(self.by.as_deref(), worst);
        let mut summary = app.store.summary(&self.batch, counter(worst)).await?;
        if let Some(other) = forgiving(app, self.compare.clone()).await {
            summary.compare(app.store.summary(&other, counter(0)).await?);
        }
        Ok(summary)
    }
}

#[derive(Template)]
#[template(path = "batch.html")]
struct BatchPage<'a> {
    viewer: Viewer,
    question: Question,
    batches: [BatchStatus; 1],
    view: SummaryView<'a>,
    others: Vec<BatchStatus>,
}

pub async fn show(
    Extension(app): Extension<App>,
    viewer: Viewer,
    Query(question): Query<Question>,
) -> Page {
    let summary = question.answer(&app, WORST).await?;
    Ok(render(&BatchPage {
        batches: [app.store.batch(&question.batch).await?],
        view: SummaryView { summary: &summary, is_linked: true },
        others: app.store.busiest_batches("", 0, 20).await?,
        viewer,
        question,
    }))
}

pub async fn download(Extension(app): Extension<App>, Query(question): Query<Question>) -> Page {
    let page = summary_page(&question.answer(&app, WORST).await?);
    Ok(([(header::CONTENT_DISPOSITION, "attachment; filename=\"report.html\"")], Html(page))
        .into_response())
}

#[derive(Serialize, Deserialize)]
pub struct InGroup {
    by: Option<String>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    group: String,
    #[serde(default, skip_serializing)]
    after: String,
}

impl InGroup {
    fn has(&self, report: &Report) -> bool {
        self.by.as_ref().is_none_or(|by| report.column(by).unwrap_or_default() == self.group)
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
    jobs: Vec<Listed>,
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
    let at_once = if chosen.by.is_some() { SIFTED } else { JOBS + 1 };
    while let Some(id) = after.filter(|_| jobs.len() as i64 <= JOBS) {
        let page: Vec<_> =
            app.store.reports_by_id(&filter, &id, at_once, false).try_collect().await?;
        after = page.get(at_once as usize - 1).map(|last| last.report.id.clone());
        jobs.extend(page.into_iter().filter(|listed| chosen.has(&listed.report)));
    }
    let later = has_more(&mut jobs, JOBS).then(|| {
        let here = link(&link("/batch/jobs", &filter), &chosen);
        link(&here, [("after", &jobs[jobs.len() - 1].report.id)])
    });
    let checks = known_checks(&app, &filter);
    Ok(render(&Jobs { viewer, batch, filter, checks, chosen, jobs, later }))
}
