//! A second judge, and fallbacks.

use serde_json::{Value, json};
use veriqueue_model::{Check, Reason, Report, Verdict};
use veriqueue_testkit::{Call, ScriptedReply};

use crate::support::{Bench, COSTS, FREE, returns};

const ESCALATING: &str = "profiles.default.escalate = { judge = 'anthropic:second' }";
const FALLING_BACK: &str = "profiles.default.fallback = ['anthropic:second', 'gemini:third']";

fn with_evidence() -> Value {
    json!({"text": format!("{FREE} {COSTS}"), "evidence": FREE})
}

/// Each stage as `why judge verdict`.
fn stages(report: &Report) -> Vec<String> {
    report.stages.iter().map(|it| format!("{} {} {}", it.why, it.judge, it.verdict)).collect()
}

fn asked_of(bench: &Bench, model: &str) -> Vec<Call> {
    bench.judge.calls().into_iter().filter(|call| call.model == model).collect()
}

#[tokio::test]
async fn only_the_doubted_check_reaches_the_second_judge_whose_result_replaces_the_first() {
    let bench = Bench::scripted(ESCALATING, |call| match (&*call.model, call.check()) {
        ("scripted", "contradiction") => call.faulty(),
        _ => call.clean(),
    })
    .await;
    let report = bench.report(&with_evidence()).await;
    assert_eq!(stages(&report), ["first openai:scripted block", "escalated anthropic:second pass"]);
    assert_eq!((report.verdict, report.findings.len()), (Verdict::Pass, 0));
    assert_eq!((report.judge.as_deref(), report.usage.calls), (Some("anthropic:second"), 3));

    let [second] = &asked_of(&bench, "second")[..] else { panic!("one check was doubted") };
    let first = asked_of(&bench, "scripted").into_iter().find(|it| it.check() == "contradiction");
    assert_eq!((&second.material, second.later_turns.len()), (&first.unwrap().material, 0));
}

#[tokio::test]
async fn a_verdict_that_is_not_under_when_stays_with_the_first_judge() {
    let toml = "profiles.default.escalate = { judge = 'anthropic:second', when = ['review'] }";
    for (severity, judge) in [("critical", "openai:scripted"), ("major", "anthropic:second")] {
        let reply = ScriptedReply::json(&Call::contradiction_json(FREE, COSTS, severity));
        let report = Bench::scripted(toml, move |_| reply.clone()).await.report(&returns()).await;
        assert_eq!(report.findings[0].judge.as_deref(), Some(judge));
    }
}

#[tokio::test]
async fn the_same_share_of_passes_has_every_check_asked_again_on_every_run() {
    let toml = "profiles.default.escalate = { judge = 'anthropic:second', sample = 0.25 }";
    let script = |call: &Call| if call.model == "second" { call.faulty() } else { call.clean() };
    let bench = Bench::scripted(toml, script).await;
    let mut samples = [Vec::new(), Vec::new()];
    for sample in &mut samples {
        for id in 0..80 {
            let job = json!({"id": id.to_string(), "text": format!("Order {id} left. It came."), "evidence": "e"});
            let report = bench.report(&job).await;
            if !report.serve {
                assert_eq!(stages(&report)[1], "sample anthropic:second block");
                sample.push(id);
            }
        }
    }
    assert!(samples[0] == samples[1] && (12..=28).contains(&samples[0].len()), "{samples:?}");
    assert_eq!(asked_of(&bench, "second").len(), 2 * samples[0].len());
}

#[tokio::test]
async fn a_second_judge_with_no_valid_answer_leaves_the_job_dead_with_the_first_ones_findings() {
    let script = |call: &Call| {
        if call.model == "second" { ScriptedReply::text("Hello!") } else { call.faulty() }
    };
    let report = Bench::scripted(ESCALATING, script).await.report(&returns()).await;
    assert_eq!(report.error.unwrap().reason, Reason::InvalidReply);
    assert_eq!(report.findings[0].judge.as_deref(), Some("openai:scripted"));
}

#[tokio::test]
async fn a_check_that_died_with_the_first_judge_is_asked_of_the_second() {
    let script = |call: &Call| {
        if call.model == "second" { call.clean() } else { ScriptedReply::text("Hello!") }
    };
    let report = Bench::scripted(ESCALATING, script).await.report(&returns()).await;
    assert_eq!(report.stages[0].error, Some(Reason::InvalidReply));
    assert_eq!((report.verdict, report.checked), (Verdict::Pass, vec![Check::CONTRADICTION]));
}

#[tokio::test]
async fn fallbacks_are_tried_in_order_past_a_locked_out_judge_and_one_that_refuses() {
    let bench = Bench::scripted(FALLING_BACK, |call| match &*call.model {
        "scripted" => ScriptedReply::error(401, "wrong key"),
        "second" => ScriptedReply::refusal(),
        _ => call.faulty(),
    })
    .await;
    let report = bench.report(&returns()).await;
    assert_eq!(stages(&report).last().unwrap(), "fallback gemini:third block");
    assert_eq!(report.error, None);

    let before = asked_of(&bench, "scripted").len();
    bench.report(&json!({"text": "Another text. It is short."})).await;
    assert_eq!(asked_of(&bench, "scripted").len(), before, "a paused judge is not asked");
}

#[tokio::test]
async fn a_fallback_adds_findings_and_clears_none() {
    let one_at_a_time =
        "judge.segments_per_call = 1\njudges.'anthropic:second'.segments_per_call = 1";
    let toml = format!("{FALLING_BACK}\n{one_at_a_time}");
    // The first judge faults the first sentence, and refuses the second.
    for (faulted, judges) in [
        (vec![], vec!["openai:scripted"]),
        (vec![COSTS], vec!["anthropic:second", "openai:scripted"]),
        (vec![FREE], vec!["anthropic:second"]),
    ] {
        let bench = Bench::scripted(&toml, move |call| {
            let segment = call.material["segments"][0]["text"].as_str().unwrap();
            match &*call.model {
                "scripted" if segment == FREE => call.faulty(),
                "scripted" => ScriptedReply::refusal(),
                _ if faulted.contains(&segment) => call.faulty(),
                _ => call.clean(),
            }
        })
        .await;
        let job =
            json!({"text": format!("{FREE} {COSTS}"), "evidence": "e", "checks": ["grounding"]});
        let report = bench.report(&job).await;
        let mut found = Vec::from_iter(report.findings.iter().flat_map(|it| it.judge.as_deref()));
        found.sort_unstable();
        assert_eq!((report.verdict, found, report.error), (Verdict::Block, judges, None));
    }
}

#[tokio::test]
async fn an_invalid_reply_is_no_reason_to_fall_back() {
    let bench = Bench::scripted(FALLING_BACK, |_| ScriptedReply::text("Hello!")).await;
    assert_eq!(bench.report(&returns()).await.error.unwrap().reason, Reason::InvalidReply);
    assert_eq!(asked_of(&bench, "scripted").len(), bench.judge.call_count());
}
