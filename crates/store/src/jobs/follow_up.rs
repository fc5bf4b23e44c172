//! Following up on jobs and dead letters, for the API and the console.

use chrono::{DateTime, Utc};

use crate::letters::finding::ending_of;
use crate::{JobNo, LetterFilter, LetterStates, Result, Store};

/// A count of replayed jobs that are in the same state.
#[derive(Debug, Clone, sqlx::FromRow)]
pub struct ReplayedJobs {
    /// A verdict, `dead`, `cancelled` or `unfinished`.
    pub ending: String,
    /// The batch whose pause keeps them from running.
    pub paused_batch: Option<String>,
    pub count: i64,
}

impl Store {
    /// Those of the jobs that have a report, or will not start because their batch is paused.
    pub async fn at_rest_among(&self, jobs: &[JobNo]) -> Result<Vec<JobNo>> {
        let query = sqlx::query_scalar(
            "SELECT job FROM reports WHERE job = ANY ($1)
             UNION ALL SELECT job FROM runs WHERE job = ANY ($1) AND stage <> 'running'
                 AND (SELECT state = 'paused' FROM batches WHERE name = batch)",
        );
        Ok(query.bind(jobs).fetch_all(&self.pool).await?)
    }

    /// The database's clock, which stamps letters and actions.
    pub async fn now(&self) -> Result<DateTime<Utc>> {
        Ok(sqlx::query_scalar("SELECT clock_timestamp()").fetch_one(&self.pool).await?)
    }

    /// How many of the letters were discarded from `since` on.
    pub async fn count_discarded(
        &self,
        letters: &LetterFilter,
        since: DateTime<Utc>,
    ) -> Result<i64> {
        let discarded = LetterFilter { states: LetterStates::Discarded, ..letters.clone() };
        let mut query = discarded.select("count(*)");
        query.push(" AND closed_at >= ").push_bind(since);
        Ok(query.build_query_scalar().fetch_one(&self.pool).await?)
    }

    /// What has become of the jobs whose letters were replayed from `since` on.
    pub async fn replay_outcome(
        &self,
        letters: &LetterFilter,
        since: DateTime<Utc>,
    ) -> Result<Vec<ReplayedJobs>> {
        let replayed = LetterFilter { states: LetterStates::Replayed, ..letters.clone() };
        let mut query = replayed.select(concat!(
            "coalesce(",
            ending_of!("coalesce(copy, dead_letters.job)"),
            ", 'pruned') AS ending,
             (SELECT name FROM runs JOIN batches ON name = runs.batch AND batches.state = 'paused'
              WHERE job = coalesce(copy, dead_letters.job)) AS paused_batch,
             count(*)"
        ));
        query.push(" AND closed_at >= ").push_bind(since).push(" GROUP BY 1, 2 ORDER BY 3 DESC");
        Ok(query.build_query_as().fetch_all(&self.pool).await?)
    }
}
