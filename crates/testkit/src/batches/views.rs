//! Batches and their results, as each vendor shows them.

use serde_json::{Value, json};

use super::{Batch, File, Phase};
use crate::Provider;

/// The stand-in has no clock, and no batch may look older than a test.
const TIME: &str = "2100-01-01T00:00:00Z";
const SECONDS: u64 = 4_102_444_800;

impl File {
    pub(super) fn view(&self, id: &str) -> Value {
        json!({
            "id": id, "object": "file", "filename": self.name, "purpose": "batch", "status": "processed",
            "bytes": self.content.len(), "created_at": SECONDS,
        })
    }
}

impl Batch {
    /// `is_new` in the answer that creates it.
    pub(super) fn view(&self, is_new: bool, origin: &str) -> Value {
        let (Self { id, name, size, .. }, is_open) = (self, self.phase == Phase::Open);
        let count = |is: fn(Option<u16>) -> bool| {
            self.results.iter().filter(|(_, it)| is(it.as_ref().map(|it| it.0))).count()
        };
        let (succeeded, unrun) =
            (count(|status| status == Some(200)), count(|status| status.is_none()));
        let word = |words: [&'static str; 5]| words[self.phase as usize];
        match self.wire {
            Provider::OpenAi => {
                let status = word(["in_progress", "completed", "expired", "cancelled", "failed"]);
                let full = json!({"data": [{"code": "token_limit_exceeded", "message": "Enqueued token limit reached."}]});
                json!({
                    "id": id, "object": "batch", "endpoint": self.target, "completion_window": "24h",
                    "status": if is_new { "validating" } else { status }, "created_at": if self.is_old { 0 } else { SECONDS }, "metadata": name,
                    "input_file_id": self.files[0], "output_file_id": self.files[1], "error_file_id": self.files[2],
                    "errors": (self.phase == Phase::OverLimit && !is_new).then_some(full),
                    "request_counts": {"total": size, "completed": succeeded, "failed": self.results.len() - succeeded},
                })
            }
            Provider::Anthropic => {
                let unrun_if = |phase| if self.phase == phase { unrun } else { 0 };
                json!({
                    "id": id, "type": "message_batch", "created_at": TIME, "expires_at": TIME,
                    "processing_status": if is_open { "in_progress" } else { "ended" },
                    "results_url": (!is_open).then(|| format!("{origin}/v1/messages/batches/{id}/results")),
                    "request_counts": {
                        "processing": size - self.results.len(), "succeeded": succeeded,
                        "errored": self.results.len() - succeeded - unrun,
                        "canceled": unrun_if(Phase::Cancelled), "expired": unrun_if(Phase::Expired),
                    },
                })
            }
            Provider::Gemini => {
                let state = format!(
                    "BATCH_STATE_{}",
                    word(["RUNNING", "SUCCEEDED", "EXPIRED", "CANCELLED", "FAILED"])
                );
                let mut view = json!({
                    "name": format!("batches/{id}"), "done": !is_open,
                    "metadata": {"displayName": name, "state": state, "createTime": TIME},
                });
                if self.phase == Phase::Done {
                    let results: Value =
                        self.results.iter().map(|result| self.result(result)).collect();
                    view["metadata"]["output"] =
                        json!({"inlinedResponses": {"inlinedResponses": results}});
                }
                view
            }
        }
    }

    pub(super) fn lines(&self, is_wanted: impl Fn(Option<u16>) -> bool) -> String {
        let wanted = self.results.iter().filter(|(_, it)| is_wanted(it.as_ref().map(|it| it.0)));
        wanted.map(|result| format!("{}\n", self.result(result))).collect()
    }

    fn result(&self, (id, outcome): &(String, Option<(u16, Value)>)) -> Value {
        let was_cancelled = self.phase == Phase::Cancelled;
        match (self.wire, outcome) {
            (Provider::OpenAi, Some((status, body))) => {
                json!({"custom_id": id, "response": {"status_code": status, "body": body}, "error": null})
            }
            (Provider::OpenAi, None) => {
                let code = if was_cancelled { "batch_cancelled" } else { "batch_expired" };
                json!({"custom_id": id, "response": null, "error": {"code": code, "message": "It did not run."}})
            }
            (Provider::Anthropic, Some((200, body))) => {
                json!({"custom_id": id, "result": {"type": "succeeded", "message": body}})
            }
            (Provider::Anthropic, Some((status, body))) => {
                let mut error = body.clone();
                error["error"]["type"] = json!(match status {
                    400 => "invalid_request_error",
                    429 => "rate_limit_error",
                    _ => "api_error",
                });
                json!({"custom_id": id, "result": {"type": "errored", "error": error}})
            }
            (Provider::Anthropic, None) => {
                json!({"custom_id": id, "result": {"type": if was_cancelled { "canceled" } else { "expired" }}})
            }
            (Provider::Gemini, Some((200, body))) => {
                json!({"metadata": {"key": id}, "response": body})
            }
            (Provider::Gemini, outcome) => {
                let (status, mut body) = outcome.clone().unwrap_or((500, json!({"error": {}})));
                let code = match status {
                    400 => 3,
                    403 => 7,
                    429 => 8,
                    _ => 13,
                };
                let (message, details) =
                    (body["error"]["message"].take(), body["error"]["details"].take());
                json!({"metadata": {"key": id}, "error": {"code": code, "message": message, "details": details}})
            }
        }
    }
}
