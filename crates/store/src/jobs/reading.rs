//! Reading one job back, with its trail.

use schemars::JsonSchema;
use serde::Serialize;
use sqlx::Row;
use sqlx::postgres::PgRow;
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
        let query = sqlx::query(
            "SELECT job, body IS NULL, stage,
                    coalesce(runs.revision, reports.revision), report,
                    (SELECT pause_reason FROM batches WHERE name = $1)
             FROM jobs LEFT JOIN runs USING (job) LEFT JOIN reports USING (job)
             WHERE jobs.batch = $1 AND id = $2",
        );
        let query = query.bind(&key.batch).bind(&key.id);
        Ok(query.try_map(read_status).fetch_optional(&self.pool).await?)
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
        let body: Option<Vec<u8>> = query.fetch_optional(&self.pool).await?.flatten();
        Ok(body.and_then(|body| stored_job(&body)))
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

fn read_status(row: PgRow) -> sqlx::Result<JobStatus> {
    let number = row.try_get(0)?;
    let erased = row.try_get(1)?;
    let stage: Option<&str> = row.try_get(2)?;
    let revision: Option<i32> = row.try_get(3)?;
    let report: Option<Json<Report>> = row.try_get(4)?;
    let paused = row.try_get(5)?;

    let report = report.map(|Json(report)| report);
    let state = match (&report, stage) {
        (Some(report), _) => report.state,
        (None, Some("running")) => State::Running,
        (None, Some("retrying")) => State::Retrying,
        (None, _) => State::Queued,
    };
    Ok(JobStatus { number, state, revision: revision.unwrap_or(1), report, erased, paused })
}
