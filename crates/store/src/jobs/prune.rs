//! Deletes what is old and settled, in chunks, so that no lock is held for long.
//!
//! In every statement here, `$1` is the cut-off, `$2` is `waiting_too`, `$3` is `dry_run` and `$4`
//! is the batch, if one was named.

use chrono::{DateTime, Utc};
use serde::Serialize;

use crate::columns::is_zero;
use crate::events::outbox::latest_event;
use crate::jobs::locks::lock_jobs;
use crate::{JobNo, Result, Store};

const BATCHES_AT_ONCE: usize = 500;

/// What to prune.
#[derive(Debug, Clone, Copy)]
pub struct Prune<'a> {
    pub before: DateTime<Utc>,
    pub batch: Option<&'a str>,
    /// Also delete what waits for a person: the review queue and open dead letters.
    pub waiting_too: bool,
    pub dry_run: bool,
}

#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct Pruned {
    pub jobs: i64,
    pub events: i64,
    /// Dead letters that ended no job.
    pub messages: i64,
    /// Batches that have nothing left.
    pub batches: i64,
    /// Traces that no server made jobs of.
    #[serde(skip_serializing_if = "is_zero")]
    pub traces: i64,
}

/// Whether an event has yet to reach the broker or an endpoint.
macro_rules! is_unsent {
    ($event:literal) => {
        concat!(
            " (EXISTS (SELECT FROM outbox WHERE outbox.event = ", $event, ")
               OR EXISTS (SELECT FROM deliveries WHERE state = 'pending' AND deliveries.event = ", $event, ")
               OR EXISTS (SELECT FROM webhooks WHERE disabled_at IS NULL AND after_event < ", $event, ")) "
        )
    };
}

/// Whether a row of `reports` may go. A tombstone stays, or a redelivery would bring its text back.
macro_rules! is_prunable {
    () => {
        concat!(
            " (ended_at < $1 AND ($4::text IS NULL OR reports.batch = $4)
               AND EXISTS (SELECT FROM jobs WHERE job = reports.job AND body IS NOT NULL)
               AND NOT EXISTS (SELECT FROM batches WHERE name = reports.batch AND expected IS NOT NULL)
               AND NOT EXISTS (SELECT FROM requests WHERE job = reports.job)
               AND NOT EXISTS (SELECT FROM actions WHERE job = reports.job AND at >= $1)
               AND ($2 OR (review IS NULL AND NOT EXISTS (
                   SELECT FROM dead_letters WHERE job = reports.job AND state = 'open')))
               AND NOT",
            is_unsent!("reports.event"),
            ") "
        )
    };
}

/// The next chunk of jobs that may go, after the job `$5`.
const OLD_JOBS: &str = concat!(
    "SELECT job FROM reports WHERE job > $5 AND",
    is_prunable!(),
    "ORDER BY job LIMIT 1000"
);

/// Deletes the jobs `$5` from every table, remembers their revisions, and counts them. It asks
/// again whether each may go, because a job may have changed before it was locked.
const DELETE_JOBS: &str = concat!(
    "WITH old AS (SELECT job FROM reports WHERE job = ANY ($5) AND",
    is_prunable!(),
    "),
     deleted AS (SELECT job FROM old WHERE NOT $3),
     a AS (DELETE FROM reports WHERE job = ANY (ARRAY(TABLE deleted))),
     b AS (DELETE FROM jobs WHERE job = ANY (ARRAY(TABLE deleted))),
     c AS (DELETE FROM calls WHERE job = ANY (ARRAY(TABLE deleted))),
     d AS (DELETE FROM replies WHERE job = ANY (ARRAY(TABLE deleted))),
     e AS (DELETE FROM dead_letters WHERE job = ANY (ARRAY(TABLE deleted))),
     f AS (DELETE FROM actions WHERE job = ANY (ARRAY(TABLE deleted))),
     g AS (DELETE FROM decisions WHERE job = ANY (ARRAY(TABLE deleted))),
     h AS (DELETE FROM further_owners WHERE job = ANY (ARRAY(TABLE deleted))),
     i AS (DELETE FROM marks WHERE job = ANY (ARRAY(TABLE deleted))),
     j AS (DELETE FROM sample_weights WHERE job = ANY (ARRAY(TABLE deleted))),
     k AS (DELETE FROM drawn_texts WHERE job = ANY (ARRAY(TABLE deleted))),
     remembered AS (
         SELECT remember_revision(jobs.batch, id, revision) FROM jobs JOIN reports USING (job)
         WHERE job = ANY (ARRAY(TABLE deleted))
     )
     SELECT count(*), (SELECT count(*) FROM remembered) FROM old"
);

