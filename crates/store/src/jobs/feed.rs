//! Chooses which stored jobs get a message next: a bounded window of each batch, in turn.

use std::time::Duration;

use veriqueue_model::Priority;

use crate::columns::label;
use crate::{JobNo, Result, RunOptions, Store};

/// Marks the next waiting jobs as sent, and selects them.
///
/// - `lanes` is each batch and priority that has jobs waiting, with how many it has been sent.
/// - `shares` gives each lane of an active batch that is not on hold its `room`: an equal share of
///   the live workers' slots, less what was sent.
/// - `picked` fills that room from the lane's first jobs, the `heads`. Later jobs that share a long
///   source with a head go with it, while the provider has the source cached. The head goes last,
///   so the source keeps its turn until they are all fed.
/// - The lanes take turns in the result.
///
/// `BETWEEN` keeps the planner on the index that starts with the stage.
const FEED: &str = "
    WITH lanes AS (
        SELECT batch, split_part(bucket, '.', 2) AS priority,
               coalesce(sum(amount) FILTER (WHERE bucket LIKE 'sent.%'), 0) AS sent
        FROM counts
        WHERE bucket IN ('waiting.bulk', 'waiting.interactive', 'sent.bulk', 'sent.interactive')
        GROUP BY 1, 2
        HAVING sum(amount) FILTER (WHERE bucket LIKE 'waiting.%') > 0
    ), shares AS (
        SELECT batch, priority, ceil(
            (SELECT greatest(sum(concurrency), 16) FROM workers WHERE lease_until > now())::numeric
            / count(*) OVER (PARTITION BY priority)
        ) - sent AS room
        FROM lanes
        WHERE (SELECT state = 'active' AND coalesce(held_until < now(), true)
               FROM batches WHERE name = batch)
    ), picked AS (
        SELECT job, priority, row_number() OVER (PARTITION BY batch, priority ORDER BY head, job) AS turn
        FROM shares, LATERAL (
            SELECT kin.job, head
            FROM (
                SELECT min(job) AS head, source FROM (
                    SELECT job, source FROM runs
                    WHERE stage = 'waiting' AND priority = shares.priority
                      AND batch BETWEEN shares.batch AND shares.batch
                    ORDER BY batch, job LIMIT greatest(room, 0) FOR UPDATE SKIP LOCKED
                ) AS first
                GROUP BY source, CASE WHEN source IS NULL THEN job END ORDER BY head
            ) AS heads, LATERAL (
                SELECT job FROM (
                    SELECT job FROM runs
                    WHERE heads.source IS NOT NULL AND stage = 'waiting'
                      AND source BETWEEN heads.source AND heads.source AND job - head BETWEEN 1 AND 100000
                    ORDER BY source, job LIMIT greatest(room, 0) FOR UPDATE SKIP LOCKED
                ) AS sharers
                UNION ALL SELECT head
            ) AS kin
            LIMIT greatest(room, 0)
        ) AS next
    ), sent AS (
        UPDATE runs SET stage = 'sent', due_at = now()
        WHERE job = ANY (ARRAY(SELECT job FROM picked))
    )
    SELECT job, priority, coalesce((SELECT octet_length(body) FROM jobs WHERE job = picked.job), 0) AS bytes
    FROM picked ORDER BY turn, job";

/// A job that is to get a message.
#[derive(sqlx::FromRow)]
pub struct JobToPublish {
    pub job: JobNo,
    #[sqlx(try_from = "String")]
    pub priority: Priority,
    #[sqlx(try_from = "i32")]
    pub bytes: u32,
}

/// Puts the batch `$1` on hold for `$2`, because the judge `$5` is paused, or a worker lacks `$6`,
/// or with neither because it is crowded.
///
/// - `able` is the live workers that could run its jobs.
/// - It `holds` if there is none, it is not on hold already, the run is no replay (`$3`), and the
///   batch still has the run's judge `$7` and profile `$4`.
/// - It `tells` what is lacking, for `status` to show, unless that was noted a moment ago.
const HOLD: &str = "
    WITH able AS (
        SELECT FROM workers WHERE lease_until > now() AND CASE
            WHEN $5::text IS NOT NULL THEN worker NOT IN (SELECT worker FROM outages WHERE judge = $5)
            WHEN $6::text IS NOT NULL THEN $4::text IS NULL OR $4 = ANY (profiles)
            ELSE false END
    ), verdict AS (
        SELECT NOT $3 AND (judge, profile) IS NOT DISTINCT FROM ($7, $4) AND NOT EXISTS (SELECT FROM able)
               AND coalesce(held_until < now(), true) AS holds,
               $6 IS NOT NULL AND coalesce(lack_until < now() + interval '8 seconds', true) AS tells
        FROM batches WHERE name = $1
    )
    UPDATE batches SET held_until = CASE WHEN holds THEN now() + $2 ELSE held_until END,
                       lack = coalesce($6, lack),
                       lack_until = CASE WHEN $6 IS NULL THEN lack_until
                                         ELSE now() + $2 + interval '10 seconds' END
    FROM verdict WHERE name = $1 AND (holds OR tells)";

impl Store {
    /// Marks the next jobs as sent, for the caller to publish in this order.
    pub async fn feed(&self) -> Result<Vec<JobToPublish>> {
        Ok(sqlx::query_as(FEED).fetch_all(&self.pool).await?)
    }

    /// Puts jobs back to waiting if their message has not arrived within `patience`, so that they
    /// get another. A spare message does no harm. Returns how many.
    pub async fn presume_lost(&self, priority: Priority, patience: Duration) -> Result<u64> {
        let query = sqlx::query(
            "UPDATE runs SET stage = 'waiting', due_at = NULL
             WHERE job = ANY (ARRAY(
                 SELECT job FROM runs WHERE stage = 'sent' AND priority = $1 AND due_at < now() - $2
                 FOR UPDATE SKIP LOCKED
             ))",
        );
        Ok(query.bind(priority.as_str()).bind(patience).execute(&self.pool).await?.rows_affected())
    }

    /// Feeds none of a batch's jobs for a while, if no worker could run them either, and `options`
    /// are the batch's own and not just a replay's.
    pub async fn hold_batch(
        &self,
        batch: &str,
        options: &RunOptions,
        why: HoldReason<'_>,
        duration: Duration,
    ) -> Result<()> {
        let mut paused_judge = None;
        let mut lack = None;
        match why {
            HoldReason::Paused(judge) => paused_judge = Some(judge),
            HoldReason::Lacking(what) => lack = Some(label(what)),
            HoldReason::Crowded => {}
        }
        let profile = options.replay_profile.as_ref().or(options.profile.as_ref());
        let is_replay = options.replay_judge.is_some() || options.replay_profile.is_some();
        sqlx::query(HOLD)
            .bind(batch)
            .bind(duration)
            .bind(is_replay)
            .bind(profile)
            .bind(paused_judge)
            .bind(lack)
            .bind(&options.judge)
            .execute(&self.pool)
            .await?;
        Ok(())
    }
}

/// Why a worker cannot run a batch's jobs for now.
#[derive(Debug, Clone, Copy)]
pub enum HoldReason<'a> {
    /// This judge is paused.
    Paused(&'a str),
    /// What its settings lack, which `status` then tells.
    Lacking(&'a str),
    /// Enough of the jobs are already waiting for their judge, or for money.
    Crowded,
}
