//! `check`, which needs no servers.

mod real_replies;
mod resuming;
mod thrift;

use std::process::Stdio;

use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use veriqueue_testkit::{Call, Gate, ScriptedJudge, ScriptedReply};

use crate::support::{Cli, FAULTY, job, jobs, until, with};

/// Finds the fault in [`FAULTY`], and none elsewhere.
fn discerning(call: &Call) -> ScriptedReply {
    if call.text().contains("$6") { call.faulty() } else { call.clean() }
}

async fn user_of(
    script: impl Fn(&Call) -> ScriptedReply + Send + Sync + 'static,
) -> (Cli, ScriptedJudge) {
    let mut cli = Cli::new();
    let judge = ScriptedJudge::start(script).await;
    cli.use_judge(&judge);
    (cli, judge)
}

/// Each report as its id and its verdict, or the reason for its death.
fn endings(reports: &[Value]) -> Vec<String> {
    let ending = |report: &Value| {
        let end = report["error"]["reason"].as_str().or(report["verdict"].as_str());
        format!("{} {}", report["id"].as_str().unwrap(), end.unwrap())
    };
    reports.iter().map(ending).collect()
}

#[tokio::test]
async fn the_exit_code_tells_the_worst_that_happened() {
    let (cli, _judge) = user_of(discerning).await;
    let faulty = json!({"text": FAULTY});
    let blank = json!({"text": " "});
    for (rows, code) in [
        (vec![job(1)], 0),
        (vec![job(1), faulty.clone()], 1),
        (vec![], 2),
        (vec![json!({"body": "No text column."})], 2),
        (vec![faulty, blank], 3),
    ] {
        cli.write_jobs("in.jsonl", &rows);
        cli.run("check in.jsonl").await.expect(code);
    }
    assert!(cli.run("check missing.jsonl").await.expect(2).stderr.contains("missing.jsonl"));
}

#[tokio::test]
async fn a_person_sees_both_passages_the_mapping_and_the_totals() {
    let (cli, _judge) = user_of(discerning).await;
    cli.write("in.csv", format!("Ticket;Response\n\x1b[2J;{FAULTY}\n"));

    let output = cli.run("check in.csv --map id=ticket").await.expect(1);

    assert!(output.stdout.starts_with("block  \\u{1b}[2J\n"), "{}", output.stdout);
    assert!(output.stdout.contains("«Returns are always free.»"));
    assert!(output.stdout.contains("«A return label costs $6.»"));
    assert!(output.stderr.contains("in.csv: reading id=Ticket, text=Response"));
    assert!(output.stderr.contains("1 row: 0 pass, 0 warn, 0 review, 1 block, 0 dead"));
}

#[tokio::test]
async fn one_text_is_checked_against_the_files_given_as_evidence() {
    let (cli, judge) = user_of(discerning).await;
    cli.write("a.md", "\u{feff}First source.");
    cli.write("b.md", "Second source.");

    let reports = cli.json("check --text Hello. --evidence a.md --evidence b.md").await;

    assert_eq!(reports[0]["verdict"], "pass");
    let grounding = judge.calls().into_iter().find(|call| call.check() == "grounding").unwrap();
    let sources: Vec<_> = grounding.list("evidence").map(|source| &source["text"]).collect();
    assert_eq!(sources, ["First source.", "Second source."]);
    cli.run("check a.md --evidence b.md").await.expect(2);
}

#[tokio::test]
async fn every_row_is_in_the_totals_however_it_is_bad_or_repeated() {
    let (cli, judge) = user_of(discerning).await;
    let other_text = with(job("b"), json!({"id": "a"}));
    let late = with(job("late"), json!({"expires_at": "2001-01-01T00:00:00Z"}));
    let rows = [job("a"), job("a"), other_text, json!({"id": "c", "text": 5}), late, job("d")];
    cli.write_jobs("in.jsonl", &rows);

    let output = cli.run("check in.jsonl --json").await.expect(3);

    assert_eq!(
        endings(&output.lines()),
        ["a pass", "a id_conflict", "c invalid_job", "late expired", "d pass"]
    );
    for told in [
        "in.jsonl, line 2: repeats the row with the id `a`",
        "in.jsonl, line 3: an earlier row has this id",
        "in.jsonl, line 4: `text` must be a string",
        "6 rows: 2 pass, 0 warn, 0 review, 0 block, 3 dead, 1 repeated",
    ] {
        assert!(output.stderr.contains(told), "{}", output.stderr);
    }
    assert_eq!(judge.call_count(), 2);
}

