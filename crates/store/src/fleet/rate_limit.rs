//! One clock for each provider, from which all workers book their calls.

use std::time::Duration;

use crate::{Result, Store};

impl Store {
    /// Books the provider's next free period of this length, and says how soon it starts.
    pub async fn book_calls(&self, provider: &str, length: Duration) -> Result<Duration> {
        let starts_in: f64 = sqlx::query_scalar(
            "INSERT INTO rate_limits AS clock VALUES ($1, now() + make_interval(secs => $2))
             ON CONFLICT (provider) DO UPDATE
             SET free_at = greatest(clock.free_at, now()) + make_interval(secs => $2)
             RETURNING extract(epoch FROM free_at - clock_timestamp())::float8 - $2",
        )
        .bind(provider)
        .bind(length.as_secs_f64())
        .fetch_one(&self.pool)
        .await?;
        Ok(Duration::try_from_secs_f64(starts_in).unwrap_or_default())
    }
}
