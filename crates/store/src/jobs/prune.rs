//! Deletes what is old and settled, in chunks, so that no lock is held for long.

use chrono::{DateTime, Utc};
use serde::Serialize;

use crate::columns::is_zero;
use crate::events::outbox::latest_event;
use crate::jobs::locks::lock_jobs;
use crate::{JobNo, Result, Store};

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
macro_rules! unsent {
    ($event:literal) => {
        concat!(
            " (EXISTS (SELECT FROM outbox WHERE outbox.event = ", $event, ")
               OR EXISTS (SELECT FROM deliveries WHERE state = 'pending' AND deliveries.event = ", $event, ")
               OR EXISTS (SELECT FROM webhooks WHERE disabled_at IS NULL AND after_event < ", $event, ")) "
        )
    };
}

/// Whether a row of `reports` may go. A tombstone stays, or a redelivery would bring its text back.
macro_rules! prunable {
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
            unsent!("reports.event"),
            ") "
        )
    };
}

// Each statement takes the cut-off, `waiting_too`, `dry_run` and the batch. Its last parameter is a
// cursor, or the chunk that it was given.
const OLD_JOBS: &str =
    concat!("SELECT job FROM reports WHERE job > $5 AND", prunable!(), "ORDER BY job LIMIT 1000");

/// It asks again, because a job may have changed before it was locked.
const JOBS: &str = concat!(
    "WITH old AS (SELECT job FROM reports WHERE job = ANY ($5) AND",
    prunable!(),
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

/// The ending and the latest event of a job that stays are kept, because a redelivery sends the latest again.
const EVENTS: &str = concat!(
    "WITH old AS (
         SELECT event FROM events WHERE event > $5 AND at < $1 AND ($4::text IS NULL OR batch = $4) AND NOT",
    unsent!("events.event"),
    "      AND NOT EXISTS (
               SELECT FROM reports WHERE job = events.job AND events.event IN (reports.event, ",
    latest_event!(),
    "      ) AND NOT",
    prunable!(),
    "      )
         ORDER BY event LIMIT 5000 FOR UPDATE SKIP LOCKED
     ),
     deleted AS (SELECT event FROM old WHERE NOT $3),
     a AS (DELETE FROM events WHERE event = ANY (ARRAY(TABLE deleted))),
     b AS (DELETE FROM deliveries WHERE event = ANY (ARRAY(TABLE deleted))),
     c AS (DELETE FROM alerts WHERE event = ANY (ARRAY(TABLE deleted)))
     SELECT count(*), max(event) FROM old"
);

macro_rules! old_message {
    () => {
        " (job IS NULL AND coalesce(closed_at, created_at) < $1 AND ($2 OR state <> 'open')
           AND ($4::text IS NULL OR batch = $4)) "
    };
}

const MESSAGES: &str = concat!(
    "DELETE FROM dead_letters WHERE letter = ANY (ARRAY(SELECT letter FROM dead_letters WHERE",
    old_message!(),
    "LIMIT 1000 FOR UPDATE SKIP LOCKED))"
);

/// Whether a row of `batches` has nothing left, or in a dry run would have. An unsealed batch with
/// options of its own stays, or its producer's next jobs would be judged without them.
macro_rules! empty {
    () => {
        concat!(
            " (created_at < $1 AND ($4::text IS NULL OR name = $4) AND NOT in_broker
               AND (sealed OR (state = 'active' AND num_nonnulls(judge, profile, budget_usd) = 0
                               AND NOT batch_api AND NOT no_review))
               AND NOT EXISTS (SELECT FROM jobs AS own WHERE batch = name AND NOT ($3 AND EXISTS (
                   SELECT FROM reports WHERE job = own.job AND",
            prunable!(),
            "  )))
               AND name NOT IN (SELECT batch FROM dead_letters
                                WHERE job IS NULL AND batch IS NOT NULL AND NOT ($3 AND",
            old_message!(),
            "))) "
        )
    };
}

const EMPTY_BATCHES: &str = concat!("SELECT name FROM batches WHERE", empty!());

const BATCHES: &str = concat!(
    "WITH gone AS (DELETE FROM batches WHERE name = ANY ($5) AND",
    empty!(),
    "    RETURNING name),
     a AS (DELETE FROM reservations WHERE batch = ANY (ARRAY(TABLE gone))),
     b AS (INSERT INTO tallies SELECT bucket, batch, -amount FROM counts WHERE batch = ANY (ARRAY(TABLE gone))),
     c AS (DELETE FROM alert_windows WHERE batch = ANY (ARRAY(TABLE gone)))
     SELECT count(*) FROM gone"
);

const THE_REST: &str = "
    WITH charted AS (DELETE FROM trends WHERE minute < $1 AND $4::text IS NULL)
    DELETE FROM actions WHERE job IS NULL AND at < $1 AND ($4 IS NULL OR batch = $4)";

/// A statement with the parameters that all of them take.
macro_rules! given {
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
        let (jobs, events) = (self.prune_jobs(how).await?, self.prune_events(how).await?);
        let count = concat!("SELECT count(*) FROM dead_letters WHERE", old_message!());
        let messages = given!(how, sqlx::query_scalar(count)).fetch_one(&self.pool).await?;
        if !how.dry_run {
            while given!(how, sqlx::query(MESSAGES)).execute(&self.pool).await?.rows_affected() > 0
            {
            }
            given!(how, sqlx::query(THE_REST)).execute(&self.pool).await?;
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
        let (mut total, mut after) = (0, 0);
        loop {
            let old = given!(how, sqlx::query_scalar(OLD_JOBS)).bind(after);
            let old: Vec<JobNo> = old.fetch_all(&self.pool).await?;
            let Some(&last) = old.last() else { return Ok(total) };
            let mut tx = self.pool.begin().await?;
            lock_jobs(&mut tx, &old).await?;
            let count: i64 =
                given!(how, sqlx::query_scalar(JOBS)).bind(old).fetch_one(&mut *tx).await?;
            tx.commit().await?;
            (total, after) = (total + count, last);
        }
    }

    async fn prune_events(&self, how: Prune<'_>) -> Result<i64> {
        let (mut total, mut after) = (0, 0_i64);
        loop {
            let query = given!(how, sqlx::query_as(EVENTS)).bind(after);
            let (count, last): (i64, Option<i64>) = query.fetch_one(&self.pool).await?;
            let Some(last) = last else { return Ok(total) };
            (total, after) = (total + count, last);
        }
    }

    async fn prune_batches(&self, how: Prune<'_>) -> Result<i64> {
        let empty: Vec<String> =
            given!(how, sqlx::query_scalar(EMPTY_BATCHES)).fetch_all(&self.pool).await?;
        if how.dry_run {
            return Ok(empty.len() as i64);
        }
        let mut total = 0;
        for chunk in empty.chunks(500) {
            let mut tx = self.pool.begin().await?;
            // A job that is being admitted locks no batch's row, and must not be left without one.
            sqlx::query("LOCK TABLE batches IN EXCLUSIVE MODE").execute(&mut *tx).await?;
            let query = given!(how, sqlx::query_scalar::<_, i64>(BATCHES)).bind(chunk);
            total += query.fetch_one(&mut *tx).await?;
            tx.commit().await?;
        }
        Ok(total)
    }
}
