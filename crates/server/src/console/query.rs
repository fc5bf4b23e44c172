//! Reading a page's query.

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use serde::de::DeserializeOwned;
use veriqueue_store::JobFilter;

use super::page::ErrorPage;
use crate::App;
use crate::request::read_query;

/// The query, less the fields that a form left empty.
pub struct PageQuery<T>(pub T);

impl<T: DeserializeOwned> FromRequestParts<App> for PageQuery<T> {
    type Rejection = ErrorPage;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self, ErrorPage> {
        Ok(Self(read_query(&parts.uri, |_, value| !value.is_empty())?))
    }
}

/// The parts of a query that choose jobs.
pub struct JobFilterQuery(pub JobFilter);

impl FromRequestParts<App> for JobFilterQuery {
    type Rejection = ErrorPage;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, ErrorPage> {
        let mut filter: JobFilter = read_query(&parts.uri, |name, value| {
            matches!(name, "batch" | "verdict" | "check" | "severity" | "decision")
                && !value.is_empty()
        })?;
        filter.batch = batch_as_meant(app_of_request(parts, app), filter.batch).await;
        Ok(Self(filter))
    }
}

/// The [`App`] that reaches the batches of the request's token, or else the router's own.
pub fn app_of_request<'a>(parts: &'a Parts, of_router: &'a App) -> &'a App {
    parts.extensions.get().unwrap_or(of_router)
}

/// The batch of exactly that name, or else the name without the spaces that pasting adds.
pub async fn batch_as_meant(app: &App, typed: Option<String>) -> Option<String> {
    let typed = typed?;
    if typed == typed.trim() || app.store.batch(&typed).await.is_ok() {
        return Some(typed);
    }
    trimmed_name(&typed)
}

/// What was typed in a field, unless it is blank.
pub fn trimmed_name(typed: &str) -> Option<String> {
    let name = typed.trim();
    (!name.is_empty()).then(|| name.into())
}