/// Deletes the next chunk of old events after `$5`, and selects their count and the last of them. A
/// job that stays keeps its ending and its latest event, because a redelivery sends the latest
/// again.
const DELETE_EVENTS: &str = concat!(
    "WITH old AS (
         SELECT event FROM events WHERE event > $5 AND at < $1 AND ($4::text IS NULL OR batch = $4) AND NOT",
    is_unsent!("events.event"),
    "      AND NOT EXISTS (
               SELECT FROM reports WHERE job = events.job AND events.event IN (reports.event, ",
    latest_event!(),
    "      ) AND NOT",
    is_prunable!(),
    "      )
         ORDER BY event LIMIT 5000 FOR UPDATE SKIP LOCKED
     ),
     deleted AS (SELECT event FROM old WHERE NOT $3),
     a AS (DELETE FROM events WHERE event = ANY (ARRAY(TABLE deleted))),
     b AS (DELETE FROM deliveries WHERE event = ANY (ARRAY(TABLE deleted))),
     c AS (DELETE FROM alerts WHERE event = ANY (ARRAY(TABLE deleted)))
     SELECT count(*), max(event) FROM old"
);

/// Whether a row of `dead_letters` ended no job, and may go.
macro_rules! is_old_message {
    () => {
        " (job IS NULL AND coalesce(closed_at, created_at) < $1 AND ($2 OR state <> 'open')
           AND ($4::text IS NULL OR batch = $4)) "
    };
}

const DELETE_MESSAGES: &str = concat!(
    "DELETE FROM dead_letters WHERE letter = ANY (ARRAY(SELECT letter FROM dead_letters WHERE",
    is_old_message!(),
    "LIMIT 1000 FOR UPDATE SKIP LOCKED))"
);