#[tokio::test]
async fn a_slow_row_holds_up_no_other_and_reports_keep_the_order_of_the_rows() {
    let gate = Gate::default();
    let held = gate.clone();
    let (cli, judge) = user_of(move |call| {
        if call.text().contains("Order n0 ") { call.clean().held_by(&held) } else { call.clean() }
    })
    .await;
    cli.write_jobs("in.jsonl", &jobs("n", 10));

    let check = cli.start("check in.jsonl --json --concurrency 2");
    judge.wait_for_calls(10).await;
    gate.open();

    let in_order: Vec<_> = (0..10).map(|number| format!("n{number} pass")).collect();
    assert_eq!(endings(&check.wait().await.expect(0).lines()), in_order);
    assert_eq!(judge.peak_in_flight(), 2);
}

#[tokio::test]
async fn a_row_from_a_pipe_is_reported_before_the_next_comes() {
    let (cli, _judge) = user_of(discerning).await;
    let (reader, writer) = std::io::pipe().unwrap();
    let mut writer = tokio::net::unix::pipe::Sender::from_owned_fd(writer.into()).unwrap();
    let mut command = cli.command("check - --json");
    command.stdin(Stdio::from(reader));
    let check = cli.spawn(command);

    writer.write_all(format!("{}\n", job("a")).as_bytes()).await.unwrap();
    until("the report is printed", async || check.stdout().ends_with('\n').then_some(())).await;
    drop(writer);

    assert_eq!(endings(&check.wait().await.expect(0).lines()), ["a pass"]);
}

#[tokio::test]
async fn a_judge_that_can_serve_no_job_stops_the_run_and_kills_none() {
    for (reply, told) in [
        (ScriptedReply::out_of_credit(), "is out of credit"),
        (ScriptedReply::error(401, "bad key"), "is misconfigured"),
    ] {
        let (cli, _judge) = user_of(move |_| reply.clone()).await;
        cli.write_jobs("in.jsonl", &jobs("n", 20));

        let output = cli.run("check in.jsonl --json").await.expect(2);

        assert!(output.stderr.contains(told), "{}", output.stderr);
        assert_eq!(output.stdout, "");
    }
}

#[tokio::test]
async fn a_judge_that_fails_everyone_stops_the_run_before_the_whole_corpus_is_dead() {
    for (reply, outage, most_dead) in [
        (ScriptedReply::error(503, "overloaded"), "is not answering", 0),
        (ScriptedReply::json(&json!({})), "gives only invalid replies", 8),
    ] {
        let (cli, _judge) = user_of(move |_| reply.clone()).await;
        cli.write("veriqueue.toml", "[judges.'openai:scripted']\nretry_for = '1ms'");
        cli.write_jobs("in.jsonl", &jobs("n", 50));

        let output = cli.run("check in.jsonl --json").await.expect(2);

        assert!(output.stderr.contains(outage) && output.lines().len() <= most_dead, "{output:?}");
    }
}

#[tokio::test]
async fn rows_that_fail_while_the_judge_answers_a_probe_are_dead_however_many_follow_each_other() {
    let (cli, _judge) = user_of(|call| match call.text().contains("Order bad") {
        true => ScriptedReply::error(503, "overloaded"),
        false => call.clean(),
    })
    .await;
    cli.write("veriqueue.toml", "[judges.'openai:scripted']\nretry_for = '1ms'");
    cli.write_jobs("in.jsonl", &[jobs("bad", 6), jobs("good", 1)].concat());

    let reports = cli.run("check in.jsonl --json --concurrency 1").await.expect(3).lines();

    assert!(reports[..6].iter().all(|it| it["error"]["reason"] == "judge_unavailable"));
    assert_eq!(reports[6]["verdict"], "pass");
}

#[tokio::test]
async fn a_misspelt_setting_judge_or_profile_is_named() {
    let (cli, judge) = user_of(discerning).await;
    cli.write("typo.toml", "[limits]\njob_byts = 100\n");
    for (arguments, named) in [
        ("--config typo.toml", "job_byts"),
        ("--judge opnai:x", "opnai"),
        ("--profile nope", "nope"),
    ] {
        let output = cli.run(&format!("check --text Hello. {arguments}")).await.expect(2);
        assert!(output.stderr.contains(named), "{}", output.stderr);
    }
    assert_eq!(judge.call_count(), 0);
}
