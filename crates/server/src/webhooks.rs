//! Registers endpoints and hands events to them. Each endpoint has a sender of its own, so a slow
//! one holds up no other.

mod filter;
mod sender;
mod signature;
mod slack;

use std::collections::HashMap;
use std::time::Duration;

use reqwest::{Client, Url};
use tokio_util::task::AbortOnDropHandle;
use uuid::Uuid;
use veriqueue_store::{EventFilter, Result, Store, Webhook, WebhookFormat};

pub use self::filter::parse_filter;
pub(crate) use self::sender::client;
use crate::App;

const PAGE_EVENTS: i64 = 1000;
const IDLE: Duration = Duration::from_millis(250);
const AFTER_FAILURE: Duration = Duration::from_secs(2);

/// Says why `url` cannot be an endpoint, without repeating it.
pub fn parse_endpoint(url: &str) -> Result<Url, String> {
    let url = Url::parse(url).map_err(|error| format!("the endpoint is not a URL: {error}"))?;
    if !matches!(url.scheme(), "http" | "https") {
        return Err("the endpoint must start with http:// or https://".into());
    }
    if !url.username().is_empty() || url.password().is_some() {
        return Err(
            "the endpoint holds a login, which listings would show; check signatures instead"
                .into(),
        );
    }
    Ok(url)
}

/// The endpoint as it may be shown. Whoever has the path of a chat's webhook can post there.
pub fn shown(mut webhook: Webhook) -> Webhook {
    if webhook.format == WebhookFormat::Slack {
        let origin = Url::parse(&webhook.url).map(|url| url.origin().ascii_serialization());
        webhook.url = format!("{}/…", origin.unwrap_or_default());
    }
    webhook
}

/// Registers an endpoint, and returns it with the secret that its receiver checks signatures by.
pub async fn add(
    store: &Store,
    url: &Url,
    filters: &[String],
    cloudevents: bool,
    format: WebhookFormat,
) -> Result<(Webhook, String)> {
    let key: [u8; 32] = rand::random();
    let webhook = store.add_webhook(url.as_str(), filters, &key, cloudevents, format).await?;
    Ok((webhook, signature::secret(&key)))
}

/// Gives an endpoint a new secret. Deliveries carry a signature by the old one too, for `overlap`.
pub async fn rotate(store: &Store, id: Uuid, overlap: Duration) -> Result<(Webhook, String)> {
    let key: [u8; 32] = rand::random();
    let webhook = store.rotate_webhook(id, &key, overlap).await?;
    Ok((webhook, signature::secret(&key)))
}

pub(crate) async fn run(app: App, client: Client) {
    let mut senders = HashMap::new();
    loop {
        let pause = hand_out_events(&app, &client, &mut senders).await.unwrap_or_else(|error| {
            tracing::warn!(%error, "cannot hand events to webhooks");
            AFTER_FAILURE
        });
        tokio::time::sleep(pause).await;
    }
}

/// Gives each endpoint a sender and its next deliveries. Returns how long to pause.
async fn hand_out_events(
    app: &App,
    client: &Client,
    senders: &mut HashMap<Uuid, AbortOnDropHandle<()>>,
) -> Result<Duration> {
    let _turn = app.vitals.turn("hand events to webhooks");
    let mut webhooks = app.store.webhooks().await?;
    webhooks.retain(|webhook| webhook.disabled_at.is_none());
    senders.retain(|id, _| webhooks.iter().any(|webhook| webhook.id == *id));
    if senders.values().any(AbortOnDropHandle::is_finished) {
        app.vitals.service_ended();
    }
    let mut pause = IDLE;
    for webhook in webhooks {
        let page =
            app.store.events(&EventFilter::default(), webhook.after_event, PAGE_EVENTS).await?;
        if page.cursor > webhook.after_event {
            let matching = page.events.iter().filter(|event| {
                webhook.events.iter().any(|pattern| filter::matches(pattern, &event.routing_key))
            });
            let wanted: Vec<_> = matching.map(|event| event.event).collect();
            app.store.add_deliveries(&webhook, &wanted, page.cursor).await?;
        }
        if page.events.len() as i64 == PAGE_EVENTS {
            pause = Duration::ZERO;
        }
        senders.entry(webhook.id).or_insert_with(|| {
            AbortOnDropHandle::new(tokio::spawn(sender::run(app.clone(), client.clone(), webhook)))
        });
    }
    Ok(pause)
}
