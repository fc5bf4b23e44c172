//! Reading a request's body and query within limits.

use std::time::Duration;

use axum::body::HttpBody;
use axum::extract::{Query, Request};
use axum::http::{StatusCode, Uri, header};
use futures::StreamExt;
use serde::de::DeserializeOwned;
use tokio::time::timeout;
use veriqueue_input::inflate;

use crate::problem::{Problem, Result};

const BODY_TIME: Duration = Duration::from_secs(60);
const DRAIN_TIME: Duration = Duration::from_secs(5);

/// The whole body. One that declares more than `limit` bytes is refused unread.
pub async fn read_body(request: Request, limit: usize) -> Result<Vec<u8>> {
    let awaits_leave = request.headers().contains_key(header::EXPECT);
    let encoding = request.headers().get(header::CONTENT_ENCODING);
    let is_gzip = encoding.is_some_and(|name| name.as_bytes().eq_ignore_ascii_case(b"gzip"));
    let declared = request.body().size_hint().lower();
    let mut chunks = request.into_body().into_data_stream();
    let mut body = Vec::new();
    let reading = async {
        while declared <= limit as u64 && body.len() <= limit {
            let Some(chunk) = chunks.next().await else { return Ok(true) };
            body.extend_from_slice(&chunk.map_err(Problem::bad_request)?);
        }
        Ok::<_, Problem>(false)
    };
    let too_slow = |_| Problem::new(StatusCode::REQUEST_TIMEOUT, "the body took over a minute");
    if timeout(BODY_TIME, reading).await.map_err(too_slow)?? {
        return if is_gzip {
            Ok(inflate(&body, limit).map_err(|no| no.failure)?)
        } else {
            Ok(body)
        };
    }
    // A client that is still writing would see a reset connection, and never the answer.
    if !awaits_leave {
        let drain = async move { while let Some(Ok(_)) = chunks.next().await {} };
        tokio::spawn(timeout(DRAIN_TIME, drain));
    }
    Err(Problem::new(StatusCode::PAYLOAD_TOO_LARGE, format!("the body is over {limit} bytes")))
}

/// Reads `T` from those parameters of the query whose name and value `keep` accepts.
pub fn read_query<T: DeserializeOwned>(uri: &Uri, keep: impl Fn(&str, &str) -> bool) -> Result<T> {
    let mut pairs: Vec<(String, String)> =
        serde_urlencoded::from_str(uri.query().unwrap_or_default())
            .map_err(Problem::bad_request)?;
    pairs.retain(|(name, value)| keep(name, value));
    let kept = serde_urlencoded::to_string(pairs).map_err(Problem::bad_request)?;
    let kept = format!("/?{kept}").parse().map_err(Problem::bad_request)?;
    let Query(query) =
        Query::try_from_uri(&kept).map_err(|no| Problem::bad_request(no.body_text()))?;
    Ok(query)
}
