//! Workers that die at each point in the life of a provider's batch.

use std::collections::HashSet;
use std::sync::Mutex;

use serde_json::json;
use veriqueue_testkit::{Call, Provider, ScriptedJudge, ScriptedReply, Step};

use super::{batched, fleet_of, job_count, until_queued, until_tidy};
use crate::fleet::field;
use crate::support::{PATIENCE, http, jobs};

fn by_number(call: &Call) -> ScriptedReply {
    let reply = if call.text().contains("7 left") { call.faulty() } else { call.clean() };
    reply.tokens(500, 500)
}

async fn survives_a_kill_at_each_step(wire: Provider) {
    let count = job_count();
    let direct = ScriptedJudge::start_unrecorded(by_number).await;
    let fleet = fleet_of(&direct, wire).await;
    fleet.submit(&jobs("j", count), "").await;
    let worker = fleet.worker("").await;
    let expected = fleet.reports(count).await;
    let direct_cost = fleet.status("default").await["cost_usd"].as_f64().unwrap();
    drop((worker, fleet));

    let judge = ScriptedJudge::start(|call| match call.is_batched && call.number % 20 == 0 {
        true => ScriptedReply::error(500, "Oops."),
        false => by_number(call),
    })
    .await;
    let fleet = fleet_of(&judge, wire).await;
    fleet.submit(&jobs("j", count), "--batch-api").await;
    let uploaded = (wire == Provider::OpenAi).then_some(Step::Uploaded);
    for step in uploaded.into_iter().chain([
        Step::Creating,
        Step::Created,
        Step::Collecting,
        Step::Deleting,
    ]) {
        let reached = judge.batches().fall_silent(step);
        let worker = fleet.worker("").await;
        tokio::time::timeout(PATIENCE, reached)
            .await
            .unwrap_or_else(|_| panic!("{step:?} never came"));
        worker.kill().await;
    }
    let _workers = [fleet.worker("").await, fleet.worker("").await];

    let reports = fleet.reports(count).await;
    until_tidy(&fleet, &judge).await;
    for name in ["id", "verdict", "findings"] {
        assert_eq!(field(&reports, name), field(&expected, name));
    }
    assert_eq!(
        fleet.count("SELECT count(*) FROM events WHERE routing_key LIKE 'job.%'").await,
        count as i64
    );
    let items = batched(&judge);
    assert_eq!(
        items.iter().filter(|call| call.number % 20 != 0).count(),
        count,
        "each is paid for once"
    );
    assert_eq!(fleet.count("SELECT count(*) FROM calls").await, items.len() as i64);
    let share = fleet.status("default").await["cost_usd"].as_f64().unwrap() / direct_cost;
    eprintln!(
        "{wire:?}: {} items in {} batches, {} normal calls, {share:.4} of the cost",
        items.len(),
        judge.batches().created(),
        judge.call_count() - items.len()
    );
    assert!((share - 0.5).abs() < 1e-6, "{share}");
}

#[tokio::test]
async fn at_openai_nothing_is_lost_or_paid_twice() {
    survives_a_kill_at_each_step(Provider::OpenAi).await;
}

#[tokio::test]
async fn at_anthropic_nothing_is_lost_or_paid_twice() {
    survives_a_kill_at_each_step(Provider::Anthropic).await;
}

#[tokio::test]
async fn at_gemini_nothing_is_lost_or_paid_twice() {
    survives_a_kill_at_each_step(Provider::Gemini).await;
}

#[tokio::test]
async fn a_strangers_batch_of_the_same_size_is_neither_taken_for_ours_nor_touched() {
    let seen = Mutex::new(HashSet::new());
    let judge = ScriptedJudge::start(move |call| {
        assert!(!call.is_batched || seen.lock().unwrap().insert(call.text()));
        call.clean()
    })
    .await;
    judge.batches().hold(true);
    let params = json!({"model": "theirs", "system": "Check.", "messages": [{"role": "user", "content": r#"{"text": "Theirs."}"#}]});
    let theirs = json!({"requests": [{"custom_id": "theirs", "params": params}]});
    http()
        .post(format!("http://{}/v1/messages/batches", judge.address()))
        .json(&theirs)
        .send()
        .await
        .unwrap();
    until_queued(&judge, 1).await;
    let fleet = fleet_of(&judge, Provider::Anthropic).await;
    fleet.submit(&jobs("j", 1), "--batch-api").await;
    let reached = judge.batches().fall_silent(Step::Creating);
    let worker = fleet.worker("").await;
    reached.await;
    worker.kill().await;

    let _worker = fleet.worker("").await;
    judge.batches().hold(false);

    assert_eq!(field(&fleet.reports(1).await, "verdict"), ["pass"]);
    fleet.until_count("SELECT count(*) FROM shipments", 0).await;
    assert!(judge.batches().stored().contains("Theirs."));
}

#[tokio::test]
async fn the_search_for_a_lost_batch_asks_for_long_pages_and_stops_at_older_batches() {
    let judge = ScriptedJudge::clean().await;
    judge.batches().add_old(Provider::OpenAi, 30);
    let fleet = fleet_of(&judge, Provider::OpenAi).await;
    fleet.submit(&jobs("j", 1), "--batch-api").await;
    let reached = judge.batches().fall_silent(Step::Creating);
    let worker = fleet.worker("").await;
    reached.await;
    worker.kill().await;

    let _worker = fleet.worker("").await;

    assert_eq!(field(&fleet.reports(1).await, "verdict"), ["pass"]);
    let listings = judge.batches().listings();
    assert_eq!(listings.last().unwrap(), "limit=100");
    assert!(listings.iter().all(|query| !query.contains("after")), "{listings:?}");
}
