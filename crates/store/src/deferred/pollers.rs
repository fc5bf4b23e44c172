//! Whose turn it is to deal with a judge's batch interface, and what is ready to be sent.

use std::time::Duration;

use uuid::Uuid;

use crate::columns::label;
use crate::{Result, Store};

/// Under Gemini's limit for a batch that is sent inline, and little for a worker to hold.
const MOST_BYTES: i64 = 16 << 20;
const MOST_REQUESTS: i64 = 10_000;
/// OpenAI tells of a full queue only after it has taken a batch, so few are sent unconfirmed.
const MOST_VALIDATING: i64 = 4;

/// Requests of one batch that should go together.
#[derive(Debug, sqlx::FromRow)]
pub struct UnsentCalls {
    pub batch: String,
    pub calls: Vec<Uuid>,
    pub most_usd: Vec<Option<f64>>,
}

/// Selects, for each active batch, the unsent calls to the judge `$1` that should be shipped now.
///
/// - `poller` is empty while the judge is to be sent nothing, or has `$5` shipments that the
///   provider may yet turn down.
/// - `load` is the batch's first calls: up to `$4` of them, within the judge's own limit or else
///   `$3` bytes, but at least one. Earlier jobs go first, so that a budget finishes the jobs that
///   it began.
/// - A load goes once it is full, or has waited for `$2`, or its batch has nothing more to add.
const UNSENT_CALLS: &str = "
    WITH poller AS (
        SELECT coalesce(most_bytes, $3) AS most_bytes FROM batch_pollers
        WHERE judge = $1 AND quiet_until <= now()
          AND (SELECT count(*) FROM shipments WHERE judge = $1 AND is_validating) < $5
    )
    SELECT batch, calls, most_usd
    FROM poller, (SELECT batch FROM counts WHERE bucket = 'deferred.bulk' GROUP BY batch HAVING sum(amount) > 0) AS open,
    LATERAL (
        SELECT sealed AND NOT in_broker AS is_sealed
        FROM batches WHERE name = open.batch AND state = 'active' LIMIT 1
    ) AS orders,
    LATERAL (
        SELECT array_agg(call ORDER BY job, call) FILTER (WHERE fits) AS calls,
               array_agg(most_usd ORDER BY job, call) FILTER (WHERE fits) AS most_usd,
               count(*) = $4 OR NOT bool_and(fits) OR min(created_at) < now() - $2 AS is_due
        FROM (
            SELECT job, call, most_usd, created_at, row_number() OVER so_far = 1 OR sum(bytes) OVER so_far <= most_bytes AS fits
            FROM (
                SELECT job, call, most_usd, created_at, octet_length(body) + 128 AS bytes FROM requests
                WHERE judge = $1 AND batch = open.batch AND shipment IS NULL AND status IS NULL
                ORDER BY job, call LIMIT $4
            ) AS unsent
            WINDOW so_far AS (ORDER BY job, call)
        ) AS sized
    ) AS load
    WHERE calls IS NOT NULL AND (is_due OR (is_sealed AND 0 = (
        SELECT coalesce(sum(amount), 0) FROM counts
        WHERE batch = open.batch AND bucket IN ('waiting.bulk', 'sent.bulk', 'running.bulk')
    )))
    ORDER BY calls[1]";

impl Store {
    /// Makes this worker the poller of each judge that has work due and no live poller, except the
    /// judges in `others`. Returns those whose turn it has.
    pub async fn take_poller_turns(&self, worker: Uuid, others: &[String]) -> Result<Vec<String>> {
        let query = sqlx::query_scalar(
            "UPDATE batch_pollers SET worker = $1
             WHERE judge <> ALL ($2) AND (worker IS NULL OR worker = $1 OR NOT is_alive(worker)) AND (
                 (SELECT min(look_at) FROM shipments WHERE judge = batch_pollers.judge) <= now()
                 OR (quiet_until <= now() AND (
                     SELECT true FROM requests
                     WHERE judge = batch_pollers.judge AND shipment IS NULL AND status IS NULL LIMIT 1
                 ))
             )
             RETURNING judge",
        );
        Ok(query.bind(worker).bind(others).fetch_all(&self.pool).await?)
    }

    pub async fn end_poller_turn(&self, judge: &str, worker: Uuid) -> Result<()> {
        let query =
            sqlx::query("UPDATE batch_pollers SET worker = NULL WHERE judge = $1 AND worker = $2");
        query.bind(judge).bind(worker).execute(&self.pool).await?;
        Ok(())
    }

    /// The calls to ship now, for each active batch that has some ready. None is kept waiting for
    /// more than `patience`.
    pub async fn unsent_calls(&self, judge: &str, patience: Duration) -> Result<Vec<UnsentCalls>> {
        let query = sqlx::query_as(UNSENT_CALLS).bind(judge).bind(patience).bind(MOST_BYTES);
        Ok(query.bind(MOST_REQUESTS).bind(MOST_VALIDATING).fetch_all(&self.pool).await?)
    }

    /// Sends nothing to this judge for a while.
    pub async fn keep_quiet(&self, judge: &str, duration: Duration) -> Result<()> {
        let query = "UPDATE batch_pollers SET quiet_until = greatest(quiet_until, now() + $2) WHERE judge = $1";
        sqlx::query(query).bind(judge).bind(duration).execute(&self.pool).await?;
        Ok(())
    }

    /// Makes `status` show a problem with the judge's batch interface for a while.
    pub async fn tell_problem(&self, judge: &str, problem: &str, duration: Duration) -> Result<()> {
        let query =
            "UPDATE batch_pollers SET problem = $2, problem_until = now() + $3 WHERE judge = $1";
        sqlx::query(query)
            .bind(judge)
            .bind(label(problem))
            .bind(duration)
            .execute(&self.pool)
            .await?;
        Ok(())
    }

    /// Makes the next shipments half the size of one that was turned down.
    pub async fn halve_shipments(&self, judge: &str, refused_bytes: i64) -> Result<()> {
        let query = sqlx::query(
            "UPDATE batch_pollers SET most_bytes = greatest($2 / 2, 1000) WHERE judge = $1",
        );
        query.bind(judge).bind(refused_bytes).execute(&self.pool).await?;
        Ok(())
    }

    /// Notes that a shipment has run, so the provider has room again. Shipments that were halved
    /// may grow by a quarter.
    pub async fn made_room(&self, judge: &str) -> Result<()> {
        let query = sqlx::query(
            "UPDATE batch_pollers SET quiet_until = now(), problem = NULL,
                    most_bytes = CASE WHEN most_bytes * 5 / 4 < $2 THEN most_bytes * 5 / 4 END
             WHERE judge = $1",
        );
        query.bind(judge).bind(MOST_BYTES).execute(&self.pool).await?;
        Ok(())
    }
}
