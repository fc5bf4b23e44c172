use serde_json::{Value, json};
use veriqueue_testkit::{Call, ScriptedJudge, ScriptedReply};

use super::{scored, with_rows};

/// Flags a text with the severity that it names, and refuses one that says `refuse`.
async fn obedient_judge() -> ScriptedJudge {
    ScriptedJudge::start(|call| {
        let text = call.text();
        match ["critical", "minor", "refuse"].into_iter().find(|word| text.contains(word)) {
            _ if call.check() == "rubric" => ScriptedReply::json(&json!({"grades": [{
                "index": 0,
                "rationale": "Read.",
                "explanation": if text.contains("minor") { "wrong" } else { "sound" },
                "severity": "too_high",
            }]})),
            Some("refuse") => ScriptedReply::refusal(),
            Some(_) if call.check() == "drift" => call.faulty(),
            Some(severity) => {
                ScriptedReply::json(&Call::contradiction_json("Café", "shut", severity))
            }
            None => call.clean(),
        }
        .tokens(1000, 100)
    })
    .await
}

fn row(id: &str, word: &str, flagged: bool) -> Value {
    json!({"id": id, "text": format!("Café open. Now shut. {word}"), "expected": {"flagged": flagged}})
}

fn mixed_rows() -> Vec<Value> {
    let mut rows = vec![
        row("caught", "critical", true),
        row("barely", "minor", true),
        row("missed\u{1b}[2J", "", true),
        row("alarm", "minor", false),
        row("clean", "", false),
    ];
    rows[0]["content_type"] = "faq".into();
    rows[0]["expected"]["spans"] = json!([{"start": 0, "end": 4}, {"start": 11, "end": 19}]);
    rows
}

#[tokio::test]
async fn rows_are_scored_by_check_content_type_and_severity() {
    let judge = obedient_judge().await;
    let cli = with_rows(&mixed_rows(), Some(&judge));
    cli.write(
        "veriqueue.toml",
        "[judges.\"openai:scripted\"]\nprice = { input = 1.0, output = 10.0 }",
    );
    let run = scored(&cli, "", 0).await;
    let expected = [
        ("/overall/missed", 1.0),
        ("/overall/false_alarms", 1.0),
        ("/overall/faults_served", 2.0),
        ("/overall/clean_stopped", 0.0),
        ("/overall/precision", 2.0 / 3.0),
        ("/overall/span_overlap", 8.0 / 12.0),
        ("/overall/cost_usd", 0.01),
        ("/by_check/contradiction/balanced_accuracy", 7.0 / 12.0),
        ("/by_content_type/faq/recall", 1.0),
        ("/by_content_type/(none)/recall", 0.5),
        ("/thresholds/minor/caught", 2.0),
        ("/thresholds/major/caught", 1.0),
        ("/thresholds/major/false_alarms", 0.0),
    ];
    for (figure, expected) in expected {
        let found = run.pointer(figure).and_then(Value::as_f64);
        assert!(found.is_some_and(|found| (found - expected).abs() < 1e-9), "{figure}: {found:?}");
    }
}

#[tokio::test]
async fn missed_faults_come_first_and_their_ids_cannot_steer_the_terminal() {
    let judge = obedient_judge().await;
    let ran = with_rows(&mixed_rows(), Some(&judge)).run("eval rows.jsonl").await.expect(0);
    assert!(ran.stdout.starts_with("Missed faults: 1 of 3\n  missed\\u{1b}[2J"), "{}", ran.stdout);
    assert!(ran.stdout.contains("unknown"), "a model with no price is not free: {}", ran.stdout);
}

#[tokio::test]
async fn a_drift_is_credited_only_when_it_names_the_labelled_turn() {
    let drifting = |turn: usize| {
        let said = |content| json!({"role": "assistant", "content": content});
        json!({"text": "It is critical. Go.", "history": [said("It is fine."), said("Stay.")],
            "id": turn, "checks": ["drift"], "expected": {"flagged": true, "prior_turn": turn}})
    };
    let judge = obedient_judge().await;
    let run = scored(&with_rows(&[drifting(0), drifting(1)], Some(&judge)), "", 0).await;
    assert_eq!([&run["rows"][0]["right_turn"], &run["rows"][1]["right_turn"]], [false, true]);
    assert_eq!(run["by_check"]["drift"]["right_turn"], 0.5);
}

#[tokio::test]
async fn a_dead_job_is_neither_clean_nor_caught() {
    let rows = [row("a", "refuse", true), row("b", "refuse", false), row("c", "", false)];
    let judge = obedient_judge().await;
    let run = scored(&with_rows(&rows, Some(&judge)), "", 3).await;
    let counts = ["dead", "caught", "false_alarms", "rightly_passed"];
    assert_eq!(counts.map(|count| &run["by_check"]["contradiction"][count]), [2, 0, 0, 1]);
    assert_eq!(run["rows"][0]["error"]["reason"], "refused");
}

