//! Keys that come from a command, and the clouds that need them.

use std::fs;

use tempfile::TempDir;
use veriqueue_pipeline::Engine;
use veriqueue_testkit::{Call, KEY, Provider, ScriptedJudge, ScriptedReply};

use crate::support::{Bench, returns, settings};

/// Prints `token-1`, then `token-2`, and so on.
fn counting_command(folder: &TempDir) -> String {
    let runs = folder.path().join("runs");
    format!(
        "[judge]\nkey_command = ['sh', '-c', 'echo >> \"$0\"; echo token-$(($(wc -l < \"$0\")))', {runs:?}]"
    )
}

#[tokio::test]
async fn calls_share_a_token_until_it_expires_and_then_one_new_one() {
    for provider in Provider::ALL {
        let folder = TempDir::new().unwrap();
        let judge =
            ScriptedJudge::start(|call| match call.headers["authorization"] == "Bearer token-1" {
                true if call.number > 1 => ScriptedReply::error(401, "token-1 has expired"),
                _ => call.clean(),
            });
        let mut bench =
            Bench::new(judge.await, settings(provider.judge(), &counting_command(&folder)));
        assert_eq!(bench.story(&returns()).await, "pass: valid");
        bench.ledger = Default::default();

        let turn = serde_json::json!([{"role": "assistant", "content": "No."}]);
        let three_calls = serde_json::json!({"text": "Yes.", "evidence": "Yes.", "history": turn});

        assert_eq!(bench.story(&three_calls).await, "pass: valid valid valid");
        assert_eq!(fs::read_to_string(folder.path().join("runs")).unwrap().len(), 2);
    }
}

#[tokio::test]
async fn a_token_that_is_refused_or_a_command_that_fails_is_an_outage_that_shows_no_secret() {
    let folder = TempDir::new().unwrap();
    let echo =
        |call: &Call| ScriptedReply::error(401, format!("{:?}", call.headers["authorization"]));
    for (toml, cause) in [
        (counting_command(&folder), "check the model, key_command and"),
        (
            "[judge]\nkey_command = ['sh', '-c', 'echo token-9; echo token-9 >&2; exit 3']".into(),
            "key_command failed",
        ),
        ("[judge]\nkey_command = ['true']".into(), "key_command printed nothing"),
        ("[judge]\nkey_command = ['./no-such-program']".into(), "key_command could not be started"),
    ] {
        let bench = Bench::scripted(&toml, echo).await;
        let seen = format!("{:?}{:?}", bench.run(&returns()).await, bench.ledger.records);
        assert!(seen.contains("Misconfigured") && seen.contains(cause), "{seen}");
        assert!(!seen.contains("token-"), "{seen}");
    }
}

#[tokio::test]
async fn vertex_has_the_model_in_its_path() {
    for (provider, publisher, action) in [
        (Provider::Anthropic, "anthropic", "rawPredict"),
        (Provider::Gemini, "google", "generateContent"),
    ] {
        let judge = ScriptedJudge::clean().await;
        let path = format!("/v1/projects/p/locations/l/publishers/{publisher}");
        let toml = format!(
            "[judge]\nkey_command = ['echo', 'ya29']\nbase_url = 'http://{}{path}'",
            judge.address()
        );
        let bench = Bench::new(judge, settings(provider.judge(), &toml));
        assert_eq!(bench.story(&returns()).await, "pass: valid");
        let call = bench.judge.calls().remove(0);
        assert_eq!(call.target, format!("{path}/models/scripted:{action}"));
        assert_eq!(
            (call.body.get("model"), call.body.get("anthropic_version").is_some()),
            (None, provider == Provider::Anthropic)
        );
        assert!(bench.engine.client(provider.judge()).batch_client().is_none());
    }
}

#[tokio::test]
async fn a_vendors_key_goes_to_another_address_only_if_the_settings_name_it() {
    for (provider, variable) in Provider::ALL.into_iter().zip(["OPENAI", "ANTHROPIC", "GEMINI"]) {
        let has_key = |call: &Call| call.headers.values().any(|it| format!("{it:?}").contains(KEY));
        let third_party = ScriptedJudge::start(move |call| match has_key(call) {
            true => call.clean(),
            false => ScriptedReply::error(401, "No key."),
        })
        .await;
        let toml = format!("[judge]\nbase_url = 'http://{}/v1'", third_party.address());
        let step = format!("key_variable = \"{variable}_API_KEY\"");

        let bench = Bench::new(ScriptedJudge::clean().await, settings(provider.judge(), &toml));
        let outage = bench.engine.client(provider.judge()).probe().await.unwrap_err();
        assert!(outage.message.contains(&step), "{outage}");

        let named = settings(provider.judge(), &format!("{toml}\n{step}"));
        let bench = Bench::new(ScriptedJudge::clean().await, named);
        assert_eq!(bench.story(&returns()).await, "pass: valid");
    }
}

#[tokio::test]
async fn a_key_that_needs_a_workspace_gets_advice_that_works() {
    let script = |call: &Call| match call.headers.get("anthropic-workspace-id") {
        Some(id) if id == "wrkspc_1" => call.clean(),
        _ => ScriptedReply::error(
            400,
            "This request must include the anthropic-workspace-id header.",
        ),
    };
    let judge = Provider::Anthropic.judge();
    let bench = Bench::new(ScriptedJudge::start(script).await, settings(judge, ""));
    let outage = bench.engine.client(judge).probe().await.unwrap_err();
    assert!(outage.message.contains("headers = { anthropic-workspace-id ="), "{outage}");

    let toml = "judge.headers = { anthropic-workspace-id = 'wrkspc_1' }";
    let bench = Bench::new(ScriptedJudge::start(script).await, settings(judge, toml));
    assert_eq!(bench.story(&returns()).await, "pass: valid");
}

#[test]
fn azure_has_no_batch_interface_at_either_of_its_addresses() {
    for (address, has_batches) in [
        ("https://own.openai.azure.com/openai/v1", false),
        ("https://own.openai.azure.com/openai/deployments/d", false),
        ("https://gateway.example/openai/v1", true),
    ] {
        let settings = settings("openai:m", &format!("judge.base_url = '{address}'"));
        let engine = Engine::with_variables(settings, None, |_| None).unwrap();
        assert_eq!(engine.client("openai:m").batch_client().is_some(), has_batches, "{address}");
    }
}
