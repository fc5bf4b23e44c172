//! Our batches at providers, from the intent to create one until its copies are deleted.

use std::time::Duration;

use chrono::{DateTime, Utc};
use uuid::Uuid;
use veriqueue_model::Tokens;

use super::requests::{lock_runs, settle};
use crate::batches::budget::{SpendingLimits, grant};
use crate::columns::{column, label};
use crate::grants::Asker;
use crate::{DailyCap, JobNo, Result, Store, UnsentCalls};

/// A group of calls at a provider's batch interface.
#[derive(Debug, Clone, sqlx::FromRow)]
pub struct Shipment {
    #[sqlx(rename = "shipment")]
    pub name: Uuid,
    /// How many calls it was sent with.
    pub size: i64,
    pub bytes: i64,
    /// The provider's id for the uploaded file, where it takes one.
    pub file: Option<String>,
    /// The provider's id for it; `None` if we have not heard whether it was created.
    pub remote: Option<String>,
    pub created_at: DateTime<Utc>,
    /// It holds an erased text, or no run waits for it any longer.
    pub is_unwanted: bool,
    /// Whether any of its requests is still without an answer.
    pub is_open: bool,
    /// The provider answered the request to create it with an error.
    pub create_failed: bool,
}

/// Whether the provider billed the calls that it gave no answer to.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Billed {
    No,
    /// They count under a budget, as a normal call that times out does.
    Perhaps,
    /// They count in any case.
    Probably,
}

/// What came back for one call.
pub struct ShipmentAnswer {
    pub call: Uuid,
    pub status: u16,
    pub body: String,
    pub tokens: Tokens,
    pub cost_usd: Option<f64>,
}

/// Audits the lost calls `$2` of the shipment `$1`, under the ids `$3`, at the most that they could
/// cost. Unless `$4`, only those with a reservation are audited.
const CHARGE: &str = r#"
    INSERT INTO calls (job, call, batch, id, revision, "check", attempt, repair, judge, prompt_version,
                       text_sha256, evidence_sha256, result, latency_ms, input_tokens,
                       cached_input_tokens, cache_write_tokens, output_tokens, reasoning_tokens, cost_usd)
    SELECT job, lost.id, batch, (SELECT id FROM jobs WHERE job = requests.job), revision, "check", attempt,
           repair, judge, prompt_version, text_sha256, evidence_sha256, 'unavailable', 0, 0, 0, 0, 0, 0, most_usd
    FROM unnest($2::uuid[], $3::uuid[]) AS lost (call, id) JOIN requests USING (call)
    WHERE shipment = $1 AND ($4 OR EXISTS (SELECT FROM reservations WHERE call = lost.call))
    ON CONFLICT DO NOTHING"#;

/// Puts those of the calls `$2` that are still unsent into the new shipment `$1`, and selects their
/// bodies.
///
/// - `reserved` sets their money aside, if the judge has a daily cap (`$4`) or the batch a budget.
/// - `recorded` adds the shipment, which is due to be looked at after `$3`.
const PACK: &str = "
    WITH packed AS (
        UPDATE requests SET shipment = $1 WHERE call = ANY (ARRAY(
            SELECT call FROM requests WHERE call = ANY ($2) AND num_nonnulls(shipment, status) = 0
            FOR UPDATE SKIP LOCKED
        ))
        RETURNING call, judge, batch, body, most_usd
    ), reserved AS (
        INSERT INTO reservations (call, usd, batch, judge, is_deferred)
        SELECT call, coalesce(most_usd, 0), batch, judge, true FROM packed
        WHERE $4 OR (SELECT budget_usd IS NOT NULL FROM batches WHERE name = batch)
        ON CONFLICT DO NOTHING
    ), recorded AS (
        INSERT INTO shipments (shipment, judge, batch, size, bytes, look_at)
        SELECT $1, judge, batch, count(*), sum(octet_length(body)), now() + $3 FROM packed GROUP BY 2, 3
    )
    SELECT call, body FROM packed";

/// Answers those of the calls `$2` that are still in the shipment `$1`. `$3` to `$7` are their
/// statuses, bodies, input tokens, output tokens and costs. `known` brings each reservation to the
/// true cost.
const STORE_ANSWERS: &str = "
    WITH known AS (
        UPDATE reservations SET usd = came.usd FROM unnest($2::uuid[], $7::float8[]) AS came (call, usd)
        WHERE reservations.call = came.call AND came.usd IS NOT NULL
    )
    UPDATE requests SET shipment = NULL, body = NULL, answered_at = now(), status = came.status,
           answer = CASE WHEN NOT is_moot THEN came.answer END,
           input_tokens = input, output_tokens = output, cost_usd = usd
    FROM unnest($2::uuid[], $3::integer[], $4::bytea[], $5::bigint[], $6::bigint[], $7::float8[])
         AS came (call, status, answer, input, output, usd)
    WHERE requests.call = came.call AND shipment IS NOT DISTINCT FROM $1";

