//! The three vendors' formats, from the server's side.

use serde_json::{Value, json};

use crate::reply::ReplyContent;

pub(crate) const BYTES_A_TOKEN: usize = 4;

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

/// A piece of a message.
pub(crate) struct TextBlock<'a> {
    pub text: &'a str,
    /// Whether the prompt is to be cached up to here.
    pub is_marked: bool,
}

/// Why a model stopped writing.
#[derive(Clone, Copy)]
enum FinishReason {
    Done,
    TokenLimit,
    Refused,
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

    /// The instructions, then each turn, each as its blocks.
    pub(crate) fn messages(self, body: &Value) -> Vec<Vec<TextBlock<'_>>> {
        let (system, turns, content) = match self {
            Self::OpenAi => (None, &body["messages"], "content"),
            Self::Anthropic => (Some(&body["system"]), &body["messages"], "content"),
            Self::Gemini => (Some(&body["systemInstruction"]["parts"]), &body["contents"], "parts"),
        };
        let turns = turns.as_array().into_iter().flatten().map(|turn| &turn[content]);
        system.into_iter().chain(turns).map(text_blocks).collect()
    }

    /// The status and the body.
    pub(crate) fn render(
        self,
        content: &ReplyContent,
        model: &str,
        tokens: Usage,
    ) -> (u16, String) {
        let completion = |text: &str, reason| (200, self.completion(text, reason, model, tokens));
        let (status, body) = match (content, self) {
            (ReplyContent::Raw { status, body }, _) => return (*status, body.clone()),
            (ReplyContent::Trickle, _) => return (200, String::new()),
            (ReplyContent::Text(text), _) => completion(text, FinishReason::Done),
            (ReplyContent::CutOff(text), _) => completion(text, FinishReason::TokenLimit),
            (ReplyContent::Refusal, _) => {
                let (status, mut body) = completion("", FinishReason::Refused);
                if self == Self::OpenAi {
                    body["choices"][0]["message"] =
                        json!({"content": null, "refusal": "I cannot help."});
                }
                (status, body)
            }
            (ReplyContent::Error { status, message }, _) => {
                self.error(*status, "error", message, json!(null))
            }
            (ReplyContent::Throttled { seconds }, Self::Gemini) => {
                let kind = "type.googleapis.com/google.rpc.RetryInfo";
                let details = json!([{"@type": kind, "retryDelay": format!("{seconds}s")}]);
                self.error(429, "RESOURCE_EXHAUSTED", "Quota exceeded.", details)
            }
            (ReplyContent::Throttled { .. }, _) => {
                self.error(429, "rate_limit_error", "Slow down.", json!(null))
            }
            (ReplyContent::OutOfCredit, Self::OpenAi) => {
                self.error(429, "insufficient_quota", "Check your plan.", json!(null))
            }
            (ReplyContent::OutOfCredit, Self::Anthropic) => self.error(
                400,
                "invalid_request_error",
                "Your credit balance is too low.",
                json!(null),
            ),
            (ReplyContent::OutOfCredit, Self::Gemini) => {
                let details =
                    json!([{"violations": [{"quotaId": "GenerateRequestsPerDayPerModel"}]}]);
                self.error(429, "RESOURCE_EXHAUSTED", "Quota exceeded.", details)
            }
            (ReplyContent::TooLong, _) => {
                let (kind, message) = match self {
                    Self::OpenAi => ("context_length_exceeded", "Shorten the messages."),
                    Self::Anthropic => ("invalid_request_error", "prompt is too long"),
                    Self::Gemini => (
                        "INVALID_ARGUMENT",
                        "The input exceeds the maximum number of tokens allowed.",
                    ),
                };
                self.error(400, kind, message, json!(null))
            }
        };
        (status, body.to_string())
    }

    fn word_for(self, reason: FinishReason) -> &'static str {
        match (self, reason) {
            (Self::OpenAi, FinishReason::Done | FinishReason::Refused) => "stop",
            (Self::OpenAi, FinishReason::TokenLimit) => "length",
            (Self::Anthropic, FinishReason::Done) => "end_turn",
            (Self::Anthropic, FinishReason::TokenLimit) => "max_tokens",
            (Self::Anthropic, FinishReason::Refused) => "refusal",
            (Self::Gemini, FinishReason::Done) => "STOP",
            (Self::Gemini, FinishReason::TokenLimit) => "MAX_TOKENS",
            (Self::Gemini, FinishReason::Refused) => "SAFETY",
        }
    }

    fn completion(self, text: &str, reason: FinishReason, model: &str, usage: Usage) -> Value {
        let ending = self.word_for(reason);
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

fn text_blocks(content: &Value) -> Vec<TextBlock<'_>> {
    let Value::Array(blocks) = content else {
        return vec![TextBlock { text: string(content), is_marked: false }];
    };
    let marks = ["cache_control", "prompt_cache_breakpoint"];
    let is_marked = |block: &Value| marks.iter().any(|mark| block.get(mark).is_some());
    blocks
        .iter()
        .map(|block| TextBlock { text: string(&block["text"]), is_marked: is_marked(block) })
        .collect()
}

pub(crate) fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
