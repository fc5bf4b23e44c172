//! The three vendors' formats, from the server's side.

use serde_json::{Value, json};

use crate::reply::Content;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Provider {
    OpenAi,
    Anthropic,
    Gemini,
}

/// Tokens. `input` includes those that were read from the cache or written to it.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Usage {
    pub input: u64,
    pub cached: u64,
    pub written: u64,
    pub output: u64,
}

impl Provider {
    pub const ALL: [Self; 3] = [Self::OpenAi, Self::Anthropic, Self::Gemini];

    /// A judge that speaks this format. Its model has no listed price.
    pub fn judge(self) -> &'static str {
        match self {
            Self::OpenAi => "openai:scripted",
            Self::Anthropic => "anthropic:scripted",
            Self::Gemini => "gemini:scripted",
        }
    }

    pub(crate) fn of(path: &str) -> Option<Self> {
        match path {
            _ if path.ends_with("/chat/completions") => Some(Self::OpenAi),
            "/v1/messages" => Some(Self::Anthropic),
            _ if path.ends_with(":rawPredict") => Some(Self::Anthropic),
            _ if path.contains("/models/") && path.ends_with(":generateContent") => {
                Some(Self::Gemini)
            }
            _ => None,
        }
    }

    pub(crate) fn model<'a>(path: &'a str, body: &'a Value) -> &'a str {
        let in_path = || Some(path.split_once("/models/")?.1.split_once(':')?.0);
        in_path().unwrap_or(string(&body["model"]))
    }

    /// The instructions, then each turn, each as its blocks and whether they are marked for caching.
    pub(crate) fn messages(self, body: &Value) -> Vec<Vec<(&str, bool)>> {
        let (system, turns, content) = match self {
            Self::OpenAi => (None, &body["messages"], "content"),
            Self::Anthropic => (Some(&body["system"]), &body["messages"], "content"),
            Self::Gemini => (Some(&body["systemInstruction"]["parts"]), &body["contents"], "parts"),
        };
        let turns = turns.as_array().into_iter().flatten().map(|turn| &turn[content]);
        let is_marked = |block: &Value| {
            ["cache_control", "prompt_cache_breakpoint"]
                .iter()
                .any(|mark| block.get(mark).is_some())
        };
        let blocks = system.into_iter().chain(turns).map(|content| match content {
            Value::Array(blocks) => {
                blocks.iter().map(|it| (string(&it["text"]), is_marked(it))).collect()
            }
            text => vec![(string(text), false)],
        });
        blocks.collect()
    }

    /// The status and the body.
    pub(crate) fn render(self, content: &Content, model: &str, tokens: Usage) -> (u16, String) {
        let completion = |text: &str, endings: [&str; 3]| {
            (200, self.completion(text, endings[self as usize], model, tokens))
        };
        let (status, body) = match (content, self) {
            (Content::Raw { status, body }, _) => return (*status, body.clone()),
            (Content::Trickle, _) => return (200, String::new()),
            (Content::Text(text), _) => completion(text, ["stop", "end_turn", "STOP"]),
            (Content::CutOff(text), _) => completion(text, ["length", "max_tokens", "MAX_TOKENS"]),
            (Content::Refusal, _) => {
                let (status, mut body) = completion("", ["stop", "refusal", "SAFETY"]);
                if self == Self::OpenAi {
                    body["choices"][0]["message"] =
                        json!({"content": null, "refusal": "I cannot help."});
                }
                (status, body)
            }
            (Content::Error { status, message }, _) => {
                self.error(*status, "error", message, json!(null))
            }
            (Content::Throttled { seconds }, Self::Gemini) => {
                let kind = "type.googleapis.com/google.rpc.RetryInfo";
                let details = json!([{"@type": kind, "retryDelay": format!("{seconds}s")}]);
                self.error(429, "RESOURCE_EXHAUSTED", "Quota exceeded.", details)
            }
            (Content::Throttled { .. }, _) => {
                self.error(429, "rate_limit_error", "Slow down.", json!(null))
            }
            (Content::OutOfCredit, Self::OpenAi) => {
                self.error(429, "insufficient_quota", "Check your plan.", json!(null))
            }
            (Content::OutOfCredit, Self::Anthropic) => self.error(
                400,
                "invalid_request_error",
                "Your credit balance is too low.",
                json!(null),
            ),
            (Content::OutOfCredit, Self::Gemini) => {
                let details =
                    json!([{"violations": [{"quotaId": "GenerateRequestsPerDayPerModel"}]}]);
                self.error(429, "RESOURCE_EXHAUSTED", "Quota exceeded.", details)
            }
            (Content::TooLong, _) => {
                let (kind, message) = [
                    ("context_length_exceeded", "Shorten the messages."),
                    ("invalid_request_error", "prompt is too long"),
                    ("INVALID_ARGUMENT", "The input exceeds the maximum number of tokens allowed."),
                ][self as usize];
                self.error(400, kind, message, json!(null))
            }
        };
        (status, body.to_string())
    }

    fn completion(self, text: &str, ending: &str, model: &str, usage: Usage) -> Value {
        let Usage { input, cached, written, output } = usage;
        match self {
            Self::OpenAi => json!({
                "model": model,
                "choices": [{"message": {"role": "assistant", "content": text}, "finish_reason": ending}],
                "usage": {
                    "prompt_tokens": input,
                    "completion_tokens": output,
                    "prompt_tokens_details": {"cached_tokens": cached, "cache_write_tokens": written},
                },
            }),
            Self::Anthropic => json!({
                "id": "msg_scripted",
                "type": "message",
                "role": "assistant",
                "model": model,
                "content": [{"type": "text", "text": text}],
                "stop_reason": ending,
                "usage": {
                    "input_tokens": input - cached - written,
                    "cache_read_input_tokens": cached,
                    "cache_creation_input_tokens": written,
                    "output_tokens": output,
                },
            }),
            Self::Gemini => json!({
                "modelVersion": model,
                "candidates": [{"content": {"parts": [{"text": text}]}, "finishReason": ending}],
                "usageMetadata": {"promptTokenCount": input, "cachedContentTokenCount": cached, "candidatesTokenCount": output},
            }),
        }
    }

    pub(crate) fn error(
        self,
        status: u16,
        kind: &str,
        message: &str,
        details: Value,
    ) -> (u16, Value) {
        let body = match self {
            Self::OpenAi => json!({"error": {"type": kind, "code": kind, "message": message}}),
            Self::Anthropic => {
                json!({"type": "error", "error": {"type": kind, "message": message}})
            }
            Self::Gemini => {
                json!({"error": {"code": status, "status": kind, "message": message, "details": details}})
            }
        };
        (status, body)
    }
}

pub(crate) fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
