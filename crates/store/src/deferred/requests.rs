//! A run's deferred calls, from the run's side.

use sqlx::Row;
use sqlx::postgres::PgRow;
use uuid::Uuid;
use veriqueue_model::{CacheKey, Deferral, Returned};

use crate::columns::column;
use crate::connect::{Connection, wake};
use crate::{JobNo, Result, RunRow, Store, Wakeup};

const WITHDRAWN_AT_ONCE: usize = 1000;

/// Which of a run's requests to give up.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Withdraw {
    Unsent,
    /// Those that are at a provider too.
    Unanswered,
}

/// Adds a request for each call that has no live one. `$1` to `$13` are the first columns of the
/// insert, in order. `marked` notes that the runs have requests, and `wanted` gives each new judge a
/// row of `batch_pollers`.
const ADD: &str = r#"
    WITH marked AS (
        UPDATE runs SET has_requests = true WHERE job = ANY ($2) AND NOT has_requests
    ), wanted AS (
        INSERT INTO batch_pollers (judge) SELECT DISTINCT name FROM unnest($5::text[]) AS name
        WHERE NOT EXISTS (SELECT FROM batch_pollers WHERE judge = name) ORDER BY name ON CONFLICT DO NOTHING
    )
    INSERT INTO requests (call, job, cache_key, attempt, judge, "check", repair, prompt_version, text_sha256,
                          evidence_sha256, most_usd, params, body, batch, revision)
    SELECT DISTINCT ON (job, cache_key, attempt) new.*, run.*
    FROM unnest($1::uuid[], $2::bigint[], $3::uuid[], $4::integer[], $5::text[], $6::text[], $7::boolean[],
                $8::text[], $9::text[], $10::text[], $11::float8[], $12::text[], $13::text[])
         AS new (call, job, cache_key, attempt),
    LATERAL (SELECT batch, revision FROM runs WHERE job = new.job LIMIT 1) AS run
    WHERE NOT EXISTS (
        SELECT FROM requests
        WHERE job = new.job AND cache_key = new.cache_key AND attempt = new.attempt AND NOT is_moot OFFSET 0
    )"#;

/// Adds those of the calls that are not there yet, to runs that this transaction has locked.
pub(crate) async fn add_requests(tx: &mut Connection, calls: &[(JobNo, &Deferral)]) -> Result<()> {
    if calls.is_empty() {
        return Ok(());
    }
    sqlx::query(ADD)
        .bind(column(calls, |_| Uuid::now_v7()))
        .bind(column(calls, |(job, _)| *job))
        .bind(column(calls, |(_, call)| Uuid::from_bytes(call.key.0)))
        .bind(column(calls, |(_, call)| call.record.attempt as i32))
        .bind(column(calls, |(_, call)| call.record.judge.as_str()))
        .bind(column(calls, |(_, call)| call.record.check.as_str()))
        .bind(column(calls, |(_, call)| call.record.repair))
        .bind(column(calls, |(_, call)| call.record.prompt_version.as_str()))
        .bind(column(calls, |(_, call)| call.record.text_sha256.as_str()))
        .bind(column(calls, |(_, call)| call.record.evidence_sha256.as_deref()))
        .bind(column(calls, |(_, call)| call.record.cost_usd))
        .bind(column(calls, |(_, call)| call.params.as_str()))
        .bind(column(calls, |(_, call)| call.body.as_str()))
        .execute(tx)
        .await?;
    Ok(())
}

pub(crate) async fn lock_runs(tx: &mut Connection, jobs: &[JobNo]) -> Result<()> {
    let lock = sqlx::query("SELECT FROM runs WHERE job = ANY ($1) ORDER BY job FOR UPDATE");
    lock.bind(jobs).execute(tx).await?;
    Ok(())
}

/// After a change to these jobs' requests: drops the moot ones, and wakes each run that has all
/// of its answers.
pub(crate) async fn settle(tx: &mut Connection, jobs: &[JobNo]) -> Result<()> {
    sqlx::query("SELECT settle_requests($1)").bind(jobs).execute(&mut *tx).await?;
    // `|| ''` keeps the planner on the primary key, and off the index of all deferred runs.
    let waking = sqlx::query(
        "UPDATE runs SET stage = 'waiting', deferred_at = NULL
         WHERE job = ANY ($1) AND stage || '' = 'deferred' AND NOT EXISTS (
             SELECT FROM requests WHERE job = runs.job AND status IS NULL AND NOT is_moot OFFSET 0
         )",
    );
    waking.bind(jobs).execute(&mut *tx).await?;
    wake(tx, Wakeup::Jobs).await
}

impl Store {
    /// What has come back for a run's deferred calls.
    pub async fn returned(&self, run: &RunRow) -> Result<Vec<Returned>> {
        let query = sqlx::query(
            "SELECT call, cache_key, attempt, params, status, answer, judge, \"check\",
                    (1000 * extract(epoch FROM answered_at - created_at))::bigint AS latency_ms,
                    EXISTS (SELECT FROM calls WHERE job = $1 AND call = requests.call) AS is_audited
             FROM requests WHERE job = $1 AND status IS NOT NULL AND NOT is_moot",
        );
        Ok(query.bind(run.job).try_map(read_returned).fetch_all(&self.pool).await?)
    }

    /// Gives up a batch's requests, so that its runs ask anew.
    pub(crate) async fn withdraw_requests(&self, batch: &str, which: Withdraw) -> Result<()> {
        let query =
            sqlx::query_scalar("SELECT job FROM runs WHERE batch = $1 AND deferred_at IS NOT NULL");
        let waiting: Vec<JobNo> = query.bind(batch).fetch_all(&self.pool).await?;
        self.withdraw(&waiting, which).await?;
        self.make_shipments_due(batch).await
    }

    /// Gives up the unsent calls of the runs that have one for this judge, so that they ask anew.
    pub async fn withdraw_unsent(&self, judge: &str) -> Result<()> {
        let query = sqlx::query_scalar(
            "SELECT DISTINCT job FROM requests WHERE judge = $1 AND shipment IS NULL AND status IS NULL",
        );
        let waiting: Vec<JobNo> = query.bind(judge).fetch_all(&self.pool).await?;
        self.withdraw(&waiting, Withdraw::Unsent).await
    }

    async fn withdraw(&self, jobs: &[JobNo], which: Withdraw) -> Result<()> {
        for jobs in jobs.chunks(WITHDRAWN_AT_ONCE) {
            let mut tx = self.pool.begin().await?;
            lock_runs(&mut tx, jobs).await?;
            let withdraw = sqlx::query(
                "UPDATE requests SET is_moot = true, body = NULL
                 WHERE job = ANY ($1) AND status IS NULL AND ($2 OR shipment IS NULL)",
            );
            withdraw.bind(jobs).bind(which == Withdraw::Unanswered).execute(&mut *tx).await?;
            settle(&mut tx, jobs).await?;
            tx.commit().await?;
        }
        Ok(())
    }
}

fn read_returned(row: PgRow) -> sqlx::Result<Returned> {
    Ok(Returned {
        call: row.try_get("call")?,
        key: CacheKey(row.try_get::<Uuid, _>("cache_key")?.into_bytes()),
        judge: row.try_get("judge")?,
        check: row.try_get("check")?,
        attempt: row.try_get::<i32, _>("attempt")? as u32,
        params: row.try_get("params")?,
        status: row.try_get::<i32, _>("status")? as u16,
        body: row.try_get("answer")?,
        latency_ms: row.try_get::<i64, _>("latency_ms")?.try_into().unwrap_or(u32::MAX),
        is_audited: row.try_get("is_audited")?,
    })
}
