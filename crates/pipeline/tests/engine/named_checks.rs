//! The checks that run when they are named: a user's rules and patterns, and `citations`.

use serde_json::json;
use veriqueue_model::{Report, Verdict};
use veriqueue_testkit::{Call, ScriptedReply};

use crate::support::{Bench, COSTS, FREE};

const OWN: &str = r"
    checks.no_promise = { rule = 'The text promises nothing for free.', severity = 'critical' }
    checks.no_cards = { pattern = '\b\d{4}( \d{4}){3}\b' }
    checks.slow = { pattern = '(a+)+b' }";

/// Each finding as `check kind: quote`.
fn findings(report: &Report) -> Vec<String> {
    report.findings.iter().map(|it| format!("{} {}: {}", it.check, it.kind, it.span.text)).collect()
}

#[tokio::test]
async fn a_rule_is_asked_under_its_own_name_and_an_invented_quote_is_repaired() {
    let bench = Bench::scripted(OWN, |call| match call.later_turns.is_empty() {
        true => ScriptedReply::json(
            &json!({"violations": [{"excerpt": "Never said.", "explanation": "x"}]}),
        ),
        false => call.faulty(),
    })
    .await;
    let job = json!({"text": format!("{FREE} {COSTS}"), "question": "Is it free?",
        "evidence": COSTS, "checks": ["no_promise"]});
    let report = bench.report(&job).await;
    assert_eq!(findings(&report), [format!("no_promise rule: {FREE}")]);
    assert_eq!((report.verdict, report.usage.calls), (Verdict::Block, 2));

    let call = &bench.judge.calls()[0];
    assert_eq!(call.body["response_format"]["json_schema"]["name"], "no_promise");
    assert!(call.instructions.contains("The text promises nothing for free."));
    assert_eq!(call.material["question"], "Is it free?");
    assert_eq!(call.material["evidence"][0]["text"], COSTS);
}

#[tokio::test]
async fn a_pattern_needs_no_judge_and_never_backtracks() {
    let bench = Bench::scripted(OWN, Call::faulty).await;
    let text = format!("Café 🙂 card 4111 1111 1111 1111. {}", "a".repeat(200_000));
    let report = bench.report(&json!({"text": text, "checks": ["no_cards", "slow"]})).await;
    assert_eq!(findings(&report), ["no_cards pattern: 4111 1111 1111 1111"]);
    assert_eq!((report.verdict, report.checked.len()), (Verdict::Review, 2));
    assert_eq!((bench.judge.call_count(), report.usage.cost_usd), (0, Some(0.0)));
}

#[tokio::test]
async fn a_citation_must_name_a_source_that_supports_its_sentence() {
    let bench = Bench::scripted("", |call| {
        let evidence = call.material["evidence"].to_string();
        ScriptedReply::json(&call.grounding_json(|text| {
            (if evidence.contains(&text[..15]) { "NO_RISK" } else { "UNVERIFIABLE" }, None)
        }))
    })
    .await;
    let evidence = json!([FREE, {"id": "kb-4471", "text": COSTS}]);
    for (text, found) in [
        ("Returns are always free [1]. A return label costs $6 [kb-4471]. Thanks!", None),
        ("Returns are always free [2].", Some("wrong_source: Returns are always free [2].")),
        ("Returns are always free [3].", Some("unknown_source: [3]")),
    ] {
        let job = json!({"text": text, "evidence": evidence, "checks": ["citations"]});
        let report = bench.report(&job).await;
        assert_eq!(findings(&report), Vec::from_iter(found.map(|it| format!("citations {it}"))));
        assert_eq!(report.serve, found.is_none());
    }
}
