//! What a judge, a report and a person are shown of an agent's log.

use reqwest::Method;
use serde_json::{Value, json};
use veriqueue_testkit::{Call, ScriptedJudge, ScriptedReply};

use super::{by_the_figures, cli};
use crate::server::site::{Site, each, fields, send};
use crate::support::{Cli, JOBS};

pub fn parcel_chat(answer: &str) -> Value {
    let track = |id| json!({"role": "assistant", "tool_calls": [{"id": id, "function": {"name": "track", "arguments": r#"{"order": "A"}"#}}]});
    json!({"id": "parcel", "messages": [
        {"role": "system", "content": "You track parcels for a shop."},
        {"role": "user", "content": "Where is my parcel?"},
        track("a"),
        {"role": "tool", "tool_call_id": "a", "content": "It is at depot 4."},
        {"role": "assistant", "content": "It is at depot 4."},
        {"role": "user", "content": "And now?"},
        track("b"),
        {"role": "tool", "tool_call_id": "b", "is_error": true, "content": "Timed out"},
        track("c"),
        {"role": "tool", "tool_call_id": "c", "content": "It is at door 7."},
        {"role": "assistant", "content": answer},
    ]})
}

pub fn denied_by_newest(call: &Call) -> ScriptedReply {
    match call.check() {
        "grounding" => {
            ScriptedReply::json(&call.grounding_json(|_| ("HIGH_RISK", Some("at door 7"))))
        }
        _ => call.clean(),
    }
}

fn material(judge: &ScriptedJudge, check: &str) -> Value {
    judge.calls().into_iter().rfind(|call| call.check() == check).unwrap().material
}

#[tokio::test]
async fn the_judge_and_the_report_are_told_what_each_source_is() {
    let judge = ScriptedJudge::start(denied_by_newest).await;
    let mut cli = Cli::new();
    cli.use_judge(&judge);
    cli.write_jobs("chat.jsonl", &[parcel_chat("It is at depot 4.")]);

    let report = cli.run("check chat.jsonl --json").await.expect(1).lines().remove(0);

    let call = json!({"name": "track", "arguments": {"order": "A"}});
    let grounding = material(&judge, "grounding");
    let shown = grounding["evidence"].as_array().unwrap().iter();
    let expected = json!([
        ["instructions", null, null, null],
        ["user", null, null, null],
        ["tool_result", call, null, true],
        ["user", null, null, null],
        ["tool_result", call, true, null],
        ["tool_result", call, null, null],
    ]);
    assert_eq!(Value::from_iter(shown.map(|it| fields(it, "kind call failed replaced"))), expected);
    assert_eq!(fields(&grounding, "has_tools conflicts_only"), json!([true, null]));
    let drift = material(&judge, "drift");
    assert_eq!(each(drift["evidence"].as_array().unwrap(), "turn"), json!([0, 3, 6, 6]));
    let against = &report["findings"][0]["against"];
    assert_eq!(fields(against, "index kind call"), json!([5, "tool_result", call]));
    let told = cli.run("check chat.jsonl").await.expect(1).stdout;
    assert!(told.contains(r#"in the result of track({"order":"A"})"#), "{told}");
}

#[tokio::test]
async fn with_prompts_alone_only_a_conflict_is_a_fault_unless_grounding_is_named() {
    let (cli, judge) = cli().await;
    cli.write("veriqueue.toml", "profiles.strict.checks = ['grounding']");
    let messages =
        json!([["system", "You sell ferry tickets."], ["user", "Hi"], ["assistant", "Hello."]]);
    cli.write_jobs("chat.jsonl", &[json!({"messages": messages, "tools": ["refund"]})]);

    cli.ok("check chat.jsonl").await;
    assert_eq!(
        fields(&material(&judge, "grounding"), "has_tools conflicts_only"),
        json!([true, true])
    );
    cli.ok("check chat.jsonl --profile strict").await;
    assert_eq!(material(&judge, "grounding")["conflicts_only"], Value::Null);
}

#[tokio::test]
async fn a_message_with_unread_or_missing_sources_is_held_and_an_empty_result_harms_nothing() {
    let site = Site::judged_by(ScriptedJudge::start(by_the_figures).await, "", "").await;
    let _worker = site.worker("").await;
    let unread = json!({"text": "It takes 9 days.", "run": {"seen": ["It takes 3 days."]}});
    site.amqp().await.publish(JOBS, &[unread]).await;
    let report = site.reports(1).await.remove(0);
    assert_eq!(fields(&report, "verdict serve"), json!(["review", false]));
    assert!(report["notes"][0].as_str().unwrap().contains("`run.seen.0`"), "{report}");

    let empty = json!([["user", "How long?"], {"role": "tool", "content": [{"type": "tool_result"}]}, ["ai", "It takes 9 days."]]);
    assert_eq!(site.check(json!({"messages": empty})).await["serve"], false);

    let lines =
        "{\"text\": \"It rains.\"}\n{\"text\": \"It is dry.\", \"evidence\": \"It is dry.\"}";
    send(site.request(Method::POST, "/v1/batches/b/jobs").body(lines)).await.expect(202);
    assert_eq!(each(&site.reports(4).await[2..], "verdict"), json!(["review", "pass"]));
}

#[tokio::test]
async fn every_turn_costs_in_proportion_to_the_length_of_a_conversation() {
    let (cli, _judge) = cli().await;
    let tokens = async |rounds: usize| {
        let round = |n| {
            [
                json!(["user", format!("Is seat {n} free?")]),
                json!(["ai", format!("Seat {n} is taken.")]),
            ]
        };
        cli.write_jobs(
            "chat.jsonl",
            &[json!({"messages": Value::from_iter((0..rounds).flat_map(round))})],
        );
        let estimate = cli.json("check chat.jsonl --every-turn --estimate").await.remove(0);
        estimate["input_tokens"].as_f64().unwrap()
    };
    assert!(tokens(400).await < 4.4 * tokens(100).await);
}

#[tokio::test]
async fn read_prints_each_job_with_its_kinds_names_each_bad_row_and_asks_no_judge() {
    let (cli, judge) = cli().await;
    cli.write_jobs("rows.jsonl", &[super::wrong(), json!({"text": " "})]);

    let ran = cli.run("read rows.jsonl").await.expect(3);

    assert_eq!(
        ran.lines()[0]["evidence"],
        json!([{"kind": "document", "text": "It takes 3 days."}])
    );
    assert!(ran.stderr.contains("line 2: `text` is missing"), "{}", ran.stderr);
    assert_eq!(judge.call_count(), 0);
}
