//! A user's own checks, wherever the built-in ones work.

use serde_json::json;
use veriqueue_testkit::{Call, ScriptedJudge};

use super::field;
use crate::support::{Cli, FAULTY, Fleet, JOBS, job, with};

const OWN: &str = r"
    checks.no_promise = { rule = 'The text promises nothing for free.', severity = 'minor' }
    checks.no_prices = { pattern = '\$\d+', severity = 'critical' }";

#[tokio::test]
async fn a_rule_and_a_pattern_reach_reports_events_and_exports() {
    let judge = ScriptedJudge::start(Call::faulty).await;
    let fleet = Fleet::new(&judge).await;
    fleet.configure(OWN);
    let _worker = fleet.worker("").await;
    let named = json!({"id": "a", "text": FAULTY, "checks": ["no_promise", "no_prices"]});
    fleet.amqp().await.publish(JOBS, &[named]).await;

    let findings = fleet.reports(1).await[0]["findings"].as_array().unwrap().clone();
    assert_eq!(field(&findings, "check"), ["no_prices", "no_promise"]);
    assert_eq!(field(&findings, "severity"), ["critical", "minor"]);
    let event = fleet.event("job.done", 1).await;
    assert_eq!(event["data"]["checked"], json!(["no_prices", "no_promise"]));
    assert!(fleet.ok("export --format csv").await.contains("no_prices"));

    fleet.amqp().await.publish(JOBS, &[with(job("b"), json!({"checks": ["no_prises"]}))]).await;
    assert_eq!(fleet.event("job.dead", 1).await["data"]["error"]["reason"], "invalid_job");
}

#[tokio::test]
async fn a_bad_pattern_or_a_clash_of_names_stops_the_start_and_names_the_setting() {
    let cli = Cli::new();
    cli.write_jobs("rows.jsonl", &[job("a")]);
    for (settings, named) in [
        ("checks.cards.pattern = '(4111'", "checks.cards.pattern"),
        (r"checks.cards.pattern = '(a)\1'", "checks.cards.pattern"),
        ("checks.cards.pattern = 'a*'", "checks.cards.pattern"),
        ("checks.grounding.rule = 'Be kind.'", "checks.grounding"),
        ("checks.both = { rule = 'Be kind.', pattern = 'a' }", "checks.both"),
    ] {
        cli.write("veriqueue.toml", settings);
        let stderr = cli.run("check rows.jsonl").await.expect(2).stderr;
        assert!(stderr.contains(named), "{stderr}");
    }
}

#[tokio::test]
async fn the_local_judge_skips_a_rule_and_the_text_is_not_served() {
    let cli = Cli::new();
    cli.write("veriqueue.toml", OWN);
    cli.write_jobs("rows.jsonl", &[with(job("a"), json!({"checks": ["no_promise", "no_prices"]}))]);
    let report = cli.run("check rows.jsonl --json").await.expect(1).lines().remove(0);
    assert_eq!(
        (&report["skipped"][0]["check"], &report["serve"]),
        (&json!("no_promise"), &json!(false))
    );
}

#[tokio::test]
async fn a_stored_job_that_no_longer_parses_is_dead_and_costs_no_call() {
    let judge = ScriptedJudge::clean().await;
    let fleet = Fleet::new(&judge).await;
    fleet.submit(&[job("a")], "").await;
    let damage = r#"UPDATE jobs SET body = '{"text": "It left.", "checks": 7}'"#;
    sqlx::query(damage).execute(&fleet.database).await.unwrap();
    let _worker = fleet.worker("").await;
    assert_eq!(field(&fleet.reports(1).await, "error/reason"), ["invalid_job"]);
    assert_eq!(judge.call_count(), 0);
}
