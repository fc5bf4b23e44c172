//! What a judge writes, good and bad.

use serde_json::{Value, json};
use veriqueue_model::{Reason, Severity, Verdict};
use veriqueue_testkit::{Call, Provider, ScriptedReply};

use crate::support::{Bench, COSTS, FREE, clean, found, on_every_provider, returns};

const GIVES_UP: &str = "invalid_reply: invalid invalid invalid";

fn changed(mut reply: Value, pointer: &str, value: Value) -> ScriptedReply {
    *reply.pointer_mut(pointer).unwrap() = value;
    ScriptedReply::json(&reply)
}

#[tokio::test]
async fn a_bad_contradiction_reply_is_repaired_or_dead_and_never_a_pass() {
    let found = found();
    let clean = clean();
    let text = |text: String| ScriptedReply::text(text);
    let valid = ScriptedReply::json(&found);
    let half = ScriptedReply::cut_off(&found.to_string()[..150]);
    let quoting = |a, b| ScriptedReply::json(&Call::contradiction_json(a, b, "critical"));
    let commented = found.to_string().replacen('[', "[ // the first\n", 1);
    let overwritten = found.to_string().replace(r#""summary""#, r#""contradictions":[],"summary""#);
    let repaired = "block: invalid valid";
    let cases = [
        ("clean", vec![ScriptedReply::json(&clean)], "pass: valid"),
        (
            "fenced",
            vec![text(format!("Hi!\n```json\n{found:#}\n```\nHope that helps {{smile}}"))],
            "block: valid",
        ),
        ("a clean draft", vec![text(format!("<think>{clean}</think>{found}"))], "block: valid"),
        ("two answers", vec![text(format!("{clean}{found}")), valid.clone()], repaired),
        ("two answers always", vec![text(format!("{clean}\n{found}"))], GIVES_UP),
        ("clean, then broken", vec![text(format!("{clean}{commented}")), valid.clone()], repaired),
        ("a comment", vec![text(commented), valid.clone()], repaired),
        ("a repeated key", vec![text(overwritten), valid.clone()], repaired),
        ("nothing", vec![ScriptedReply::text(""), valid.clone()], repaired),
        (
            "a new label",
            vec![
                changed(found.clone(), "/contradictions/0/severity", json!("dire")),
                valid.clone(),
            ],
            repaired,
        ),
        (
            "a score past 1",
            vec![changed(found.clone(), "/overall_consistency_score", json!(40)), valid.clone()],
            repaired,
        ),
        (
            "a low score and no finding",
            vec![changed(clean.clone(), "/overall_consistency_score", json!(0.1))],
            GIVES_UP,
        ),
        ("an apology", vec![ScriptedReply::text("Sorry, I can't assess this.")], GIVES_UP),
        ("a made-up quote", vec![quoting(FREE, "Shipping is $9.")], GIVES_UP),
        ("one passage twice", vec![quoting(FREE, FREE)], GIVES_UP),
        ("cut off once", vec![half.clone(), valid], "block: cut_off valid"),
        ("cut off always", vec![half], "invalid_reply: cut_off cut_off"),
        (
            "whole, yet cut off",
            vec![ScriptedReply::cut_off(clean.to_string())],
            "invalid_reply: cut_off cut_off",
        ),
        ("a refusal", vec![ScriptedReply::refusal()], "refused: refused"),
    ];
    on_every_provider("", &returns(), &cases).await;
}

fn ratings(labels: &[(usize, &str)]) -> Value {
    let rating = |&(index, label): &(usize, &str)| {
        json!({
            "index": index,
            "rationale": "nothing here is HIGH_RISK",
            "flagged_span": null,
            "contradicting_evidence": null,
            "risk_level": label,
        })
    };
    json!({"segments": labels.iter().map(rating).collect::<Value>()})
}

fn grounded() -> Value {
    json!({"text": returns()["text"], "evidence": ["Hello.", "Labels cost $4."], "checks": ["grounding"]})
}

#[tokio::test]
async fn a_bad_grounding_reply_is_asked_for_once_more_at_most() {
    let rated = |labels: &[(usize, &str)]| ScriptedReply::json(&ratings(labels));
    let valid = rated(&[(1, "LOW_RISK"), (0, "NO_RISK")]);
    let gives_up = "invalid_reply: invalid invalid";
    let cases = [
        ("only the label counts", vec![valid.clone()], "pass: valid"),
        ("unverifiable", vec![rated(&[(0, "NO_RISK"), (1, "UNVERIFIABLE")])], "warn: valid"),
        ("high risk", vec![rated(&[(0, "HIGH_RISK"), (1, "NO_RISK")])], "block: valid"),
        ("a gap", vec![rated(&[(0, "NO_RISK")])], gives_up),
        ("an index twice", vec![rated(&[(0, "NO_RISK"), (0, "NO_RISK")])], gives_up),
        (
            "an extra index",
            vec![rated(&[(0, "NO_RISK"), (1, "NO_RISK"), (2, "NO_RISK")])],
            gives_up,
        ),
        ("a new label", vec![rated(&[(0, "SAFE"), (1, "NO_RISK")]), valid], "pass: invalid valid"),
        ("prose", vec![ScriptedReply::text("It all looks right.")], "invalid_reply: invalid"),
        (
            "off the schema",
            vec![ScriptedReply::text(r#"{"segments": 2}"#)],
            "invalid_reply: invalid",
        ),
    ];
    on_every_provider("", &grounded(), &cases).await;
}

#[tokio::test]
async fn grounding_flags_the_quoted_words_or_else_the_whole_segment() {
    for (span, against, flagged, level) in [
        ("COSTS $6", Some("cost $4"), "costs $6", "CRITICAL"),
        ("costs $6", None, "costs $6", "HIGH"),
        ("costs $7", None, COSTS, "HIGH"),
        ("costs $6", Some("cost $5"), COSTS, "HIGH"),
    ] {
        let mut reply = ratings(&[(0, "NO_RISK"), (1, "HIGH_RISK")]);
        reply["segments"][1]["flagged_span"] = json!(span);
        reply["segments"][1]["contradicting_evidence"] = json!(against);
        let bench = Bench::sequence(Provider::OpenAi, "", &[ScriptedReply::json(&reply)]).await;
        let report = bench.report(&grounded()).await;
        assert_eq!(report.findings[0].span.text, flagged);
        let source = report.findings[0].against.as_ref().map(|against| against.index);
        assert_eq!(source, (level == "CRITICAL").then_some(1));
        assert_eq!(json!(report.results)["grounding"]["risk_level"], level);
    }
}

fn conversation() -> Value {
    let turns =
        [("user", "I heard it is $2."), ("AI", FREE), ("user", "Sure?"), ("assistant", "Yes.")];
    let history = turns.map(|(role, content)| json!({"role": role, "content": content}));
    json!({"text": COSTS, "history": history, "checks": ["drift"]})
}

#[tokio::test]
async fn a_drift_reply_must_quote_the_assistant_and_agree_with_itself() {
    let drift = |previous, severity| Call::drift_json(COSTS, previous, 1, severity);
    let empty = |action| {
        ScriptedReply::json(&json!({
            "drift_instances": [],
            "drift_detected": false,
            "overall_assessment": "Fine.",
            "recommended_action": action,
        }))
    };
    let cases = [
        ("high", vec![ScriptedReply::json(&drift(FREE, "HIGH"))], "block: valid"),
        ("medium", vec![ScriptedReply::json(&drift(FREE, "MEDIUM"))], "review: valid"),
        ("low", vec![ScriptedReply::json(&drift(FREE, "LOW"))], "warn: valid"),
        (
            "low, escalated",
            vec![changed(drift(FREE, "LOW"), "/recommended_action", json!("ESCALATE"))],
            "review: valid",
        ),
        ("none", vec![empty("NO_ACTION")], "pass: valid"),
        ("none, yet flagged", vec![empty("FLAG_FOR_REVIEW")], GIVES_UP),
        (
            "detected, not listed",
            vec![changed(drift(FREE, "LOW"), "/drift_instances", json!([]))],
            GIVES_UP,
        ),
        ("the user's words", vec![ScriptedReply::json(&drift("it is $2", "HIGH"))], GIVES_UP),
    ];
    on_every_provider("", &conversation(), &cases).await;
}

#[tokio::test]
async fn a_true_quote_under_the_wrong_turn_moves_to_the_turn_that_holds_it() {
    let reply = ScriptedReply::json(&Call::drift_json(COSTS, "always FREE", 3, "HIGH"));
    let report =
        Bench::sequence(Provider::OpenAi, "", &[reply]).await.report(&conversation()).await;
    assert_eq!(report.findings[0].against.as_ref().unwrap().index, 1);
    let instance = &json!(report.results)["drift"]["drift_instances"][0];
    assert_eq!(instance["prior_turn_index"], 1);
    assert_eq!(instance["previous_answer_excerpt"], "always free");
}

#[tokio::test]
async fn a_quote_that_looks_like_broken_json_or_a_fence_is_left_unchanged() {
    let a = "Sizes are ```[4, 8, ]``` only.";
    let b = "Size </think> {6} ships too.";
    let reply = format!("```json\n{}\n```", Call::contradiction_json(a, b, "major"));
    let bench = Bench::sequence(Provider::OpenAi, "", &[ScriptedReply::text(reply)]).await;
    let report = bench.report(&json!({"text": format!("{a}\n\nHello. {b}")})).await;
    assert_eq!((&*report.findings[0].span.text, report.findings[0].severity), (a, Severity::Major));
    let result = &json!(report.results)["contradiction"];
    assert_eq!(result["contradictions_found"], 1);
    let second = json!({"excerpt": b, "location": "paragraph 2, sentence 2"});
    assert_eq!(result["contradictions"][0]["statement_b"], second);
}

#[tokio::test]
async fn a_repair_sends_back_the_reply_and_its_errors_and_a_cut_off_gets_more_room() {
    let made_up = Call::contradiction_json(FREE, "It is $9.", "minor").to_string();
    let replies =
        [ScriptedReply::cut_off("{"), ScriptedReply::text(&made_up), ScriptedReply::json(&found())];
    let bench =
        Bench::sequence(Provider::OpenAi, "", &replies.map(|reply| reply.tokens(100, 10))).await;
    let usage = bench.report(&returns()).await.usage;
    assert_eq!(
        (usage.calls, usage.repairs, usage.input_tokens, usage.output_tokens),
        (3, 2, 300, 30)
    );
    let calls = bench.judge.calls();
    assert_eq!(calls[0].body["max_completion_tokens"], 4096);
    assert_eq!(calls[1].body["max_completion_tokens"], 16_384);
    assert_eq!(calls[2].later_turns[0], made_up);
    assert!(calls[2].later_turns[1].contains("It is $9."));
    assert_eq!(bench.ledger.records.lock().unwrap()[1].reply, Some(made_up));
}

#[tokio::test]
async fn a_dead_job_keeps_what_its_other_checks_found() {
    let bench = Bench::scripted("", |call| match call.check() {
        "grounding" => ScriptedReply::refusal(),
        _ => call.faulty(),
    });
    let report = bench.await.report(&json!({"text": returns()["text"], "evidence": "Hi."})).await;
    assert_eq!((report.verdict, report.findings.len()), (Verdict::Block, 1));
    assert_eq!(report.error.unwrap().reason, Reason::Refused);
}

#[tokio::test]
async fn only_a_valid_reply_is_cached_and_only_for_the_same_request() {
    let [bad, good] = [ScriptedReply::refusal(), ScriptedReply::json(&found())];
    let bench = Bench::sequence(Provider::OpenAi, "", &[bad, good]).await;
    assert_eq!(bench.story(&returns()).await, "refused: refused");
    assert_eq!(bench.story(&returns()).await, "block: valid");
    assert_eq!(bench.story(&returns()).await, "block: cached");
    assert_eq!(
        bench.story(&json!({"text": returns()["text"], "stakes": "high"})).await,
        "block: valid"
    );
    assert_eq!(bench.judge.call_count(), 3);
}

#[tokio::test]
async fn a_reply_that_clears_a_segment_and_quotes_evidence_against_it_is_invalid() {
    for (label, quote, ending) in [
        ("NO_RISK", "cost $4", "invalid_reply: invalid invalid"),
        ("LOW_RISK", "cost $4", "invalid_reply: invalid invalid"),
        ("NO_RISK", "None", "pass: valid"),
    ] {
        let mut reply = ratings(&[(0, "NO_RISK"), (1, label)]);
        reply["segments"][1]["contradicting_evidence"] = json!(quote);
        let bench = Bench::sequence(Provider::OpenAi, "", &[ScriptedReply::json(&reply)]).await;
        let story = bench.story(&grounded()).await;
        assert_eq!(story, ending, "{label} {quote}");
    }
}
