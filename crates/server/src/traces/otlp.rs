//! The messages of OTLP over HTTP, in its two encodings.

use axum::extract::Request;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;
use opentelemetry_proto::tonic::collector::trace::v1::{
    ExportTracePartialSuccess, ExportTraceServiceRequest, ExportTraceServiceResponse,
};
use prost::Message;
use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;

use crate::problem::{Problem, Result};

pub const PATH: &str = "/v1/traces";
pub const PROTOBUF: &str = "application/x-protobuf";
const JSON: &str = "application/json";
const MAX_SPANS: usize = 20_000;

#[derive(Debug, Clone, Copy)]
pub enum Encoding {
    Protobuf,
    Json,
}

/// The spans of a request that were not taken, and why.
pub struct PartialSuccess {
    pub rejected_spans: u64,
    pub message: String,
}

impl Encoding {
    pub fn of(headers: &HeaderMap) -> Option<Self> {
        let content_type = headers.get(header::CONTENT_TYPE)?.to_str().ok()?;
        let media_type = content_type.split(';').next()?.trim().to_ascii_lowercase();
        match media_type.as_str() {
            PROTOBUF => Some(Self::Protobuf),
            JSON => Some(Self::Json),
            _ => None,
        }
    }

    pub fn content_type(self) -> HeaderValue {
        HeaderValue::from_static(match self {
            Self::Protobuf => PROTOBUF,
            Self::Json => JSON,
        })
    }

    /// Each span of a request, as a collector would write it to a file of JSON.
    pub fn spans(self, body: &[u8]) -> Result<Vec<String>> {
        match self {
            Self::Protobuf => spans_of_protobuf(body),
            Self::Json => spans_of_json(body),
        }
    }

    /// The body of a 200.
    pub fn success(self, partial: Option<PartialSuccess>) -> Vec<u8> {
        match (self, partial) {
            (Self::Protobuf, partial) => {
                let partial_success = partial.map(|partial| ExportTracePartialSuccess {
                    rejected_spans: partial.rejected_spans as i64,
                    error_message: partial.message,
                });
                ExportTraceServiceResponse { partial_success }.encode_to_vec()
            }
            (Self::Json, None) => b"{}".to_vec(),
            (Self::Json, Some(partial)) => {
                // The protocol writes 64-bit numbers as strings.
                let rejected = partial.rejected_spans.to_string();
                let partial = json!({ "rejectedSpans": rejected, "errorMessage": partial.message });
                json!({ "partialSuccess": partial }).to_string().into_bytes()
            }
        }
    }

    fn failure(self, message: String) -> Vec<u8> {
        match self {
            Self::Protobuf => Status { message }.encode_to_vec(),
            Self::Json => json!({ "message": message }).to_string().into_bytes(),
        }
    }
}

/// The one field of `google.rpc.Status` that OTLP needs.
#[derive(Message)]
struct Status {
    #[prost(string, tag = "2")]
    message: String,
}

/// OTLP wants each error as a `Status` in the request's encoding, a refused token included.
pub async fn errors_as_status(request: Request, next: Next) -> Response {
    let encoding = Encoding::of(request.headers()).filter(|_| request.uri().path() == PATH);
    let mut response = next.run(request).await;
    let problem = response.extensions_mut().remove::<Problem>();
    if let Some(encoding) = encoding
        && let Some(problem) = problem
    {
        response.headers_mut().insert(header::CONTENT_TYPE, encoding.content_type());
        response.headers_mut().remove(header::CONTENT_LENGTH);
        *response.body_mut() = encoding.failure(problem.detail).into();
    }
    response
}

fn check_count(spans: usize) -> Result<()> {
    if spans > MAX_SPANS {
        let detail = format!("the request has {spans} spans; the limit is {MAX_SPANS}");
        return Err(Problem::new(StatusCode::PAYLOAD_TOO_LARGE, detail));
    }
    Ok(())
}

/// A request decoded only far enough to count its spans, which takes no memory.
/// Protobuf merges the repeats of a field that is declared as single, so all spans land in one list.
#[derive(Message)]
struct RequestOutline {
    #[prost(message, required, tag = "1")]
    resources: ResourceOutline,
}

