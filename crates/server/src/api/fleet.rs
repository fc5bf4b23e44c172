//! Health, metrics and the state of the fleet.

use std::time::Duration;

use axum::Extension;
use axum::Json;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use schemars::JsonSchema;
use serde::Serialize;
use veriqueue_metrics::CONTENT_TYPE;
use veriqueue_store::{Backlog, DailySpending, JudgeOutage, WorkerStatus};

use super::openapi::{Documented, Operation};
use crate::App;
use crate::problem::{Problem, Result};

const PING_TIME: Duration = Duration::from_secs(2);

pub async fn health(State(app): State<App>) -> Result<&'static str> {
    match app.vitals.fault() {
        Some(fault) => Err(Problem::new(StatusCode::SERVICE_UNAVAILABLE, fault)),
        None => Ok("ok\n"),
    }
}

pub async fn readiness(State(app): State<App>) -> Result<&'static str> {
    let silent = |_| Problem::new(StatusCode::SERVICE_UNAVAILABLE, "the database does not answer");
    tokio::time::timeout(PING_TIME, app.authenticator.ping()).await.map_err(silent)??;
    Ok("ready\n")
}

pub struct Scrape(String);

impl IntoResponse for Scrape {
    fn into_response(self) -> Response {
        ([(header::CONTENT_TYPE, CONTENT_TYPE)], self.0).into_response()
    }
}

impl Documented for Scrape {
    fn document(operation: &mut Operation) {
        operation.response::<String>("200", CONTENT_TYPE, "OK");
    }
}

pub async fn metrics(Extension(app): Extension<App>) -> Result<Scrape> {
    Ok(Scrape(app.telemetry.scrape(&app.store).await?))
}

#[derive(Serialize, JsonSchema)]
pub struct Status {
    backlog: Backlog,
    workers: Vec<WorkerStatus>,
    paused_judges: Vec<JudgeOutage>,
    daily_caps: Vec<DailySpending>,
}

pub async fn status(Extension(app): Extension<App>) -> Result<Json<Status>> {
    let store = &app.store;
    let (backlog, workers, paused_judges) =
        tokio::try_join!(store.backlog(), store.workers(), store.outages())?;
    let daily_caps = store.daily_spending().await?;
    Ok(Json(Status { backlog, workers, paused_judges, daily_caps }))
}
