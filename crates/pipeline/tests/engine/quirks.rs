//! Reasoning models, refusals and limits, as each vendor has them.

use std::sync::Mutex;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::{Value, json};
use veriqueue_pipeline::{Choice, PlannedCall, Supervisor};
use veriqueue_testkit::{KEY, Provider, ScriptedJudge, ScriptedReply};

use crate::support::{Bench, clean, found, job, on_every_provider, returns, settings};

#[tokio::test]
async fn effort_and_temperature_go_in_each_vendors_own_field() {
    let low = "effort = 'low'";
    let temperature = "/generationConfig/temperature";
    for (judge, setting, pointer, value) in [
        ("openai:gpt-6-luna", low, "/reasoning_effort", json!("low")),
        ("openai:gpt-6-luna", "", "/reasoning_effort", Value::Null),
        ("anthropic:claude-sonnet-5-5", low, "/output_config/effort", json!("low")),
        (
            "gemini:gemini-3.8-flash",
            low,
            "/generationConfig/thinkingConfig",
            json!({"thinkingLevel": "LOW"}),
        ),
        (
            "gemini:gemini-2.5-flash",
            low,
            "/generationConfig/thinkingConfig",
            json!({"thinkingBudget": 1024}),
        ),
        ("gemini:gemini-2.5-flash", "", temperature, json!(0)),
        ("gemini:gemini-2.5-flash", "zero_temperature = false", temperature, Value::Null),
        ("gemini:gemini-3-pro", "", temperature, Value::Null),
        ("gemini:gemini-flash-latest", "", temperature, Value::Null),
    ] {
        let bench = Bench::new(
            ScriptedJudge::clean().await,
            settings(judge, &format!("[judge]\n{setting}")),
        );
        bench.report(&returns()).await;
        assert_eq!(
            bench.judge.calls()[0].body.pointer(pointer).unwrap_or(&Value::Null),
            &value,
            "{judge} {setting}"
        );
    }
}

#[tokio::test]
async fn an_effort_that_is_refused_is_not_dropped_in_silence() {
    let refusal = ScriptedReply::error(400, "output_config.effort: this model does not support it");
    on_every_provider(
        "[judge]\neffort = 'max'",
        &returns(),
        &[("effort", vec![refusal], "Misconfigured: unavailable")],
    )
    .await;
}

#[tokio::test]
async fn a_reply_that_gets_more_room_gets_more_time() {
    let slow = ScriptedReply::json(&clean()).after(Duration::from_millis(3100));
    let bench = Bench::sequence(
        Provider::OpenAi,
        "[judge]\ntimeout = '3s'\nretry_for = '0s'",
        &[ScriptedReply::cut_off("{"), slow],
    )
    .await;
    assert_eq!(bench.story(&returns()).await, "pass: cut_off valid");
}

