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

/// A decision that a person asks for.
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

/// The data of the event `review.decided`.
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
pub(super) struct LockedJob<'a> {
    key: &'a JobKey,
    pub job: JobNo,
    traceparent: Option<String>,
    pub report: Report,
    decided: Option<Decided>,
}

/// Why a report gets a new revision.
#[derive(PartialEq)]
enum Change {
    Decision,
    Undo,
}

impl<'a> LockedJob<'a> {
    pub async fn lock(tx: &mut Connection, key: &'a JobKey) -> Result<Self> {
        // The job's own row is locked first, as everywhere.
        let query = sqlx::query_as(
            "SELECT job, body IS NULL, traceparent FROM jobs WHERE batch = $1 AND id = $2 FOR UPDATE",
        );
        let found = query.bind(&key.batch).bind(&key.id).fetch_optional(&mut *tx).await?;
        let (job, is_erased, traceparent): (JobNo, bool, _) =
            found.ok_or_else(|| StoreError::NotFound(format!("job {key}")))?;
        let query = sqlx::query_scalar("SELECT report FROM reports WHERE job = $1 FOR UPDATE");
        let report: Option<Json<Report>> = query.bind(job).fetch_optional(&mut *tx).await?;
        if is_erased {
            return Err(StoreError::Conflict(format!("{key} was erased")));
        }
        let Some(Json(report)) = report else {
            return Err(StoreError::Conflict(format!("{key} is not finished")));
        };
        let decided = current_decision(tx, job).await?;
        Ok(Self { key, job, traceparent, report, decided })
    }

    /// Refuses to act on a report that the person has not seen.
    pub fn expect_revision(&self, seen: Option<i32>) -> Result<()> {
        let key = self.key;
        let revision = self.report.revision;
        if seen.is_none_or(|seen| seen == revision) {
            return Ok(());
        }
        Err(StoreError::Conflict(match &self.decided {
            None => format!("{key} has changed: it is at revision {revision}"),
            Some(Decided { decision, actor, .. }) => format!(
                "{key} is already decided: {} chose to {decision} it, as revision {revision}",
                actor.escape_debug()
            ),
        }))
    }

    /// Stores and announces the report's next revision, in which `decision` stands.
    async fn revise(
        self,
        tx: &mut Connection,
        decision: Option<Decision>,
        actor: &str,
        change: Change,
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
        let undo = change == Change::Undo;
        let data = DecidedData { job: (&report).into(), decision, actor, undo };
        let name = "review.decided";
        let event = Event::new(name.into(), name, Some(&key.id), traceparent.as_deref(), data);
        announce(tx, &event, Some(&key.batch), Some(job), None).await?;
        Ok(report)
    }
}

/// Records the decision `$2` on the job `$1`, by the actor `$3` with the note `$4`. `$5` says
/// whether it overturns one. The job's open letter is closed, and it leaves the review queue.
const DECIDE: &str = "
    WITH closed AS (
        UPDATE dead_letters SET state = 'decided', closed_at = now() WHERE job = $1 AND state = 'open'
    ), dequeued AS (
        UPDATE reports SET review = NULL WHERE job = $1 AND review IS NOT NULL
    )
    INSERT INTO decisions (job, revision, decision, actor, note, overturned, was_sampled)
    SELECT job, revision + 1, $2, $3, $4, CASE WHEN $5 THEN revision END, (review = 'sampled') IS TRUE
    FROM reports WHERE job = $1";

/// Takes back the decision that made revision `$2` of the job `$1`.
///
/// - `earlier` is the decision that it overturned, which is recorded again for the next revision,
///   and selected.
/// - `reopened` opens the letter that it closed.
/// - `queued` puts the job back in the review queue, if it was there and no earlier decision
///   stands.
const UNDO: &str = "
    WITH undone AS (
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
    RETURNING decision";

impl Store {
    pub async fn decision(&self, job: JobNo) -> Result<Option<Decided>> {
        current_decision(&mut *self.pool.acquire().await?, job).await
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
        let locked = LockedJob::lock(&mut tx, key).await?;
        let seen = match revision {
            // No report has revision 0, so a decision is overturned only by naming its revision.
            None if locked.decided.is_some() => Some(0),
            named => named,
        };
        locked.expect_revision(seen)?;
        sqlx::query(DECIDE)
            .bind(locked.job)
            .bind(decision.as_str())
            .bind(label(actor))
            .bind(&note)
            .bind(locked.decided.is_some())
            .execute(&mut *tx)
            .await?;
        audit(&mut tx, actor, decision.as_str(), &key.batch, Some(locked.job), note.as_deref())
            .await?;
        let report = locked.revise(&mut tx, Some(decision), actor, Change::Decision).await?;
        tx.commit().await?;
        Ok(report)
    }

    /// Takes back the decision that stands, in a further revision. The one that it overturned stands
    /// again; with none, the job goes back to the review queue or its letter opens again.
    pub async fn undo(&self, key: &JobKey, revision: Option<i32>, actor: &str) -> Result<Report> {
        let mut tx = self.pool.begin().await?;
        let locked = LockedJob::lock(&mut tx, key).await?;
        if locked.decided.is_none() {
            return Err(StoreError::Conflict(format!("{key} has no decision to undo")));
        }
        locked.expect_revision(revision)?;
        let restored: Option<String> = sqlx::query_scalar(UNDO)
            .bind(locked.job)
            .bind(locked.report.revision)
            .fetch_optional(&mut *tx)
            .await?;
        audit(&mut tx, actor, "undo", &key.batch, Some(locked.job), None).await?;
        let restored = restored.and_then(|decision| decision.parse().ok());
        let report = locked.revise(&mut tx, restored, actor, Change::Undo).await?;
        tx.commit().await?;
        Ok(report)
    }
}

async fn current_decision(connection: &mut Connection, job: JobNo) -> Result<Option<Decided>> {
    let query = sqlx::query_as(
        "SELECT decisions.* FROM decisions JOIN reports USING (job, revision) WHERE job = $1",
    );
    Ok(query.bind(job).fetch_optional(connection).await?)
}
