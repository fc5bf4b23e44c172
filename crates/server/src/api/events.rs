//! The event log, and its deliveries to webhooks.

use axum::{Extension, Json};
use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
use uuid::Uuid;
use veriqueue_model::event::CloudEvent;
use veriqueue_store::{
    Delivery, DeliveryFilter, DeliveryState, EventFilter, StoreError, StoredEvent,
};

use super::extract::{Listing, PAGE_BYTES, Page, PathParams};
use crate::App;
use crate::problem::Result;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EventsQuery {
    since: Option<DateTime<Utc>>,
    batch: Option<String>,
}

/// An event as it was published.
#[derive(Serialize, JsonSchema)]
pub struct Event(#[schemars(with = "CloudEvent<Value>")] Box<RawValue>);

/// The log has no end, so `next` is always there, and an empty page means "nothing yet".
pub async fn list(
    Extension(app): Extension<App>,
    listing: Listing<EventsQuery>,
) -> Result<Json<Page<Event>>> {
    let after = listing.after()?;
    let filter = EventFilter { since: listing.filter.since, batch: listing.filter.batch };
    let mut page = app.store.events(&filter, after, listing.limit).await?;
    let mut bytes = 0;
    let fills_the_page = |stored: &StoredEvent| {
        bytes += stored.body.len();
        bytes >= PAGE_BYTES
    };
    if let Some(last) = page.events.iter().position(fills_the_page) {
        page.cursor = page.events[last].event;
        page.events.truncate(last + 1);
    }
    let event = |body| Event(RawValue::from_string(body).expect("the column holds JSON"));
    let items = page.events.into_iter().map(|stored| event(stored.body)).collect();
    Ok(Json(Page { items, next: Some(page.cursor.to_string()) }))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DeliveriesQuery {
    webhook: Option<Uuid>,
    state: Option<DeliveryState>,
}

pub async fn deliveries(
    Extension(app): Extension<App>,
    listing: Listing<DeliveriesQuery>,
) -> Result<Json<Page<Delivery>>> {
    let DeliveriesQuery { webhook, state } = listing.filter;
    let filter = DeliveryFilter { delivery: None, webhook, state };
    let deliveries = app.store.deliveries(filter, listing.after()?, listing.limit).await?;
    Ok(listing.page(deliveries, |delivery| delivery.delivery.to_string()))
}

#[derive(Deserialize, JsonSchema)]
pub struct DeliveryPath {
    delivery: i64,
}

pub async fn resend(
    Extension(app): Extension<App>,
    PathParams(DeliveryPath { delivery }): PathParams<DeliveryPath>,
) -> Result<Json<Delivery>> {
    let filter = DeliveryFilter { delivery: Some(delivery), ..DeliveryFilter::default() };
    app.store.resend(filter).await?;
    let found = app.store.deliveries(filter, 0, 1).await?.pop();
    Ok(Json(found.ok_or_else(|| StoreError::NotFound(format!("delivery {delivery}")))?))
}
