//! Which judges the workers have stopped using, and the alerts that tell of it.

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;
use uuid::Uuid;
use veriqueue_model::event::Event;

use crate::columns::label;
use crate::connect::{Connection, wake};
use crate::events::outbox::announce;
use crate::{Result, Store, Wakeup};

#[derive(Debug, Clone, Serialize, JsonSchema, sqlx::FromRow)]
pub struct JudgeOutage {
    pub judge: String,
    pub message: String,
    pub since: DateTime<Utc>,
    /// How many workers have stopped using it; 0 if it is only its batch interface that fails.
    pub workers: i64,
}

/// What a worker whose own judge is paused needs to know of the fleet.
#[derive(Debug, Clone, Copy, sqlx::FromRow)]
pub struct FleetHealth {
    /// Another worker's own judge is not paused.
    pub has_healthy_peer: bool,
    /// A batch that producers may still be publishing to has a judge or a profile of its own.
    pub has_other_batches: bool,
}

impl Store {
    pub async fn outages(&self) -> Result<Vec<JudgeOutage>> {
        let query = sqlx::query_as(
            "SELECT judge, max(message) AS message, min(since) AS since, count(*) AS workers
             FROM outages WHERE worker IN (SELECT worker FROM workers WHERE lease_until > now())
             GROUP BY judge
             UNION ALL SELECT judge, outage, outage_since, 0 FROM batch_pollers WHERE outage IS NOT NULL
             ORDER BY judge",
        );
        Ok(query.fetch_all(&self.pool).await?)
    }

    pub async fn fleet_health(&self, worker: Uuid) -> Result<FleetHealth> {
        let query = sqlx::query_as(
            "SELECT EXISTS (
                 SELECT FROM workers WHERE lease_until > now() AND worker <> $1
                 AND (worker, judge) NOT IN (SELECT worker, judge FROM outages)
             ) AS has_healthy_peer, EXISTS (
                 SELECT FROM batches
                 WHERE state = 'active' AND (in_broker OR NOT sealed) AND coalesce(judge, profile) IS NOT NULL
             ) AS has_other_batches",
        );
        Ok(query.bind(worker).fetch_one(&self.pool).await?)
    }

    /// The judges that are still said to be paused, though the workers that paused them are gone.
    pub async fn orphaned_alerts(&self) -> Result<Vec<String>> {
        let query = sqlx::query_scalar(
            "SELECT judge FROM paused_judges
             EXCEPT SELECT outages.judge FROM outages JOIN workers USING (worker) WHERE lease_until > now()",
        );
        Ok(query.fetch_all(&self.pool).await?)
    }

    /// Notes that a worker has stopped using a judge. The first to do so raises the alert.
    pub async fn judge_paused(&self, worker: Uuid, judge: &str, message: &str) -> Result<()> {
        let judge = label(judge);
        let message = label(message);
        let mut tx = self.pool.begin().await?;
        let is_alone = lock_and_count_others(&mut tx, &judge, worker).await? == 0;
        let note = sqlx::query(
            "WITH noted AS (
                 INSERT INTO outages (judge, worker, message) VALUES ($1, $2, $3)
                 ON CONFLICT (judge, worker) DO UPDATE SET message = $3
             )
             INSERT INTO paused_judges VALUES ($1) ON CONFLICT DO NOTHING",
        );
        let noted = note.bind(&judge).bind(worker).bind(&message).execute(&mut *tx).await?;
        let is_news = noted.rows_affected() > 0;
        if is_alone && is_news {
            announce_judge_paused(&mut tx, &judge, &message).await?;
        }
        Ok(tx.commit().await?)
    }

    /// Notes that a worker can use a judge again, and wakes the runs that wait for one. The last
    /// worker to do so says that the outage is over.
    pub async fn judge_resumed(&self, worker: Uuid, judge: &str) -> Result<()> {
        let judge = label(judge);
        let mut tx = self.pool.begin().await?;
        let is_last = lock_and_count_others(&mut tx, &judge, worker).await? == 0;
        let forget = sqlx::query(
            "WITH own AS (DELETE FROM outages WHERE judge = $1 AND worker = $2),
                  woken AS (
                      UPDATE runs SET due_at = now() WHERE job = ANY (ARRAY(
                          SELECT job FROM runs WHERE stage = 'retrying' AND awaits_judge FOR UPDATE SKIP LOCKED
                      ))
                  )
             DELETE FROM paused_judges WHERE judge = $1 AND $3",
        );
        let forgotten = forget.bind(&judge).bind(worker).bind(is_last).execute(&mut *tx).await?;
        if forgotten.rows_affected() > 0 {
            announce_judge_resumed(&mut tx, &judge).await?;
        }
        wake(&mut tx, Wakeup::Jobs).await?;
        Ok(tx.commit().await?)
    }
}

/// How many other live workers have paused the judge. The lock keeps that number true until the
/// commit.
async fn lock_and_count_others(tx: &mut Connection, judge: &str, worker: Uuid) -> Result<i64> {
    let lock = "SELECT pg_advisory_xact_lock('outages'::regclass::oid::bigint)";
    sqlx::query(lock).execute(&mut *tx).await?;
    let count = sqlx::query_scalar(
        "SELECT count(*) FROM outages JOIN workers USING (worker)
         WHERE outages.judge = $1 AND worker <> $2 AND lease_until > now()",
    );
    Ok(count.bind(judge).bind(worker).fetch_one(tx).await?)
}

pub(crate) async fn announce_judge_paused(
    tx: &mut Connection,
    judge: &str,
    message: &str,
) -> Result<()> {
    let data = json!({ "judge": judge, "message": message });
    let event = Event::named("alert.judge_paused", Some(judge), data);
    announce(tx, &event, None, None, None).await
}

pub(crate) async fn announce_judge_resumed(tx: &mut Connection, judge: &str) -> Result<()> {
    let event = Event::named("alert.judge_resumed", Some(judge), json!({ "judge": judge }));
    announce(tx, &event, None, None, None).await
}
