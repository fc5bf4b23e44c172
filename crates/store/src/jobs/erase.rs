//! Removes every copy of a text, and leaves its hashes and a tombstone.

mod broken_messages;
mod subject;

use serde::Serialize;
use serde_json::{Value, json};
pub use subject::ErasureSubject;
use subject::Found;
use uuid::Uuid;
use veriqueue_model::verdict::Fate;
use veriqueue_model::{Failure, Report};

use crate::columns::{column, is_zero, label};
use crate::connect::Connection;
use crate::jobs::ending::end_unfinished;
use crate::jobs::locks::{lock_jobs, lock_letters};
use crate::{Claim, JobNo, Result, Store};

const JOBS_AT_ONCE: usize = 200;

#[derive(Debug, Clone, Default, Serialize)]
pub struct Erased {
    pub jobs: usize,
    /// Dead letters besides those jobs' own, such as id conflicts and unreadable messages.
    pub messages: usize,
    /// Traces that were not jobs yet.
    #[serde(skip_serializing_if = "is_zero")]
    pub traces: i64,
    /// Providers' batches that hold these texts. A worker cancels and deletes each.
    #[serde(skip_serializing_if = "is_zero")]
    pub provider_batches: i64,
    /// Unreadable dead letters that name nobody, and so were left. They may hold the subject's text.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unattributed: Vec<Uuid>,
}

impl Store {
    /// Each chunk of jobs goes whole or not at all, so running it again finishes what was cut short.
    pub async fn erase(
        &self,
        subject: ErasureSubject<'_>,
        actor: &str,
        dry_run: bool,
    ) -> Result<Erased> {
        let traces = self.erase_traces(subject, actor, dry_run).await?;
        let mut found = self.find_subject(subject).await?;
        let unattributed = std::mem::take(&mut found.unattributed);
        let mut erased = Erased { traces, unattributed, ..Erased::default() };
        let mut all_jobs = Vec::new();
        while !found.jobs.is_empty() || !found.letters.is_empty() {
            let count_shipments = sqlx::query_scalar::<_, i64>(
                "SELECT count(DISTINCT shipment) FROM requests WHERE job = ANY ($1)",
            );
            erased.provider_batches +=
                count_shipments.bind(&found.jobs).fetch_one(&self.pool).await?;
            erased.jobs += found.jobs.len();
            erased.messages += found.letters.len();
            if dry_run {
                return Ok(erased);
            }
            self.erase_found(subject, &found, actor).await?;
            // A recheck may have copied these after they were found, but cannot now that they are erased.
            all_jobs.extend(found.jobs);
            found = self.copies_of(&all_jobs).await?;
        }
        if !dry_run {
            self.refresh_revised_summaries().await?;
        }
        Claim::wait_until_none_is_trusted().await;
        Ok(erased)
    }

    async fn erase_found(
        &self,
        subject: ErasureSubject<'_>,
        found: &Found,
        actor: &str,
    ) -> Result<()> {
        // This comes first, because some letters and copies are tied to the subject only by their
        // jobs' owner, which erasing the jobs removes.
        let mut tx = self.pool.begin().await?;
        lock_letters(&mut tx, &found.letters).await?;
        erase_letters(&mut tx, &found.letters, &[], actor).await?;
        if let ErasureSubject::Owner(owner) = subject {
            let tie = sqlx::query(
                "INSERT INTO further_owners SELECT job, $2 FROM jobs
                 WHERE job = ANY ($1) AND body IS NOT NULL AND owner IS DISTINCT FROM $2
                 ORDER BY job ON CONFLICT DO NOTHING",
            );
            tie.bind(&found.jobs).bind(label(owner)).execute(&mut *tx).await?;
        }
        tx.commit().await?;
        let mut rest = &found.jobs[..];
        while !rest.is_empty() {
            let next = &rest[..rest.len().min(JOBS_AT_ONCE)];
            let chunk = self.first_jobs_that_fit(next).await?;
            tx.begin().await?;
            erase_jobs(&mut tx, &chunk, actor).await?;
            tx.commit().await?;
            let done = match chunk.last() {
                Some(last) => next.partition_point(|job| job <= last),
                // They have all been pruned meanwhile.
                None => next.len(),
            };
            rest = &rest[done..];
        }
        Ok(())
    }
}

/// Erases these letters, and all the letters of these jobs.
async fn erase_letters(
    connection: &mut Connection,
    letters: &[Uuid],
    of_jobs: &[JobNo],
    actor: &str,
) -> Result<()> {
    let query = sqlx::query(
        "WITH erased AS (
             UPDATE dead_letters
             SET body = NULL, restated = NULL, owner = NULL, message = 'erased', cause = 'erased',
                 state = CASE state WHEN 'open' THEN 'discarded' ELSE state END,
                 closed_at = coalesce(closed_at, now())
             WHERE letter = ANY ($1) OR job = ANY ($2) RETURNING letter, batch, job
         )
         INSERT INTO actions (actor, action, letter, batch)
         SELECT $3, 'erase', letter, batch FROM erased WHERE job IS NULL",
    );
    query.bind(letters).bind(of_jobs).bind(label(actor)).execute(connection).await?;
    Ok(())
}

