//! Budgets.

use veriqueue_testkit::{ScriptedJudge, ScriptedReply};

use crate::server::site::Site;
use crate::support::{Fleet, job, jobs};

#[tokio::test]
async fn two_workers_stop_under_the_budget_and_go_on_when_it_is_raised() {
    let judge = ScriptedJudge::start(|call| call.clean().tokens(500, 500)).await;
    let fleet = Fleet::new(&judge).await;
    // A cent a call.
    fleet.configure("judges.'openai:scripted'.price = { input = 10.0, output = 10.0 }");
    let _workers = [fleet.worker("").await, fleet.worker("").await];
    fleet.write_jobs("rows.jsonl", &jobs("j", 100));
    fleet.run("submit rows.jsonl --batch b --budget 0.5 --wait").await.expect(3);

    assert_eq!(fleet.event("batch.paused", 1).await["data"]["reason"], "budget");
    let calls = judge.call_count();
    let status = fleet.status("b").await;
    assert!((35..=50).contains(&calls), "{calls} calls");
    assert!((status["cost_usd"].as_f64().unwrap() - calls as f64 / 100.0).abs() < 1e-9, "{status}");
    assert_eq!(status["dead"], 0);

    fleet.ok("batch resume b --budget 5").await;
    assert_eq!(fleet.event("batch.done", 1).await["data"]["counts"]["pass"], 100);
    assert_eq!(
        (judge.call_count(), fleet.count("SELECT count(*) FROM reservations").await),
        (100, 0)
    );
}

#[tokio::test]
async fn a_model_with_no_price_refuses_a_budget_in_submit_and_in_a_worker() {
    let judge = ScriptedJudge::clean().await;
    let mut fleet = Fleet::new(&judge).await;
    let _worker = fleet.worker("").await;
    fleet.write_jobs("rows.jsonl", &jobs("j", 3));
    assert!(fleet.run("submit rows.jsonl --budget 1").await.expect(2).stderr.contains("price"));

    fleet.env.insert("VERIQUEUE_JUDGE".into(), "openai:gpt-6-luna".into());
    fleet.run("submit rows.jsonl --budget 1 --wait").await.expect(3);
    assert_eq!(fleet.status("default").await["pause_reason"], "no_price");
    assert_eq!(judge.call_count(), 0);
}

#[tokio::test]
async fn calls_that_time_out_spend_the_budget_and_a_waiting_caller_is_told() {
    let judge = ScriptedJudge::start(|call| match call.text().contains("Order") {
        true => ScriptedReply::hang(),
        false => call.clean(),
    });
    let settings =
        "judges.'openai:scripted' = { timeout = '1s', price = { input = 0.0, output = 1.0 } }";
    let site = Site::judged_by(judge.await, settings, "").await;
    site.submit(&jobs("j", 3), "--budget 0.02").await;
    let _worker = site.worker("").await;
    assert_eq!(site.event("batch.paused", 1).await["data"]["reason"], "budget");
    assert_eq!(site.count("SELECT count(*) FROM calls").await, 4);
    assert!(
        (site.status("default").await["cost_usd"].as_f64().unwrap() - 4.0 * 0.004096).abs() < 1e-9
    );

    let answer = tokio::time::timeout(
        crate::support::PATIENCE / 2,
        site.post("/v1/jobs?wait=120", job("a")),
    );
    assert_eq!(answer.await.expect("it is not kept waiting").expect(202)["paused"], "budget");
}

#[tokio::test]
async fn status_shows_what_a_crash_left_reserved() {
    let judge = ScriptedJudge::start(|_| ScriptedReply::hang()).await;
    let fleet = Fleet::new(&judge).await;
    fleet.configure("judges.'openai:scripted'.price = { input = 0.0, output = 10.0 }");
    fleet.submit(&jobs("j", 2), "--budget 0.1").await;
    let worker = fleet.worker("").await;
    judge.wait_for_calls(2).await;
    worker.kill().await;
    fleet.until_count("SELECT count(*) FROM workers WHERE lease_until > now()", 0).await;
    assert_eq!(fleet.status("default").await["reserved_usd"], 2.0 * 0.04096);
    assert!(fleet.ok("status").await.contains("$0.0819 reserved for calls"));
}