/// Whether a row of `batches` has nothing left, or in a dry run would have. An unsealed batch with
/// options of its own stays, or its producer's next jobs would be judged without them.
macro_rules! is_empty_batch {
    () => {
        concat!(
            " (created_at < $1 AND ($4::text IS NULL OR name = $4) AND NOT in_broker
               AND (sealed OR (state = 'active' AND num_nonnulls(judge, profile, budget_usd) = 0
                               AND NOT batch_api AND NOT no_review))
               AND NOT EXISTS (SELECT FROM jobs AS own WHERE batch = name AND NOT ($3 AND EXISTS (
                   SELECT FROM reports WHERE job = own.job AND",
            is_prunable!(),
            "  )))
               AND name NOT IN (SELECT batch FROM dead_letters
                                WHERE job IS NULL AND batch IS NOT NULL AND NOT ($3 AND",
            is_old_message!(),
            "))) "
        )
    };
}

const EMPTY_BATCHES: &str = concat!("SELECT name FROM batches WHERE", is_empty_batch!());

/// Deletes those of the batches `$5` that are still empty, and counts them. Their counts are
/// cancelled out by opposite tallies.
const DELETE_BATCHES: &str = concat!(
    "WITH gone AS (DELETE FROM batches WHERE name = ANY ($5) AND",
    is_empty_batch!(),
    "    RETURNING name),
     a AS (DELETE FROM reservations WHERE batch = ANY (ARRAY(TABLE gone))),
     b AS (INSERT INTO tallies SELECT bucket, batch, -amount FROM counts WHERE batch = ANY (ARRAY(TABLE gone))),
     c AS (DELETE FROM alert_windows WHERE batch = ANY (ARRAY(TABLE gone)))
     SELECT count(*) FROM gone"
);

const DELETE_TRENDS_AND_ACTIONS: &str = "
    WITH charted AS (DELETE FROM trends WHERE minute < $1 AND $4::text IS NULL)
    DELETE FROM actions WHERE job IS NULL AND at < $1 AND ($4 IS NULL OR batch = $4)";

/// Binds `$1` to `$4`.
macro_rules! bind_options {
    ($how:ident, $query:expr) => {
        $query
            .persistent(false)
            .bind($how.before)
            .bind($how.waiting_too)
            .bind($how.dry_run)
            .bind($how.batch)
    };
}

impl Store {
    pub async fn prune(&self, how: Prune<'_>) -> Result<Pruned> {
        let jobs = self.prune_jobs(how).await?;
        let events = self.prune_events(how).await?;
        let messages = self.prune_messages(how).await?;
        if !how.dry_run {
            bind_options!(how, sqlx::query(DELETE_TRENDS_AND_ACTIONS)).execute(&self.pool).await?;
        }
        let traces = self.prune_traces(how).await?;
        let batches = self.prune_batches(how).await?;
        if !how.dry_run {
            self.prune_draws().await?;
            self.refresh_revised_summaries().await?;
        }
        Ok(Pruned { jobs, events, messages, traces, batches })
    }

    async fn prune_jobs(&self, how: Prune<'_>) -> Result<i64> {
        let mut total = 0;
        let mut after: JobNo = 0;
        loop {
            let query = bind_options!(how, sqlx::query_scalar(OLD_JOBS)).bind(after);
            let old: Vec<JobNo> = query.fetch_all(&self.pool).await?;
            let Some(&last) = old.last() else { return Ok(total) };
            let mut tx = self.pool.begin().await?;
            lock_jobs(&mut tx, &old).await?;
            let count: i64 = bind_options!(how, sqlx::query_scalar(DELETE_JOBS))
                .bind(old)
                .fetch_one(&mut *tx)
                .await?;
            tx.commit().await?;
            total += count;
            after = last;
        }
    }

    async fn prune_events(&self, how: Prune<'_>) -> Result<i64> {
        let mut total = 0;
        let mut after: i64 = 0;
        loop {
            let query = bind_options!(how, sqlx::query_as(DELETE_EVENTS)).bind(after);
            let (count, last): (i64, Option<i64>) = query.fetch_one(&self.pool).await?;
            let Some(last) = last else { return Ok(total) };
            total += count;
            after = last;
        }
    }

    async fn prune_messages(&self, how: Prune<'_>) -> Result<i64> {
        let count = concat!("SELECT count(*) FROM dead_letters WHERE", is_old_message!());
        let total = bind_options!(how, sqlx::query_scalar(count)).fetch_one(&self.pool).await?;
        if how.dry_run {
            return Ok(total);
        }
        loop {
            let delete = bind_options!(how, sqlx::query(DELETE_MESSAGES));
            if delete.execute(&self.pool).await?.rows_affected() == 0 {
                return Ok(total);
            }
        }
    }

    async fn prune_batches(&self, how: Prune<'_>) -> Result<i64> {
        let empty: Vec<String> =
            bind_options!(how, sqlx::query_scalar(EMPTY_BATCHES)).fetch_all(&self.pool).await?;
        if how.dry_run {
            return Ok(empty.len() as i64);
        }
        let mut total = 0;
        for chunk in empty.chunks(BATCHES_AT_ONCE) {
            let mut tx = self.pool.begin().await?;
            // A job that is being admitted locks no batch's row, and must not be left without one.
            sqlx::query("LOCK TABLE batches IN EXCLUSIVE MODE").execute(&mut *tx).await?;
            let query =
                bind_options!(how, sqlx::query_scalar::<_, i64>(DELETE_BATCHES)).bind(chunk);
            total += query.fetch_one(&mut *tx).await?;
            tx.commit().await?;
        }
        Ok(total)
    }
}
