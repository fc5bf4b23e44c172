//! Submitting one job, waiting for it, and reading it back.

use std::time::Duration;

use axum::extract::{FromRequest, Request};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use veriqueue_model::{Job, JobKey, Priority, Report};
use veriqueue_ops::jobs::{self, JobView};
use veriqueue_store::{Admission, Arrival, JobNo, Trail};

use super::extract::{PathParams, QueryParams, Traceparent};
use super::openapi::{Documented, JSON, Operation};
use crate::App;
use crate::problem::{Problem, Result};
use crate::request::read_body;

const MAX_WAIT_SECONDS: f64 = 120.0;
const PATH_SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

#[derive(Deserialize, JsonSchema)]
pub struct JobPath {
    batch: String,
    id: String,
}

impl JobPath {
    pub fn key(self) -> JobKey {
        JobKey::new(self.batch, self.id)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WaitQuery {
    /// Seconds to wait for the report. A job that is submitted with this runs as interactive.
    #[schemars(range(min = 0, max = MAX_WAIT_SECONDS))]
    wait: Option<f64>,
}

impl WaitQuery {
    fn duration(&self) -> Result<Option<Duration>> {
        match self.wait {
            Some(seconds) if !(0.0..=MAX_WAIT_SECONDS).contains(&seconds) => {
                Err(Problem::bad_request(format!("`wait` must be 0 to {MAX_WAIT_SECONDS} seconds")))
            }
            wait => Ok(wait.map(Duration::from_secs_f64)),
        }
    }
}

/// A job as it came.
pub struct JobBody(Vec<u8>);

impl FromRequest<App> for JobBody {
    type Rejection = Problem;

    async fn from_request(request: Request, app: &App) -> Result<Self> {
        read_body(request, app.reader.limits.job_bytes).await.map(Self)
    }
}

impl Documented for JobBody {
    fn document(operation: &mut Operation) {
        operation.body::<Job>(JSON, true);
    }
}

pub struct SubmitResponse {
    status: StatusCode,
    key: JobKey,
    job: SubmittedJob,
}

#[derive(Serialize, JsonSchema)]
struct SubmittedJob {
    #[serde(flatten)]
    view: JobView,
    /// For a job that was there already, what was not taken from this request.
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
}

impl IntoResponse for SubmitResponse {
    fn into_response(self) -> Response {
        let batch = utf8_percent_encode(&self.key.batch, PATH_SEGMENT);
        let id = utf8_percent_encode(&self.key.id, PATH_SEGMENT);
        let location = [(header::LOCATION, format!("/v1/batches/{batch}/jobs/{id}"))];
        (self.status, location, Json(self.job)).into_response()
    }
}

impl Documented for SubmitResponse {
    fn document(operation: &mut Operation) {
        operation.response::<Report>("200", JSON, "The job ended within `wait`");
        operation.response::<SubmittedJob>(
            "202",
            JSON,
            "The job is accepted; `Location` says where",
        );
    }
}

pub async fn submit(
    Extension(app): Extension<App>,
    QueryParams(query): QueryParams<WaitQuery>,
    Traceparent(traceparent): Traceparent,
    JobBody(body): JobBody,
) -> Result<SubmitResponse> {
    let wait = query.duration()?;
    let mut read = app.reader.message(&body);
    let job = read.as_mut().map_err(|rejection| rejection.failure.clone())?;
    if wait.is_some() {
        job.priority = Priority::Interactive;
    }
    let key = job.key();
    let mut note = None;
    let mut arrival = Arrival::new(body, read);
    arrival.place = Some("POST /v1/jobs".into());
    arrival.repeated = true;
    arrival.traceparent = traceparent;
    let view = match app.store.admit(&[&arrival], None).await?.pop() {
        Some(Admission::Rejected(failure)) => return Err(failure.into()),
        Some(Admission::Queued(number)) => {
            tracing::debug!(job = %key, traceparent = arrival.traceparent, "accepted");
            let queued = JobView::queued(key.clone());
            match wait {
                // The job is accepted whatever becomes of the wait.
                Some(wait) => view_after_waiting(&app, &key, number, wait).await.unwrap_or(queued),
                None => queued,
            }
        }
        admission => {
            if let Some(Admission::Known(_, remark)) = admission {
                note = remark.map(|remark| remark.to_string());
            }
            view(&app, &key, wait).await?
        }
    };
    let ended = wait.is_some() && matches!(view, JobView::Finished(_));
    let status = if ended { StatusCode::OK } else { StatusCode::ACCEPTED };
    Ok(SubmitResponse { status, key, job: SubmittedJob { view, note } })
}

pub async fn show(
    Extension(app): Extension<App>,
    PathParams(path): PathParams<JobPath>,
    QueryParams(query): QueryParams<WaitQuery>,
) -> Result<Json<JobView>> {
    view(&app, &path.key(), query.duration()?).await.map(Json)
}

async fn view(app: &App, key: &JobKey, wait: Option<Duration>) -> Result<JobView> {
    let status = jobs::status(&app.store, key).await?;
    if status.erased {
        return Err(Problem::new(StatusCode::GONE, format!("{key} was erased")));
    }
    match wait {
        Some(wait) if status.report.is_none() => {
            Box::pin(view_after_waiting(app, key, status.number, wait)).await
        }
        _ => Ok(JobView::new(key.clone(), status)),
    }
}

async fn view_after_waiting(
    app: &App,
    key: &JobKey,
    job: JobNo,
    wait: Duration,
) -> Result<JobView> {
    tokio::select! {
        () = app.waiting.finished(job) => {}
        () = tokio::time::sleep(wait) => {}
        () = app.stop.cancelled() => {}
    }
    view(app, key, None).await
}

#[derive(Serialize, JsonSchema)]
pub struct JobTrail {
    /// Null once erased.
    job: Option<Job>,
    #[serde(flatten)]
    trail: Trail,
}

pub async fn trail(
    Extension(app): Extension<App>,
    PathParams(path): PathParams<JobPath>,
) -> Result<Json<JobTrail>> {
    let number = jobs::status(&app.store, &path.key()).await?.number;
    let (job, trail) = tokio::try_join!(app.store.job(number), app.store.trail(number))?;
    Ok(Json(JobTrail { job, trail }))
}
