//! Samples, budgets and estimates.

use serde_json::{Value, json};

use super::user_of;
use crate::support::{job, jobs, with};

/// A cent a call, where a script reports 500 tokens each way.
const PRICED: &str = "judges.'openai:scripted'.price = { input = 10.0, output = 10.0 }";

fn two_versions() -> Vec<Value> {
    (0..150)
        .map(|id| with(job(id), json!({"version": if id < 100 { "v1" } else { "v2" }})))
        .collect()
}

#[tokio::test]
async fn a_larger_sample_pays_only_for_the_rest_as_its_estimate_says() {
    let (cli, judge) = user_of(|call| call.clean()).await;
    cli.write_jobs("in.jsonl", &two_versions());
    let first = cli
        .run("check in.jsonl --sample 15 --stratify version --out out.jsonl --json")
        .await
        .expect(0);
    assert!(first.stderr.contains("sampled 15 of 150 rows"), "{}", first.stderr);
    assert_eq!(
        first.lines().iter().filter(|report| report["fields"]["version"] == "v2").count(),
        5
    );

    let larger = "check in.jsonl --sample 60 --stratify version --out out.jsonl";
    let estimate = cli.json(&format!("{larger} --estimate")).await.remove(0);
    assert_eq!(
        (&estimate["calls"], &estimate["free_rows"], judge.call_count()),
        (&json!(45), &json!(15), 15)
    );

    assert_eq!((cli.json(larger).await.len(), judge.call_count()), (60, 60));
}

#[tokio::test]
async fn a_budget_stops_on_a_shuffled_share_and_the_next_run_goes_on() {
    let (cli, judge) = user_of(|call| call.clean().tokens(500, 500)).await;
    cli.write_jobs("in.jsonl", &two_versions());
    assert!(cli.run("check in.jsonl --budget 1").await.expect(2).stderr.contains("price"));
    cli.write("veriqueue.toml", PRICED);

    let first =
        cli.run("check in.jsonl --budget 0.60 --shuffle --out out.jsonl --json").await.expect(3);

    let calls = judge.call_count();
    let reports = first.lines();
    assert!((50..=60).contains(&calls) && reports.len() == calls, "{calls} calls");
    assert!(
        first.stderr.contains(&format!("{} left unchecked by the budget", 150 - calls)),
        "{}",
        first.stderr
    );
    assert!(reports.iter().filter(|report| report["fields"]["version"] == "v2").count() > 10);
    cli.ok("check in.jsonl --budget 5 --out out.jsonl").await;
    assert_eq!(judge.call_count(), 150);
}

#[tokio::test]
async fn an_estimate_prices_the_second_judge_and_needs_no_key() {
    let cli = crate::support::Cli::new();
    cli.write_jobs("in.jsonl", &[jobs("j", 10), jobs("j", 2)].concat());
    cli.write(
        "veriqueue.toml",
        "profiles.two.escalate = { judge = 'anthropic:claude-sonnet-5-5', sample = 0.1 }",
    );
    let estimate = async |options: &str| {
        let estimate = cli
            .json(&format!("check in.jsonl --estimate --out out.jsonl {options}"))
            .await
            .remove(0);
        assert_eq!((&estimate["jobs"], &estimate["free_rows"]), (&json!(10), &json!(2)));
        ["cost_usd", "escalated_cost_usd"].map(|cost| estimate[cost].as_f64().unwrap())
    };

    let [first, _] = estimate("--judge openai:gpt-6-luna").await;
    let [second, _] = estimate("--judge anthropic:claude-sonnet-5-5").await;
    let [usual, most] = estimate("--judge openai:gpt-6-luna --profile two").await;

    assert!(
        first > 0.0
            && (usual - first - second / 10.0).abs() < 1e-9
            && (most - first - second).abs() < 1e-9
    );
    assert!(!cli.path("out.jsonl").exists());
}
