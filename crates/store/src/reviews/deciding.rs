//! A person's last word on a text, and taking it back.

use chrono::{DateTime, Utc};
use serde::Serialize;
use serde_json::json;
use sqlx::types::Json;
use veriqueue_model::event::{Event, JobData};
use veriqueue_model::{Decision, JobKey, Report};

use crate::access::actions::audit;
use crate::columns::{label, storable};
use crate::connect::Connection;
use crate::events::outbox::announce;
use crate::{JobNo, Result, Store, StoreError};

const MAX_NOTE_CHARS: usize = 4000;

#[derive(Debug, Clone)]
pub struct Ruling<'a> {
    pub decision: Decision,
    pub actor: &'a str,
    pub note: Option<&'a str>,
    /// The revision that the reviewer saw. Only with it can an earlier decision be overturned.
    pub revision: Option<i32>,
}

/// The decision that stands on a job.
#[derive(Debug, Clone, Serialize, sqlx::FromRow)]
pub struct Decided {
    #[sqlx(try_from = "String")]
    pub decision: Decision,
    pub actor: String,
    pub note: Option<String>,
    pub at: DateTime<Utc>,
}

#[derive(Serialize)]
struct DecidedData<'a> {
    #[serde(flatten)]
    job: JobData,
    /// After an undo, the one that has the same effect, for a consumer that knows of no undo.
    decision: Decision,
    actor: &'a str,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    undo: bool,
}

/// A finished job that this transaction has locked.
pub(super) struct Locked<'a> {
    key: &'a JobKey,
    pub job: JobNo,
    traceparent: Option<String>,
    pub report: Report,
    decided: Option<Decided>,
}

impl<'a> Locked<'a> {
    pub async fn take(tx: &mut Connection, key: &'a JobKey) -> Result<Self> {
        // The job's own row is locked first, as everywhere.
        let job = sqlx::query_as(
            "SELECT job, body IS NULL, traceparent FROM jobs WHERE batch = $1 AND id = $2 FOR UPDATE",
        );
        let job = job.bind(&key.batch).bind(&key.id).fetch_optional(&mut *tx).await?;
        let (job, erased, traceparent): (JobNo, bool, _) =
            job.ok_or_else(|| StoreError::NotFound(format!("job {key}")))?;
        let report = sqlx::query_scalar("SELECT report FROM reports WHERE job = $1 FOR UPDATE");
        let report: Option<Json<Report>> = report.bind(job).fetch_optional(&mut *tx).await?;
        let report = match report {
            _ if erased => return Err(StoreError::Conflict(format!("{key} was erased"))),
            None => return Err(StoreError::Conflict(format!("{key} is not finished"))),
            Some(Json(report)) => report,
        };
        Ok(Self { key, job, traceparent, report, decided: standing(tx, job).await? })
    }

    /// Refuses to act on a report that the person has not seen.
    pub fn expect_revision(&self, seen: Option<i32>) -> Result<()> {
        let (key, revision) = (self.key, self.report.revision);
        Err(StoreError::Conflict(match &self.decided {
            _ if seen.is_none_or(|seen| seen == revision) => return Ok(()),
            None => format!("{key} has changed: it is at revision {revision}"),
            Some(Decided { decision, actor, .. }) => format!(
                "{key} is already decided: {} chose to {decision} it, as revision {revision}",
                actor.escape_debug()
            ),
        }))
    }

    async fn revise(
        self,
        tx: &mut Connection,
        decision: Option<Decision>,
        actor: &str,
        undo: bool,
    ) -> Result<Report> {
        let Self { key, job, traceparent, report, .. } = self;
        let report = report.overruled(decision);
        let query =
            sqlx::query("UPDATE reports SET revision = $2, report = $3::json WHERE job = $1");
        query
            .bind(job)
            .bind(report.revision)
            .bind(json!(report).to_string())
            .execute(&mut *tx)
            .await?;
        let decision = if report.serve { Decision::Approve } else { Decision::Reject };
        let (name, data) =
            ("review.decided", DecidedData { job: (&report).into(), decision, actor, undo });
        let event = Event::new(name.into(), name, Some(&key.id), traceparent.as_deref(), data);
        announce(tx, &event, Some(&key.batch), Some(job), None).await?;
        Ok(report)
    }
}

