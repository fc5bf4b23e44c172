//! How a batch comes to its `batch.done`.

use serde_json::json;
use veriqueue_model::JobKey;
use veriqueue_model::event::Event;

use crate::batches::progress::status_of;
use crate::events::outbox::announce;
use crate::{Result, Store, StoreError};

/// Stops waiting for the broker in each batch that has as many jobs as its seal promised, or is
/// cancelled.
const NOTE_ALL_ARRIVED: &str = "
    UPDATE batches SET in_broker = false, expected = NULL
    WHERE in_broker AND expected IS NOT NULL AND (state = 'cancelled' OR expected <= (
        SELECT coalesce(sum(amount), 0) FROM counts WHERE batch = name AND (
            bucket LIKE '%.%' OR bucket IN ('pass', 'warn', 'review', 'block', 'dead', 'cancelled'))
    ))";

#[derive(sqlx::FromRow)]
struct DoneBatch {
    name: String,
    /// How many endings it had when it was last announced.
    announced: i64,
    /// How many it has now.
    endings: i64,
}

/// Selects the batches that are ready for `batch.done`.
///
/// - `due` is those candidates, listed by triggers, that are sealed, have no unfinished job, and
///   have had an ending since they were last announced.
/// - `calmed` takes the other candidates off the list.
/// - A due batch still waits until none of its jobs can be in the broker, and none of its events is
///   in the outbox.
const DONE_BATCHES: &str = "
    WITH due AS (
        SELECT name, announced, endings, in_broker, marked_at
        FROM (SELECT DISTINCT batch FROM done_candidates) AS candidates,
        LATERAL (SELECT * FROM batches WHERE name = candidates.batch LIMIT 1) AS b,
        LATERAL (
            SELECT coalesce(sum(amount) FILTER (WHERE bucket = 'endings'), 0)::bigint AS endings,
                   coalesce(sum(amount) FILTER (WHERE bucket LIKE '%.%'), 0) AS unfinished
            FROM counts WHERE batch = name
        ) AS sums
        WHERE sealed AND endings > announced AND unfinished = 0
    ), calmed AS (
        DELETE FROM done_candidates WHERE ctid = ANY (ARRAY(
            SELECT ctid FROM done_candidates WHERE batch NOT IN (SELECT name FROM due) FOR UPDATE SKIP LOCKED
        ))
    )
    SELECT name, announced, endings FROM due
    WHERE NOT in_broker AND coalesce(marked_at < now() - interval '2 seconds', true)
      AND NOT EXISTS (
        SELECT FROM outbox WHERE name = (SELECT batch FROM events WHERE event = outbox.event)
    )";

impl Store {
    /// Says that the database has all of the batch's jobs.
    pub async fn seal_batch(&self, name: &str) -> Result<()> {
        let query = sqlx::query("UPDATE batches SET sealed = true WHERE name = $1").bind(name);
        match query.execute(&self.pool).await?.rows_affected() {
            0 => Err(StoreError::no_batch(name)),
            _ => Ok(()),
        }
    }

    /// Says that a producer has published all of the batch's jobs. Any of them may still be in the
    /// broker, so the batch waits for its `total`, or else for a marker that is sent behind them.
    pub async fn seal_published_batch(&self, name: &str, total: Option<u32>) -> Result<()> {
        JobKey::validate_name(name).map_err(|_| StoreError::no_batch(name))?;
        self.permit([Some(name)].into_iter()).await?;
        let query = sqlx::query(
            "INSERT INTO batches (name, sealed, in_broker, expected) VALUES ($1, true, true, $2)
             ON CONFLICT (name) DO UPDATE SET sealed = true, in_broker = true, expected = $2, marked_at = NULL",
        );
        query.bind(name).bind(total.map(i64::from)).execute(&self.pool).await?;
        Ok(())
    }

    /// The batches for which the caller is to publish a marker: the first, or another if the last
    /// has not arrived within five minutes.
    pub async fn batches_to_mark(&self) -> Result<Vec<String>> {
        let query = sqlx::query_scalar(
            "UPDATE batches SET marked_at = now()
             WHERE in_broker AND expected IS NULL AND coalesce(marked_at < now() - interval '5 minutes', true)
             RETURNING name",
        );
        Ok(query.fetch_all(&self.pool).await?)
    }

    /// Notes that the broker has delivered all that was published before the batch's marker.
    pub async fn marker_arrived(&self, name: &str) -> Result<()> {
        let query = "UPDATE batches SET in_broker = false, marked_at = now()
                     WHERE name = $1 AND in_broker AND expected IS NULL";
        sqlx::query(query).bind(name).execute(&self.pool).await?;
        Ok(())
    }

    /// Sends `batch.done` for each sealed batch whose last job has ended and been announced.
    /// After a marker, other workers get a moment to claim what was delivered just ahead of it.
    pub async fn announce_done_batches(&self) -> Result<()> {
        sqlx::query(NOTE_ALL_ARRIVED).execute(&self.pool).await?;
        let done: Vec<DoneBatch> = sqlx::query_as(DONE_BATCHES).fetch_all(&self.pool).await?;
        for batch in done {
            self.announce_done(batch).await?;
        }
        Ok(())
    }

    /// Changes nothing if another worker has announced the batch, or it has gained a job meanwhile.
    async fn announce_done(&self, batch: DoneBatch) -> Result<()> {
        let DoneBatch { name, announced, endings } = batch;
        let mut tx = self.pool.begin().await?;
        let mark = sqlx::query(
            "UPDATE batches SET announced = $3 WHERE name = $1 AND announced = $2 AND sealed",
        );
        let marked = mark.bind(&name).bind(announced).bind(endings).execute(&mut *tx).await?;
        if marked.rows_affected() == 0 {
            return Ok(());
        }
        let status = status_of(&mut tx, &name).await?;
        if status.counts.unfinished() != 0 {
            return Ok(());
        }
        let data = json!({
            "batch": name, "counts": status.counts, "checked": status.checked,
            "cost_usd": status.cost_usd,
        });
        let event = Event::named("batch.done", Some(&name), data);
        announce(&mut tx, &event, Some(&name), None, None).await?;
        Ok(tx.commit().await?)
    }
}
