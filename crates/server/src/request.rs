//! Reading a request's body and query within limits.

use std::time::Duration;

use axum::body::{BodyDataStream, HttpBody};
use axum::extract::{Query, Request};
use axum::http::{StatusCode, Uri, header};
use futures::StreamExt;
use serde::de::DeserializeOwned;
use tokio::time::timeout;
use veriqueue_input::inflate;

use crate::problem::{Problem, Result};

const BODY_TIME: Duration = Duration::from_secs(60);
const DRAIN_TIME: Duration = Duration::from_secs(5);

/// The whole body, unpacked. One that declares more than `limit` bytes is refused unread.
pub async fn read_body(request: Request, limit: usize) -> Result<Vec<u8>> {
    // Such a client sends its body only after a `100 Continue`.
    let expects_continue = request.headers().contains_key(header::EXPECT);
    let encoding = request.headers().get(header::CONTENT_ENCODING);
    let is_gzip = encoding.is_some_and(|name| name.as_bytes().eq_ignore_ascii_case(b"gzip"));
    let declared = request.body().size_hint().lower();
    let mut chunks = request.into_body().into_data_stream();

    if declared <= limit as u64 {
        let Ok(read) = timeout(BODY_TIME, read_at_most(&mut chunks, limit)).await else {
            return Err(Problem::new(StatusCode::REQUEST_TIMEOUT, "the body took over a minute"));
        };
        if let Some(body) = read? {
            if is_gzip {
                return inflate(&body, limit).map_err(|rejection| rejection.failure.into());
            }
            return Ok(body);
        }
    }
    // A client that is still writing would see a reset connection, and never the answer.
    if !expects_continue {
        let drain = async move { while let Some(Ok(_)) = chunks.next().await {} };
        tokio::spawn(timeout(DRAIN_TIME, drain));
    }
    Err(Problem::new(StatusCode::PAYLOAD_TOO_LARGE, format!("the body is over {limit} bytes")))
}

/// `None` if there are more than `limit` bytes.
async fn read_at_most(chunks: &mut BodyDataStream, limit: usize) -> Result<Option<Vec<u8>>> {
    let mut body = Vec::new();
    while let Some(chunk) = chunks.next().await {
        body.extend_from_slice(&chunk.map_err(Problem::bad_request)?);
        if body.len() > limit {
            return Ok(None);
        }
    }
    Ok(Some(body))
}

pub fn parse_form<T: DeserializeOwned>(body: &[u8]) -> Result<T> {
    serde_urlencoded::from_bytes(body).map_err(Problem::bad_request)
}

/// Reads `T` from those parameters of the query whose name and value `keep` accepts.
pub fn read_query<T: DeserializeOwned>(uri: &Uri, keep: fn(&str, &str) -> bool) -> Result<T> {
    match Query::try_from_uri(&filter_query(uri, keep)?) {
        Ok(Query(query)) => Ok(query),
        Err(rejection) => Err(Problem::bad_request(rejection.body_text())),
    }
}

/// It is apart from [`read_query`] so that it is compiled once, and not for every type of query.
fn filter_query(uri: &Uri, keep: fn(&str, &str) -> bool) -> Result<Uri> {
    let query = uri.query().unwrap_or_default();
    let mut pairs: Vec<(String, String)> =
        serde_urlencoded::from_str(query).map_err(Problem::bad_request)?;
    pairs.retain(|(name, value)| keep(name, value));
    let kept = serde_urlencoded::to_string(pairs).map_err(Problem::bad_request)?;
    format!("/?{kept}").parse().map_err(Problem::bad_request)
}
