//! Chooses which stored jobs get a message next: a bounded window of each batch, in turn.

use std::time::Duration;

use veriqueue_core::Priority;

use crate::{JobNo, Result, Store, Terms};

/// The window is what the live workers can hold, shared equally by the batches that have jobs
/// waiting. `BETWEEN` keeps the planner on the index that starts with the stage.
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
        SELECT job, priority, row_number() OVER (PARTITION BY batch, priority ORDER BY job) AS turn
        FROM shares, LATERAL (
            SELECT job FROM runs
            WHERE stage = 'waiting' AND priority = shares.priority
              AND batch BETWEEN shares.batch AND shares.batch
            ORDER BY batch, job LIMIT greatest(room, 0) FOR UPDATE SKIP LOCKED
        ) AS next
    ), sent AS (
        UPDATE runs SET stage = 'sent', due_at = now()
        WHERE job = ANY (ARRAY(SELECT job FROM picked))
    )
    SELECT job, priority = 'interactive' FROM picked ORDER BY turn, job";

impl Store {
    /// Marks the next jobs as sent, for the caller to publish in this order.
    pub async fn feed(&self) -> Result<Vec<(JobNo, Priority)>> {
        let fed: Vec<(JobNo, bool)> = sqlx::query_as(FEED).fetch_all(&self.pool).await?;
        let priority =
            |interactive| if interactive { Priority::Interactive } else { Priority::Bulk };
        Ok(fed.into_iter().map(|(job, interactive)| (job, priority(interactive))).collect())
    }

    /// Has jobs fed again whose message has not come up for `patience`. A spare one does no harm.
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

    /// Feeds none of a batch's jobs for a while, if every worker has paused `judge`, and `terms`,
    /// which chose it, are the batch's own and not just a replay's.
    pub async fn hold_batch(
        &self,
        batch: &str,
        terms: &Terms,
        judge: &str,
        duration: Duration,
    ) -> Result<()> {
        let query = sqlx::query(
            "UPDATE batches SET held_until = now() + $2
             WHERE name = $1 AND coalesce(held_until < now(), true)
               AND (judge, profile) IS NOT DISTINCT FROM ($3, $4)
               AND NOT EXISTS (
                   SELECT FROM workers WHERE lease_until > now()
                   AND worker NOT IN (SELECT worker FROM outages WHERE judge = $5)
               )",
        );
        let query = query.bind(batch).bind(duration).bind(&terms.judge).bind(&terms.profile);
        query.bind(judge).execute(&self.pool).await?;
        Ok(())
    }
}