#[derive(Message)]
struct ResourceOutline {
    #[prost(message, required, tag = "2")]
    scopes: ScopeOutline,
}

#[derive(Message)]
struct ScopeOutline {
    #[prost(message, repeated, tag = "2")]
    spans: Vec<()>,
}

fn spans_of_protobuf(body: &[u8]) -> Result<Vec<String>> {
    let unreadable =
        |error| Problem::bad_request(format!("the body is not OTLP's protobuf: {error}"));
    let outline = RequestOutline::decode(body).map_err(unreadable)?;
    check_count(outline.resources.scopes.spans.len())?;

    let request = ExportTraceServiceRequest::decode(body).map_err(unreadable)?;
    let scopes = request.resource_spans.into_iter().flat_map(|resource| resource.scope_spans);
    let spans = scopes.flat_map(|scope| scope.spans);
    spans.map(|span| serde_json::to_string(&span).map_err(Problem::bad_request)).collect()
}

/// The spans are left as they came, for the reader.
#[derive(Deserialize)]
struct JsonRequest<'a> {
    #[serde(borrow, rename = "resourceSpans", alias = "resource_spans")]
    resources: Option<Vec<JsonResource<'a>>>,
}

#[derive(Deserialize)]
struct JsonResource<'a> {
    #[serde(borrow, rename = "scopeSpans", alias = "scope_spans")]
    scopes: Option<Vec<JsonScope<'a>>>,
}

#[derive(Deserialize)]
struct JsonScope<'a> {
    #[serde(borrow)]
    spans: Option<Vec<&'a RawValue>>,
}

fn spans_of_json(body: &[u8]) -> Result<Vec<String>> {
    // serde's own message may quote a value, which could be somebody's text.
    let unreadable = |error: serde_json::Error| {
        let place = format!("line {}, column {}", error.line(), error.column());
        Problem::bad_request(format!("the body is not OTLP's JSON, at {place}"))
    };
    let request: JsonRequest = serde_json::from_slice(body).map_err(unreadable)?;
    let resources = request.resources.into_iter().flatten();
    let scopes = resources.flat_map(|resource| resource.scopes).flatten();
    let spans: Vec<_> = scopes.flat_map(|scope| scope.spans).flatten().collect();
    check_count(spans.len())?;
    Ok(spans.into_iter().map(|span| span.get().to_owned()).collect())
}

#[cfg(test)]
mod tests {
    use opentelemetry_proto::tonic::trace::v1::{ResourceSpans, ScopeSpans, Span};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Two resources of two scopes each.
    fn request(spans_in_each_scope: usize) -> Vec<u8> {
        let span = Span { trace_id: vec![0xab; 16], name: "chat".into(), ..Span::default() };
        let scope = ScopeSpans { spans: vec![span; spans_in_each_scope], ..ScopeSpans::default() };
        let resource = ResourceSpans { scope_spans: vec![scope; 2], ..ResourceSpans::default() };
        ExportTraceServiceRequest { resource_spans: vec![resource; 2] }.encode_to_vec()
    }

    #[test]
    fn the_limit_counts_the_spans_of_every_resource_and_scope() {
        let spans = Encoding::Protobuf.spans(&request(MAX_SPANS / 4)).unwrap();
        assert_eq!(spans.len(), MAX_SPANS);
        assert!(spans[0].contains(&format!(r#""traceId":"{}""#, "ab".repeat(16))));

        let refusal = Encoding::Protobuf.spans(&request(MAX_SPANS / 4 + 1)).unwrap_err();
        assert_eq!(refusal.status, 413);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_damaged_request_gives_json_spans_or_a_400(at in 0..200_usize, byte: u8) {
            let mut body = request(2);
            let at = at % body.len();
            body[at] = byte;
            match Encoding::Protobuf.spans(&body) {
                Ok(spans) => {
                    for span in spans {
                        prop_assert!(serde_json::from_str::<serde_json::Value>(&span).is_ok());
                    }
                }
                Err(problem) => prop_assert_eq!(problem.status, 400),
            }
        }
    }
}
