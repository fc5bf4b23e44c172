//! Chat Completions, as OpenAI and the servers that imitate it speak it.

mod batches;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use url::Url;
use veriqueue_checks::Prompt;
use veriqueue_model::Tokens;

use super::generation;
use crate::batch_interface::BatchProvider;
use crate::{
    CapField, Completion, Finish, OutputMode, Params, Pins, Provider, Query, Site, Vendor,
    is_at_azure,
};

pub(super) struct OpenAi;

#[derive(Deserialize)]
struct Body {
    choices: Vec<Choice>,
    model: Option<String>,
    usage: Option<Usage>,
    error: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Choice {
    message: Option<Message>,
    finish_reason: Option<String>,
    error: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
struct Message {
    #[serde(default)]
    content: Value,
    refusal: Option<String>,
}

#[derive(Deserialize)]
struct Usage {
    prompt_tokens: Option<u32>,
    completion_tokens: Option<u32>,
    prompt_tokens_details: Option<Details>,
    completion_tokens_details: Option<Details>,
    /// DeepSeek's name for cached tokens.
    prompt_cache_hit_tokens: Option<u32>,
}

#[derive(Default, Deserialize)]
struct Details {
    cached_tokens: Option<u32>,
    cache_write_tokens: Option<u32>,
    reasoning_tokens: Option<u32>,
}

impl Provider for OpenAi {
    fn vendor(&self) -> &'static Vendor {
        &Vendor {
            name: "openai",
            key_variable: "OPENAI_API_KEY",
            url_variable: "OPENAI_BASE_URL",
            default_url: "https://api.openai.com/v1",
            key_header: None,
            headers: &[],
        }
    }

    fn path(&self, base_path: &str, _: &str) -> String {
        format!("{}/chat/completions", base_path.trim_end_matches("/chat/completions"))
    }

    fn tune(&self, model: &str, url: &Url, params: &mut Params) {
        let gpt = generation(model, "gpt-");
        let host = url.host_str().unwrap_or_default();
        if host == "api.openai.com" || is_at_azure(url) {
            params.site = Site::OpenAiOrAzure;
        } else if gpt.is_none() {
            params.pins = Pins::InRepairs;
        }
        params.temperature = gpt < Some((5, 0)) && generation(model, "o").is_none();
        // These models charge for cache writes, and by default would write each one-off material.
        params.cache_hint = gpt >= Some((5, 6));
        params.no_store = host != "openrouter.ai";
        if host == "openrouter.ai" {
            params.strict_routing = true;
            // Most routes list only this name, and strict routing passes over the others.
            params.cap_field = params.cap_field.max(CapField::MaxTokens);
        }
        if host == "api.deepseek.com" {
            params.mode = params.mode.max(OutputMode::Json);
            params.cap_field = params.cap_field.max(CapField::MaxTokens);
        }
    }

    fn body(&self, model: &str, query: &Query, params: Params) -> Value {
        let mut instructions = json!(query.instructions(params.mode));
        let mut body = json!({"model": model});
        // Another server may not know of marks, so it gets them only where a shared source would
        // save much.
        let is_marked = params.site == Site::OpenAiOrAzure || query.caching.shared_bytes > 0;
        let mark = (params.cache_hint && is_marked)
            .then(|| ("prompt_cache_breakpoint", json!({"mode": "explicit"})));
        if let Some((name, explicit)) = mark.clone() {
            instructions = json!([{"type": "text", "text": instructions, name: explicit}]);
            body["prompt_cache_options"] = explicit;
        }
        if let Some((prefix, route)) = query.caching.route.filter(|_| params.cache_hint) {
            body["prompt_cache_key"] = json!(format!("{prefix:016x}-{route}"));
        }
        let system = json!({"role": "system", "content": instructions});
        body["messages"] = std::iter::once(system).chain(query.messages(mark)).collect();
        match params.mode {
            OutputMode::Schema => {
                let mut schema = query.portable_schema();
                if query.is_pinned(params) {
                    Prompt::pin_indexes(&mut schema, query.material);
                }
                let schema = json!({"name": query.prompt.task, "strict": true, "schema": schema});
                body["response_format"] = json!({"type": "json_schema", "json_schema": schema});
            }
            OutputMode::Json => body["response_format"] = json!({"type": "json_object"}),
            OutputMode::Text => {}
        }
        match params.cap_field {
            CapField::MaxCompletionTokens => {
                body["max_completion_tokens"] = json!(query.output_cap)
            }
            CapField::MaxTokens => body["max_tokens"] = json!(query.output_cap),
            CapField::None => {}
        }
        if params.temperature {
            body["temperature"] = json!(0);
        }
        if let Some(effort) = query.effort {
            body["reasoning_effort"] = json!(effort);
        }
        if params.no_store {
            body["store"] = json!(false);
        }
        if params.strict_routing {
            body["provider"] = json!({"require_parameters": true});
        }
        body
    }

    fn read(&self, body: &[u8]) -> Option<Completion> {
        let body: Body = serde_json::from_slice(body).ok()?;
        let choice = body.choices.into_iter().next()?;
        if body.error.is_some() || choice.error.is_some() {
            return None;
        }
        let message = choice.message.unwrap_or_default();
        let refusal = message.refusal.filter(|refusal| !refusal.is_empty());
        let finish = match choice.finish_reason.as_deref() {
            _ if refusal.is_some() => Finish::Refused,
            Some("content_filter") => Finish::Refused,
            Some("length") => Finish::CutOff,
            Some("error" | "abort" | "aborted" | "insufficient_system_resource") => {
                Finish::INTERRUPTED
            }
            _ => Finish::Complete,
        };
        let text = refusal.unwrap_or_else(|| match message.content {
            Value::String(text) => text,
            Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect(),
            _ => String::new(),
        });
        let tokens = body.usage.map(Usage::tokens);
        Some(Completion { text, finish, model: body.model, tokens, refusal: None })
    }

    fn rate_limited_tokens(&self, call: Tokens) -> u64 {
        call.input + call.output
    }

    fn batches(&self) -> &'static dyn BatchProvider {
        &Self
    }

