//! The list of one batch's finished jobs.

use askama::Template;
use axum::Extension;
use futures::TryStreamExt;
use serde::{Deserialize, Serialize};
use veriqueue_model::{Check, Report, Severity};
use veriqueue_store::{BatchStatus, JobFilter, ListedJob, ReviewState};
use veriqueue_summary::words::group_name;
use veriqueue_summary::{DAY, column_key};

use super::batch_row::BatchRow;
use super::job::JobRef;
use super::links::link;
use super::page::{PageResult, cut_to_page, render};
use super::query::{JobFilterQuery, PageQuery};
use super::review::known_checks;
use super::session::Viewer;
use super::show::{Count, excerpt, worst_finding};
use crate::App;

const JOBS: i64 = 50;
/// How many reports are read at once, when the database cannot tell which of them are wanted.
const SEARCHED_AT_ONCE: i64 = 2000;
/// The choices of the form: each one's value and label.
const VERDICTS: [(&str, &str); 7] = [
    ("review,block", "Held back"),
    ("pass", "pass"),
    ("warn", "warn"),
    ("review", "review"),
    ("block", "block"),
    ("dead", "dead"),
    ("cancelled", "cancelled"),
];

/// What chooses jobs beside the filter that every list has.
#[derive(Serialize, Deserialize)]
pub struct GroupQuery {
    by: Option<String>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    group: String,
    /// The kind of a finding, of the filter's check if it has one.
    kind: Option<String>,
    #[serde(default, skip_serializing)]
    after: String,
}

impl GroupQuery {
    fn selects(&self, listed: &ListedJob, check: Option<Check>) -> bool {
        if let Some(by) = &self.by
            && column_value(listed, by) != self.group
        {
            return false;
        }
        let Some(kind) = &self.kind else { return true };
        let mut findings = listed.report.findings.iter();
        findings.any(|finding| {
            finding.kind == *kind && check.is_none_or(|check| finding.check == check)
        })
    }
}

/// The job's value in a column, or `""` if it has none.
fn column_value(listed: &ListedJob, column: &str) -> String {
    match listed.report.column(column) {
        Some(value) => value,
        None if column_key(column) == DAY => listed.fields.ended_at.date_naive().to_string(),
        None => String::new(),
    }
}

#[derive(Template)]
#[template(path = "jobs.html")]
struct JobsPage {
    viewer: Viewer,
    batch: BatchStatus,
    filter: JobFilter,
    checks: Vec<Check>,
    chosen: GroupQuery,
    jobs: Vec<ListedJob>,
    later: Option<String>,
}

impl JobsPage {
    fn verdicts(&self) -> String {
        Vec::from_iter(self.filter.verdict.iter().map(|ending| ending.as_str())).join(",")
    }

    fn link_to(&self, report: &Report) -> String {
        let here = link(&link("/batch/jobs", &self.filter), &self.chosen);
        let from = Some(link(&here, [("after", &self.chosen.after)]));
        JobRef { batch: report.batch.clone(), id: report.id.clone(), from }.link("/job")
    }
}

pub async fn list(
    Extension(app): Extension<App>,
    viewer: Viewer,
    JobFilterQuery(filter): JobFilterQuery,
    PageQuery(chosen): PageQuery<GroupQuery>,
) -> PageResult {
    let batch = app.store.batch(filter.batch.as_deref().unwrap_or_default()).await?;
    let at_once =
        if chosen.by.is_some() || chosen.kind.is_some() { SEARCHED_AT_ONCE } else { JOBS + 1 };
    let mut jobs = Vec::new();
    let mut after = chosen.after.clone();
    while jobs.len() as i64 <= JOBS {
        let page: Vec<_> =
            app.store.reports_by_id(&filter, &after, at_once, false).try_collect().await?;
        // Only a full page can have another after it.
        let last_id = page.get(at_once as usize - 1).map(|last| last.report.id.clone());
        jobs.extend(page.into_iter().filter(|listed| chosen.selects(listed, filter.check)));
        let Some(last_id) = last_id else { break };
        after = last_id;
    }
    let later = cut_to_page(&mut jobs, JOBS).then(|| {
        let here = link(&link("/batch/jobs", &filter), &chosen);
        link(&here, [("after", &jobs[jobs.len() - 1].report.id)])
    });
    let checks = known_checks(&app, &filter);
    Ok(render(&JobsPage { viewer, batch, filter, checks, chosen, jobs, later }))
}
