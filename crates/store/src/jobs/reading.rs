//! Reading one job back, with its trail.

use schemars::JsonSchema;
use serde::Serialize;
use sqlx::types::Json;
use veriqueue_model::{Job, JobKey, Report, State};

use crate::columns::stored_job;
use crate::jobs::calls::calls_of;
use crate::{Action, AuditRow, JobNo, Letter, LetterFilter, LetterStates, Result, Store};

/// Where one job stands.
#[derive(Debug, Clone)]
pub struct JobStatus {
    pub number: JobNo,
    pub state: State,
    pub revision: i32,
    /// There once the job is finished.
    pub report: Option<Report>,
    pub erased: bool,
    /// Why its batch is paused.
    pub paused: Option<String>,
}

/// All that was done to one job, oldest first.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Trail {
    pub calls: Vec<AuditRow>,
    pub dead_letters: Vec<Letter>,
    pub actions: Vec<Action>,
}

impl Store {
    pub async fn job_status(&self, key: &JobKey) -> Result<Option<JobStatus>> {
        type Row = (JobNo, bool, Option<String>, Option<i32>, Option<Json<Report>>, Option<String>);
        let found: Option<Row> = sqlx::query_as(
            "SELECT job, body IS NULL, stage,
                    coalesce(runs.revision, reports.revision), report,
                    (SELECT pause_reason FROM batches WHERE name = $1)
             FROM jobs LEFT JOIN runs USING (job) LEFT JOIN reports USING (job)
             WHERE jobs.batch = $1 AND id = $2",
        )
        .bind(&key.batch)
        .bind(&key.id)
        .fetch_optional(&self.pool)
        .await?;
        Ok(found.map(|(number, erased, stage, revision, report, paused)| {
            let report = report.map(|Json(report)| report);
            let state = match (&report, stage.as_deref()) {
                (Some(report), _) => report.state,
                (None, Some("running")) => State::Running,
                (None, Some("retrying")) => State::Retrying,
                (None, _) => State::Queued,
            };
            JobStatus { number, state, revision: revision.unwrap_or(1), report, erased, paused }
        }))
    }

    /// The batches that have a job with this id, newest first.
    pub async fn batches_with(&self, id: &str) -> Result<Vec<String>> {
        let query = sqlx::query_scalar(
            "SELECT name FROM batches,
             LATERAL (SELECT FROM jobs WHERE batch = name AND id = $1 LIMIT 1) AS found
             ORDER BY created_at DESC",
        );
        Ok(query.bind(id).fetch_all(&self.pool).await?)
    }

    /// The job as it was submitted, or what could be read of an invalid one; `None` once erased.
    pub async fn job(&self, number: JobNo) -> Result<Option<Job>> {
        let query = sqlx::query_scalar("SELECT body FROM jobs WHERE job = $1").bind(number);
        let body: Option<Option<Vec<u8>>> = query.fetch_optional(&self.pool).await?;
        Ok(body.flatten().and_then(|body| stored_job(&body)))
    }

    pub async fn trail(&self, number: JobNo) -> Result<Trail> {
        let letters =
            LetterFilter { job: Some(number), states: LetterStates::Any, ..Default::default() };
        let dead_letters = self.letters(&letters, None, i64::MAX).await?;
        let mut connection = self.pool.acquire().await?;
        let actions = sqlx::query_as("SELECT * FROM actions WHERE job = $1 ORDER BY action_no");
        Ok(Trail {
            actions: actions.bind(number).fetch_all(&mut *connection).await?,
            calls: calls_of(&mut connection, number).await?,
            dead_letters,
        })
    }
}