#[tokio::test]
async fn an_unusable_line_is_named_and_holds_up_no_other() {
    let cases = [
        (json!({"text": "A."}), "no label"),
        (json!({"text": "A.", "expected": {"flagged": "perhaps"}}), "not a label"),
        (
            json!({"text": "é.", "expected": {"flagged": true, "spans": [{"start": 0, "end": 3}]}}),
            "0..3",
        ),
        (
            json!({"text": "A.", "expected": {"flagged": true, "prior_turn": 0}}),
            "no assistant turn",
        ),
        (json!({"text": " ", "expected": {"flagged": true}}), "blank"),
    ];
    let mut rows = vec![row("good", "", false)];
    rows.extend(cases.iter().map(|(row, _)| row.clone()));
    let judge = obedient_judge().await;
    let run = scored(&with_rows(&rows, Some(&judge)), "", 3).await;
    assert_eq!((judge.call_count(), &run["overall"]["rows"]), (1, &json!(1)));
    for (at, (_, cause)) in cases.iter().enumerate() {
        let message = run["unusable"][at].as_str().unwrap();
        assert!(
            message.starts_with(&format!("rows.jsonl, line {}:", at + 2))
                && message.contains(cause),
            "{message}"
        );
    }
}

#[tokio::test]
async fn a_run_worse_than_its_baseline_fails_unless_it_is_within_the_tolerance() {
    let good = obedient_judge().await;
    let blind = ScriptedJudge::clean().await;
    let mut cli = with_rows(&mixed_rows(), Some(&good));
    cli.run("eval rows.jsonl --save run.json").await.expect(0);
    cli.run("eval rows.jsonl --baseline run.json").await.expect(0);
    cli.use_judge(&blind);
    cli.run("eval rows.jsonl --baseline run.json --tolerance 67").await.expect(0);
    let ran = cli.run("eval rows.jsonl --baseline run.json").await.expect(1);
    assert!(ran.stdout.contains("Newly missed: 2\n  caught\n  barely"), "{}", ran.stdout);
    assert!(ran.stdout.contains("recall fell from 66.7 to 0.0"), "{}", ran.stdout);
}

#[tokio::test]
async fn a_second_model_grades_each_finding() {
    let judge = obedient_judge().await;
    let cli = with_rows(&mixed_rows(), Some(&judge));
    let run = scored(&cli, "--rubric anthropic:grader", 0).await;
    assert_eq!(
        ["sound", "wrong", "too_high", "ungraded"].map(|count| &run["rubric"][count]),
        [1, 2, 3, 0]
    );
    let gradings = judge.calls().into_iter().filter(|call| call.check() == "rubric");
    assert_eq!(gradings.map(|call| call.model).collect::<Vec<_>>(), ["grader"; 3]);
}

#[tokio::test]
async fn findings_that_the_rubric_will_not_grade_are_counted_and_fail_the_run() {
    let script = |call: &Call| {
        if call.check() == "rubric" { ScriptedReply::refusal() } else { call.faulty() }
    };
    let judge = ScriptedJudge::start(script).await;
    let ran = scored(&with_rows(&[row("a", "", true)], Some(&judge)), "--rubric openai:x", 3).await;
    assert_eq!(ran["rubric"]["ungraded"], 1);
}

#[tokio::test]
async fn a_bad_argument_is_refused_before_any_call() {
    let judge = obedient_judge().await;
    let cli = with_rows(&mixed_rows(), Some(&judge));
    let cases = [
        ("--baseline absent.json", "absent.json"),
        ("--baseline rows.jsonl", "not a run"),
        ("--save absent/run.json", "absent/run.json"),
        ("--rubric local", "hosted"),
        ("--rubric nonsense", "not a judge"),
        ("--profile absent", "no profile"),
    ];
    for (arguments, cause) in cases {
        let ran = cli.run(&format!("eval rows.jsonl {arguments}")).await.expect(2);
        assert!(ran.stderr.contains(cause), "{arguments}: {}", ran.stderr);
    }
    assert_eq!(judge.call_count(), 0);
}

#[tokio::test]
async fn a_bad_key_ends_the_run_with_no_figures() {
    let judge = ScriptedJudge::start(|_| ScriptedReply::error(401, "bad key")).await;
    let ran = with_rows(&mixed_rows(), Some(&judge)).run("eval rows.jsonl").await.expect(2);
    assert_eq!(ran.stdout, "");
}

#[tokio::test]
async fn each_stage_of_an_escalating_profile_is_scored_and_costed() {
    let judge = ScriptedJudge::start(|call| {
        let is_flagged = call.text().contains("wrong")
            || (call.model == "scripted" && call.text().contains("odd"));
        if is_flagged { call.faulty() } else { call.clean() }.tokens(1000, 0)
    })
    .await;
    let rows = [row("a", "wrong", true), row("b", "odd", false), row("c", "", false)];
    let cli = with_rows(&rows, Some(&judge));
    cli.write(
        "veriqueue.toml",
        "profiles.default.escalate.judge = 'anthropic:second'
        judges.'openai:scripted'.price = { input = 1.0, output = 0.0 }
        judges.'anthropic:second'.price = { input = 10.0, output = 0.0 }",
    );
    let run = scored(&cli, "", 0).await;
    let figures = |at: &str| {
        let figure = |name| run.pointer(&format!("{at}/{name}")).and_then(Value::as_f64).unwrap();
        format!("{} false alarms, ${:.3}", figure("false_alarms"), figure("cost_usd"))
    };
    assert_eq!(figures("/by_stage/0"), "1 false alarms, $0.003");
    assert_eq!(figures("/by_stage/1"), "0 false alarms, $0.020");
    assert_eq!(figures("/by_stage/2"), "0 false alarms, $0.023");
}
