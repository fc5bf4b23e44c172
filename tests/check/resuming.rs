//! `check --out`, run a second time.

use std::fs;

use super::*;

const CHECK: &str = "check in.jsonl --out out.jsonl";

fn saved(cli: &Cli) -> String {
    fs::read_to_string(cli.path("out.jsonl")).unwrap_or_default()
}

fn saved_reports(cli: &Cli) -> Vec<Value> {
    saved(cli).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[tokio::test]
async fn after_a_kill_and_a_torn_line_only_the_unfinished_rows_are_judged() {
    let (mut cli, _stuck) = user_of(|call| {
        if call.text().contains("Order n1 ") { ScriptedReply::hang() } else { discerning(call) }
    })
    .await;
    cli.write_jobs("in.jsonl", &[job("n0"), job("n1"), json!({"id": "n2", "text": FAULTY})]);
    let first = cli.start(CHECK);
    until("two reports are saved", async || (saved(&cli).matches('\n').count() == 2).then_some(()))
        .await;
    assert!(cli.run(CHECK).await.expect(2).stderr.contains("another check is writing"));
    first.kill().await;
    cli.write("out.jsonl", saved(&cli) + r#"{"schema_version":1,"id":"n1","ba"#);

    let judge = ScriptedJudge::clean().await;
    cli.use_judge(&judge);
    let output = cli.run(CHECK).await.expect(1);

    assert_eq!(endings(&saved_reports(&cli)), ["n0 pass", "n1 pass", "n2 block"]);
    assert!(output.stderr.contains("1 block, 0 dead; 2 from an earlier run"), "{}", output.stderr);
    assert_eq!(judge.call_count(), 1);
}

#[tokio::test]
async fn a_dead_job_is_tried_again_and_its_report_replaced() {
    let (cli, judge) =
        user_of(|call| if call.number == 1 { ScriptedReply::refusal() } else { call.clean() })
            .await;
    cli.write_jobs("in.jsonl", &jobs("n", 2));
    cli.run(&format!("{CHECK} --concurrency 1")).await.expect(3);

    cli.ok(CHECK).await;

    let reports = saved_reports(&cli);
    assert_eq!(endings(&reports), ["n0 pass", "n1 pass"]);
    assert_eq!((&reports[0]["revision"], judge.call_count()), (&json!(2), 3));
}

#[tokio::test]
async fn bad_rows_and_conflicts_do_not_pile_up() {
    let (cli, judge) = user_of(discerning).await;
    cli.write_jobs(
        "in.jsonl",
        &[job("a"), with(job("b"), json!({"id": "a"})), json!([]), json!([])],
    );
    cli.run(CHECK).await.expect(3);
    let first = saved(&cli);

    cli.run(CHECK).await.expect(3);

    assert_eq!((saved(&cli), first.lines().count(), judge.call_count()), (first.clone(), 4, 1));
}

#[tokio::test]
async fn an_edited_row_is_judged_again_and_another_corpus_keeps_its_reports() {
    let (cli, _judge) =
        user_of(|call| if call.check() == "drift" { call.faulty() } else { call.clean() }).await;
    cli.write_jobs("in.jsonl", &[job("edited"), job("spoilt"), job("other")]);
    cli.ok(CHECK).await;
    let history = json!({"history": [{"role": "assistant", "content": "It never left."}]});
    cli.write_jobs(
        "in.jsonl",
        &[with(job("edited"), history), json!({"id": "spoilt", "text": ""})],
    );

    cli.run(CHECK).await.expect(3);

    assert_eq!(endings(&saved_reports(&cli)), ["other pass", "edited block", "spoilt invalid_job"]);
}

#[tokio::test]
async fn reports_from_another_judge_profile_or_prompt_are_never_mixed_in() {
    let (cli, judge) = user_of(discerning).await;
    cli.write("veriqueue.toml", "[profiles.strict]\nstakes = 'high'");
    cli.write("reworded.toml", "prompts = 'prompts'");
    cli.write("raised.toml", "[profiles.default]\nstakes = 'high'");
    cli.write("constrained.toml", "[profiles.default]\nconstraints = ['Prices must agree.']");
    fs::create_dir(cli.path("prompts")).unwrap();
    cli.write("prompts/contradiction.md", "Look for contradictions.");
    cli.write_jobs("in.jsonl", &[job("old")]);
    cli.ok(CHECK).await;
    let before = saved(&cli);
    cli.write_jobs("in.jsonl", &[job("new"), job("old")]);

    for (arguments, told) in [
        ("--judge openai:other", "from the judge \"openai:scripted\""),
        ("--profile strict", "from the profile \"default\""),
        ("--config reworded.toml", "another version of the contradiction prompt"),
        ("--config raised.toml", "rules or prompts have changed"),
        ("--config constrained.toml", "rules or prompts have changed"),
    ] {
        let output = cli.run(&format!("{CHECK} {arguments}")).await.expect(2);
        assert!(output.stderr.contains(told), "{}", output.stderr);
    }
    assert_eq!((saved(&cli), judge.call_count()), (before, 1));
}

#[tokio::test]
async fn naming_the_corpus_as_the_output_destroys_nothing() {
    let (cli, _judge) = user_of(discerning).await;
    cli.write("out.jsonl", job("a").to_string());

    let output = cli.run("check out.jsonl --out out.jsonl").await.expect(2);

    assert!(output.stderr.contains("line 1 is not a report"), "{}", output.stderr);
    assert_eq!(saved(&cli), job("a").to_string());
}
