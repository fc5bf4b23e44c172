//! The delivery of events to webhook endpoints, and the attempts at each.

use std::time::Duration;

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::Serialize;
use uuid::Uuid;
use veriqueue_model::string_enum;

use crate::columns::label;
use crate::{Result, Store, Webhook};

string_enum! {
    /// Where a delivery stands. A `failed` one has used up its attempts.
    DeliveryState { Pending, Delivered, Failed }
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

/// Whether a row of `deliveries` passes a [`DeliveryFilter`], whose fields are `$1` to `$3`.
macro_rules! matches_filter {
    () => {
        " ($1::bigint IS NULL OR delivery = $1) AND ($2::uuid IS NULL OR webhook = $2)
          AND ($3::text IS NULL OR state = $3) "
    };
}

/// Takes up to `$2` due deliveries of the endpoint `$1`, and puts their due time off by `$3`.
///
/// `allowed` limits an overloaded endpoint: to none during its quiet time, and afterwards to one if
/// the caller is idle (`$4`). For any other endpoint it is null, which `least` ignores.
const TAKE_ATTEMPTS: &str = "
    WITH endpoint AS (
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
    FROM taken JOIN events USING (event), endpoint ORDER BY event";

impl Store {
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
        let query = sqlx::query_as(TAKE_ATTEMPTS);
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
            matches_filter!(),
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
            matches_filter!(),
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
