//! Watching and steering batches. Each action answers with the batch as it then stands.

use axum::{Extension, Json};
use futures::{StreamExt, TryStreamExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use veriqueue_model::{Job, Report};
use veriqueue_ops::batches;
use veriqueue_store::{
    BatchPlan, BatchStatus, EndedAs, ExportedFields, JobFilter, Resumption, Token, VerdictChange,
};

use super::extract::{JsonBody, Listing, Page, PathParams};
use crate::App;
use crate::problem::Result;

type BatchResponse = Result<Json<BatchStatus>>;

#[derive(Deserialize, JsonSchema)]
pub struct BatchPath {
    pub batch: String,
}

async fn status(app: &App, batch: &str) -> BatchResponse {
    Ok(Json(app.store.batch(batch).await?))
}

pub async fn list(
    Extension(app): Extension<App>,
    listing: Listing,
) -> Result<Json<Page<BatchStatus>>> {
    let batches = app.store.batches(&listing.after::<String>()?, listing.limit).await?;
    Ok(listing.page(batches, |status| status.batch.clone()))
}

pub async fn show(
    Extension(app): Extension<App>,
    PathParams(path): PathParams<BatchPath>,
) -> BatchResponse {
    status(&app, &path.batch).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReportsQuery {
    #[serde(flatten)]
    filter: JobFilter,
    /// Gives each report its `job`, which can be submitted again.
    #[serde(default)]
    with_jobs: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct ListedReport {
    #[serde(flatten)]
    report: Report,
    #[serde(flatten)]
    fields: ExportedFields,
    /// With `with_jobs`, unless it was invalid or is erased.
    #[serde(skip_serializing_if = "Option::is_none")]
    job: Option<Job>,
}

pub async fn reports(
    Extension(app): Extension<App>,
    PathParams(path): PathParams<BatchPath>,
    listing: Listing<ReportsQuery>,
) -> Result<Json<Page<ListedReport>>> {
    app.store.batch(&path.batch).await?;
    let after: String = listing.after()?;
    let ReportsQuery { filter, with_jobs } = &listing.filter;
    let filter = JobFilter { batch: Some(path.batch), ..filter.clone() };
    let rows = app.store.reports_by_id(&filter, &after, listing.limit, *with_jobs);
    let reports = rows.map_ok(|listed| {
        let cursor = listed.report.id.clone();
        let job = listed.job.map(Job::timeless);
        (cursor, ListedReport { report: listed.report, fields: listed.fields, job })
    });
    listing.bounded_page(reports).await
}

#[derive(Deserialize, JsonSchema)]
pub struct DiffPath {
    batch: String,
    other: String,
}

pub async fn diff(
    Extension(app): Extension<App>,
    PathParams(DiffPath { batch, other }): PathParams<DiffPath>,
    listing: Listing,
) -> Result<Json<Page<VerdictChange>>> {
    tokio::try_join!(app.store.batch(&batch), app.store.batch(&other))?;
    let after: String = listing.after()?;
    let changes = app.store.diff(&batch, &other, &after).take(listing.limit as usize);
    Ok(listing.page(changes.try_collect().await?, |change| change.id.clone()))
}

/// What is left out stays as the batch has it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Plan {
    judge: Option<String>,
    profile: Option<String>,
    budget_usd: Option<f64>,
    /// Send the calls through the provider's batch interface, for half the price.
    #[serde(default)]
    batch_api: bool,
    /// Keep the jobs out of the review queue.
    #[serde(default)]
    no_review: bool,
}

impl From<Plan> for BatchPlan {
    fn from(Plan { judge, profile, budget_usd, batch_api, no_review }: Plan) -> Self {
        Self { judge, profile, budget_usd, batch_api, no_review }
    }
}

pub async fn open(
    Extension(app): Extension<App>,
    PathParams(path): PathParams<BatchPath>,
    JsonBody(plan): JsonBody<Plan>,
) -> BatchResponse {
    batches::open(&app.store, &app.engine, &path.batch, &plan.into()).await?;
    status(&app, &path.batch).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Seal {
    /// How many jobs the batch has in all. `batch.done` waits for that many.
    total: Option<u32>,
}

pub async fn seal(
    Extension(app): Extension<App>,
    PathParams(path): PathParams<BatchPath>,
    JsonBody(seal): JsonBody<Seal>,
) -> BatchResponse {
    batches::seal(&app.store, &path.batch, seal.total).await?;
    status(&app, &path.batch).await
}

pub async fn pause(
    Extension(app): Extension<App>,
    Extension(token): Extension<Token>,
    PathParams(path): PathParams<BatchPath>,
) -> BatchResponse {
    app.store.pause_batch(&path.batch, &token.name).await?;
    status(&app, &path.batch).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Resume {
    /// The batch's new total.
    budget_usd: Option<f64>,
    /// The judge for the jobs that are not finished.
    judge: Option<String>,
    /// Make normal calls from now on, and not through the provider's batch interface.
    #[serde(default)]
    no_batch_api: bool,
}

pub async fn resume(
    Extension(app): Extension<App>,
    Extension(token): Extension<Token>,
    PathParams(path): PathParams<BatchPath>,
    JsonBody(resume): JsonBody<Resume>,
) -> BatchResponse {
    let how = Resumption {
        judge: resume.judge.as_deref(),
        budget_usd: resume.budget_usd,
        no_batch_api: resume.no_batch_api,
        only_if_it_can_go_on: false,
    };
    batches::resume(&app.store, &app.engine, &path.batch, how, &token.name).await?;
    status(&app, &path.batch).await
}

pub async fn cancel(
    Extension(app): Extension<App>,
    Extension(token): Extension<Token>,
    PathParams(path): PathParams<BatchPath>,
) -> BatchResponse {
    app.store.cancel_batch(&path.batch, &token.name).await?;
    status(&app, &path.batch).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Recheck {
    /// The name of the new batch.
    r#as: String,
    /// Only the jobs that ended in one of these ways; by default, all.
    #[serde(default)]
    verdict: Vec<EndedAs>,
    judge: Option<String>,
    profile: Option<String>,
    budget_usd: Option<f64>,
    /// Send the calls through the provider's batch interface, for half the price.
    #[serde(default)]
    batch_api: bool,
    /// Keep the jobs out of the review queue.
    #[serde(default)]
    no_review: bool,
}

pub async fn recheck(
    Extension(app): Extension<App>,
    Extension(token): Extension<Token>,
    PathParams(path): PathParams<BatchPath>,
    JsonBody(recheck): JsonBody<Recheck>,
) -> BatchResponse {
    let Recheck { r#as: new, verdict, judge, profile, budget_usd, batch_api, no_review } = recheck;
    let asked = BatchPlan { judge, profile, budget_usd, batch_api, no_review };
    let recheck = batches::Recheck { old: &path.batch, endings: &verdict, asked };
    recheck.run(&app.store, &app.engine, &new, &token.name).await?;
    status(&app, &new).await
}
