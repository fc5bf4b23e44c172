//! Submitting many jobs as JSON Lines.

use axum::extract::{FromRequest, Request};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use veriqueue_input::{Neighbours, Reader, id_of_bytes, job_or_remains};
use veriqueue_model::{Failure, Job, Rejection};
use veriqueue_ops::batches::validate_name;
use veriqueue_store::{Admission, Arrival, BatchPlan};

use super::batches::BatchPath;
use super::extract::{PathParams, QueryParams, Traceparent};
use super::openapi::{Documented, JSON, Operation};
use crate::App;
use crate::problem::{Problem, Result};
use crate::request::read_body;

const MAX_BYTES: usize = 32 << 20;
const MAX_JOBS: usize = 10_000;
const JOBS_AT_ONCE: usize = 500;

pub struct JsonLines(Vec<u8>);

impl FromRequest<App> for JsonLines {
    type Rejection = Problem;

    async fn from_request(request: Request, app: &App) -> Result<Self> {
        read_body(request, MAX_BYTES.max(app.reader.limits.job_bytes)).await.map(Self)
    }
}

impl Documented for JsonLines {
    fn document(operation: &mut Operation) {
        operation.body::<Job>("application/jsonl", true);
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SealQuery {
    /// These are the batch's last jobs, so `batch.done` may follow them.
    #[serde(default)]
    seal: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Receipt {
    batch: String,
    /// One for each line that is not blank, in order.
    lines: Vec<LineReceipt>,
}

#[derive(Serialize, JsonSchema)]
struct LineReceipt {
    /// Counts from 1.
    line: usize,
    id: Option<String>,
    outcome: LineOutcome,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Failure>,
    /// For a job that was there already, what was not taken from this line.
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum LineOutcome {
    Queued,
    /// The same job was submitted before.
    Known,
    /// The line is kept as a dead letter.
    Rejected,
    /// The id is an erased job's, and nothing was kept.
    Erased,
}

impl LineReceipt {
    fn new(line: usize, arrival: &Arrival, admission: Admission) -> Self {
        let mut error = None;
        let mut note = None;
        let outcome = match admission {
            Admission::Queued(_) | Admission::Claimed(_) => LineOutcome::Queued,
            Admission::Known(_, remark) => {
                note = remark.map(|remark| remark.to_string());
                LineOutcome::Known
            }
            Admission::Dead(_, why) | Admission::DeadBefore(_, why) | Admission::Rejected(why) => {
                error = Some(why);
                LineOutcome::Rejected
            }
            Admission::Erased => LineOutcome::Erased,
        };
        let id = arrival.job().map(|job| job.id.clone());
        Self { line, id, outcome, error, note }
    }
}

impl IntoResponse for Receipt {
    fn into_response(self) -> Response {
        (StatusCode::ACCEPTED, Json(self)).into_response()
    }
}

impl Documented for Receipt {
    fn document(operation: &mut Operation) {
        operation.response::<Self>("202", JSON, "What became of each line");
    }
}

pub async fn submit(
    Extension(app): Extension<App>,
    PathParams(BatchPath { batch }): PathParams<BatchPath>,
    QueryParams(SealQuery { seal }): QueryParams<SealQuery>,
    Traceparent(traceparent): Traceparent,
    JsonLines(body): JsonLines,
) -> Result<Receipt> {
    validate_name(&batch)?;
    let lines = split_lines(&body)?;
    app.store.open_batch(&batch, &BatchPlan::default()).await?;
    let mut receipts = Vec::with_capacity(lines.len());
    let mut neighbours = Neighbours::default();
    for group in lines.chunks(JOBS_AT_ONCE) {
        let mut arrivals = read_lines(&app.reader, &batch, group, &mut neighbours);
        for arrival in &mut arrivals {
            arrival.traceparent.clone_from(&traceparent);
        }
        let admissions = app.store.admit(&arrivals.iter().collect::<Vec<_>>(), None).await?;
        for (index, admission) in admissions.into_iter().enumerate() {
            receipts.push(LineReceipt::new(group[index].number, &arrivals[index], admission));
        }
    }
    if seal {
        app.store.seal_batch(&batch).await?;
    }
    Ok(Receipt { batch, lines: receipts })
}

struct NumberedLine<'a> {
    /// Counts from 1.
    number: usize,
    bytes: &'a [u8],
}

/// The lines that are not blank.
fn split_lines(body: &[u8]) -> Result<Vec<NumberedLine<'_>>> {
    let mut lines = Vec::new();
    for (index, line) in body.split(|&byte| byte == b'\n').enumerate() {
        let bytes = line.trim_ascii();
        if bytes.is_empty() {
            continue;
        }
        if lines.len() == MAX_JOBS {
            let detail =
                format!("the body has over {MAX_JOBS} jobs; send them in several requests");
            return Err(Problem::new(StatusCode::PAYLOAD_TOO_LARGE, detail));
        }
        lines.push(NumberedLine { number: index + 1, bytes });
    }
    if lines.is_empty() {
        return Err(Problem::bad_request("the body has no jobs; send one JSON object a line"));
    }
    Ok(lines)
}

fn read_lines(
    reader: &Reader,
    batch: &str,
    lines: &[NumberedLine],
    neighbours: &mut Neighbours,
) -> Vec<Arrival> {
    // Whether a line lacks its evidence depends on the others, so all are read first.
    let read: Vec<_> = lines.iter().map(|line| reader.message_with_sourcing(line.bytes)).collect();
    for (_, sourcing) in &read {
        neighbours.add(*sourcing);
    }
    let mut arrivals = Vec::with_capacity(lines.len());
    for (line, (mut job, sourcing)) in lines.iter().zip(read) {
        if let Ok(job) = &mut job {
            neighbours.hold_back(sourcing, job);
        }
        let read_with = job.is_err().then(|| reader.save(neighbours, false));
        let mut arrival = arrival_in_batch(batch, line.bytes, job);
        arrival.read_with = read_with;
        arrival.place = Some(format!("line {} of a request", line.number));
        arrival.repeated = true;
        arrivals.push(arrival);
    }
    arrivals
}

fn arrival_in_batch(batch: &str, line: &[u8], mut read: Result<Job, Rejection>) -> Arrival {
    if let Err(rejection) = &mut read {
        // With a key of its own, an unreadable line counts in its batch like any other.
        rejection
            .remains
            .get_or_insert_with(|| Box::new(Job { id: id_of_bytes(line), ..Job::default() }));
    }
    if let Some(job) = job_or_remains(&mut read) {
        job.batch = batch.into();
    }
    Arrival::new(line.into(), read)
}