/// Takes the calls `$2` out of the shipment `$1`, and frees their reservations. `$3` is the failure
/// that answers them, or null to leave them unsent.
const UNPACK: &str = "
    WITH taken AS (
        UPDATE requests SET shipment = NULL, answer = $3, body = CASE WHEN $3 IS NULL THEN body END,
               is_moot = is_moot OR ($3 IS NULL AND NOT (SELECT batch_api FROM batches WHERE name = batch)),
               status = CASE WHEN $3 IS NOT NULL THEN 503 END, answered_at = now()
        WHERE call = ANY ($2) AND shipment IS NOT DISTINCT FROM $1 RETURNING call
    )
    DELETE FROM reservations WHERE call = ANY (ARRAY(TABLE taken))";

impl Store {
    /// Records a shipment before it is sent, and returns it with its calls' bodies. It takes the
    /// calls that are still unsent and fit the budget and the cap, and sets their money aside. If
    /// nothing more is heard of it, it comes due after `patience`.
    pub async fn pack(
        &self,
        load: &UnsentCalls,
        cap: Option<DailyCap<'_>>,
        patience: Duration,
    ) -> Result<(Shipment, Vec<(Uuid, String)>)> {
        let name = Uuid::new_v4();
        let created_at = Utc::now();
        let mut tx = self.pool.begin().await?;
        let limits = SpendingLimits { batch: Some(&load.batch), cap };
        let allowance =
            grant(&mut tx, limits, &load.calls, &load.most_usd, Asker::BatchPoller).await?;
        let mut calls: Vec<(Uuid, String)> = sqlx::query_as(PACK)
            .bind(name)
            .bind(&load.calls[..allowance.granted])
            .bind(patience)
            .bind(cap.is_some())
            .fetch_all(&mut *tx)
            .await?;
        tx.commit().await?;
        calls.sort_by_key(|(call, _)| *call);
        let shipment = Shipment {
            name,
            size: calls.len() as i64,
            bytes: calls.iter().map(|(_, body)| body.len() as i64).sum(),
            file: None,
            remote: None,
            created_at,
            is_unwanted: false,
            is_open: true,
            create_failed: false,
        };
        Ok((shipment, calls))
    }

    /// Notes what the provider has said of a shipment, and when to look at it next. Returns false
    /// if another worker has given the shipment up.
    pub async fn track(
        &self,
        shipment: &Shipment,
        is_validating: bool,
        next_look: Duration,
    ) -> Result<bool> {
        let query = sqlx::query(
            "UPDATE shipments SET file = $2, remote = $3, is_validating = $4, look_at = now() + $5, misses = 0,
                    create_failed = $6
             WHERE shipment = $1 AND (remote IS NULL OR remote = $3)",
        );
        let query = query
            .bind(shipment.name)
            .bind(shipment.file.as_deref().map(label))
            .bind(shipment.remote.as_deref().map(label))
            .bind(is_validating)
            .bind(next_look)
            .bind(shipment.create_failed);
        Ok(query.execute(&self.pool).await?.rows_affected() > 0)
    }

    /// Notes that the provider knew nothing of a shipment, and says how often in a row it has not.
    pub async fn count_miss(&self, shipment: Uuid) -> Result<i32> {
        let query = sqlx::query_scalar(
            "UPDATE shipments SET misses = misses + 1 WHERE shipment = $1 RETURNING misses",
        );
        Ok(query.bind(shipment).fetch_optional(&self.pool).await?.unwrap_or_default())
    }

