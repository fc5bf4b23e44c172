//! Each vendor's own requests, answers and quirks.

use serde_json::{Value, json};
use veriqueue_model::Tokens;
use veriqueue_pipeline::{Engine, OutageKind};
use veriqueue_testkit::{Call, KEY, Provider, ScriptedJudge, ScriptedReply};

use crate::support::{Bench, clean, found, returns, settings};

async fn first_call(judge: &str, toml: &str) -> Call {
    let bench = Bench::new(ScriptedJudge::clean().await, settings(judge, toml));
    assert_eq!(bench.story(&returns()).await, "pass: valid");
    bench.judge.calls().remove(0)
}

#[tokio::test]
async fn each_vendor_gets_its_own_key_header_and_structured_output() {
    let bearer = format!("Bearer {KEY}");
    for (provider, target, header, schema) in [
        (
            Provider::OpenAi,
            "/v1/chat/completions",
            ("authorization", &*bearer),
            "/response_format/json_schema/schema",
        ),
        (Provider::Anthropic, "/v1/messages", ("x-api-key", KEY), "/output_config/format/schema"),
        (
            Provider::Gemini,
            "/v1beta/models/scripted:generateContent",
            ("x-goog-api-key", KEY),
            "/generationConfig/responseJsonSchema",
        ),
    ] {
        let call = first_call(provider.judge(), "").await;
        assert_eq!((&*call.target, &*call.model), (target, "scripted"));
        assert_eq!(call.headers[header.0], header.1);
        assert_eq!(call.material, returns());
        let score = &call.body.pointer(schema).unwrap()["properties"]["overall_consistency_score"];
        assert_eq!(*score, json!({"type": "number"}), "bounds are enforced locally");
    }
}

#[tokio::test]
async fn a_request_has_only_the_parameters_that_its_model_takes() {
    for (judge, toml, pointer, value) in [
        ("openai:gpt-4o-mini", "", "/temperature", Some(json!(0))),
        (
            "openai:gpt-4o-mini",
            "",
            "/response_format/json_schema/name",
            Some(json!("contradiction")),
        ),
        ("openai:gpt-4o-mini", "", "/response_format/json_schema/strict", Some(json!(true))),
        ("openai:gpt-6-luna", "", "/temperature", None),
        ("openai:gpt-6-luna", "", "/store", Some(json!(false))),
        ("openai:o3-mini", "", "/temperature", None),
        ("openai:llama", "[judge]\ncap_field = 'max_tokens'", "/max_tokens", Some(json!(4096))),
        (
            "openai:llama",
            "[judge]\noutput_mode = 'json'",
            "/response_format/type",
            Some(json!("json_object")),
        ),
        ("anthropic:claude-haiku-5-5", "", "/temperature", None),
        (
            "anthropic:claude-haiku-5-5",
            "",
            "/system/0/cache_control/type",
            Some(json!("ephemeral")),
        ),
        ("gemini:gemini-3.5-flash", "", "/generationConfig/temperature", None),
        ("gemini:gemini-3.5-flash-lite", "", "/generationConfig/temperature", None),
        ("gemini:gemini-3.8-flash", "", "/generationConfig/temperature", None),
    ] {
        assert_eq!(
            first_call(judge, toml).await.body.pointer(pointer),
            value.as_ref(),
            "{judge}{pointer}"
        );
    }
}

#[tokio::test]
async fn an_azure_deployment_keeps_its_path_its_query_and_its_key_header() {
    let judge = ScriptedJudge::clean().await;
    let url = format!("http://{}/openai/deployments/d/?api-version=1", judge.address());
    let toml = format!(
        "[judge]\nbase_url = '{url}'\nkey_header = 'api-key'\nkey_variable = 'OPENAI_API_KEY'"
    );
    let bench = Bench::new(judge, settings("openai:d", &toml));
    bench.report(&returns()).await;
    let call = bench.judge.calls().remove(0);
    assert_eq!(call.target, "/openai/deployments/d/chat/completions?api-version=1");
    assert_eq!(call.headers["api-key"], KEY);
    assert!(!call.headers.contains_key("authorization"));
}

