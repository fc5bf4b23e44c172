//! The review queue and its decisions.

use axum::{Extension, Json};
use futures::TryStreamExt;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use veriqueue_model::{Decision, Report};
use veriqueue_store::{Closing, JobFilter, Mark, ReviewItem, ReviewOrder, Ruling, Token};

use super::extract::{JsonBody, Listing, Page, PathParams, QueryParams};
use super::jobs::JobPath;
use crate::App;
use crate::problem::{Problem, Result};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct QueueQuery {
    /// The default is `oldest`.
    order: Option<ReviewOrder>,
    #[serde(flatten)]
    filter: JobFilter,
}

pub async fn list(
    Extension(app): Extension<App>,
    listing: Listing<QueueQuery>,
) -> Result<Json<Page<ReviewItem>>> {
    let QueueQuery { order, filter } = &listing.filter;
    let order = order.unwrap_or(ReviewOrder::Oldest);
    let items = app.store.review_queue(filter, order, listing.after()?, listing.limit);
    listing.bounded_page(items.map_ok(|item| (item.job.to_string(), item))).await
}

pub async fn export(
    Extension(app): Extension<App>,
    listing: Listing<JobFilter>,
) -> Result<Json<Page<Value>>> {
    let rows = app.store.labelled_rows(&listing.filter, listing.after()?);
    listing.bounded_page(rows.map_ok(|(job, row)| (job.to_string(), row))).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Grounds {
    note: Option<String>,
    /// The revision that the reviewer saw. Only with it can an earlier decision be overturned.
    revision: Option<i32>,
}

impl Grounds {
    fn ruling<'a>(&'a self, decision: Decision, by: &'a Token) -> Ruling<'a> {
        Ruling { decision, actor: &by.name, note: self.note.as_deref(), revision: self.revision }
    }
}

pub async fn approve(
    Extension(app): Extension<App>,
    Extension(token): Extension<Token>,
    PathParams(path): PathParams<JobPath>,
    JsonBody(grounds): JsonBody<Grounds>,
) -> Result<Json<Report>> {
    Ok(Json(app.store.decide(&path.key(), &grounds.ruling(Decision::Approve, &token)).await?))
}

pub async fn reject(
    Extension(app): Extension<App>,
    Extension(token): Extension<Token>,
    PathParams(path): PathParams<JobPath>,
    JsonBody(grounds): JsonBody<Grounds>,
) -> Result<Json<Report>> {
    Ok(Json(app.store.decide(&path.key(), &grounds.ruling(Decision::Reject, &token)).await?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Undoing {
    /// The revision that the decision made. With it, sending this twice undoes only one.
    revision: Option<i32>,
}

pub async fn undo(
    Extension(app): Extension<App>,
    Extension(token): Extension<Token>,
    PathParams(path): PathParams<JobPath>,
    JsonBody(undoing): JsonBody<Undoing>,
) -> Result<Json<Report>> {
    Ok(Json(app.store.undo(&path.key(), undoing.revision, &token.name).await?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Marking {
    /// Its place in the report's `findings`, from 0.
    finding: usize,
    /// Null takes the mark away.
    right: Option<bool>,
}

pub async fn mark(
    Extension(app): Extension<App>,
    Extension(token): Extension<Token>,
    PathParams(path): PathParams<JobPath>,
    JsonBody(Marking { finding, right }): JsonBody<Marking>,
) -> Result<Json<Vec<Mark>>> {
    Ok(Json(app.store.mark(&path.key(), finding, right, None, &token.name).await?))
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Everything {
    /// Needed when the query has no filter.
    all: bool,
}

pub async fn close(
    Extension(app): Extension<App>,
    Extension(token): Extension<Token>,
    QueryParams(filter): QueryParams<JobFilter>,
    JsonBody(Everything { all }): JsonBody<Everything>,
) -> Result<Json<Closing>> {
    if !all && filter == JobFilter::default() {
        return Err(Problem::bad_request(r#"put a filter in the query, or send {"all": true}"#));
    }
    let now = app.store.now().await?;
    Ok(Json(app.store.close_reviews(&filter, None, now, &token.name).await?))
}
