//! The list of batches, and pausing or resuming one.

use askama::Template;
use axum::Extension;
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Redirect};
use serde::Deserialize;
use veriqueue_ops::batches;
use veriqueue_store::{BatchStatus, Resumption};

use super::batch_row::BatchRow;
use super::forms::OperatorForm;
use super::links::{link, referring_page};
use super::page::{PageResult, cut_to_page, render};
use super::query::PageQuery;
use super::session::Viewer;
use super::show::{Count, Dollars};
use crate::App;

const BATCHES: i64 = 50;

#[derive(Template)]
#[template(path = "batches.html")]
struct BatchesPage {
    viewer: Viewer,
    name: String,
    batches: Vec<BatchStatus>,
    more: Option<String>,
}

#[derive(Deserialize)]
pub struct BatchesQuery {
    #[serde(default)]
    name: String,
    #[serde(default)]
    skip: u32,
}

pub async fn list(
    Extension(app): Extension<App>,
    viewer: Viewer,
    PageQuery(query): PageQuery<BatchesQuery>,
) -> PageResult {
    let name = query.name.trim().to_owned();
    let skip = i64::from(query.skip);
    let mut batches = app.store.busiest_batches(&name, skip, BATCHES + 1).await?;
    let more = cut_to_page(&mut batches, BATCHES)
        .then(|| link("/batches", [("name", &name), ("skip", &(skip + BATCHES).to_string())]));
    Ok(render(&BatchesPage { viewer, name, batches, more }))
}

#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum BatchAction {
    Pause { batch: String },
    Resume { batch: String },
}

#[derive(Deserialize)]
pub struct BudgetForm {
    budget_usd: Option<f64>,
}

pub async fn pause_or_resume(
    Extension(app): Extension<App>,
    PageQuery(action): PageQuery<BatchAction>,
    headers: HeaderMap,
    OperatorForm(viewer, BudgetForm { budget_usd }): OperatorForm<BudgetForm>,
) -> PageResult {
    match action {
        BatchAction::Pause { batch } => app.store.pause_batch(&batch, &viewer.token.name).await?,
        BatchAction::Resume { batch } => {
            let how = Resumption { budget_usd, only_if_it_can_go_on: true, ..Default::default() };
            batches::resume(&app.store, &app.engine, &batch, how, &viewer.token.name).await?
        }
    }
    Ok(Redirect::to(&referring_page(&headers).unwrap_or("/".into())).into_response())
}
