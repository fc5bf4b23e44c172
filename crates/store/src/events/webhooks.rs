//! Webhook endpoints, and the delivery of events to each. Every endpoint reads the event log at its
//! own pace.

use std::time::Duration;

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::Serialize;
use uuid::Uuid;
use veriqueue_model::vocabulary;

use crate::columns::label;
use crate::{Result, Store, StoreError};

vocabulary! {
    /// Where a delivery stands. A `failed` one has used up its attempts.
    DeliveryState { Pending, Delivered, Failed }
}

vocabulary! {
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

#[derive(Debug, Clone, Serialize, JsonSchema, sqlx::FromRow)]
pub struct Delivery {
    pub delivery: i64,
    pub webhook: Uuid,
    /// The event's id, which is the `webhook-id` header of every attempt.
    pub event_id: Uuid,
    pub routing_key: String,
    #[sqlx(try_from = "String")]
    pub state: DeliveryState,
    pub attempts: i32,
    /// The last attempt's HTTP status, or why it got none.
    pub status: Option<i32>,
    pub error: Option<String>,
    pub next_attempt_at: Option<DateTime<Utc>>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct DeliveryFilter {
    pub delivery: Option<i64>,
    pub webhook: Option<Uuid>,
    pub state: Option<DeliveryState>,
}

/// A delivery that one server has taken to send.
#[derive(sqlx::FromRow)]
pub struct Attempt {
    pub delivery: i64,
    /// Counts from 1.
    pub attempts: i32,
    pub event_id: Uuid,
    pub body: String,
    /// The endpoint's key, and during a rotation its former one.
    pub keys: Vec<Vec<u8>>,
}

macro_rules! filtered {
    () => {
        " ($1::bigint IS NULL OR delivery = $1) AND ($2::uuid IS NULL OR webhook = $2)
          AND ($3::text IS NULL OR state = $3) "
    };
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

    pub async fn disable_webhook(&self, id: Uuid) -> Result<()> {
        let query = sqlx::query(
            "WITH disabled AS (UPDATE webhooks SET disabled_at = now() WHERE id = $1)
             UPDATE deliveries SET state = 'failed' WHERE webhook = $1 AND state = 'pending'",
        );
        query.bind(id).execute(&self.pool).await?;
        Ok(())
    }

    /// Makes a delivery of each of `events` and moves the endpoint's cursor to `cursor`, unless
    /// another server has moved it since `webhook` was read.
    pub async fn add_deliveries(
        &self,
        webhook: &Webhook,
        events: &[i64],
        cursor: i64,
    ) -> Result<()> {
        let query = sqlx::query(
            "WITH moved AS (
                 UPDATE webhooks SET after_event = $3
                 WHERE id = $1 AND after_event = $2 AND disabled_at IS NULL RETURNING id
             )
             INSERT INTO deliveries (webhook, event) SELECT id, unnest($4::bigint[]) FROM moved",
        );
        let query = query.bind(webhook.id).bind(webhook.after_event).bind(cursor).bind(events);
        query.execute(&self.pool).await?;
        Ok(())
    }

    /// Takes deliveries that are due. Other servers leave them alone for `lease`. An overloaded
    /// endpoint gets one, and only if the caller `is_idle`.
    pub async fn take_attempts(
        &self,
        webhook: Uuid,
        most: i64,
        is_idle: bool,
        lease: Duration,
    ) -> Result<Vec<Attempt>> {
        let query = sqlx::query_as(
            "WITH endpoint AS (
                 SELECT CASE WHEN former_key_until > now() THEN ARRAY[key, former_key] ELSE ARRAY[key] END AS keys,
                        CASE WHEN quiet_until > now() THEN 0 WHEN quiet_until <= now() THEN $4::integer END AS allowed
                 FROM webhooks WHERE id = $1
             ), taken AS (
                 UPDATE deliveries SET due_at = now() + $3, attempts = attempts + 1
                 WHERE delivery = ANY (ARRAY(
                     SELECT delivery FROM deliveries
                     WHERE webhook = $1 AND state = 'pending' AND due_at <= now()
                     ORDER BY due_at LIMIT least($2, (SELECT allowed FROM endpoint)) FOR UPDATE SKIP LOCKED
                 ))
                 RETURNING delivery, attempts, event
             )
             SELECT delivery, attempts, id AS event_id, body::text, keys
             FROM taken JOIN events USING (event), endpoint ORDER BY event",
        );
        Ok(query.bind(webhook).bind(most).bind(lease).bind(is_idle).fetch_all(&self.pool).await?)
    }

    /// Records an attempt's HTTP status, or why it had none. A `pending` one is due after `delay`.
    pub async fn end_attempt(
        &self,
        attempt: &Attempt,
        answer: Result<u16, &str>,
        state: DeliveryState,
        delay: Duration,
    ) -> Result<()> {
        sqlx::query(
            "WITH recovered AS (
                 UPDATE webhooks SET quiet_until = NULL WHERE $3 = 'delivered' AND quiet_until <= now()
                 AND id = (SELECT webhook FROM deliveries WHERE delivery = $1)
             )
             UPDATE deliveries SET state = $3, status = $4, error = $5,
                    due_at = now() + make_interval(secs => $6)
             WHERE delivery = $1 AND attempts = $2 AND (state = 'pending' OR $3 = 'delivered')",
        )
        .bind(attempt.delivery)
        .bind(attempt.attempts)
        .bind(state.as_str())
        .bind(answer.ok().map(i32::from))
        .bind(answer.err().map(label))
        .bind(delay.as_secs_f64())
        .execute(&self.pool)
        .await?;
        Ok(())
    }

    /// Up to `most` deliveries, oldest first, after the one given; 0 is the start.
    pub async fn deliveries(
        &self,
        filter: DeliveryFilter,
        after: i64,
        most: i64,
    ) -> Result<Vec<Delivery>> {
        let query = sqlx::query_as(concat!(
            "SELECT deliveries.*, id AS event_id, routing_key,
                    CASE state WHEN 'pending' THEN due_at END AS next_attempt_at
             FROM deliveries JOIN events USING (event) WHERE",
            filtered!(),
            "AND delivery > $4 ORDER BY delivery LIMIT $5"
        ));
        let query = query.bind(filter.delivery).bind(filter.webhook);
        let query = query.bind(filter.state.map(DeliveryState::as_str)).bind(after).bind(most);
        Ok(query.fetch_all(&self.pool).await?)
    }

    /// Makes deliveries due now, with all their attempts, and enables their endpoints again.
    pub async fn resend(&self, filter: DeliveryFilter) -> Result<i64> {
        let query = sqlx::query_scalar(concat!(
            "WITH resent AS (
                 UPDATE deliveries SET state = 'pending', attempts = 0, due_at = now() WHERE",
            filtered!(),
            "    RETURNING webhook
             ), enabled AS (
                 UPDATE webhooks SET disabled_at = NULL WHERE id IN (SELECT webhook FROM resent)
             )
             SELECT count(*) FROM resent"
        ));
        let query = query.bind(filter.delivery).bind(filter.webhook);
        Ok(query.bind(filter.state.map(DeliveryState::as_str)).fetch_one(&self.pool).await?)
    }

    /// The age in seconds of the oldest event that an endpoint still waits for.
    pub async fn webhook_lag(&self) -> Result<f64> {
        // `+ 0` keeps the planner from walking the index of all events past the delivered ones.
        let query = sqlx::query_scalar(
            "SELECT coalesce((
                 SELECT extract(epoch FROM now() - at)::float8 FROM events
                 WHERE event = (SELECT min(event + 0) FROM deliveries WHERE state = 'pending')
             ), 0)",
        );
        Ok(query.fetch_one(&self.pool).await?)
    }
}
