//! Webhook endpoints. Each reads the event log at its own pace.

use std::time::Duration;

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::Serialize;
use uuid::Uuid;
use veriqueue_model::string_enum;

use crate::{Result, Store, StoreError};

string_enum! {
    /// What an endpoint is sent: the `event` itself, or a sentence about it for a chat channel.
    WebhookFormat { Event, Slack }
}

#[derive(Clone, Serialize, JsonSchema, sqlx::FromRow)]
pub struct Webhook {
    pub id: Uuid,
    pub url: String,
    /// Patterns of routing keys; an event that matches any is delivered.
    pub events: Vec<String>,
    /// Whether deliveries are `application/cloudevents+json`, and not `application/json`.
    pub cloudevents: bool,
    #[sqlx(try_from = "String")]
    pub format: WebhookFormat,
    #[serde(skip)]
    pub after_event: i64,
    pub created_at: DateTime<Utc>,
    /// When it answered 410 Gone.
    pub disabled_at: Option<DateTime<Utc>>,
}

impl Store {
    /// Registers an endpoint for the events that happen from now on.
    pub async fn add_webhook(
        &self,
        url: &str,
        events: &[String],
        key: &[u8],
        cloudevents: bool,
        format: WebhookFormat,
    ) -> Result<Webhook> {
        let query = sqlx::query_as(
            "INSERT INTO webhooks (id, url, events, key, cloudevents, format, after_event)
             SELECT $1, $2, $3, $4, $5, $6, coalesce(max(event), 0) FROM events RETURNING *",
        );
        let query = query.bind(Uuid::new_v4()).bind(url).bind(events).bind(key);
        Ok(query.bind(cloudevents).bind(format.as_str()).fetch_one(&self.pool).await?)
    }

    /// Gives an endpoint a new key. The present one signs beside it for `overlap`.
    pub async fn rotate_webhook(&self, id: Uuid, key: &[u8], overlap: Duration) -> Result<Webhook> {
        let query = sqlx::query_as(
            "UPDATE webhooks SET key = $2, former_key = key, former_key_until = now() + make_interval(secs => $3)
             WHERE id = $1 RETURNING *",
        );
        let rotated =
            query.bind(id).bind(key).bind(overlap.as_secs_f64()).fetch_optional(&self.pool).await?;
        rotated.ok_or_else(|| StoreError::NotFound(format!("webhook {id}")))
    }

    /// Sends an overloaded endpoint nothing for a while, and then one delivery at a time.
    pub async fn quieten_webhook(&self, id: Uuid, quiet: Duration) -> Result<()> {
        let query = sqlx::query(
            "UPDATE webhooks SET quiet_until = greatest(quiet_until, now() + make_interval(secs => $2))
             WHERE id = $1",
        );
        query.bind(id).bind(quiet.as_secs_f64()).execute(&self.pool).await?;
        Ok(())
    }

    pub async fn webhooks(&self) -> Result<Vec<Webhook>> {
        let query = sqlx::query_as("SELECT * FROM webhooks ORDER BY created_at");
        Ok(query.fetch_all(&self.pool).await?)
    }

    pub async fn remove_webhook(&self, id: Uuid) -> Result<()> {
        let query = sqlx::query("DELETE FROM webhooks WHERE id = $1").bind(id);
        match query.execute(&self.pool).await?.rows_affected() {
            0 => Err(StoreError::NotFound(format!("webhook {id}"))),
            _ => Ok(()),
        }
    }

    /// Sends an endpoint nothing more, and fails its pending deliveries.
    pub async fn disable_webhook(&self, id: Uuid) -> Result<()> {
        let query = sqlx::query(
            "WITH disabled AS (UPDATE webhooks SET disabled_at = now() WHERE id = $1)
             UPDATE deliveries SET state = 'failed' WHERE webhook = $1 AND state = 'pending'",
        );
        query.bind(id).execute(&self.pool).await?;
        Ok(())
    }
}