#[tokio::test]
async fn a_refused_parameter_is_dropped_once_and_for_all_at_no_cost_to_the_job() {
    let cases: [(Provider, &[&str]); 4] = [
        (Provider::OpenAi, &["temperature", "max_completion_tokens", "max_tokens", "json_schema"]),
        (Provider::OpenAi, &["store", "json_schema", "json_object"]),
        (Provider::Anthropic, &["cache_control", "output_config", "tool_choice"]),
        (Provider::Gemini, &["temperature", "responseJsonSchema", "responseMimeType"]),
    ];
    for (provider, refused) in cases {
        let judge = ScriptedJudge::start(move |call| {
            match refused.iter().find(|name| call.body.to_string().contains(&format!("\"{name}\"")))
            {
                Some(name) => ScriptedReply::error(400, format!("Unsupported parameter: {name}")),
                None => call.faulty(),
            }
        });
        let bench = Bench::new(
            judge.await,
            settings(provider.judge(), "[profiles.default.retries]\nrepair = 0"),
        );
        let story = format!("block: {}valid", "rejected ".repeat(refused.len()));
        assert_eq!(bench.story(&returns()).await, story, "{provider:?}");
        assert_eq!(bench.story(&json!({"text": "Yes. No."})).await, "block: valid");
        assert!(bench.judge.calls().pop().unwrap().instructions.contains("additionalProperties"));
    }
}

#[tokio::test]
async fn an_output_cap_past_the_models_own_is_lowered() {
    let bench = Bench::scripted("", |call| match call.body["max_completion_tokens"].as_u64() {
        Some(..=2000) => call.clean(),
        _ => {
            ScriptedReply::error(400, "max_tokens is too large. This model supports at most 2000.")
        }
    });
    assert_eq!(bench.await.story(&returns()).await, "pass: rejected rejected valid");
}

#[tokio::test]
async fn an_error_that_only_echoes_a_parameters_name_changes_no_later_call() {
    let bench = Bench::scripted("", |call| match call.text().contains("temperature") {
        true => ScriptedReply::error(400, format!("Bad input: {}", call.text())),
        false => call.clean(),
    })
    .await;
    let story = bench.story(&json!({"text": "The temperature rose."})).await;
    assert_eq!(story, "judge_rejected: rejected rejected");
    bench.report(&returns()).await;
    assert_eq!(bench.judge.calls()[2].body["temperature"], 0);
}

fn openai(message: Value, finish: &str) -> Value {
    json!({"choices": [{"message": message, "finish_reason": finish}]})
}

#[tokio::test]
async fn each_vendors_ways_of_ending_are_understood() {
    let found = found();
    let clean = clean().to_string();
    let said = json!({"content": clean});
    let anthropic = |blocks: Value, stop| json!({"content": blocks, "stop_reason": stop});
    let gemini = |parts: Value, finish| json!({"candidates": [{"content": {"parts": parts}, "finishReason": finish}]});
    let blocks = "block: valid";
    let later = "try later: unavailable";
    let discarded = "invalid_reply: invalid invalid invalid";
    for (provider, body, story) in [
        (
            Provider::OpenAi,
            openai(json!({"content": found.to_string(), "reasoning": clean}), "stop"),
            blocks,
        ),
        (
            Provider::OpenAi,
            openai(json!({"content": [{"text": found.to_string()}]}), "eos"),
            blocks,
        ),
        (
            Provider::OpenAi,
            openai(json!({"content": null}), "length"),
            "invalid_reply: cut_off cut_off",
        ),
        (
            Provider::OpenAi,
            json!({"choices": [{"finish_reason": "content_filter"}]}),
            "refused: refused",
        ),
        (Provider::OpenAi, openai(said.clone(), "error"), later),
        (Provider::OpenAi, openai(said, "insufficient_system_resource"), later),
        (
            Provider::Anthropic,
            anthropic(json!([{"thinking": clean}, {"text": found.to_string()}]), "end_turn"),
            blocks,
        ),
        (
            Provider::Anthropic,
            anthropic(json!([{"type": "tool_use", "input": found}]), "tool_use"),
            blocks,
        ),
        (
            Provider::Anthropic,
            anthropic(json!([{"text": clean}]), "schema_enforcement_failed"),
            discarded,
        ),
        (
            Provider::Gemini,
            gemini(json!([{"text": clean, "thought": true}, {"text": found.to_string()}]), "STOP"),
            blocks,
        ),
        (Provider::Gemini, gemini(json!([{"text": clean}]), "OTHER"), discarded),
        (
            Provider::Gemini,
            json!({"candidates": [{"finishReason": "RECITATION"}]}),
            "refused: refused",
        ),
        (
            Provider::Gemini,
            json!({"promptFeedback": {"blockReason": "SAFETY"}}),
            "refused: refused",
        ),
    ] {
        let bench = Bench::sequence(
            provider,
            "[judge]\nretry_for = '0s'",
            &[ScriptedReply::raw(200, &body)],
        )
        .await;
        assert_eq!(bench.story(&returns()).await, story, "{body}");
    }
}

