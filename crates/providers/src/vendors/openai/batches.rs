//! OpenAI's Batch API.

use chrono::DateTime;
use serde_json::{Value, json};

use super::OpenAi;
use crate::batch_interface::{
    BatchError, BatchPage, BatchProvider, RawResult, RemoteBatch, RemoteState, page_with_cursor,
};

const ENDPOINT: &str = "/v1/chat/completions";

impl BatchProvider for OpenAi {
    fn root<'a>(&self, call_path: &'a str) -> Option<&'a str> {
        call_path.strip_suffix("/chat/completions").filter(|root| !root.contains("/deployments/"))
    }

    fn batches_path(&self) -> &'static str {
        "/batches"
    }

    fn files_path(&self) -> Option<&'static str> {
        Some("/files")
    }

    fn write_request(&self, id: &str, body: &str) -> String {
        format!(r#"{{"custom_id":"{id}","method":"POST","url":"{ENDPOINT}","body":{body}}}"#)
    }

    fn write_creation(&self, _: &str, name: &str, file: &str) -> (String, String) {
        let body = json!({
            "input_file_id": file,
            "endpoint": ENDPOINT,
            "completion_window": "24h",
            "metadata": {"name": name},
        });
        (self.batches_path().into(), body.to_string())
    }

    fn read_batch(&self, batch: Value) -> Option<RemoteBatch> {
        let state = match batch["status"].as_str()? {
            "validating" => RemoteState::Validating,
            "cancelling" => RemoteState::Cancelling,
            "completed" | "expired" | "cancelled" => RemoteState::Ended,
            "failed" => {
                // A full queue is no 429 here: the batch is created, and then fails.
                let cause = &batch["errors"]["data"][0];
                let status = if cause["code"] == "token_limit_exceeded" { 429 } else { 400 };
                RemoteState::Failed(BatchError::of_batch(status, cause))
            }
            _ => RemoteState::Running,
        };
        let files = |fields: &[&str], ending: &str| {
            fields
                .iter()
                .filter_map(|field| Some(format!("/files/{}{ending}", batch[field].as_str()?)))
                .collect()
        };
        Some(RemoteBatch {
            name: Some(batch["metadata"]["name"].as_str().unwrap_or_default().into()),
            created: batch["created_at"].as_i64().and_then(DateTime::from_timestamp_secs),
            result_files: files(&["error_file_id", "output_file_id"], "/content"),
            copies: files(&["input_file_id", "error_file_id", "output_file_id"], ""),
            ..RemoteBatch::new(batch["id"].as_str()?, state)
        })
    }

    fn read_page(&self, page: Value) -> BatchPage {
        page_with_cursor(page, "after")
    }

    fn read_result(&self, mut result: Value) -> Option<RawResult> {
        let id = result["custom_id"].as_str()?.into();
        let Some(status) = result["response"]["status_code"].as_u64() else {
            return Some(RawResult { id, status: 503, body: json!({"error": result["error"]}) });
        };
        let status = status.try_into().ok()?;
        Some(RawResult { id, status, body: result["response"]["body"].take() })
    }
}
