//! Budgets.

use veriqueue_testkit::ScriptedJudge;

use crate::support::{Fleet, jobs};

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
    let (calls, status) = (judge.call_count(), fleet.status("b").await);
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
