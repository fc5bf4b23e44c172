//! Which workers are alive, and which judges they have stopped using.

use std::time::Duration;

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;
use sqlx::PgConnection;
use uuid::Uuid;
use veriqueue_core::event::Event;

use crate::columns::label;
use crate::outbox::announce;
use crate::{Result, Store};

/// What a worker says of itself. Each one renews the lease on all of its jobs.
#[derive(Debug, Clone)]
pub struct Heartbeat<'a> {
    pub worker: Uuid,
    pub name: &'a str,
    pub judge: &'a str,
    pub concurrency: i32,
    pub in_flight: i32,
    pub lease: Duration,
}

#[derive(Debug, Clone, Serialize, JsonSchema, sqlx::FromRow)]
pub struct WorkerStatus {
    pub worker: Uuid,
    /// Its host and process id.
    pub name: String,
    pub judge: String,
    pub concurrency: i32,
    pub in_flight: i32,
    /// It takes no bulk jobs, because its judge is down.
    pub paused: bool,
    pub started_at: DateTime<Utc>,
    pub seen_at: DateTime<Utc>,
}

#[derive(Debug, Clone, Serialize, JsonSchema, sqlx::FromRow)]
pub struct JudgeOutage {
    pub judge: String,
    pub message: String,
    pub since: DateTime<Utc>,
    /// How many workers have stopped using it.
    pub workers: i64,
}

impl Store {
    pub async fn heartbeat(&self, beat: &Heartbeat<'_>) -> Result<()> {
        sqlx::query(
            "INSERT INTO workers (worker, name, judge, concurrency, in_flight, seen_at, lease_until)
             VALUES ($1, $2, $3, $4, $5, now(), now() + $6)
             ON CONFLICT (worker) DO UPDATE
             SET in_flight = $5, seen_at = now(), lease_until = excluded.lease_until",
        )
        .bind(beat.worker)
        .bind(beat.name)
        .bind(beat.judge)
        .bind(beat.concurrency)
        .bind(beat.in_flight)
        .bind(beat.lease)
        .execute(&self.pool)
        .await?;
        Ok(())
    }

    /// Removes a worker that is stopping in good order, and hands back, blameless, what it holds.
    pub async fn retire(&self, worker: Uuid) -> Result<()> {
        let query = sqlx::query(
            "WITH gone AS (DELETE FROM workers WHERE worker = $1),
                  moot AS (DELETE FROM outages WHERE worker = $1)
             UPDATE runs SET stage = 'waiting', worker = NULL, token = NULL, alone = NULL
             WHERE job = ANY (ARRAY(
                 SELECT job FROM runs WHERE stage = 'running' AND worker = $1 ORDER BY job FOR UPDATE
             ))",
        );
        query.bind(worker).execute(&self.pool).await?;
        Ok(())
    }

    /// The live workers, oldest first.
    pub async fn workers(&self) -> Result<Vec<WorkerStatus>> {
        let query = sqlx::query_as(
            "SELECT *, EXISTS (SELECT FROM outages AS o WHERE (o.worker, o.judge) = (w.worker, w.judge)) AS paused
             FROM workers AS w WHERE lease_until > now() ORDER BY started_at",
        );
        Ok(query.fetch_all(&self.pool).await?)
    }

    pub async fn outages(&self) -> Result<Vec<JudgeOutage>> {
        let query = sqlx::query_as(
            "SELECT judge, max(message) AS message, min(since) AS since, count(*) AS workers
             FROM outages WHERE worker IN (SELECT worker FROM workers WHERE lease_until > now())
             GROUP BY judge ORDER BY judge",
        );
        Ok(query.fetch_all(&self.pool).await?)
    }

    /// Notes that a worker has stopped using a judge. The first to do so raises the alert.
    pub async fn judge_paused(&self, worker: Uuid, judge: &str, message: &str) -> Result<()> {
        let (judge, message) = (label(judge), label(message));
        let mut tx = self.pool.begin().await?;
        let first = pausers(&mut tx, &judge).await?.is_empty();
        let note = "INSERT INTO outages (judge, worker, message) VALUES ($1, $2, $3)
                    ON CONFLICT (judge, worker) DO UPDATE SET message = $3";
        sqlx::query(note).bind(&judge).bind(worker).bind(&message).execute(&mut *tx).await?;
        if first {
            let data = json!({ "judge": judge, "message": message });
            let event = Event::named("alert.judge_paused", Some(&judge), data);
            announce(&mut tx, &event, None, None, None).await?;
        }
        Ok(tx.commit().await?)
    }

    /// Notes that a worker uses a judge again. The last to do so says that the outage is over.
    pub async fn judge_resumed(&self, worker: Uuid, judge: &str) -> Result<()> {
        let judge = label(judge);
        let mut tx = self.pool.begin().await?;
        let last = pausers(&mut tx, &judge).await? == [worker];
        let forget = sqlx::query("DELETE FROM outages WHERE judge = $1 AND worker = $2");
        forget.bind(&judge).bind(worker).execute(&mut *tx).await?;
        if last {
            let event =
                Event::named("alert.judge_resumed", Some(&judge), json!({ "judge": judge }));
            announce(&mut tx, &event, None, None, None).await?;
        }
        Ok(tx.commit().await?)
    }
}

/// The workers that have paused the judge; no other can join or leave them before the commit.
async fn pausers(tx: &mut PgConnection, judge: &str) -> Result<Vec<Uuid>> {
    let turn = "SELECT pg_advisory_xact_lock('outages'::regclass::oid::bigint)";
    sqlx::query(turn).execute(&mut *tx).await?;
    let pausers = sqlx::query_scalar("SELECT worker FROM outages WHERE judge = $1").bind(judge);
    Ok(pausers.fetch_all(tx).await?)
}
