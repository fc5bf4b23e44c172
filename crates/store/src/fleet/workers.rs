//! Which workers are alive.

use std::time::Duration;

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::Serialize;
use uuid::Uuid;

use crate::{Result, Store};

/// What a worker says of itself. Each heartbeat renews the lease on all of its jobs.
#[derive(Debug, Clone)]
pub struct Heartbeat<'a> {
    pub worker: Uuid,
    pub name: &'a str,
    pub judge: &'a str,
    pub profiles: &'a [String],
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
    /// Its own judge is paused.
    pub paused: bool,
    pub started_at: DateTime<Utc>,
    #[sqlx(rename = "renewed_at")]
    pub seen_at: DateTime<Utc>,
}

impl Store {
    /// Renews the worker's lease, and says whether it is to do the upkeep. That falls to the oldest
    /// worker that has over half of its lease left.
    pub async fn heartbeat(&self, beat: &Heartbeat<'_>) -> Result<bool> {
        let leads = sqlx::query_scalar(
            "WITH renewed AS (
                 INSERT INTO workers (worker, name, judge, concurrency, in_flight, renewed_at, lease_until, profiles)
                 VALUES ($1, $2, $3, $4, $5, now(), now() + $6, $7)
                 ON CONFLICT (worker) DO UPDATE
                 SET in_flight = $5, renewed_at = now(),
                     lease_until = greatest(workers.lease_until, excluded.lease_until)
             )
             SELECT NOT EXISTS (
                 SELECT FROM workers
                 WHERE worker < $1 AND lease_until - now() > now() - renewed_at
             )",
        )
        .bind(beat.worker)
        .bind(beat.name)
        .bind(beat.judge)
        .bind(beat.concurrency)
        .bind(beat.in_flight)
        .bind(beat.lease)
        .bind(beat.profiles)
        .fetch_one(&self.pool)
        .await?;
        Ok(leads)
    }

    /// Removes a worker that is stopping in good order. Its jobs go back to waiting, with no crash
    /// counted against them.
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

    /// The profiles that any live worker has.
    pub async fn profiles_of_workers(&self) -> Result<Vec<String>> {
        let query = "SELECT DISTINCT unnest(profiles) FROM workers WHERE lease_until > now()";
        Ok(sqlx::query_scalar(query).fetch_all(&self.pool).await?)
    }

    /// The live workers, oldest first.
    pub async fn workers(&self) -> Result<Vec<WorkerStatus>> {
        let query = sqlx::query_as(
            "SELECT *, EXISTS (SELECT FROM outages AS o WHERE (o.worker, o.judge) = (w.worker, w.judge)) AS paused
             FROM workers AS w WHERE lease_until > now() ORDER BY started_at",
        );
        Ok(query.fetch_all(&self.pool).await?)
    }
}
