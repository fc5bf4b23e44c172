//! What one batch showed, as a page and as a download.

use askama::Template;
use axum::Extension;
use axum::http::header;
use axum::response::{Html, IntoResponse};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use veriqueue_ops::summaries::{DEFAULT_WORST, SummaryRequest};
use veriqueue_store::{BatchStatus, StoreError};
use veriqueue_summary::Summary;

use super::batch_row::BatchRow;
use super::links::link;
use super::page::{PageResult, render};
use super::query::{PageQuery, batch_as_meant};
use super::session::Viewer;
use super::show::{Count, Dollars};
use super::summary::{SummaryView, summary_page};
use crate::App;

/// How many batches the form suggests for a comparison.
const SUGGESTED_BATCHES: i64 = 20;

#[derive(Serialize, Deserialize)]
pub struct BatchQuery {
    /// A name, or a pattern.
    batch: String,
    by: Option<String>,
    compare: Option<String>,
    /// Whether the worst texts are quoted; they are by default.
    quotes: Option<bool>,
}

impl BatchQuery {
    async fn batches(&self, app: &App) -> Result<Vec<BatchStatus>, StoreError> {
        app.store.batches_matching(std::slice::from_ref(&self.batch)).await
    }

    async fn own_summary(&self, app: &App, batches: &[BatchStatus]) -> Result<Summary, StoreError> {
        let worst = if self.quotes == Some(false) { 0 } else { DEFAULT_WORST };
        let counter = self.request().counter(worst);
        app.store.summary_of(batches, std::slice::from_ref(&self.batch), counter).await
    }

    async fn compare(&self, app: &App, summary: &mut Summary) -> Result<(), StoreError> {
        if let Some(other) = batch_as_meant(app, self.compare.clone()).await {
            self.request().compare(&app.store, summary, other).await?;
        }
        Ok(())
    }

    fn request(&self) -> SummaryRequest<'_> {
        SummaryRequest { by: self.by.as_deref(), is_compared: self.compare.is_some() }
    }
}

#[derive(Template)]
#[template(path = "batch.html")]
struct BatchPage<'a> {
    viewer: Viewer,
    /// Without the part that `complaint` is about.
    query: BatchQuery,
    typed_compare: String,
    complaint: Option<String>,
    batches: Vec<BatchStatus>,
    view: SummaryView<'a>,
    others: Vec<BatchStatus>,
}

impl BatchPage<'_> {
    fn may_change(&self) -> bool {
        self.batches
            .iter()
            .any(|batch| !batch.sealed || batch.awaited + batch.counts.unfinished() > 0)
    }

    fn download_link(&self, quotes: Option<bool>) -> String {
        let BatchQuery { batch, by, compare, .. } = &self.query;
        let query =
            BatchQuery { batch: batch.clone(), by: by.clone(), compare: compare.clone(), quotes };
        link("/batch/report", query)
    }
}

/// A mistake in the form is explained above the figures, which are still shown.
pub async fn show(
    Extension(app): Extension<App>,
    viewer: Viewer,
    PageQuery(mut query): PageQuery<BatchQuery>,
) -> PageResult {
    let batches = query.batches(&app).await?;
    let typed_compare = query.compare.clone().unwrap_or_default();
    let mut complaint = None;
    let mut summary = match query.own_summary(&app, &batches).await {
        Err(StoreError::Invalid(cause)) => {
            complaint = Some(format!("There are no groups: {cause}."));
            query.by = None;
            query.own_summary(&app, &batches).await?
        }
        summary => summary?,
    };
    match query.compare(&app, &mut summary).await {
        Err(cause @ (StoreError::NotFound(_) | StoreError::Invalid(_))) => {
            complaint = Some(format!("Nothing was compared: {cause}."));
            query.compare = None;
        }
        compared => compared?,
    }
    let is_one_batch = batches.iter().all(|status| status.batch == query.batch);
    let view = SummaryView { summary: &summary, links_texts: true, links_lists: is_one_batch };
    let others = app.store.busiest_batches("", 0, SUGGESTED_BATCHES).await?;
    Ok(render(&BatchPage { viewer, query, typed_compare, complaint, batches, view, others }))
}

pub async fn download(
    Extension(app): Extension<App>,
    PageQuery(query): PageQuery<BatchQuery>,
) -> PageResult {
    let batches = query.batches(&app).await?;
    let mut summary = query.own_summary(&app, &batches).await?;
    query.compare(&app, &mut summary).await?;
    let headers = [(header::CONTENT_DISPOSITION, attachment(&query.batch))];
    Ok((headers, Html(summary_page(&summary))).into_response())
}

/// Names the file as RFC 6266 says: in plain ASCII, and then in full for browsers that can.
fn attachment(batch: &str) -> String {
    let name = batch.replace(|c: char| !c.is_alphanumeric() && !"-_.".contains(c), "_");
    let ascii = name.replace(|c: char| !c.is_ascii(), "_");
    let encoded = utf8_percent_encode(&name, NON_ALPHANUMERIC);
    format!("attachment; filename=\"{ascii}.html\"; filename*=UTF-8''{encoded}.html")
}
