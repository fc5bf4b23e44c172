//! One job as a reviewer sees it.

use askama::Template;
use axum::Extension;
use axum::response::{IntoResponse, Redirect};
use serde::Deserialize;
use serde_json::Value;
use veriqueue_model::{Decision, Job, JobKey, Report, State};
use veriqueue_ops::jobs;
use veriqueue_store::{AuditRow, Decided, JobNo, JobStatus, Mark, Trail};

use super::links::{link, own_page};
use super::marks::{pieces, shown, sides};
use super::page::{ErrorPage, PageResult, render};
use super::query::PageQuery;
use super::session::Viewer;
use super::show::{Count, Dollars, Moment, excerpt};
use crate::App;

const MOST_COLUMNS: usize = 100;

/// A job, and the list that it was opened from.
#[derive(Clone, Deserialize)]
pub struct JobRef {
    #[serde(default)]
    pub batch: String,
    pub id: String,
    pub from: Option<String>,
}

impl JobRef {
    pub fn key(&self) -> JobKey {
        JobKey::new(&self.batch, &self.id)
    }

    pub fn link(&self, path: &str) -> String {
        link(path, [("batch", Some(&*self.batch)), ("id", Some(&self.id)), ("from", self.list())])
    }

    fn list(&self) -> Option<&str> {
        own_page(self.from.as_deref()?)
    }

    /// If it came from the review queue, the link to the job that follows it there.
    pub fn next(&self, job: JobNo) -> Option<String> {
        let filter = self.list()?.strip_prefix("/review")?;
        Some(link(&format!("/review/next{filter}"), [("after", job)]))
    }

    /// Fills in a batch that was left out, if only one has the id.
    pub async fn with_batch_filled_in(mut self, app: &App) -> Result<Self, ErrorPage> {
        if self.batch.is_empty()
            && let [only] = &app.store.batches_with(&self.id).await?[..]
        {
            self.batch.clone_from(only);
        }
        Ok(self)
    }

    pub async fn status(&self, app: &App) -> Result<JobStatus, ErrorPage> {
        Ok(jobs::status(&app.store, &self.key()).await?)
    }
}

/// Names the job that was decided on the page before.
#[derive(Default, Deserialize, serde::Serialize)]
pub struct PreviousJob {
    pub decided_batch: Option<String>,
    pub decided_id: Option<String>,
}

/// A decision that stands, and can be undone.
pub struct CurrentDecision {
    pub job: JobRef,
    pub decided: Decided,
    pub revision: i32,
}

impl CurrentDecision {
    async fn on(app: &App, job: JobRef, status: &JobStatus) -> Result<Option<Self>, ErrorPage> {
        let decided = app.store.decision(status.number).await?;
        Ok(decided.map(|decided| Self { job, decided, revision: status.revision }))
    }

    pub fn is_approval(&self) -> bool {
        self.decided.decision == Decision::Approve
    }
}

impl PreviousJob {
    /// The viewer's own decision on that job, if it still stands.
    pub async fn decision(
        self,
        app: &App,
        viewer: &Viewer,
        from: Option<String>,
    ) -> Result<Option<CurrentDecision>, ErrorPage> {
        let Some(batch) = self.decided_batch else { return Ok(None) };
        let Some(id) = self.decided_id else { return Ok(None) };
        let job = JobRef { batch, id, from };
        let Some(status) = app.store.job_status(&job.key()).await? else { return Ok(None) };
        let current = CurrentDecision::on(app, job, &status).await?;
        // Somebody else may have overturned it since.
        Ok(current.filter(|current| current.decided.actor == viewer.token.name))
    }
}

#[derive(Template)]
#[template(path = "job.html")]
struct JobPage {
    viewer: Viewer,
    job_ref: JobRef,
    status: JobStatus,
    /// Blank once it is erased.
    job: Job,
    trail: Trail,
    marks: Vec<Mark>,
    /// The decision on this job, and that on the job before.
    own: Option<CurrentDecision>,
    previous: Option<CurrentDecision>,
    was_undone: bool,
    /// Another reviewer who has it open.
    other_reviewer: Option<String>,
}

impl JobPage {
    fn calls(&self) -> &[AuditRow] {
        &self.trail.calls
    }

    /// What came with the text and no check read, by name.
    fn columns(&self) -> Vec<(String, String)> {
        let shown = |value: &Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
        let mut columns = Vec::new();
        if let Some(id) = &self.job.generation_id {
            columns.push(("generation_id".into(), id.clone()));
        }
        columns.extend(self.job.ignored.iter().map(|(name, value)| (name.clone(), shown(value))));
        match &self.job.metadata {
            Some(Value::Object(members)) => {
                for (name, value) in members {
                    columns.push((format!("metadata.{name}"), shown(value)));
                }
            }
            Some(other) => columns.push(("metadata".into(), shown(other))),
            None => {}
        }
        columns
    }

    fn mark_of(&self, number: &usize) -> Option<&Mark> {
        self.marks.iter().find(|mark| mark.finding + 1 == *number)
    }

    /// The note of a decision that was just undone, for the next decision to start from.
    fn undone_note(&self) -> &str {
        if !self.was_undone {
            return "";
        }
        let mut actions = self.trail.actions.iter();
        let decision = actions.rfind(|done| matches!(&*done.action, "approve" | "reject"));
        decision.and_then(|done| done.note.as_deref()).unwrap_or_default()
    }

    fn is_open_to_decide(&self) -> bool {
        self.viewer.decides() && !self.status.erased
    }

    fn is_fully_checked(&self, report: &Report) -> bool {
        report.state == State::Done && report.skipped.is_empty() && !report.checked.is_empty()
    }
}

#[derive(Deserialize)]
pub struct JobQuery {
    batch: Option<String>,
    id: String,
    from: Option<String>,
    #[serde(default)]
    undone: bool,
}

pub async fn show(
    Extension(app): Extension<App>,
    viewer: Viewer,
    PageQuery(JobQuery { batch, id, from, undone }): PageQuery<JobQuery>,
    PageQuery(previous): PageQuery<PreviousJob>,
) -> PageResult {
    let Some(batch) = batch else {
        return Ok(Redirect::to(&link("/search", [("id", id)])).into_response());
    };
    let job_ref = JobRef { batch, id, from: from.clone() };
    let status = job_ref.status(&app).await?;
    let own = CurrentDecision::on(&app, job_ref.clone(), &status).await?;
    let other_reviewer = match viewer.reviewer() {
        Some(reviewer) if own.is_none() => app.store.view(status.number, &reviewer).await?,
        _ => None,
    };
    Ok(render(&JobPage {
        job: app.store.job(status.number).await?.unwrap_or_default(),
        trail: app.store.trail(status.number).await?,
        marks: app.store.marks(status.number).await?,
        previous: previous.decision(&app, &viewer, from).await?,
        was_undone: undone,
        own,
        other_reviewer,
        viewer,
        job_ref,
        status,
    }))
}
