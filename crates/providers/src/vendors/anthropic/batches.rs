//! Anthropic's Message Batches.

use serde_json::Value;

use super::Anthropic;
use crate::batch_interface::{
    BatchPage, BatchProvider, RawResult, RemoteBatch, RemoteState, page_with_cursor,
};

impl BatchProvider for Anthropic {
    fn root<'a>(&self, call_path: &'a str) -> Option<&'a str> {
        call_path.strip_suffix("/messages")
    }

    fn batches_path(&self) -> &'static str {
        "/messages/batches"
    }

    fn write_request(&self, id: &str, body: &str) -> String {
        format!(r#"{{"custom_id":"{id}","params":{body}}}"#)
    }

    fn write_creation(&self, _: &str, _: &str, requests: &str) -> (String, String) {
        (self.batches_path().into(), format!(r#"{{"requests":{requests}}}"#))
    }

    fn read_batch(&self, batch: Value) -> Option<RemoteBatch> {
        let state = match batch["processing_status"].as_str()? {
            "ended" => RemoteState::Ended,
            "canceling" => RemoteState::Cancelling,
            _ => RemoteState::Running,
        };
        let id = batch["id"].as_str()?;
        let counts = batch["request_counts"].as_object();
        let path = format!("{}/{id}", self.batches_path());
        Some(RemoteBatch {
            created: batch["created_at"].as_str().and_then(|time| time.parse().ok()),
            size: counts.into_iter().flatten().filter_map(|(_, count)| count.as_u64()).sum(),
            // `results_url` says the same, and following an address could take the key elsewhere.
            result_files: vec![format!("{path}/results")],
            copies: vec![path],
            ..RemoteBatch::new(id, state)
        })
    }

    fn read_page(&self, page: Value) -> BatchPage {
        page_with_cursor(page, "after_id")
    }

    fn read_result(&self, mut line: Value) -> Option<RawResult> {
        let id = line["custom_id"].as_str()?.into();
        let result = line.get_mut("result")?;
        let status = match result["error"]["error"]["type"].as_str() {
            Some("invalid_request_error") => 400,
            Some("authentication_error") => 401,
            Some("billing_error") => 402,
            Some("permission_error") => 403,
            Some("not_found_error") => 404,
            Some("request_too_large") => 413,
            _ => 503,
        };
        Some(match result["type"].as_str()? {
            "succeeded" => RawResult { id, status: 200, body: result["message"].take() },
            "errored" => RawResult { id, status, body: result["error"].take() },
            _ => RawResult { id, status, body: result.take() },
        })
    }
}
