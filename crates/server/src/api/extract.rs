//! The parts of a request that handlers take. Each fails with a problem, and documents itself.

use std::pin::pin;
use std::str::FromStr;

use axum::Json;
use axum::extract::{FromRequest, FromRequestParts, Path, Request};
use axum::http::Uri;
use axum::http::request::Parts;
use futures::{Stream, TryStreamExt};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;
use veriqueue_model::event::valid_traceparent;
use veriqueue_store::StoreError;

use super::openapi::{Documented, JSON, Operation};
use crate::App;
use crate::problem::{Problem, Result};
use crate::request::{read_body, read_query};

const DEFAULT_PAGE: i64 = 100;
const MAX_PAGE: i64 = 1000;
/// A page ends early once it holds this much.
pub const PAGE_BYTES: usize = 4 << 20;
const MAX_JSON_BYTES: usize = 64 << 10;

/// The parameters in the path.
pub struct PathParams<T>(pub T);

impl<T: DeserializeOwned + Send> FromRequestParts<App> for PathParams<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        match Path::from_request_parts(parts, app).await {
            Ok(Path(path)) => Ok(Self(path)),
            Err(rejection) => Err(Problem::bad_request(rejection.body_text())),
        }
    }
}

impl<T: JsonSchema> Documented for PathParams<T> {
    fn document(operation: &mut Operation) {
        operation.parameters::<T>("path");
    }
}

/// The parameters in the query. An unknown one is refused, or a misspelt filter would select all.
pub struct QueryParams<T>(pub T);

impl<T: DeserializeOwned> FromRequestParts<App> for QueryParams<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self> {
        read_query(&parts.uri, |_, _| true).map(Self)
    }
}

impl<T: JsonSchema> Documented for QueryParams<T> {
    fn document(operation: &mut Operation) {
        operation.parameters::<T>("query");
    }
}

/// A small JSON body, which may be left out if `T` needs nothing.
pub struct JsonBody<T>(pub T);

impl<T: DeserializeOwned> FromRequest<App> for JsonBody<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &App) -> Result<Self> {
        let body = read_body(request, MAX_JSON_BYTES).await?;
        let json: &[u8] = if body.is_empty() { b"{}" } else { &body };
        match Json::from_bytes(json) {
            Ok(Json(value)) => Ok(Self(value)),
            Err(rejection) => Err(Problem::bad_request(rejection.body_text())),
        }
    }
}

impl<T: JsonSchema> Documented for JsonBody<T> {
    fn document(operation: &mut Operation) {
        operation.body::<T>(JSON, false);
    }
}

/// The producer's W3C trace context, if it sent a valid one.
pub struct Traceparent(pub Option<String>);

impl FromRequestParts<App> for Traceparent {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self> {
        let header = parts.headers.get("traceparent").and_then(|value| value.to_str().ok());
        Ok(Self(header.and_then(valid_traceparent).map(Into::into)))
    }
}

impl Documented for Traceparent {
    fn document(operation: &mut Operation) {
        operation.parameter("traceparent", "header", false, json!({ "type": "string" }));
    }
}

#[derive(Deserialize, JsonSchema)]
struct Paging {
    /// The `next` of the page before.
    after: Option<String>,
    #[schemars(range(min = 1, max = MAX_PAGE))]
    limit: Option<i64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Unfiltered {}

/// The query of a listing: where its page starts, how long it is, and a filter.
pub struct Listing<Filter = Unfiltered> {
    after: Option<String>,
    pub limit: i64,
    pub filter: Filter,
}

/// One page of a listing.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "PageOf{T}")]
pub struct Page<T> {
    pub items: Vec<T>,
    /// Pass this as `after` to go on. Null at the end of a listing that has one.
    pub next: Option<String>,
}

impl<Filter> Listing<Filter> {
    pub fn after<Cursor: FromStr + Default>(&self) -> Result<Cursor> {
        let Some(after) = &self.after else { return Ok(Cursor::default()) };
        after
            .parse()
            .map_err(|_| Problem::bad_request("`after` must be the `next` of an earlier page"))
    }

    /// A page of items that may be large, each of which comes with its cursor.
    pub async fn bounded_page<T: Serialize>(
        &self,
        items: impl Stream<Item = Result<(String, T), StoreError>>,
    ) -> Result<Json<Page<T>>> {
        let mut items = pin!(items);
        let mut page = Page { items: Vec::new(), next: None };
        let mut bytes = 0;
        while let Some((cursor, item)) = items.try_next().await? {
            bytes += serde_json::to_vec(&item).map_or(0, |json| json.len());
            page.items.push(item);
            if bytes >= PAGE_BYTES || page.items.len() as i64 == self.limit {
                page.next = Some(cursor);
                // Seeing the end of the rows lets their connection be used again.
                items.try_next().await?;
                break;
            }
        }
        Ok(Json(page))
    }

    pub fn page<T>(&self, items: Vec<T>, cursor: impl Fn(&T) -> String) -> Json<Page<T>> {
        let is_full = items.len() as i64 == self.limit;
        let next = if is_full { items.last().map(cursor) } else { None };
        Json(Page { items, next })
    }
}

/// Where the page starts, and how long it is.
fn read_paging(uri: &Uri) -> Result<(Option<String>, i64)> {
    let paging: Paging = read_query(uri, |_, value| !value.is_empty())?;
    let limit = paging.limit.unwrap_or(DEFAULT_PAGE);
    if !(1..=MAX_PAGE).contains(&limit) {
        return Err(Problem::bad_request(format!("`limit` must be from 1 to {MAX_PAGE}")));
    }
    Ok((paging.after, limit))
}

impl<Filter: DeserializeOwned> FromRequestParts<App> for Listing<Filter> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self> {
        let (after, limit) = read_paging(&parts.uri)?;
        let filter = read_query(&parts.uri, |name, _| !matches!(name, "after" | "limit"))?;
        Ok(Self { after, limit, filter })
    }
}

impl<Filter: JsonSchema> Documented for Listing<Filter> {
    fn document(operation: &mut Operation) {
        operation.parameters::<Filter>("query");
        operation.parameters::<Paging>("query");
    }
}