    fn may_be_ollama(&self, url: &Url) -> bool {
        let hosts = ["api.openai.com", "openrouter.ai", "api.deepseek.com"];
        !is_at_azure(url) && !hosts.contains(&url.host_str().unwrap_or_default())
    }
}

impl Usage {
    fn tokens(self) -> Tokens {
        let count = |tokens: Option<u32>| u64::from(tokens.unwrap_or(0));
        let input = self.prompt_tokens_details.unwrap_or_default();
        Tokens {
            input: count(self.prompt_tokens),
            cached_input: count(input.cached_tokens.or(self.prompt_cache_hit_tokens)),
            cache_write: count(input.cache_write_tokens),
            output: count(self.completion_tokens),
            reasoning: count(self.completion_tokens_details.unwrap_or_default().reasoning_tokens),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{FaultKind, JudgeSettings, fault_in};

    fn query(prompt: &Prompt) -> Query<'_> {
        Query {
            prompt,
            shape: None,
            material: "{}",
            repair: None,
            output_cap: 9,
            timeout: Default::default(),
            effort: None,
            caching: Default::default(),
        }
    }

    #[test]
    fn a_known_host_gets_the_parameters_that_only_it_takes() {
        let prompt = Prompt::new("drift", "Check.", r#"{"properties": {}}"#).unwrap();
        let breakpoint = "/messages/0/content/0/prompt_cache_breakpoint/mode";
        for (host, model, pointer, value) in [
            ("api.openai.com", "gpt-6-luna", breakpoint, Some(json!("explicit"))),
            ("api.openai.com", "gpt-5.6", "/prompt_cache_options/mode", Some(json!("explicit"))),
            ("api.openai.com", "gpt-5.4-mini", "/prompt_cache_options", None),
            ("own.openai.azure.com", "gpt-6-luna", breakpoint, Some(json!("explicit"))),
            ("gateway.example", "gpt-6-luna", "/prompt_cache_options", None),
            ("api.openai.com", "gpt-6-luna", "/store", Some(json!(false))),
            ("openrouter.ai", "a/b", "/max_tokens", Some(json!(9))),
            ("openrouter.ai", "a/b", "/provider/require_parameters", Some(json!(true))),
            (
                "api.deepseek.com",
                "deepseek-flash",
                "/response_format/type",
                Some(json!("json_object")),
            ),
            ("api.deepseek.com", "deepseek-flash", "/max_tokens", Some(json!(9))),
        ] {
            let url = Url::parse(&format!("https://{host}")).unwrap();
            let mut params = Params::new(&JudgeSettings::default(), &url);
            OpenAi.tune(model, &url, &mut params);
            let body = OpenAi.body(model, &query(&prompt), params);
            assert_eq!(body.pointer(pointer), value.as_ref(), "{host} {model} {pointer}");
        }
    }

    #[test]
    fn with_no_route_at_openrouter_the_temperature_goes_first_and_the_schema_never() {
        let prompt = Prompt::new("drift", "Check.", r#"{"properties": {}}"#).unwrap();
        let query = query(&prompt);
        let url = Url::parse("https://openrouter.ai").unwrap();
        let mut params = Params::new(&JudgeSettings::default(), &url);
        OpenAi.tune("a/b", &url, &mut params);
        let message = "No endpoints found that can handle the requested parameters.";
        let no_route = json!({"error": {"message": message, "code": 404}}).to_string();

        let mut bodies = Vec::new();
        while let FaultKind::Adapt(fewer) =
            fault_in(404, &Default::default(), &no_route, Some((&query, params))).kind
        {
            params = fewer;
            bodies.push(OpenAi.body("a/b", &query, params));
        }

        assert_eq!(bodies[0]["temperature"], Value::Null);
        assert_eq!(bodies[0]["provider"]["require_parameters"], true);
        assert_eq!(bodies[0]["response_format"]["type"], "json_schema");
        assert!(bodies.len() > 1);
        for body in &bodies[1..] {
            assert!(body["messages"][0].to_string().contains("JSON Schema"), "{body}");
        }
    }
}
