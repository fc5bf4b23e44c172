//! Anthropic's Messages API.

mod batches;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use url::Url;
use veriqueue_model::Tokens;

use crate::batch_interface::BatchProvider;
use crate::params::is_vertex;
use crate::{
    CapField, Completion, Finish, OutputMode, Params, Provider, Query, Refusal, Site, Vendor,
};

/// A refusal before any output is free if it has one of these categories, or none.
const FREE_REFUSALS: [&str; 3] = ["cyber", "cryptanalysis", "general_harms"];

pub(super) struct Anthropic;

#[derive(Deserialize)]
struct Body {
    content: Vec<Block>,
    stop_reason: Option<String>,
    stop_details: Option<StopDetails>,
    model: Option<String>,
    usage: Option<Usage>,
}

#[derive(Deserialize)]
struct StopDetails {
    category: Option<String>,
    explanation: Option<String>,
}

/// A `text` block has the one, a `tool_use` block the other, and a `thinking` block neither.
#[derive(Deserialize)]
struct Block {
    text: Option<String>,
    input: Option<Box<RawValue>>,
}

#[derive(Deserialize)]
struct Usage {
    input_tokens: Option<u32>,
    cache_creation_input_tokens: Option<u32>,
    cache_read_input_tokens: Option<u32>,
    output_tokens: Option<u32>,
    output_tokens_details: Option<OutputDetails>,
}

#[derive(Deserialize)]
struct OutputDetails {
    thinking_tokens: Option<u32>,
}

impl Provider for Anthropic {
    fn vendor(&self) -> &'static Vendor {
        &Vendor {
            name: "anthropic",
            key_variable: "ANTHROPIC_API_KEY",
            url_variable: "ANTHROPIC_BASE_URL",
            default_url: "https://api.anthropic.com",
            key_header: Some("x-api-key"),
            headers: &[("anthropic-version", "2026-10-21")],
        }
    }

    fn path(&self, base_path: &str, model: &str) -> String {
        if is_vertex(base_path) {
            return format!("{base_path}/models/{model}:rawPredict");
        }
        format!("{}/v1/messages", base_path.trim_end_matches("/v1"))
    }

    /// This version of the API takes no temperature, and its output cap is not optional.
    fn tune(&self, _: &str, _: &Url, params: &mut Params) {
        params.cache_hint = true;
        params.cap_field = CapField::None;
    }

    fn body(&self, model: &str, query: &Query, params: Params) -> Value {
        let mark = params.cache_hint.then(|| ("cache_control", json!({"type": "ephemeral"})));
        let mut system = json!({"type": "text", "text": query.instructions(params.mode)});
        if let Some((name, mark)) = mark.clone() {
            system[name] = mark;
        }
        let mut body = match params.site {
            Site::Vertex => json!({"anthropic_version": "vertex-2023-10-16"}),
            _ => json!({"model": model}),
        };
        body["max_tokens"] = json!(query.output_cap);
        body["system"] = json!([system]);
        body["messages"] = query.messages(mark).into();
        let name = &query.prompt.task;
        let schema = query.portable_schema();
        match params.mode {
            OutputMode::Schema => {
                body["output_config"] =
                    json!({"format": {"type": "json_schema", "schema": schema}});
            }
            OutputMode::Json => {
                body["tools"] = json!([{"name": name, "input_schema": schema}]);
                body["tool_choice"] = json!({"type": "tool", "name": name});
            }
            OutputMode::Text => {}
        }
        if let Some(effort) = query.effort {
            body["output_config"]["effort"] = json!(effort);
        }
        body
    }

    fn read(&self, body: &[u8]) -> Option<Completion> {
        let body: Body = serde_json::from_slice(body).ok()?;
        let finish = match body.stop_reason.as_deref() {
            Some("end_turn" | "stop_sequence" | "tool_use") | None => Finish::Complete,
            Some("max_tokens") => Finish::CutOff,
            Some("refusal") => Finish::Refused,
            Some("model_context_window_exceeded") => Finish::overflowed(None),
            Some("pause_turn") => Finish::INTERRUPTED,
            Some(_) => Finish::Malformed,
        };
        let blocks = body.content.iter();
        let text = blocks.filter_map(|block| {
            block.text.as_deref().or(block.input.as_deref().map(RawValue::get))
        });
        let tokens = body.usage.map(Usage::tokens);
        let refusal = body.stop_details.map(|StopDetails { category, explanation }| Refusal {
            is_free: body.content.is_empty()
                && category.as_deref().is_none_or(|name| FREE_REFUSALS.contains(&name)),
            category,
            explanation,
        });
        let refusal = refusal.filter(|_| finish == Finish::Refused);
        Some(Completion { text: text.collect(), finish, model: body.model, tokens, refusal })
    }

    /// Output has a limit of its own, which counts only what is written.
    fn rate_limited_tokens(&self, call: Tokens) -> u64 {
        call.input.saturating_sub(call.cached_input)
    }

    fn batches(&self) -> &'static dyn BatchProvider {
        &Self
    }
}

impl Usage {
    /// Unlike the others, Anthropic leaves cached tokens out of its input count.
    fn tokens(self) -> Tokens {
        let count = |tokens: Option<u32>| u64::from(tokens.unwrap_or(0));
        let cached_input = count(self.cache_read_input_tokens);
        let cache_write = count(self.cache_creation_input_tokens);
        let input = count(self.input_tokens) + cached_input + cache_write;
        let reasoning =
            count(self.output_tokens_details.and_then(|details| details.thinking_tokens));
        Tokens { input, cached_input, cache_write, output: count(self.output_tokens), reasoning }
    }
}
