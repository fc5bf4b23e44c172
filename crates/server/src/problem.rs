//! Errors as the "problem details" of RFC 9457.

use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use schemars::JsonSchema;
use serde::Serialize;
use veriqueue_model::{Failure, Reason};
use veriqueue_ops::OpError;
use veriqueue_store::StoreError;

pub const PROBLEM_JSON: &str = "application/problem+json";

pub type Result<T, E = Problem> = std::result::Result<T, E>;

/// Why a request failed.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Problem {
    #[serde(rename = "type")]
    kind: &'static str,
    pub title: &'static str,
    pub status: u16,
    pub detail: String,
    /// For a job that was turned away.
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<Reason>,
}

impl Problem {
    pub fn new(status: StatusCode, detail: impl Into<String>) -> Self {
        let title = status.canonical_reason().unwrap_or_default();
        Self {
            kind: "about:blank",
            title,
            status: status.as_u16(),
            detail: detail.into(),
            reason: None,
        }
    }

    pub fn bad_request(detail: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, detail.to_string())
    }

    pub fn status(&self) -> StatusCode {
        StatusCode::from_u16(self.status).expect("it was made from a status")
    }
}

impl From<Failure> for Problem {
    fn from(Failure { reason, message }: Failure) -> Self {
        let status = match reason {
            Reason::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Reason::IdConflict => StatusCode::CONFLICT,
            _ => StatusCode::BAD_REQUEST,
        };
        Self { reason: Some(reason), ..Self::new(status, message) }
    }
}

impl From<OpError> for Problem {
    fn from(error: OpError) -> Self {
        match error {
            OpError::Invalid(message) => Self::bad_request(message),
            OpError::Store(error) => error.into(),
        }
    }
}

impl From<StoreError> for Problem {
    fn from(error: StoreError) -> Self {
        let status = match error {
            StoreError::NotFound(_) => StatusCode::NOT_FOUND,
            StoreError::OutOfScope(_) => StatusCode::FORBIDDEN,
            StoreError::Conflict(_) => StatusCode::CONFLICT,
            StoreError::Refused(_) | StoreError::Invalid(_) => StatusCode::BAD_REQUEST,
            StoreError::Unavailable(_)
            | StoreError::TimedOut
            | StoreError::Misconfigured(_)
            | StoreError::SharedSessions
            | StoreError::Unmigrated
            | StoreError::NewerTables
            | StoreError::OlderWorkers(_) => {
                // The cause may name hosts and users, and the caller may hold no token.
                tracing::warn!(%error, "a request failed");
                let detail = "the database cannot be used just now; the server's log says why";
                return Self::new(StatusCode::SERVICE_UNAVAILABLE, detail);
            }
        };
        Self::new(status, error.to_string())
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let status = self.status();
        let mut response =
            (status, [(header::CONTENT_TYPE, PROBLEM_JSON)], Json(&self)).into_response();
        // The route for traces finds it there, and rewrites the body in the form that OTLP wants.
        response.extensions_mut().insert(self);
        let (name, value) = match status {
            StatusCode::UNAUTHORIZED => (header::WWW_AUTHENTICATE, "Bearer"),
            StatusCode::SERVICE_UNAVAILABLE => (header::RETRY_AFTER, "2"),
            _ => return response,
        };
        response.headers_mut().insert(name, HeaderValue::from_static(value));
        response
    }
}
