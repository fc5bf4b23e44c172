//! The one way that a run ends: its report, its event and its dead letter, all or none.

use std::collections::BTreeSet;
use std::time::Duration;

use uuid::Uuid;
use veriqueue_model::event::Event;
use veriqueue_model::verdict::{Fate, decide};
use veriqueue_model::{Job, Report, State, Verdict};

use crate::columns::{column, label, stored_progress};
use crate::connect::{Connection, wake};
use crate::jobs::claim::StoredJob;
use crate::letters::keeping::{NewLetter, Original, add_letters};
use crate::{JobNo, Outgoing, Result, RunRow, Wakeup};

/// A run's outcome, ready to be written.
#[derive(Debug)]
pub struct Ending {
    pub(crate) job: JobNo,
    pub(crate) token: Option<i64>,
    pub report: Report,
    pub(crate) report_json: String,
    review: Option<&'static str>,
    event: Event,
    letter: Option<NewLetter>,
}

impl Ending {
    /// `sampled` sends a text that may be served to the review queue all the same.
    pub fn new(run: &RunRow, job: &Job, report: Report, sampled: bool) -> Self {
        let report = Report { revision: run.revision, ..report };
        let review = match report.state {
            State::Done if report.verdict >= Verdict::Review => Some("flagged"),
            State::Done if sampled => Some("sampled"),
            _ => None,
        };
        let letter = |failure| NewLetter::new(Uuid::now_v7(), Some(run.job), Some(job), failure);
        Self {
            job: run.job,
            token: run.token,
            report_json: serde_json::to_string(&report).expect("a report has only string keys"),
            review,
            event: Event::job_ended(&report, run.priority, run.traceparent.as_deref()),
            letter: report.error.clone().map(letter),
            report,
        }
    }

    /// Keeps the job out of the review queue, whatever its verdict.
    pub fn unreviewed(self) -> Self {
        Self { review: None, ..self }
    }

    /// Gives the dead letter this id, and has it keep what came.
    pub(crate) fn keeping(mut self, id: Uuid, original: Original) -> Self {
        if let Some(letter) = &mut self.letter {
            letter.letter = id;
            letter.original = Some(original);
        }
        self
    }
}

const END: &str = "
    WITH ending AS MATERIALIZED (
        SELECT nextval('events_event_seq') AS event, *
        FROM unnest($1::bigint[], $2::text[], $3::integer[], $4::text[], $5::text[], $6::text[],
                    $7::text[], $8::text[], $9::uuid[], $10::text[], $11::text[], $12::text[],
                    $14::text[], $15::text[])
             AS t (job, batch, revision, state, verdict, content_type, review, report, id,
                   routing_key, body, notice, checked, found)
    ), ended AS (
        DELETE FROM runs WHERE job = ANY ($1)
    ), reported AS (
        INSERT INTO reports (job, batch, revision, state, verdict, content_type, review, event, report,
                             checked, found)
        SELECT job, batch, revision, state, verdict, content_type, review, event, report::json,
               string_to_array(checked, ' '), string_to_array(found, ' ')
        FROM ending
    ), told AS (
        INSERT INTO events (event, id, routing_key, batch, job, body)
        SELECT event, id, routing_key, batch, job, body::json FROM ending
    ), queued AS (
        INSERT INTO outbox (event, due_at, notice) SELECT event, now() + $13, notice FROM ending
    ), called_back AS (
        UPDATE callbacks SET due_at = now() WHERE job = ANY ($1) AND due_at IS NULL RETURNING job
    )
    SELECT event, (SELECT pg_notify('veriqueue', 'events')::text FROM called_back LIMIT 1) FROM ending";

/// Ends runs that this transaction has locked. With a `head_start` the caller publishes the
/// events, and relays leave them alone for that long.
pub(crate) async fn end_runs(
    tx: &mut Connection,
    endings: &[&Ending],
    head_start: Option<Duration>,
) -> Result<Vec<Outgoing>> {
    if endings.is_empty() {
        return Ok(Vec::new());
    }
    let notices = column(endings, |ending| ending.letter.as_ref().map(NewLetter::notice));
    let numbers: Vec<i64> = sqlx::query_scalar(END)
        .bind(column(endings, |ending| ending.job))
        .bind(column(endings, |ending| ending.report.batch.as_str()))
        .bind(column(endings, |ending| ending.report.revision))
        .bind(column(endings, |ending| ending.report.state.as_str()))
        .bind(column(endings, |ending| ending.report.verdict.as_str()))
        .bind(column(endings, |ending| ending.report.content_type.as_deref().map(label)))
        .bind(column(endings, |ending| ending.review))
        .bind(column(endings, |ending| ending.report_json.as_str()))
        .bind(column(endings, |ending| ending.event.id))
        .bind(column(endings, |ending| ending.event.routing_key.as_str()))
        .bind(column(endings, |ending| ending.event.body.as_str()))
        .bind(&notices)
        .bind(head_start.unwrap_or_default())
        .bind(column(endings, |ending| checked(&ending.report)))
        .bind(column(endings, |ending| found(&ending.report)))
        .fetch_all(&mut *tx)
        .await?;
    let letters: Vec<_> = endings.iter().filter_map(|ending| ending.letter.as_ref()).collect();
    add_letters(tx, &letters).await?;
    if head_start.is_none() {
        wake(tx, Wakeup::Events).await?;
    }
    let mut outgoing = Vec::with_capacity(endings.len());
    for ((event, ending), notice) in numbers.into_iter().zip(endings).zip(notices) {
        let Event { id, routing_key, body } = ending.event.clone();
        outgoing.push(Outgoing { event, id, routing_key, body, notice });
    }
    Ok(outgoing)
}

/// The column `checked`, as words. `unnest` cannot take an array of arrays.
fn checked(report: &Report) -> String {
    column(&report.checked, |check| check.as_str()).join(" ")
}

/// The column `found`, as words: each distinct `severity:check` among the findings.
fn found(report: &Report) -> String {
    let kinds = report.findings.iter().map(|it| format!("{}:{}", it.severity, it.check));
    Vec::from_iter(BTreeSet::from_iter(kinds)).join(" ")
}

#[derive(sqlx::FromRow)]
struct Unfinished {
    #[sqlx(flatten)]
    run: RunRow,
    #[sqlx(flatten)]
    stored: StoredJob,
    progress: Option<String>,
}

/// Ends those of the jobs that are unfinished, whoever holds them, with what their runs had found.
/// `redact` has the last look at each report. Returns the reports.
pub(crate) async fn end_unfinished(
    tx: &mut Connection,
    jobs: &[JobNo],
    fate: &Fate,
    redact: fn(Report) -> Report,
) -> Result<Vec<Report>> {
    let unfinished: Vec<Unfinished> = sqlx::query_as(
        "SELECT job, token, revision, priority, attempts, crashes, kills, progress, j.*
         FROM (SELECT * FROM runs WHERE job = ANY ($1) ORDER BY job FOR UPDATE) AS locked,
         LATERAL (SELECT batch, id, body, traceparent FROM jobs WHERE job = locked.job LIMIT 1) AS j",
    )
    .bind(jobs)
    .fetch_all(&mut *tx)
    .await?;
    let endings = unfinished.into_iter().map(|Unfinished { run, stored, progress }| {
        let (job, _) = stored.read();
        let report = decide(stored_progress(progress.as_deref(), &job), fate.clone());
        Ending::new(&run, &job, redact(report), false)
    });
    let endings: Vec<_> = endings.collect();
    end_runs(tx, &endings.iter().collect::<Vec<_>>(), None).await?;
    Ok(endings.into_iter().map(|ending| ending.report).collect())
}
