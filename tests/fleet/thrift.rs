//! Samples, estimates and audits in the fleet.

use serde_json::json;
use veriqueue_testkit::{Call, ScriptedJudge};

use crate::support::{FAULTY, Fleet, jobs};

#[tokio::test]
async fn an_estimate_knows_the_cache_the_batch_price_and_which_texts_go_to_the_second_judge() {
    let judge = ScriptedJudge::start(|call| {
        if call.text().contains("j1 ") { call.faulty() } else { call.clean() }
    })
    .await;
    let fleet = Fleet::new(&judge).await;
    fleet.configure("judges.'openai:scripted'.price = { input = 1, output = 1 }\nprofiles.two.escalate.judge = 'openai:gpt-6-luna'");
    fleet.write_jobs("rows.jsonl", &jobs("j", 20));
    let estimate =
        async |command: &str| fleet.json(&format!("{command} --estimate")).await.remove(0);
    let full = estimate("submit rows.jsonl").await;
    let half = estimate("submit rows.jsonl --batch-api").await;
    assert_eq!(full["cost_usd"].as_f64(), half["cost_usd"].as_f64().map(|usd| 2.0 * usd));

    let _worker = fleet.worker("").await;
    assert_eq!(fleet.json("submit rows.jsonl --sample 8").await[0]["queued"], 8);
    fleet.reports(8).await;
    assert_eq!(estimate("submit rows.jsonl").await["calls"], 12);
    let rest = fleet.json("submit rows.jsonl --sample 20").await.remove(0);
    assert_eq!((&rest["queued"], &rest["already_there"]), (&json!(12), &json!(8)));
    fleet.reports(20).await;

    for command in ["submit rows.jsonl --batch again", "batch recheck default"] {
        let free = estimate(command).await;
        assert_eq!((&free["cost_usd"], &free["cached_replies"]), (&json!(0.0), &json!(20)));
        assert_eq!(estimate(&format!("{command} --profile two")).await["calls"], 1);
    }
}

#[tokio::test]
async fn an_audit_stays_out_of_the_review_queue() {
    let judge = ScriptedJudge::start(Call::faulty).await;
    let fleet = Fleet::new(&judge).await;
    let _worker = fleet.worker("").await;
    for options in ["--batch audit --no-review", "--batch live"] {
        fleet.submit(&[json!({"id": "a", "text": FAULTY})], options).await;
    }
    assert_eq!(super::field(&fleet.reports(2).await, "verdict"), ["block"; 2]);
    assert_eq!(super::field(&fleet.json("review list").await, "batch"), ["live"]);
}
