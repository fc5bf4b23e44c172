//! The batch interfaces that take nothing for now, and the alerts that tell of it.
//!
//! Normal calls to the same judge may still work, so a probe cannot show when such an outage ends.

use std::time::Duration;

use crate::columns::label;
use crate::fleet::outages::{announce_judge_paused, announce_judge_resumed};
use crate::{Result, Shipment, Store};

#[derive(Debug, sqlx::FromRow)]
pub struct BatchOutage {
    pub judge: String,
    pub message: String,
    /// Whether nothing is being sent. Otherwise the next shipment tries the provider again.
    pub is_quiet: bool,
    pub is_over: bool,
}

impl Store {
    /// Notes that a judge's batch interface refused us. The first refusal raises the alert, and the
    /// outage is over after `lasts` without another.
    pub async fn note_batch_outage(
        &self,
        judge: &str,
        message: &str,
        lasts: Duration,
    ) -> Result<()> {
        let message = label(message);
        let mut tx = self.pool.begin().await?;
        let query = sqlx::query_scalar(
            "UPDATE batch_pollers SET outage = $2, outage_since = coalesce(outage_since, now()), outage_until = now() + $3
             WHERE judge = $1 RETURNING outage_since = now()",
        );
        let is_news = query.bind(judge).bind(&message).bind(lasts).fetch_optional(&mut *tx).await?;
        if is_news == Some(true) {
            announce_judge_paused(&mut tx, judge, &message).await?;
        }
        Ok(tx.commit().await?)
    }

    /// Notes that a shipment ran. If it was sent during an outage, that is over.
    pub async fn note_batch_success(&self, judge: &str, shipment: &Shipment) -> Result<()> {
        let query =
            "UPDATE batch_pollers SET outage_until = now() WHERE judge = $1 AND outage_since < $2";
        sqlx::query(query).bind(judge).bind(shipment.created_at).execute(&self.pool).await?;
        Ok(())
    }

    pub async fn batch_outages(&self) -> Result<Vec<BatchOutage>> {
        let query = sqlx::query_as(
            "SELECT judge, outage AS message, quiet_until > now() AS is_quiet, outage_until <= now() AS is_over
             FROM batch_pollers WHERE outage IS NOT NULL",
        );
        Ok(query.fetch_all(&self.pool).await?)
    }

    /// Ends an outage that is over. Of several workers that do so, one announces it.
    pub async fn end_batch_outage(&self, judge: &str) -> Result<()> {
        let mut tx = self.pool.begin().await?;
        let end = sqlx::query(
            "UPDATE batch_pollers SET outage = NULL, outage_since = NULL, outage_until = NULL
             WHERE judge = $1 AND outage_until <= now()",
        );
        if end.bind(judge).execute(&mut *tx).await?.rows_affected() > 0 {
            announce_judge_resumed(&mut tx, judge).await?;
        }
        Ok(tx.commit().await?)
    }
}
