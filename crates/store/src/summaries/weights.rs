//! How much each job of a sample counts in its batch's rates.

use crate::columns::column;
use crate::{JobNo, Result, Store};

impl Store {
    /// A job with `None` is no longer of a sample, as when the whole corpus is submitted after one.
    pub async fn set_sample_weights(&self, weights: &[(JobNo, Option<f64>)]) -> Result<()> {
        if weights.is_empty() {
            return Ok(());
        }
        let query = sqlx::query(
            "WITH given AS (
                 SELECT DISTINCT ON (job) * FROM unnest($1::bigint[], $2::float8[]) AS given (job, weight)
             ), unweighted AS (
                 DELETE FROM sample_weights WHERE job = ANY (ARRAY(SELECT job FROM given WHERE weight IS NULL))
             )
             INSERT INTO sample_weights
             SELECT job, batch, weight FROM given JOIN jobs USING (job) WHERE weight IS NOT NULL ORDER BY job
             ON CONFLICT (job) DO UPDATE SET weight = excluded.weight",
        );
        let query = query.bind(column(weights, |(job, _)| *job));
        query.bind(column(weights, |(_, weight)| *weight)).execute(&self.pool).await?;
        Ok(())
    }

    /// Gives the copies that a recheck made the weights of their originals.
    pub(crate) async fn copy_sample_weights(&self, old: &str, new: &str) -> Result<()> {
        let query = sqlx::query(
            "INSERT INTO sample_weights
             SELECT copy.job, copy.batch, weight FROM sample_weights
             JOIN jobs AS original USING (job) JOIN jobs AS copy ON copy.batch = $2 AND copy.id = original.id
             WHERE sample_weights.batch = $1 ON CONFLICT DO NOTHING",
        );
        query.bind(old).bind(new).execute(&self.pool).await?;
        Ok(())
    }
}
