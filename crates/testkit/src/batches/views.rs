//! Batches and their results, as each vendor shows them.

use serde_json::{Value, json};

use super::{Batch, File, ItemResult, Phase};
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
    pub(super) fn view(&self, origin: &str) -> Value {
        match self.provider {
            Provider::OpenAi => self.openai_view(),
            Provider::Anthropic => self.anthropic_view(origin),
            Provider::Gemini => self.gemini_view(),
        }
    }

    /// The answer that creates the batch. OpenAI tells of a full queue only when it is next asked.
    pub(super) fn creation_view(&self, origin: &str) -> Value {
        let mut view = self.view(origin);
        if self.provider == Provider::OpenAi {
            view["status"] = json!("validating");
            view["errors"] = Value::Null;
        }
        view
    }

    fn succeeded(&self) -> usize {
        self.results.iter().filter(|result| result.succeeded()).count()
    }

    fn openai_view(&self) -> Value {
        let status = match self.phase {
            Phase::Open => "in_progress",
            Phase::Done => "completed",
            Phase::Expired => "expired",
            Phase::Cancelled => "cancelled",
            Phase::OverLimit => "failed",
        };
        let queue_is_full = json!({"data": [{"code": "token_limit_exceeded", "message": "Enqueued token limit reached."}]});
        let succeeded = self.succeeded();
        json!({
            "id": self.id,
            "object": "batch",
            "endpoint": self.target,
            "completion_window": "24h",
            "status": status,
            "created_at": if self.is_old { 0 } else { SECONDS },
            "metadata": self.name,
            "input_file_id": self.input_file,
            "output_file_id": self.output_file,
            "error_file_id": self.error_file,
            "errors": (self.phase == Phase::OverLimit).then_some(queue_is_full),
            "request_counts": {"total": self.size, "completed": succeeded, "failed": self.results.len() - succeeded},
        })
    }

    fn anthropic_view(&self, origin: &str) -> Value {
        let id = &self.id;
        let is_open = self.phase == Phase::Open;
        let succeeded = self.succeeded();
        let never_ran = self.results.iter().filter(|result| result.response.is_none()).count();
        json!({
            "id": id,
            "type": "message_batch",
            "created_at": TIME,
            "expires_at": TIME,
            "processing_status": if is_open { "in_progress" } else { "ended" },
            "results_url": (!is_open).then(|| format!("{origin}/v1/messages/batches/{id}/results")),
            "request_counts": {
                "processing": self.size - self.results.len(),
                "succeeded": succeeded,
                "errored": self.results.len() - succeeded - never_ran,
                "canceled": if self.phase == Phase::Cancelled { never_ran } else { 0 },
                "expired": if self.phase == Phase::Expired { never_ran } else { 0 },
            },
        })
    }

    fn gemini_view(&self) -> Value {
        let state = match self.phase {
            Phase::Open => "BATCH_STATE_RUNNING",
            Phase::Done => "BATCH_STATE_SUCCEEDED",
            Phase::Expired => "BATCH_STATE_EXPIRED",
            Phase::Cancelled => "BATCH_STATE_CANCELLED",
            Phase::OverLimit => "BATCH_STATE_FAILED",
        };
        let mut view = json!({
            "name": format!("batches/{}", self.id),
            "done": self.phase != Phase::Open,
            "metadata": {"displayName": self.name, "state": state, "createTime": TIME},
        });
        if self.phase == Phase::Done {
            let results: Value =
                self.results.iter().map(|result| self.result_view(result)).collect();
            view["metadata"]["output"] = json!({"inlinedResponses": {"inlinedResponses": results}});
        }
        view
    }

    /// The wanted results, as JSON Lines.
    pub(super) fn result_lines(&self, is_wanted: impl Fn(&ItemResult) -> bool) -> String {
        let wanted = self.results.iter().filter(|result| is_wanted(result));
        wanted.map(|result| format!("{}\n", self.result_view(result))).collect()
    }

    fn result_view(&self, ItemResult { id, response }: &ItemResult) -> Value {
        let was_cancelled = self.phase == Phase::Cancelled;
        match (self.provider, response) {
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
            (Provider::Gemini, response) => {
                let (status, mut body) = response.clone().unwrap_or((500, json!({"error": {}})));
                // gRPC's status codes.
                let code = match status {
                    400 => 3,
                    403 => 7,
                    429 => 8,
                    _ => 13,
                };
                let message = body["error"]["message"].take();
                let details = body["error"]["details"].take();
                json!({"metadata": {"key": id}, "error": {"code": code, "message": message, "details": details}})
            }
        }
    }
}