#[tokio::test]
async fn a_label_in_another_letter_case_needs_no_repair_but_a_repeated_key_still_does() {
    let shouted =
        found().to_string().replace("critical", "CRITICAL").replace("scope_change", "Scope_Change");
    let hiding = format!(r#"{},"contradictions":[]}}"#, shouted.trim_end_matches('}'));
    let twice = format!(r#"{{"contradictions":[],{}"#, &shouted[1..]);
    let cases = [
        ("case", vec![ScriptedReply::text(shouted)], "block: valid"),
        (
            "hidden",
            vec![ScriptedReply::text(hiding), ScriptedReply::json(&found())],
            "block: invalid valid",
        ),
        (
            "twice",
            vec![ScriptedReply::text(twice), ScriptedReply::json(&found())],
            "block: invalid valid",
        ),
    ];
    on_every_provider("", &returns(), &cases).await;
}

#[tokio::test]
async fn anthropics_refusal_gives_its_cause_and_costs_only_where_it_is_billed() {
    for (category, is_billed) in [("reasoning_extraction", true), ("cyber", false)] {
        let body = json!({
            "content": [], "stop_reason": "refusal",
            "stop_details": {"type": "refusal", "category": category, "explanation": "It is against policy."},
            "usage": {"input_tokens": 900, "output_tokens": 7, "output_tokens_details": {"thinking_tokens": 7}},
        });
        let toml = "[judge]\nprice = { input = 1, output = 1 }";
        let bench =
            Bench::sequence(Provider::Anthropic, toml, &[ScriptedReply::raw(200, body)]).await;
        let report = bench.report(&returns()).await;
        assert!(
            report.error.unwrap().message.ends_with(&format!("declined to answer ({category})"))
        );
        assert_eq!(report.usage.cost_usd > Some(0.0), is_billed);
        let record = bench.ledger.records.lock().unwrap().remove(0);
        assert_eq!(
            (record.errors, record.tokens.reasoning),
            (vec!["It is against policy.".into()], 7)
        );
    }
}

#[tokio::test]
async fn geminis_rarer_endings_are_told_apart() {
    for (reason, story) in [
        ("ESCALATION", "refused: refused"),
        ("MODEL_ARMOR", "refused: refused"),
        ("PUP_LIMITED_DISABLED", "Misconfigured: unavailable"),
        ("CONTINUATION", "invalid_reply: cut_off cut_off"),
    ] {
        let reply = ScriptedReply::raw(200, json!({"candidates": [{"finishReason": reason}]}));
        assert_eq!(
            Bench::sequence(Provider::Gemini, "", &[reply]).await.story(&returns()).await,
            story
        );
    }
}

#[tokio::test]
async fn a_server_that_says_not_to_retry_is_believed() {
    let replies = vec![
        ScriptedReply::error(500, "No.").header("x-should-retry", "false"),
        ScriptedReply::json(&clean()),
    ];
    on_every_provider("", &returns(), &[("final", replies, "try later: unavailable")]).await;
}

#[tokio::test]
async fn only_openai_has_the_output_cap_booked_against_a_token_limit() {
    #[derive(Default)]
    struct Meter(Mutex<Vec<u64>>);

    #[async_trait]
    impl Supervisor for Meter {
        async fn pace(&self, call: PlannedCall<'_>) {
            self.0.lock().unwrap().push(call.tokens);
        }
    }

    for provider in Provider::ALL {
        let bench = Bench::new(ScriptedJudge::clean().await, settings(provider.judge(), ""));
        let meter = Meter::default();
        bench.engine.run(&job(&returns()), &Choice::default(), &meter).await;
        let input =
            meter.0.lock().unwrap()[0] - if provider == Provider::OpenAi { 4096 } else { 0 };
        assert!(input.abs_diff(bench.judge.billed().input) < input / 3, "{provider:?} {input}");
    }
}

#[tokio::test]
async fn a_rejection_gives_the_providers_cause_but_not_the_key_or_the_text() {
    let bench = Bench::scripted("", |call| {
        ScriptedReply::error(400, format!("Region not enabled for {KEY}.\nInput: {}", call.text()))
    })
    .await;

    let report = bench.report(&json!({"text": "Ann said \"no\" to it.\nBo said yes."})).await;

    let cause = "(HTTP 400): Region not enabled for [key]. Input: …";
    let message = report.error.unwrap().message;
    assert!(message.ends_with(cause), "{message}");
    let outage = bench.engine.client(Provider::OpenAi.judge()).probe().await.unwrap_err();
    assert!(outage.message.ends_with(cause), "{outage}");
}

#[tokio::test]
async fn claude_on_vertex_gets_a_tool_call_where_structured_outputs_are_not_allowed() {
    let message = "Organization Policy constraint constraints/vertexai.allowedPartnerModelFeatures \
                   violated: publishers/anthropic/models/claude:structured_outputs";
    for status in [400, 403] {
        let error = json!({"code": status, "status": "FAILED_PRECONDITION", "message": message});
        let replies =
            [ScriptedReply::raw(status, json!([{"error": error}])), ScriptedReply::json(&clean())];
        let bench = Bench::sequence(Provider::Anthropic, "", &replies).await;
        assert_eq!(bench.story(&returns()).await, "pass: rejected valid");
        assert_eq!(bench.judge.calls()[1].body["tool_choice"]["type"], "tool");
    }
}
