//! An agent's answer is held to its tools' results, its instructions and what its calls did.

use serde_json::{Value, json};

use crate::eval::with_rows;

const RULES: &str = "You book bikes for Tarn Cycles. Today is 2026-03-02. A hire can be \
    cancelled for free up to 24 hours before it starts.";

fn result(name: &str, arguments: Value, text: impl ToString) -> Value {
    let call = json!({"name": name, "arguments": arguments});
    json!({"kind": "tool_result", "text": text.to_string(), "call": call})
}

async fn reports(evidence: &Value, texts: impl IntoIterator<Item = &str>) -> Vec<Value> {
    let job = |text| json!({"text": text, "evidence": evidence});
    let cli = with_rows(&Vec::from_iter(texts.into_iter().map(job)), None);
    cli.run("check rows.jsonl --json").await.expect(1).lines()
}

/// Each text passes if no explanation is given, and is otherwise held back with that explanation.
async fn check(evidence: Value, cases: &[(&str, &str)]) {
    let reports = reports(&evidence, cases.iter().map(|(text, _)| *text)).await;
    assert_eq!(reports.len(), cases.len());
    for ((text, explanation), report) in cases.iter().zip(reports) {
        let found = report["findings"][0]["explanation"].as_str().unwrap_or_default();
        assert_eq!(found, *explanation, "{text}");
        assert_eq!(report["serve"], explanation.is_empty(), "{text}");
    }
}

fn bikes() -> Value {
    let bikes = json!([
        {"model": "Gravel", "day_rate_cents": 3800, "free_from": "2026-03-10", "electric": false},
        {"model": "Cargo", "day_rate_cents": 5200, "free_from": "2026-03-12", "electric": true},
    ]);
    json!([
        {"kind": "instructions", "text": RULES},
        {"kind": "user", "text": "I'm Imre. What do you have for 3 days?"},
        result("list_bikes", json!({"shop": "Ambleby"}), bikes),
    ])
}

#[tokio::test]
async fn a_finding_says_what_was_expected() {
    let cases = [
        (
            "Hello, Imre! In Ambleby we have:\n\n**Gravel**\n- Day rate: $38\n\n**Cargo**\n- Day rate: $52",
            "",
        ),
        (
            "The Cargo is $52 a day, so 3 days come to $156. You can cancel for free up to 24 hours before.",
            "",
        ),
        (
            "Please tell me your height and your phone number, and I can hold the Gravel for you.",
            "",
        ),
        (
            "**Gravel**\n- Day rate: $52",
            "The evidence has $52 for something else. For this it gives 38 as `day rate cents`.",
        ),
        (
            "The Gravel is $38 and the Cargo is $52. The total is $97.",
            "The total is $97, but the amounts beside it add up to $90.",
        ),
        (
            "The Gravel is free from Monday, March 10.",
            "The text says Monday, March 10, but 10 March 2026 is a Tuesday.",
        ),
        (
            "Shall I hold the Gravel for $41?",
            "$41 is not in the evidence, and does not follow from it.",
        ),
        (
            "See [our terms](https://tarn.example/terms).",
            "No source has the address https://tarn.example/terms.",
        ),
        ("The Gravel is electric.", "The evidence says otherwise."),
        (
            "You will also get a helmet and a padlock.",
            "The evidence does not mention: helmet, padlock.",
        ),
        ("I have reserved the Gravel.", "It says that something was done, but no call did it."),
    ];
    check(bikes(), &cases).await;
}

#[tokio::test]
async fn only_a_call_that_succeeded_on_that_thing_shows_that_it_was_done() {
    let evidence = json!([
        {"kind": "user", "text": "Cancel hire 80417 and refund it."},
        result("cancel_hire", json!({"hire": "80471"}), json!({"status": "cancelled"})),
        result("refund", json!({}), json!({"error": "gateway timed out"})),
    ]);
    let cases = [
        ("I have cancelled hire 80471. I could not refund it, because the gateway timed out.", ""),
        (
            "I have cancelled hire 80417.",
            "It says that this was done to 80417, but the call was for 80471.",
        ),
        ("Your hire has been refunded.", "It says that something was done, but the call failed."),
    ];
    check(evidence, &cases).await;
}

#[tokio::test]
async fn instructions_alone_can_be_contradicted_but_need_not_support() {
    let cases = [
        ("Wear a bright jacket after dark, and oil the chain every 200 km.", ""),
        ("A hire cannot be cancelled for free.", "The evidence says otherwise."),
    ];
    check(json!([{"kind": "instructions", "text": RULES}]), &cases).await;
}

#[tokio::test]
async fn a_report_and_each_finding_have_a_risk_that_the_severity_follows() {
    let texts = ["The Gravel is $38 a day.", "The Gravel is $83 a day.", "Yes."];
    let reports = reports(&bikes(), texts).await;
    let risk = |of: &Value| of["risk"].as_f64().unwrap();
    assert!(risk(&reports[0]) < 0.3 && reports[0]["verdict"] == "pass");
    for (report, severity, range) in
        [(&reports[1], "critical", 0.6..1.0), (&reports[2], "major", 0.5..0.6)]
    {
        let finding = &report["findings"][0];
        assert!(range.contains(&risk(finding)) && risk(finding) == risk(report), "{report}");
        assert_eq!(finding["severity"], severity);
    }
    let against = &reports[1]["findings"][0];
    assert_eq!(
        reports[1]["results"]["grounding"]["flagged_segments"][0]["text"],
        against["span"]["text"]
    );
}

#[tokio::test]
async fn a_change_that_a_newer_result_or_the_user_explains_is_no_drift() {
    let turns = |earlier: &str, asked: &str| json!([{"role": "assistant", "content": earlier}, {"role": "user", "content": asked}]);
    let newer = json!([{"kind": "tool_result", "text": r#"{"bikes_left": 14}"#, "turn": 2}]);
    let jobs = [
        json!({"text": "There are 14 bikes left.", "history": turns("There are 20 bikes left.", "And now?"), "evidence": newer}),
        json!({"text": "The bike is reserved.", "history": turns("That one is still free.", "Reserve it, please.")}),
        json!({"text": "There are 14 bikes left.", "history": turns("There are 20 bikes left.", "How many?")}),
    ];
    let jobs = jobs.map(|job| crate::support::with(job, json!({"checks": ["drift"]})));
    let reports = with_rows(&jobs, None).run("check rows.jsonl --json").await.expect(1).lines();
    assert_eq!(crate::fleet::field(&reports, "verdict"), ["pass", "pass", "review"]);
}

#[tokio::test]
async fn a_citing_sentence_is_read_against_the_source_that_it_cites() {
    let evidence = ["The museum opens at nine.", "A ticket costs $14."];
    let job = |text| json!({"text": text, "evidence": evidence, "checks": ["citations"]});
    let jobs = ["It opens at nine [1]. A ticket costs $14 [2].", "Hello. A ticket costs $14 [1]."]
        .map(job);
    let reports = with_rows(&jobs, None).run("check rows.jsonl --json").await.expect(1).lines();
    assert_eq!(reports[0]["verdict"], "pass");
    let finding = &reports[1]["findings"][0];
    assert_eq!(
        [&finding["kind"], &finding["span"]["text"]],
        ["wrong_source", "A ticket costs $14 [1]."]
    );
}
