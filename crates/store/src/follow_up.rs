//! How jobs came out, for whoever waits on them.

use chrono::{DateTime, Utc};

use crate::columns::label;
use crate::{JobNo, Result, Store};

impl Store {
    /// Those of the jobs that have a report.
    pub async fn finished_among(&self, jobs: &[JobNo]) -> Result<Vec<JobNo>> {
        let query = sqlx::query_scalar("SELECT job FROM reports WHERE job = ANY ($1)");
        Ok(query.bind(jobs).fetch_all(&self.pool).await?)
    }

    /// The database's clock, which stamps letters and actions.
    pub async fn now(&self) -> Result<DateTime<Utc>> {
        Ok(sqlx::query_scalar("SELECT clock_timestamp()").fetch_one(&self.pool).await?)
    }

    /// How the letters that `actor` replayed between two times stand now: counts by verdict,
    /// `dead`, `cancelled`, `unfinished`, or `resubmitted` for a message that had no job.
    pub async fn replay_outcome(
        &self,
        actor: &str,
        since: DateTime<Utc>,
        until: DateTime<Utc>,
    ) -> Result<Vec<(String, i64)>> {
        let query = sqlx::query_as(
            "SELECT CASE WHEN job IS NULL THEN 'resubmitted' WHEN state = 'done' THEN verdict
                         ELSE coalesce(state, 'unfinished') END, count(*)
             FROM actions LEFT JOIN reports USING (job)
             WHERE action = 'replay' AND actor = $1 AND at BETWEEN $2 AND $3
             GROUP BY 1 ORDER BY 2 DESC",
        );
        Ok(query.bind(label(actor)).bind(since).bind(until).fetch_all(&self.pool).await?)
    }
}