    /// The shipments to look at now. Each comes due again after `interval`.
    pub async fn due_shipments(&self, judge: &str, interval: Duration) -> Result<Vec<Shipment>> {
        let query = sqlx::query_as(
            "UPDATE shipments SET look_at = now() + $2 WHERE shipment = ANY (ARRAY(
                 SELECT shipment FROM shipments WHERE judge = $1 AND look_at <= now()
                 ORDER BY look_at LIMIT 20 FOR UPDATE SKIP LOCKED
             ))
             RETURNING shipment, size, bytes, file, remote, created_at, create_failed,
                 is_recalled OR NOT EXISTS (
                     SELECT FROM requests WHERE shipment = shipments.shipment AND NOT is_moot OFFSET 0
                 ) AS is_unwanted,
                 EXISTS (SELECT FROM requests WHERE shipment = shipments.shipment OFFSET 0) AS is_open",
        );
        Ok(query.bind(judge).bind(interval).fetch_all(&self.pool).await?)
    }

    /// The provider's ids for this judge's shipments, but for those that it may yet turn down.
    pub async fn accepted_shipments(&self, judge: &str) -> Result<Vec<String>> {
        let query = "SELECT remote FROM shipments WHERE judge = $1 AND remote IS NOT NULL AND NOT is_validating";
        Ok(sqlx::query_scalar(query).bind(judge).fetch_all(&self.pool).await?)
    }

    /// Has the poller look at a batch's shipments now, since they may no longer be wanted.
    pub(crate) async fn make_shipments_due(&self, batch: &str) -> Result<()> {
        let query = sqlx::query(
            "UPDATE shipments SET look_at = now() WHERE shipment = ANY (ARRAY(
                 SELECT shipment FROM shipments WHERE batch = $1 AND remote IS NOT NULL FOR UPDATE SKIP LOCKED
             ))",
        );
        query.bind(batch).execute(&self.pool).await?;
        Ok(())
    }

    /// Keeps the first answer to each of a shipment's calls, and wakes the runs that have all theirs.
    pub async fn store_answers(&self, shipment: Uuid, answers: &[ShipmentAnswer]) -> Result<()> {
        let calls = column(answers, |answer| answer.call);
        // A provider may claim any count, and one that overflowed would spoil the sums.
        let tokens = |count: fn(&Tokens) -> u64| {
            column(answers, |answer| count(&answer.tokens).min(u32::MAX.into()) as i64)
        };
        let mut tx = self.pool.begin().await?;
        let query = sqlx::query_scalar("SELECT DISTINCT job FROM requests WHERE call = ANY ($1)");
        let jobs: Vec<JobNo> = query.bind(&calls).fetch_all(&mut *tx).await?;
        lock_runs(&mut tx, &jobs).await?;
        sqlx::query(STORE_ANSWERS)
            .bind(shipment)
            .bind(&calls)
            .bind(column(answers, |answer| i32::from(answer.status)))
            .bind(column(answers, |answer| answer.body.as_bytes()))
            .bind(tokens(|tokens| tokens.input))
            .bind(tokens(|tokens| tokens.output))
            .bind(column(answers, |answer| answer.cost_usd))
            .execute(&mut *tx)
            .await?;
        settle(&mut tx, &jobs).await?;
        Ok(tx.commit().await?)
    }

    /// Takes the calls that have no answer out of a shipment.
    ///
    /// With a `failure`, that is their answer. Without one they are unsent again, at no cost to
    /// their jobs, or given up if their batch has gone over to normal calls. Those that count as
    /// `billed` are audited at the most that they could cost.
    pub async fn unpack(
        &self,
        shipment: Uuid,
        failure: Option<&str>,
        billed: Billed,
    ) -> Result<()> {
        loop {
            let mut tx = self.pool.begin().await?;
            let query =
                sqlx::query_as("SELECT job, call FROM requests WHERE shipment = $1 LIMIT 1000");
            let left: Vec<(JobNo, Uuid)> = query.bind(shipment).fetch_all(&mut *tx).await?;
            if left.is_empty() {
                return Ok(tx.commit().await?);
            }
            let (jobs, calls): (Vec<_>, Vec<_>) = left.into_iter().unzip();
            lock_runs(&mut tx, &jobs).await?;
            if billed != Billed::No {
                // A call that is sent again keeps its id for its answer's audit row.
                let ids =
                    column(&calls, |call| if failure.is_some() { *call } else { Uuid::now_v7() });
                let charge = sqlx::query(CHARGE).bind(shipment).bind(&calls).bind(ids);
                charge.bind(billed == Billed::Probably).execute(&mut *tx).await?;
            }
            sqlx::query(UNPACK)
                .bind(shipment)
                .bind(calls)
                .bind(failure.map(str::as_bytes))
                .execute(&mut *tx)
                .await?;
            settle(&mut tx, &jobs).await?;
            tx.commit().await?;
        }
    }

    /// Deletes a shipment that is unpacked, and of which the provider has no copy left.
    pub async fn forget_shipment(&self, shipment: Uuid) -> Result<()> {
        sqlx::query("DELETE FROM shipments WHERE shipment = $1")
            .bind(shipment)
            .execute(&self.pool)
            .await?;
        Ok(())
    }
}
