//! `POST /v1/traces`, which takes spans as OTLP over HTTP.

use std::time::Duration;

use axum::Extension;
use axum::extract::{FromRequest, Request};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::{Map, Value, json};
use tokio::time::timeout;
use veriqueue_input::Reader;
use veriqueue_model::DEFAULT_BATCH;
use veriqueue_ops::batches::validate_name;
use veriqueue_store::{NewSpan, SpanCounts, SpanPolicy};

use super::openapi::{Documented, JSON, Operation};
use crate::App;
use crate::problem::{Problem, Result};
use crate::request::read_body;
use crate::traces::otlp::{Encoding, PROTOBUF, PartialSuccess};

const BATCH_HEADER: &str = "veriqueue-batch";
/// The limit that the protocol recommends.
const MAX_BYTES: usize = 20 << 20;
/// Exporters give up after ten seconds, so a busy server must answer well before that.
const WAIT_FOR_SLOT: Duration = Duration::from_secs(3);

pub struct ExportRequest {
    encoding: Encoding,
    batch: String,
    body: Vec<u8>,
}

impl FromRequest<App> for ExportRequest {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &App) -> Result<Self> {
        let Some(encoding) = Encoding::of(request.headers()) else {
            let detail = format!("send OTLP with the Content-Type {PROTOBUF} or {JSON}");
            return Err(Problem::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, detail));
        };
        let batch = batch_name(request.headers())?;
        let body = read_body(request, MAX_BYTES).await?;
        Ok(Self { encoding, batch, body })
    }
}

fn batch_name(headers: &HeaderMap) -> Result<String> {
    let Some(value) = headers.get(BATCH_HEADER) else { return Ok(DEFAULT_BATCH.into()) };
    let name = str::from_utf8(value.as_bytes())
        .map_err(|_| Problem::bad_request(format!("the header {BATCH_HEADER} is not UTF-8")))?;
    validate_name(name)?;
    Ok(name.into())
}

impl Documented for ExportRequest {
    fn document(operation: &mut Operation) {
        operation.parameter(BATCH_HEADER, "header", false, json!({ "type": "string" }));
        operation.body::<Map<String, Value>>(JSON, true);
    }
}

pub struct ExportResponse {
    encoding: Encoding,
    partial: Option<PartialSuccess>,
}

impl IntoResponse for ExportResponse {
    fn into_response(self) -> Response {
        let content_type = [(header::CONTENT_TYPE, self.encoding.content_type())];
        (content_type, self.encoding.success(self.partial)).into_response()
    }
}

impl Documented for ExportResponse {
    fn document(operation: &mut Operation) {
        let description = "The spans are stored, except any that `partialSuccess` counts";
        operation.response::<Map<String, Value>>("200", JSON, description);
    }
}

#[derive(Default)]
struct DecodedSpans {
    spans: Vec<NewSpan>,
    invalid: u64,
    /// What is wrong with the first invalid span.
    fault: Option<String>,
}

pub async fn export(
    Extension(app): Extension<App>,
    export: ExportRequest,
) -> Result<ExportResponse> {
    let ExportRequest { encoding, batch, body } = export;
    // Exporters retry a 503, and some old ones do not retry a 429.
    let unavailable = |detail| Problem::new(StatusCode::SERVICE_UNAVAILABLE, detail);
    let Ok(_slot) = timeout(WAIT_FOR_SLOT, app.traces.slots.acquire()).await else {
        return Err(unavailable("the server is busy with other spans".into()));
    };
    let reader = app.reader.clone();
    let decoding = tokio::task::spawn_blocking(move || decode(encoding, &body, &reader));
    let decoded =
        decoding.await.map_err(|_| Problem::bad_request("the spans cannot be read"))??;

    let settings = app.traces.settings;
    let policy = SpanPolicy {
        settle: settings.settle,
        timeout: settings.timeout,
        trace_bytes: app.reader.limits.trace_bytes(),
        may_open_traces: app.traces.has_room(),
    };
    let counts = app.store.add_spans(&batch, &decoded.spans, policy).await?;
    app.telemetry.spans_received(counts, decoded.invalid);
    if counts.no_room > 0 {
        // Spans of traces that were open already are stored, or those would be judged without them.
        let limit = settings.max_open;
        return Err(unavailable(format!("{limit} traces are open already (traces.max_open)")));
    }
    let partial = partial_success(counts, &decoded, policy);
    if let Some(partial) = &partial {
        // Most exporters do not show this part of the answer.
        tracing::warn!(?batch, "spans were not taken: {}", partial.message);
    }
    Ok(ExportResponse { encoding, partial })
}

fn decode(encoding: Encoding, body: &[u8], reader: &Reader) -> Result<DecodedSpans> {
    let mut decoded = DecodedSpans::default();
    for (json, number) in encoding.spans(body)?.into_iter().zip(1..) {
        match reader.span_header(&json) {
            Ok(header) => decoded.spans.push(NewSpan { header, json }),
            Err(fault) => {
                decoded.invalid += 1;
                decoded.fault.get_or_insert_with(|| format!("span {number}: {fault}"));
            }
        }
    }
    Ok(decoded)
}

fn partial_success(
    counts: SpanCounts,
    decoded: &DecodedSpans,
    policy: SpanPolicy,
) -> Option<PartialSuccess> {
    let mut reasons = Vec::new();
    if let Some(fault) = &decoded.fault {
        reasons.push(format!("{} invalid ({fault})", decoded.invalid));
    }
    if counts.late > 0 {
        reasons
            .push(format!("{} late, for a trace that is a job already or was erased", counts.late));
    }
    if counts.too_large > 0 {
        let limit = policy.trace_bytes;
        reasons.push(format!("{} for a trace of over {limit} bytes", counts.too_large));
    }
    let rejected_spans = decoded.invalid + counts.late + counts.too_large;
    (rejected_spans > 0).then(|| PartialSuccess { rejected_spans, message: reasons.join("; ") })
}