/// Erases the jobs `$1` from every table but `dead_letters`, and audits that as the actor `$6`.
///
/// The reports of the jobs `$2` become `$3`, and the bodies of the events `$4` become `$5`. A
/// shipment that holds one of the texts is recalled. The row of `jobs` stays as a tombstone.
const ERASE_JOBS: &str = "
    WITH reports_erased AS (
        UPDATE reports SET review = NULL, found = '{}', report = erased.report::json
        FROM unnest($2::bigint[], $3::text[]) AS erased (job, report) WHERE reports.job = erased.job
    ), events_erased AS (
        UPDATE events SET body = erased.body::json
        FROM unnest($4::bigint[], $5::text[]) AS erased (event, body) WHERE events.event = erased.event
    ), replies_erased AS (
        DELETE FROM replies WHERE job = ANY ($1)
    ), recalled AS (
        UPDATE shipments SET is_recalled = true, look_at = CASE WHEN remote IS NULL THEN look_at ELSE now() END
        WHERE shipment = ANY (ARRAY(SELECT shipment FROM requests WHERE job = ANY ($1)))
    ), owners_erased AS (
        DELETE FROM further_owners WHERE job = ANY ($1)
    ), marks_erased AS (
        DELETE FROM marks WHERE job = ANY ($1)
    ), actions_erased AS (
        UPDATE actions SET note = NULL WHERE job = ANY ($1)
    ), decisions_erased AS (
        UPDATE decisions SET note = NULL WHERE job = ANY ($1)
    ), tombstones AS (
        UPDATE jobs SET body = NULL, owner = NULL WHERE job = ANY ($1) RETURNING batch, job
    )
    INSERT INTO actions (actor, action, batch, job) SELECT $6, 'erase', * FROM tombstones";

async fn erase_jobs(tx: &mut Connection, jobs: &[JobNo], actor: &str) -> Result<()> {
    lock_jobs(tx, jobs).await?;
    // Runs are ended twice: a worker may make a dead letter until its run is ended, and a replay
    // may start a run until its letter is closed.
    end_unfinished(tx, jobs, &Fate::Cancelled, without_text).await?;
    erase_letters(tx, &[], jobs, actor).await?;
    end_unfinished(tx, jobs, &Fate::Cancelled, without_text).await?;

    let query = sqlx::query_as("SELECT job, event, report FROM reports WHERE job = ANY ($1)");
    let reports: Vec<ReportRow> = query.bind(jobs).fetch_all(&mut *tx).await?;
    let events = events_of(tx, &reports).await?;
    sqlx::query(ERASE_JOBS)
        .bind(jobs)
        .bind(column(&reports, |row| row.job))
        .bind(column(&reports, |row| json!(without_text(row.report.clone())).to_string()))
        .bind(column(&events, |row| row.event))
        .bind(column(&events, |row| without_metadata(row.body.clone()).to_string()))
        .bind(label(actor))
        .execute(tx)
        .await?;
    Ok(())
}

#[derive(sqlx::FromRow)]
struct ReportRow {
    job: JobNo,
    event: i64,
    #[sqlx(json)]
    report: Report,
}

#[derive(sqlx::FromRow)]
struct EventRow {
    event: i64,
    #[sqlx(json)]
    body: Value,
}

/// No index leads from a job to its events, so the log is searched only for jobs that were revised.
/// Any other has just the event of its ending.
async fn events_of(tx: &mut Connection, reports: &[ReportRow]) -> Result<Vec<EventRow>> {
    let revised = reports.iter().filter(|row| row.report.revision > 1);
    let revised_jobs: Vec<JobNo> = revised.map(|row| row.job).collect();
    let query = sqlx::query_as(
        "SELECT event, body FROM events WHERE event = ANY ($1)
         UNION ALL SELECT event, body FROM events WHERE cardinality($2::bigint[]) > 0 AND job = ANY ($2)",
    );
    let endings = column(reports, |row| row.event);
    Ok(query.bind(endings).bind(revised_jobs).fetch_all(tx).await?)
}

fn without_text(report: Report) -> Report {
    Report {
        error: report.error.map(|error| Failure::new(error.reason, "erased")),
        findings: Vec::new(),
        results: Default::default(),
        ignored_fields: Vec::new(),
        fields: Default::default(),
        revised_text: None,
        remedy_rounds: Vec::new(),
        metadata: json!({}),
        ..report
    }
}

fn without_metadata(mut event: Value) -> Value {
    event["data"]["metadata"] = json!({});
    event["data"]["ignored_fields"] = json!([]);
    event
}
