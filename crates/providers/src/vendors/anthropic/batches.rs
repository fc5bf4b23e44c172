//! Anthropic's Message Batches.

use serde_json::Value;

use super::Anthropic;
use crate::batch_interface::{BatchProvider, Remote, RemoteState, page_after};

impl BatchProvider for Anthropic {
    fn root<'a>(&self, call_path: &'a str) -> Option<&'a str> {
        call_path.strip_suffix("/messages")
    }

    fn batches(&self) -> &'static str {
        "/messages/batches"
    }

    fn request(&self, id: &str, body: &str) -> String {
        format!(r#"{{"custom_id":"{id}","params":{body}}}"#)
    }

    fn create(&self, _: &str, _: &str, requests: &str) -> (String, String) {
        (self.batches().into(), format!(r#"{{"requests":{requests}}}"#))
    }

    fn batch(&self, batch: Value) -> Option<Remote> {
        let state = match batch["processing_status"].as_str()? {
            "ended" => RemoteState::Ended,
            "canceling" => RemoteState::Cancelling,
            _ => RemoteState::Running,
        };
        let (id, counts) = (batch["id"].as_str()?, batch["request_counts"].as_object());
        let path = format!("{}/{id}", self.batches());
        Some(Remote {
            created: batch["created_at"].as_str().and_then(|time| time.parse().ok()),
            size: counts.into_iter().flatten().filter_map(|(_, count)| count.as_u64()).sum(),
            // `results_url` says the same, and following an address could take the key elsewhere.
            result_files: vec![format!("{path}/results")],
            copies: vec![path],
            ..Remote::new(id, state)
        })
    }

    fn page(&self, page: Value) -> (Value, Option<(&'static str, String)>) {
        page_after(page, "after_id")
    }

    fn result(&self, mut line: Value) -> Option<(String, u16, Value)> {
        let (id, result) = (line["custom_id"].as_str()?.into(), line.get_mut("result")?);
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
            "succeeded" => (id, 200, result["message"].take()),
            "errored" => (id, status, result["error"].take()),
            _ => (id, status, result.take()),
        })
    }
}
