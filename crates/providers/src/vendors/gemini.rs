//! Gemini's `generateContent`.

mod batches;

use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;
use veriqueue_model::Tokens;

use super::generation;
use crate::batch_interface::BatchProvider;
use crate::params::is_vertex;
use crate::{
    CapField, Completion, FaultKind, Finish, OutputMode, Params, Provider, Query, Refusal, Vendor,
};

pub(super) struct Gemini;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Body {
    candidates: Vec<Candidate>,
    prompt_feedback: Feedback,
    model_version: Option<String>,
    usage_metadata: Option<Usage>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Feedback {
    block_reason: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Candidate {
    content: Content,
    finish_reason: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Content {
    parts: Vec<Part>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Part {
    text: String,
    thought: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Usage {
    prompt_token_count: u32,
    cached_content_token_count: u32,
    candidates_token_count: u32,
    thoughts_token_count: u32,
}

impl Provider for Gemini {
    fn vendor(&self) -> &'static Vendor {
        &Vendor {
            name: "gemini",
            key_variable: "GEMINI_API_KEY",
            url_variable: "GOOGLE_GEMINI_BASE_URL",
            default_url: "https://generativelanguage.googleapis.com",
            key_header: Some("x-goog-api-key"),
            headers: &[],
        }
    }

    fn path(&self, base_path: &str, model: &str) -> String {
        let base = base_path.trim_end_matches("/v1beta");
        let model = model.trim_start_matches("models/");
        let version = if is_vertex(base) { "" } else { "/v1beta" };
        format!("{base}{version}/models/{model}:generateContent")
    }

    /// From version 3, which the `-latest` names also are, a low temperature can make a model loop.
    fn tune(&self, model: &str, _: &Url, params: &mut Params) {
        params.temperature = version(model) < Some((3, 0)) && !model.ends_with("-latest");
        params.cap_field = CapField::None;
    }

    fn body(&self, model: &str, query: &Query, params: Params) -> Value {
        let mut config = json!({"maxOutputTokens": query.output_cap});
        if params.mode != OutputMode::Text {
            config["responseMimeType"] = json!("application/json");
        }
        if params.mode == OutputMode::Schema {
            config["responseJsonSchema"] = query.portable_schema();
        }
        if params.temperature {
            config["temperature"] = json!(0);
        }
        if let Some(effort) = query.effort {
            config["thinkingConfig"] = thinking(model, effort);
        }
        let turns = query.turns("model").into_iter();
        let turns = turns.map(|(role, text)| json!({"role": role, "parts": [{"text": text}]}));
        json!({
            "systemInstruction": {"parts": [{"text": query.instructions(params.mode)}]},
            "contents": turns.collect::<Value>(),
            "generationConfig": config,
        })
    }

    fn read(&self, body: &[u8]) -> Option<Completion> {
        let body: Body = serde_json::from_slice(body).ok()?;
        let model = body.model_version;
        let tokens = body.usage_metadata.map(Usage::tokens);
        let Some(candidate) = body.candidates.into_iter().next() else {
            let text = body.prompt_feedback.block_reason?;
            let refusal = Some(Refusal { category: Some(text.clone()), ..Refusal::default() });
            return Some(Completion { text, finish: Finish::Refused, model, tokens, refusal });
        };
        let finish = match &*candidate.finish_reason {
            "STOP" => Finish::Complete,
            "MAX_TOKENS" | "CONTINUATION" => Finish::CutOff,
            "SAFETY" | "RECITATION" | "BLOCKLIST" | "PROHIBITED_CONTENT" | "SPII" | "LANGUAGE"
            | "ESCALATION" | "MODEL_ARMOR" => Finish::Refused,
            "PUP_LIMITED_DISABLED" => Finish::Failed {
                kind: FaultKind::Misconfigured,
                summary: "the provider has disabled the account (PUP_LIMITED_DISABLED)",
            },
            _ => Finish::Malformed,
        };
        let refusal = matches!(finish, Finish::Refused | Finish::Malformed)
            .then(|| Refusal { category: Some(candidate.finish_reason), ..Refusal::default() });
        let said = candidate.content.parts.into_iter().filter(|part| !part.thought);
        Some(Completion {
            text: said.map(|part| part.text).collect(),
            finish,
            model,
            tokens,
            refusal,
        })
    }

    fn rate_limited_tokens(&self, call: Tokens) -> u64 {
        call.input
    }

    fn batches(&self) -> &'static dyn BatchProvider {
        &Self
    }
}

fn version(model: &str) -> Option<(u32, u32)> {
    generation(model.trim_start_matches("models/"), "gemini-")
}

/// Before version 3 there are no levels, only a number of tokens.
fn thinking(model: &str, effort: &str) -> Value {
    let has_levels = version(model).is_none_or(|version| version >= (3, 0));
    match effort {
        "none" => json!({"thinkingBudget": 0}),
        _ if has_levels => json!({"thinkingLevel": effort.to_uppercase()}),
        "minimal" | "low" => json!({"thinkingBudget": 1024}),
        "medium" => json!({"thinkingBudget": 8192}),
        _ => json!({"thinkingBudget": 24_576}),
    }
}

impl Usage {
    /// Unlike the others, Gemini leaves thoughts out of its output count.
    fn tokens(self) -> Tokens {
        let reasoning = u64::from(self.thoughts_token_count);
        Tokens {
            input: self.prompt_token_count.into(),
            cached_input: self.cached_content_token_count.into(),
            cache_write: 0,
            output: u64::from(self.candidates_token_count) + reasoning,
            reasoning,
        }
    }
}
