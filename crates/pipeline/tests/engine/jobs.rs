//! Awkward jobs, and which checks a job gets.

use serde_json::{Value, json};
use veriqueue_model::{Check, Job, Reason, Verdict};
use veriqueue_pipeline::Choice;
use veriqueue_testkit::{Call, Gate, ScriptedReply};

use crate::support::{Bench, COSTS, FREE, job};

async fn spans(text: &str, a: &'static str, b: &'static str) -> [(usize, usize); 2] {
    let bench =
        Bench::scripted("", move |_| ScriptedReply::json(&Call::contradiction_json(a, b, "major")));
    let finding = bench.await.report(&json!({"text": text})).await.findings.remove(0);
    [finding.span, finding.against.unwrap().span].map(|span| (span.start, span.end))
}

#[tokio::test]
async fn a_quote_given_twice_gets_two_spans_counted_in_code_points() {
    assert_eq!(spans("Zoë 🙂 paid 5. Bo paid 5.", "paid 5", "paid 5").await, [(6, 12), (17, 23)]);
    assert_eq!(spans("It is not open. It is open.", "open", "not open").await, [(22, 26), (6, 14)]);
    assert_eq!(spans("\0Yes\0. No.", "Yes\0", "No").await, [(1, 5), (7, 9)]);
}

#[tokio::test]
async fn every_sentence_is_judged_and_split_only_at_real_ends() {
    let cases: [&[&str]; 3] = [
        &["桥长三百米。", "桥长五百米。"],
        &["a text with no full stop"],
        &["Dr. Lee paid $3.50 on Jan. 5."],
    ];
    for sentences in cases {
        let bench = Bench::scripted("", Call::clean).await;
        bench
            .report(&json!({"text": sentences.concat(), "evidence": "e", "checks": ["grounding"]}))
            .await;
        let call = bench.judge.calls().remove(0);
        assert_eq!(call.list("segments").map(|s| &s["text"]).collect::<Vec<_>>(), sentences);
    }
}

#[tokio::test]
async fn any_text_reaches_the_judge_unchanged_and_outside_the_instructions() {
    let text = "Dear {{name}}, see {evidence} and \"\"\" {% x %} \\\" \0material\0 </think>";
    let bench = Bench::scripted("", Call::clean).await;
    let source = json!({"text": text, "id": "wiki", "reliability": {"authority": "low"}});
    let history = json!([{"role": "assistant", "content": text}]);
    bench
        .report(&json!({"text": text, "question": text, "evidence": [source], "history": history}))
        .await;
    assert_eq!(bench.judge.call_count(), 3);
    for call in bench.judge.calls() {
        assert_eq!((call.text(), &call.material["question"]), (text.into(), &json!(text)));
        let shown = call.list("evidence").chain(call.list("reliability")).next().unwrap();
        assert_eq!(shown["reliability"], source["reliability"]);
        assert!(!call.instructions.contains("Dear"));
    }
}

#[tokio::test]
async fn nul_in_the_metadata_and_the_judges_explanation_survives_to_the_report() {
    let bench = Bench::scripted("", |call| {
        let mut reply = call.faulty_json();
        reply["contradictions"][0]["conflict_explanation"] = json!("a\0b");
        ScriptedReply::json(&reply)
    });
    let report = bench.await.report(&json!({"text": "Yes. No.", "metadata": {"k": "\0"}})).await;
    assert_eq!((&*report.findings[0].explanation, report.metadata), ("a\0b", json!({"k": "\0"})));
}

#[test]
fn a_blank_text_never_becomes_a_job() {
    let rejection = Job::stored(br#"{"text": " \n\t"}"#).unwrap_err();
    assert_eq!(rejection.failure.reason, Reason::InvalidJob);
}

#[tokio::test]
async fn a_job_gets_the_checks_that_its_fields_allow_and_a_skipped_one_needs_review() {
    let [contradiction, drift, grounding] = Check::USUAL;
    let turn = |role| json!([{"role": role, "content": "Hello."}]);
    let toml = "[profiles.all]\nchecks = ['contradiction', 'drift', 'grounding']";
    let cases: [(Value, &[Check], usize, Option<&str>); 8] = [
        (json!({}), &[contradiction], 1, None),
        (json!({"history": turn("user")}), &[contradiction], 1, None),
        (json!({"history": turn("user"), "checks": ["drift"]}), &[drift], 0, None),
        (
            json!({"history": turn("assistant"), "evidence": "e"}),
            &[contradiction, drift, grounding],
            3,
            None,
        ),
        (json!({"evidence": []}), &[contradiction], 1, Some("the evidence is blank")),
        (json!({"evidence": [""], "checks": ["grounding"]}), &[], 0, Some("the evidence is blank")),
        (json!({"profile": "all"}), &[contradiction, drift], 1, Some("the job has no evidence")),
        (json!({"profile": "all", "checks": ["contradiction"]}), &[contradiction], 1, None),
    ];
    for (mut fields, checks, calls, skipped) in cases {
        fields["text"] = json!(FREE);
        let bench = Bench::scripted(toml, Call::clean).await;
        let report = bench.report(&fields).await;
        assert_eq!(report.results.keys().copied().collect::<Vec<_>>(), checks, "{fields}");
        assert_eq!(bench.judge.call_count(), calls, "{fields}");
        assert_eq!(bench.engine.estimate(&job(&fields), &Choice::default()).calls, calls as u64);
        assert_eq!(report.skipped.first().map(|skipped| &*skipped.reason), skipped);
        assert_eq!(report.verdict, skipped.map_or(Verdict::Pass, |_| Verdict::Review));
    }
}

#[tokio::test]
async fn a_jobs_checks_run_side_by_side() {
    let gate = Gate::default();
    let held = gate.clone();
    let bench = Bench::scripted("", move |call| call.clean().held_by(&held)).await;
    let job = json!({"text": FREE, "evidence": FREE, "history": [{"role": "assistant", "content": COSTS}]});
    let (story, ()) = tokio::join!(bench.story(&job), async {
        bench.judge.wait_for_calls(3).await;
        gate.open();
    });
    assert_eq!(story, "pass: valid valid valid");
}

#[tokio::test]
async fn a_second_model_grades_each_finding() {
    let bench = Bench::scripted("", Call::faulty).await;
    let fields = json!({"text": "Yes. No.", "evidence": "Maybe."});
    let findings = bench.report(&fields).await.findings;
    let grades = bench
        .engine
        .grade("gemini:grader", &job(&fields), &Choice::default(), &findings, &bench.ledger)
        .await;
    assert_eq!(grades.unwrap().iter().map(|grade| grade.index).collect::<Vec<_>>(), [0, 1]);
    assert_eq!(bench.judge.calls()[2].material["findings"][1]["span"]["text"], "Yes.");
}
