//! Sends one endpoint its deliveries, and decides when to try again.

use std::sync::Arc;
use std::time::Duration;

use chrono::{DateTime, Utc};
use reqwest::{Client, Response, StatusCode, header, redirect};
use tokio::task::JoinSet;
use veriqueue_providers::{client_builder, root_cause};
use veriqueue_store::{Attempt, DeliveryState, Result, Webhook, WebhookFormat};

use super::{AFTER_FAILURE, IDLE, signature, slack};
use crate::App;

const IN_FLIGHT: usize = 16;
const TIMEOUT: Duration = Duration::from_secs(15);
/// After this, another server takes up what a stopped one was sending.
const LEASE: Duration = Duration::from_secs(30);
/// The seconds from each failed attempt to the next: about two days in all.
const BACKOFF: [u64; 11] = [1, 3, 10, 30, 120, 600, 1800, 7200, 21_600, 43_200, 86_400];
/// The longest that an overloaded endpoint is left alone, unless it asks for more.
const LONGEST_QUIET: Duration = Duration::from_secs(60);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(86_400);

pub fn client() -> reqwest::Result<Client> {
    let agent = concat!("veriqueue/", env!("CARGO_PKG_VERSION"));
    client_builder().redirect(redirect::Policy::none()).timeout(TIMEOUT).user_agent(agent).build()
}

pub async fn run(app: App, client: Client, webhook: Webhook) {
    let webhook = Arc::new(webhook);
    let mut sending = JoinSet::new();
    loop {
        while sending.try_join_next().is_some() {}
        let room = IN_FLIGHT - sending.len();
        match app.store.take_attempts(webhook.id, room as i64, sending.is_empty(), LEASE).await {
            Ok(attempts) => {
                for attempt in attempts {
                    sending.spawn(deliver(app.clone(), client.clone(), webhook.clone(), attempt));
                }
            }
            Err(error) => {
                tracing::warn!(%error, webhook = %webhook.id, "cannot take deliveries");
                tokio::time::sleep(AFTER_FAILURE).await;
            }
        }
        tokio::select! {
            Some(_) = sending.join_next() => {}
            () = tokio::time::sleep(IDLE), if sending.len() < IN_FLIGHT => {}
        }
    }
}

async fn deliver(app: App, client: Client, webhook: Arc<Webhook>, attempt: Attempt) {
    let id = attempt.event_id.to_string();
    let timestamp = Utc::now().timestamp();
    let body = match webhook.format {
        WebhookFormat::Event => attempt.body.clone(),
        WebhookFormat::Slack => slack::message(&attempt.body),
    };
    let sign = |key: &Vec<u8>| signature::sign(key, &id, timestamp, &body);
    let signatures = Vec::from_iter(attempt.keys.iter().map(sign)).join(" ");
    let media_type =
        if webhook.cloudevents { "application/cloudevents+json" } else { "application/json" };
    let request = client
        .post(&webhook.url)
        .header(header::CONTENT_TYPE, media_type)
        .header("webhook-signature", signatures)
        .header("webhook-id", id)
        .header("webhook-timestamp", timestamp)
        .body(body);
    let response = request.send().await.map_err(root_cause);
    let asked_delay = response.as_ref().ok().and_then(retry_after);
    let answer = response.map(|response| response.status());
    if let Err(error) = record_answer(&app, &webhook, &attempt, answer, asked_delay).await {
        tracing::warn!(%error, attempt.delivery, "cannot record a delivery; it will be sent again");
    }
}

/// The header is a number of seconds or a date.
fn retry_after(response: &Response) -> Option<Duration> {
    let value = response.headers().get(header::RETRY_AFTER)?.to_str().ok()?;
    let delay = match value.parse() {
        Ok(seconds) => Duration::from_secs(seconds),
        Err(_) => {
            let until = DateTime::parse_from_rfc2822(value).ok()?.to_utc();
            (until - Utc::now()).to_std().ok()?
        }
    };
    Some(delay.min(LONGEST_RETRY_AFTER))
}

/// Stores how the attempt went, and when the next is due. `asked_delay` is the `Retry-After`.
async fn record_answer(
    app: &App,
    webhook: &Webhook,
    attempt: &Attempt,
    answer: Result<StatusCode, String>,
    asked_delay: Option<Duration>,
) -> Result<()> {
    let gone = answer == Ok(StatusCode::GONE);
    let is_delivered = answer.as_ref().is_ok_and(StatusCode::is_success);
    let (state, seconds) = match BACKOFF.get(attempt.attempts as usize - 1) {
        _ if is_delivered => (DeliveryState::Delivered, 0),
        Some(&seconds) if !gone => (DeliveryState::Pending, seconds),
        _ => (DeliveryState::Failed, 0),
    };
    app.telemetry.delivery_attempted(state);
    // The jitter keeps deliveries that failed together from being tried again together.
    let delay = Duration::from_secs(seconds).mul_f64(rand::random_range(0.8..1.2));
    let status = answer.as_ref().map(StatusCode::as_u16).map_err(String::as_str);
    let is_overloaded =
        matches!(status, Ok(429 | 502 | 504)) || (status == Ok(503) && asked_delay.is_some());
    if is_overloaded {
        app.store
            .quieten_webhook(webhook.id, asked_delay.unwrap_or(delay.min(LONGEST_QUIET)))
            .await?;
    }
    app.store
        .end_attempt(attempt, status, state, delay.max(asked_delay.unwrap_or_default()))
        .await?;
    if gone {
        tracing::warn!(webhook = %webhook.id, "the endpoint answered 410 Gone, and is disabled");
        app.store.disable_webhook(webhook.id).await?;
    }
    Ok(())
}
