//! Submitting many jobs as JSON Lines.

use axum::extract::{FromRequest, Request};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use veriqueue_input::{Neighbours, id_of_bytes, job_or_remains};
use veriqueue_model::{Failure, Job, Rejection};
use veriqueue_ops::batches::validate_name;
use veriqueue_store::{Admission, Arrival, BatchPlan};

use super::batches::BatchPath;
use super::extract::{At, Params, Traceparent};
use super::openapi::{Documented, JSON, Operation};
use crate::App;
use crate::problem::{Problem, Result};
use crate::request::read_body;

const MAX_BYTES: usize = 32 << 20;
const MAX_JOBS: usize = 10_000;
const GROUP: usize = 500;

pub struct Lines(Vec<u8>);

impl FromRequest<App> for Lines {
    type Rejection = Problem;

    async fn from_request(request: Request, app: &App) -> Result<Self> {
        read_body(request, MAX_BYTES.max(app.reader.limits.job_bytes)).await.map(Self)
    }
}

impl Documented for Lines {
    fn document(operation: &mut Operation) {
        operation.body::<Job>("application/jsonl", true);
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Sealing {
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
    At(BatchPath { batch }): At<BatchPath>,
    Params(Sealing { seal }): Params<Sealing>,
    Traceparent(traceparent): Traceparent,
    Lines(body): Lines,
) -> Result<Receipt> {
    validate_name(&batch)?;
    let numbered = body.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii).zip(1..);
    let lines: Vec<_> = numbered.filter(|(line, _)| !line.is_empty()).take(MAX_JOBS + 1).collect();
    if lines.is_empty() {
        return Err(Problem::bad_request("the body has no jobs; send one JSON object a line"));
    } else if lines.len() > MAX_JOBS {
        let detail = format!("the body has over {MAX_JOBS} jobs; send them in several requests");
        return Err(Problem::new(StatusCode::PAYLOAD_TOO_LARGE, detail));
    }

    app.store.open_batch(&batch, &BatchPlan::default()).await?;
    let mut receipts = Vec::with_capacity(lines.len());
    let mut neighbours = Neighbours::default();
    for group in lines.chunks(GROUP) {
        let read = group.iter().map(|(line, _)| app.reader.message_with_sourcing(line));
        let read: Vec<_> = read.collect();
        read.iter().for_each(|(_, sourcing)| neighbours.add(*sourcing));
        let arrivals = group.iter().zip(read).map(|(&(line, number), (mut job, sourcing))| {
            if let Ok(job) = &mut job {
                neighbours.hold_back(sourcing, job);
            }
            let read_with = job.is_err().then(|| app.reader.save(&neighbours, false));
            let mut arrival = arrival(&batch, line, job);
            arrival.read_with = read_with;
            arrival.place = Some(format!("line {number} of a request"));
            (arrival.traceparent, arrival.repeated) = (traceparent.clone(), true);
            arrival
        });
        let arrivals: Vec<_> = arrivals.collect();
        let admissions = app.store.admit(&arrivals.iter().collect::<Vec<_>>(), None).await?;
        for ((admission, arrival), &(_, line)) in admissions.into_iter().zip(&arrivals).zip(group) {
            let note = match &admission {
                Admission::Known(_, remark) => remark.map(|remark| remark.to_string()),
                _ => None,
            };
            let (outcome, error) = match admission {
                Admission::Queued(_) | Admission::Claimed(_) => (LineOutcome::Queued, None),
                Admission::Known(..) => (LineOutcome::Known, None),
                Admission::Dead(_, why)
                | Admission::DeadBefore(_, why)
                | Admission::Rejected(why) => (LineOutcome::Rejected, Some(why)),
                Admission::Erased => (LineOutcome::Erased, None),
            };
            let id = arrival.job().map(|job| job.id.clone());
            receipts.push(LineReceipt { line, id, outcome, error, note });
        }
    }
    if seal {
        app.store.seal_batch(&batch).await?;
    }
    Ok(Receipt { batch, lines: receipts })
}

fn arrival(batch: &str, line: &[u8], mut read: Result<Job, Rejection>) -> Arrival {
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
