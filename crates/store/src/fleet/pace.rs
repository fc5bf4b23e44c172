//! The whole fleet at a glance.

use crate::{BatchStatus, Result, Store};

#[derive(Debug, Clone, Copy, sqlx::FromRow)]
pub struct FleetPace {
    /// Over the last minute, or the last 5,000 events if they took less.
    pub jobs_per_second: f64,
    /// Of every call ever made to a model with a known price.
    pub cost_usd: f64,
    pub unpriced_calls: i64,
}

impl Store {
    pub async fn pace(&self) -> Result<FleetPace> {
        let query = sqlx::query_as(
            "SELECT (SELECT count(*) FILTER (WHERE routing_key LIKE 'job.%' AND age < 60)
                            / greatest(least(max(age), 60), 1)
                     FROM (SELECT routing_key, extract(epoch FROM now() - at)::float8 AS age
                           FROM events WHERE event > (SELECT last_event()) - 5000
                           ORDER BY event DESC LIMIT 5000) AS recent) AS jobs_per_second,
                    coalesce(sum(amount) FILTER (WHERE bucket = 'cost_usd'), 0)::float8 AS cost_usd,
                    coalesce(sum(amount) FILTER (WHERE bucket = 'unpriced_calls'), 0)::bigint AS unpriced_calls
             FROM counts WHERE bucket IN ('cost_usd', 'unpriced_calls')",
        );
        Ok(query.fetch_one(&self.pool).await?)
    }

    pub async fn batch_count(&self) -> Result<i64> {
        Ok(sqlx::query_scalar("SELECT count(*) FROM batches").fetch_one(&self.pool).await?)
    }

    /// Up to `most` batches whose names hold `part`: those with unfinished jobs, then the newest.
    pub async fn busiest_batches(
        &self,
        part: &str,
        skipped: i64,
        most: i64,
    ) -> Result<Vec<BatchStatus>> {
        let query = sqlx::query_scalar(
            "SELECT name FROM batches WHERE strpos(lower(name), lower($2)) > 0
             ORDER BY name IN (
                 SELECT batch FROM counts WHERE bucket LIKE '%.%' GROUP BY batch HAVING sum(amount) > 0
             ) DESC, created_at DESC, name
             LIMIT $1 OFFSET $3",
        );
        let names: Vec<String> =
            query.bind(most).bind(part).bind(skipped).fetch_all(&self.pool).await?;
        let mut batches = Vec::with_capacity(names.len());
        for name in names {
            batches.push(self.batch(&name).await?);
        }
        Ok(batches)
    }
}