#[tokio::test]
async fn an_empty_reply_in_json_mode_is_tried_again_and_spends_no_repair() {
    let toml = "[judge]\noutput_mode = 'json'\n[profiles.default.retries]\nrepair = 0";
    let bench = Bench::sequence(
        Provider::OpenAi,
        toml,
        &[ScriptedReply::text(""), ScriptedReply::json(&found())],
    )
    .await;
    assert_eq!(bench.story(&returns()).await, "block: unavailable valid");
}

#[tokio::test]
async fn cached_and_reasoning_tokens_are_counted_and_priced_alike_for_each_vendor() {
    let text = clean().to_string();
    let choices = openai(json!({"content": text}), "stop")["choices"].take();
    let bodies = [
        (
            Provider::OpenAi,
            100,
            30,
            json!({"choices": choices, "model": "v2", "usage": {
                "prompt_tokens": 1000, "prompt_tokens_details": {"cached_tokens": 600, "cache_write_tokens": 100},
                "completion_tokens": 50, "completion_tokens_details": {"reasoning_tokens": 30},
            }}),
        ),
        (
            Provider::OpenAi,
            0,
            0,
            json!({"choices": choices, "model": "v2", "usage": {
                "prompt_tokens": 1000, "prompt_cache_hit_tokens": 600, "completion_tokens": 50,
            }}),
        ),
        (
            Provider::Anthropic,
            100,
            0,
            json!({"content": [{"text": text}], "model": "v2", "usage": {
                "input_tokens": 300, "cache_read_input_tokens": 600, "cache_creation_input_tokens": 100,
                "output_tokens": 50,
            }}),
        ),
        (
            Provider::Gemini,
            0,
            30,
            json!({
                "candidates": [{"content": {"parts": [{"text": text}]}, "finishReason": "STOP"}],
                "modelVersion": "v2",
                "usageMetadata": {
                    "promptTokenCount": 1000, "cachedContentTokenCount": 600,
                    "candidatesTokenCount": 20, "thoughtsTokenCount": 30,
                },
            }),
        ),
    ];
    let toml = "[judge]\nprice = { input = 2, cached_input = 0.5, cache_write = 3, output = 10 }";
    for (provider, cache_write, reasoning, body) in bodies {
        let bench = Bench::sequence(provider, toml, &[ScriptedReply::raw(200, body)]).await;
        let cost = bench.report(&returns()).await.usage.cost_usd;
        let record = bench.ledger.records.lock().unwrap().remove(0);
        assert_eq!(
            record.tokens,
            Tokens { input: 1000, cached_input: 600, cache_write, output: 50, reasoning }
        );
        assert_eq!(record.model.as_deref(), Some("v2"));
        assert_eq!(cost, Some((1600 + cache_write) as f64 / 1e6), "{provider:?}");
    }
}

#[tokio::test]
async fn an_unknown_price_is_null_and_unreported_usage_is_not_free() {
    let no_usage = ScriptedReply::raw(200, openai(json!({"content": clean().to_string()}), "stop"));
    for (judge, is_priced) in [("openai:unheard-of", false), ("openai:gpt-6-luna", true)] {
        let bench =
            Bench::new(ScriptedJudge::sequence([no_usage.clone()]).await, settings(judge, ""));
        let cost = bench.report(&returns()).await.usage.cost_usd;
        assert_eq!(cost.map(|cost| cost > 0.0), is_priced.then_some(true));
        assert_eq!(bench.engine.client(judge).is_priced(), is_priced);
    }
}

#[tokio::test]
async fn a_missing_key_is_named_when_its_judge_is_prepared() {
    let engine = Engine::with_variables(Default::default(), None, |_| None).unwrap();
    for (provider, variable) in Provider::ALL.into_iter().zip(["OPENAI", "ANTHROPIC", "GEMINI"]) {
        let outage = engine.client(provider.judge()).prepare().await.unwrap_err();
        assert_eq!(outage.kind, OutageKind::Misconfigured);
        assert_eq!(outage.message, format!("{variable}_API_KEY is not set"));
    }
}
