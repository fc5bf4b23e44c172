//! Gemini's batch mode. Requests go inline, since a batch is kept under the 20 MB that this allows.

use serde_json::{Value, json};

use super::Gemini;
use crate::OutputMode;
use crate::batch_interface::{
    BatchError, BatchPage, BatchProvider, RawResult, RemoteBatch, RemoteState, take_list,
};

impl BatchProvider for Gemini {
    fn root<'a>(&self, call_path: &'a str) -> Option<&'a str> {
        call_path.split_once("/v1beta/models/").map(|(root, _)| root)
    }

    fn batches_path(&self) -> &'static str {
        "/v1beta/batches"
    }

    /// With `responseJsonSchema`, a batch is reported to give replies of the wrong shape, and to bill
    /// them: <https://github.com/crmne/ruby_llm/issues/894>. So the schema goes in the instructions.
    fn strictest_mode(&self) -> OutputMode {
        OutputMode::Json
    }

    fn page_size_parameter(&self) -> &'static str {
        "pageSize"
    }

    fn cancel_suffix(&self) -> &'static str {
        ":cancel"
    }

    fn write_request(&self, id: &str, body: &str) -> String {
        format!(r#"{{"request":{body},"metadata":{{"key":"{id}"}}}}"#)
    }

    fn write_creation(&self, model: &str, name: &str, requests: &str) -> (String, String) {
        let input = format!(r#""inputConfig":{{"requests":{{"requests":{requests}}}}}"#);
        (
            format!("/v1beta/models/{}:batchGenerateContent", model.trim_start_matches("models/")),
            format!(r#"{{"batch":{{"displayName":"{name}",{input}}}}}"#),
        )
    }

    /// Google's SDK and its guide differ on the states' prefix and on where the results are.
    fn read_batch(&self, mut batch: Value) -> Option<RemoteBatch> {
        let id = batch["name"].as_str()?.strip_prefix("batches/")?.to_owned();
        let full_state = batch["metadata"]["state"].as_str().unwrap_or_default();
        let state = match full_state.rsplit('_').next() {
            Some("FAILED") => {
                RemoteState::Failed(BatchError::of_batch(status(&batch["error"]), &batch["error"]))
            }
            Some("SUCCEEDED" | "CANCELLED" | "EXPIRED") => RemoteState::Ended,
            _ => RemoteState::Running,
        };
        let is_cancelled = full_state.ends_with("CANCELLED");
        let mut inline = take_output(&mut batch, "inlinedResponses/inlinedResponses");
        let file = take_output(&mut batch, "responsesFile");
        let download = file.as_str().map(|file| format!("/download/v1beta/{file}:download"));
        Some(RemoteBatch {
            name: Some(batch["metadata"]["displayName"].as_str().unwrap_or_default().into()),
            inline_results: take_list(Some(&mut inline)),
            result_files: Vec::from_iter(download),
            withholds_results: is_cancelled,
            copies: vec![format!("{}/{id}", self.batches_path())],
            ..RemoteBatch::new(&id, state)
        })
    }

    fn read_page(&self, mut page: Value) -> BatchPage {
        let token = page["nextPageToken"].as_str().filter(|token| !token.is_empty());
        let next = token.map(|token| ("pageToken", token.into()));
        BatchPage { batches: take_list(page.get_mut("operations")), next }
    }

    fn read_result(&self, mut result: Value) -> Option<RawResult> {
        let id = result["metadata"]["key"].as_str().or(result["key"].as_str())?.into();
        Some(match result["response"].take() {
            Value::Null => RawResult {
                id,
                status: status(&result["error"]),
                body: json!({"error": result["error"]}),
            },
            response => RawResult { id, status: 200, body: response },
        })
    }
}

fn take_output(batch: &mut Value, field: &str) -> Value {
    for place in ["/metadata/output", "/response"] {
        if let Some(output) = batch.pointer_mut(&format!("{place}/{field}")) {
            return output.take();
        }
    }
    Value::Null
}

/// An error inside a batch has gRPC's code, where that of a normal call has HTTP's.
fn status(error: &Value) -> u16 {
    match error["code"].as_u64() {
        Some(code @ 400..600) => code as u16,
        Some(3 | 11) => 400,
        Some(9) => 412,
        Some(16) => 401,
        Some(7) => 403,
        Some(5) => 404,
        Some(8) => 429,
        _ => 503,
    }
}
