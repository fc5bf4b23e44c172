//! The three vendors' formats, from the server's side.

use serde_json::{Value, json};

use crate::call::string;
use crate::reply::Content;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Wire {
    OpenAi,
    Anthropic,
    Gemini,
}

impl Wire {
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
            _ if path.starts_with("/v1beta/models/") && path.ends_with(":generateContent") => {
                Some(Self::Gemini)
            }
            _ => None,
        }
    }

    pub(crate) fn model<'a>(self, path: &'a str, body: &'a Value) -> &'a str {
        match self {
            Self::Gemini => {
                path.trim_start_matches("/v1beta/models/").trim_end_matches(":generateContent")
            }
            _ => string(&body["model"]),
        }
    }

    /// The instructions, then each turn.
    pub(crate) fn messages(self, body: &Value) -> Vec<&str> {
        let (system, turns, content) = match self {
            Self::OpenAi => (None, &body["messages"], "content"),
            Self::Anthropic => (Some(&body["system"]), &body["messages"], "content"),
            Self::Gemini => (Some(&body["systemInstruction"]["parts"]), &body["contents"], "parts"),
        };
        let turns = turns.as_array().into_iter().flatten().map(|turn| &turn[content]);
        let contents = system.into_iter().chain(turns);
        contents.map(|content| content.as_str().unwrap_or(string(&content[0]["text"]))).collect()
    }

    /// The status and the body.
    pub(crate) fn render(self, content: &Content, model: &str, tokens: [u64; 2]) -> (u16, String) {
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

    fn completion(self, text: &str, ending: &str, model: &str, [input, output]: [u64; 2]) -> Value {
        match self {
            Self::OpenAi => json!({
                "model": model,
                "choices": [{"message": {"role": "assistant", "content": text}, "finish_reason": ending}],
                "usage": {"prompt_tokens": input, "completion_tokens": output},
            }),
            Self::Anthropic => json!({
                "model": model,
                "content": [{"type": "text", "text": text}],
                "stop_reason": ending,
                "usage": {"input_tokens": input, "output_tokens": output},
            }),
            Self::Gemini => json!({
                "modelVersion": model,
                "candidates": [{"content": {"parts": [{"text": text}]}, "finishReason": ending}],
                "usageMetadata": {"promptTokenCount": input, "candidatesTokenCount": output},
            }),
        }
    }

    fn error(self, status: u16, kind: &str, message: &str, details: Value) -> (u16, Value) {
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