impl Store {
    pub async fn decision(&self, job: JobNo) -> Result<Option<Decided>> {
        standing(&mut *self.pool.acquire().await?, job).await
    }

    /// Decides a finished job, and returns its next revision. Of two who decide at once, the
    /// second gets a conflict.
    pub async fn decide(&self, key: &JobKey, ruling: &Ruling<'_>) -> Result<Report> {
        let Ruling { decision, actor, note, revision } = *ruling;
        let note = note.filter(|note| !note.trim().is_empty()).map(storable);
        if note.as_ref().is_some_and(|note| note.chars().count() > MAX_NOTE_CHARS) {
            return Err(StoreError::Invalid(format!(
                "a note may have {MAX_NOTE_CHARS} characters"
            )));
        }
        let mut tx = self.pool.begin().await?;
        let locked = Locked::take(&mut tx, key).await?;
        // No report has revision 0, so overturning a decision needs its revision to be named.
        locked.expect_revision(revision.or(locked.decided.as_ref().map(|_| 0)))?;
        sqlx::query(
            "WITH closed AS (
                 UPDATE dead_letters SET state = 'decided', closed_at = now() WHERE job = $1 AND state = 'open'
             ), dequeued AS (
                 UPDATE reports SET review = NULL WHERE job = $1 AND review IS NOT NULL
             )
             INSERT INTO decisions (job, revision, decision, actor, note, overturned, was_sampled)
             SELECT job, revision + 1, $2, $3, $4, CASE WHEN $5 THEN revision END, (review = 'sampled') IS TRUE
             FROM reports WHERE job = $1",
        )
        .bind(locked.job)
        .bind(decision.as_str())
        .bind(label(actor))
        .bind(&note)
        .bind(locked.decided.is_some())
        .execute(&mut *tx)
        .await?;
        audit(&mut tx, actor, decision.as_str(), &key.batch, Some(locked.job), note.as_deref())
            .await?;
        let report = locked.revise(&mut tx, Some(decision), actor, false).await?;
        tx.commit().await?;
        Ok(report)
    }

    /// Takes back the decision that stands, in a further revision. The one that it overturned stands
    /// again; with none, the job goes back to the review queue or its letter opens again.
    pub async fn undo(&self, key: &JobKey, revision: Option<i32>, actor: &str) -> Result<Report> {
        let mut tx = self.pool.begin().await?;
        let locked = Locked::take(&mut tx, key).await?;
        if locked.decided.is_none() {
            return Err(StoreError::Conflict(format!("{key} has no decision to undo")));
        }
        locked.expect_revision(revision)?;
        let restored = sqlx::query_scalar(
            "WITH undone AS (
                 SELECT * FROM decisions WHERE job = $1 AND revision = $2
             ), earlier AS (
                 SELECT decisions.* FROM decisions JOIN undone USING (job) WHERE decisions.revision = undone.overturned
             ), reopened AS (
                 UPDATE dead_letters SET state = 'open', closed_at = NULL
                 WHERE job = $1 AND state = 'decided' AND closed_at = (SELECT at FROM undone)
             ), queued AS (
                 UPDATE reports SET review = CASE
                     WHEN (SELECT was_sampled FROM undone) THEN 'sampled'
                     WHEN state = 'done' AND verdict IN ('review', 'block')
                          AND NOT (SELECT no_review FROM batches WHERE name = batch) THEN 'flagged' END
                 WHERE job = $1 AND NOT EXISTS (TABLE earlier)
             )
             INSERT INTO decisions (job, revision, decision, actor, note, at, overturned, was_sampled)
             SELECT job, $2 + 1, decision, actor, note, at, overturned, was_sampled FROM earlier
             RETURNING decision",
        );
        let restored: Option<String> =
            restored.bind(locked.job).bind(locked.report.revision).fetch_optional(&mut *tx).await?;
        audit(&mut tx, actor, "undo", &key.batch, Some(locked.job), None).await?;
        let restored = restored.and_then(|decision| decision.parse().ok());
        let report = locked.revise(&mut tx, restored, actor, true).await?;
        tx.commit().await?;
        Ok(report)
    }
}

async fn standing(connection: &mut Connection, job: JobNo) -> Result<Option<Decided>> {
    let query = sqlx::query_as(
        "SELECT decisions.* FROM decisions JOIN reports USING (job, revision) WHERE job = $1",
    );
    Ok(query.bind(job).fetch_optional(connection).await?)
}
