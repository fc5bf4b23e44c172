//! Deadlines, pauses, budgets and erasure, while jobs wait at a provider.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use serde_json::json;
use veriqueue_testkit::{Provider, ScriptedJudge, ScriptedReply};

use super::{batched, fleet_of, until_queued, until_tidy};
use crate::fleet::field;
use crate::support::{Fleet, Process, job, jobs, until, with};

/// The jobs `j0` to `j5` wait at the provider.
async fn waiting(wire: Provider) -> (ScriptedJudge, Fleet, Process) {
    let judge = ScriptedJudge::start(|call| call.clean().tokens(500, 500)).await;
    judge.batches().hold(true);
    let fleet = fleet_of(&judge, wire).await;
    fleet.submit(&jobs("j", 6), "--batch-api").await;
    let worker = fleet.worker("--concurrency 2").await;
    until_queued(&judge, 6).await;
    (judge, fleet, worker)
}

#[tokio::test]
async fn cancel_reaches_the_provider_and_what_was_finished_there_is_in_the_cost() {
    for wire in Provider::ALL {
        let (judge, fleet, _worker) = waiting(wire).await;
        let status = fleet.status("default").await;
        assert_eq!(
            ["queued", "at_provider", "running", "retrying"].map(|count| status[count].clone()),
            [6, 6, 0, 0]
        );

        fleet.ok("batch cancel default").await;

        assert_eq!(field(&fleet.reports(6).await, "state"), ["cancelled"; 6]);
        until_tidy(&fleet, &judge).await;
        let status = fleet.status("default").await;
        let billed = batched(&judge).len() as f64 * 0.005;
        assert!((status["cost_usd"].as_f64().unwrap() - billed).abs() < 1e-9, "{wire:?} {status}");
        assert_eq!((judge.batches().queued(), &status["at_provider"]), (0, &json!(0)));
    }
}

#[tokio::test]
async fn erase_takes_a_text_back_from_the_provider_and_the_others_go_on() {
    for wire in Provider::ALL {
        let (judge, fleet, _worker) = waiting(wire).await;

        assert_eq!(fleet.json("erase --id j5").await[0]["provider_batches"], 1);

        let kept = "SELECT count(*) FROM requests WHERE body LIKE '%Order j5%'";
        assert_eq!(fleet.count(kept).await, 0);
        until("the provider has lost the text", async || {
            (!judge.batches().stored().contains("Order j5")).then_some(())
        })
        .await;
        judge.batches().hold(false);
        let reports = fleet.reports(6).await;
        assert_eq!(field(&reports, "state"), ["done", "done", "done", "done", "done", "cancelled"]);
        assert_eq!(field(&reports[..5], "usage/calls"), ["1"; 5], "{wire:?}");
        until_tidy(&fleet, &judge).await;
    }
}

#[tokio::test]
async fn a_job_expires_while_it_waits() {
    let judge = ScriptedJudge::clean().await;
    judge.batches().hold(true);
    let fleet = fleet_of(&judge, Provider::Gemini).await;
    fleet
        .submit(&[with(job("a"), json!({"expires_at": "2100-01-01T00:00:00Z"}))], "--batch-api")
        .await;
    let _worker = fleet.worker("").await;
    until_queued(&judge, 1).await;

    fleet.execute("UPDATE runs SET expires_at = now()").await;

    assert_eq!(field(&fleet.reports(1).await, "error/reason"), ["expired"]);
    until_tidy(&fleet, &judge).await;
}

#[tokio::test]
async fn a_paused_batch_keeps_its_answers_and_ends_no_job_until_it_is_resumed() {
    let (judge, fleet, _worker) = waiting(Provider::OpenAi).await;
    fleet.ok("batch pause default").await;
    judge.batches().hold(false);
    fleet.until_count("SELECT count(*) FROM shipments", 0).await;
    assert_eq!(fleet.status("default").await["queued"], 6);

    fleet.ok("batch resume default").await;

    assert_eq!(field(&fleet.reports(6).await, "verdict"), ["pass"; 6]);
    assert_eq!(batched(&judge).len(), 6);
}

#[tokio::test]
async fn a_budget_is_kept_at_the_batch_price() {
    let judge = ScriptedJudge::start(|call| call.clean().tokens(500, 500)).await;
    let fleet = fleet_of(&judge, Provider::Anthropic).await;
    fleet.submit(&jobs("j", 100), "--batch-api --budget 0.25").await;
    let _worker = fleet.worker("").await;

    assert_eq!(fleet.event("batch.paused", 1).await["data"]["reason"], "budget");
    assert!((40..=50).contains(&batched(&judge).len()), "{}", batched(&judge).len());

    fleet.ok("batch resume default --budget 5").await;
    assert_eq!(fleet.event("batch.done", 1).await["data"]["cost_usd"], 0.5);
    until_tidy(&fleet, &judge).await;
}

#[tokio::test]
async fn a_stuck_batch_can_move_to_another_judge_or_to_normal_calls() {
    let (judge, fleet, _worker) = waiting(Provider::OpenAi).await;
    assert!(
        fleet
            .run("batch resume default --judge local")
            .await
            .expect(2)
            .stderr
            .contains("--no-batch-api")
    );
    fleet.ok("batch resume default --judge anthropic:other --no-batch-api").await;
    assert_eq!(field(&fleet.reports(6).await, "judge"), ["anthropic:other"; 6]);
    until_tidy(&fleet, &judge).await;

    judge.batches().limit_queue(0);
    fleet.submit(&jobs("k", 3), "--batch full --batch-api").await;
    fleet.until_count("SELECT count(*) FROM runs WHERE stage = 'deferred'", 3).await;
    fleet.ok("batch resume full --no-batch-api").await;
    assert_eq!(field(&fleet.reports(9).await[6..], "verdict"), ["pass"; 3]);
}

#[tokio::test]
async fn a_budget_pauses_between_two_calls_of_a_job_and_is_not_spent_before_the_repairs() {
    let judge = ScriptedJudge::start(|call| match call.check() {
        "contradiction" if call.is_batched && call.later_turns.is_empty() => {
            ScriptedReply::text("Fine.").tokens(500, 500)
        }
        _ => call.clean().tokens(500, 500),
    })
    .await;
    let fleet = fleet_of(&judge, Provider::OpenAi).await;
    let rows = jobs("j", 60).into_iter().map(|job| with(job, json!({ "evidence": "It left." })));
    fleet.submit(&Vec::from_iter(rows), "--batch-api --budget 0.2").await;
    let _worker = fleet.worker("").await;

    fleet.event("batch.paused", 1).await;

    let paid = batched(&judge).len() as i64;
    let done = fleet.count("SELECT count(*) FROM reports").await;
    assert!((30..=40).contains(&paid) && paid - 3 * done <= 6, "{paid} calls for {done} jobs");
}

#[tokio::test]
async fn a_late_budget_counts_what_was_sent_and_a_passing_404_sends_nothing_twice() {
    let (judge, fleet, _worker) = waiting(Provider::OpenAi).await;
    fleet.until_count("SELECT count(*) FROM shipments WHERE remote IS NULL", 0).await;
    fleet.ok("batch resume default --budget 5").await;
    assert_eq!(fleet.count("SELECT count(*) FROM reservations WHERE usd > 0").await, 6);

    let created = judge.batches().created();
    judge.batches().miss_once();
    judge.batches().hold(false);

    assert_eq!(field(&fleet.reports(6).await, "verdict"), ["pass"; 6]);
    assert_eq!(judge.batches().created(), created);
    until_tidy(&fleet, &judge).await;
}

#[tokio::test]
async fn a_fallbacks_answers_are_used_though_the_first_judge_is_back() {
    static IS_BACK: AtomicBool = AtomicBool::new(false);
    let judge = ScriptedJudge::start(|call| match call.model == "spare" || IS_BACK.load(Relaxed) {
        true => call.clean(),
        false => ScriptedReply::error(401, "wrong key"),
    })
    .await;
    judge.batches().hold(true);
    let fleet = fleet_of(&judge, Provider::OpenAi).await;
    fleet.configure(
        "profiles.default.fallback = ['openai:spare']\njudges.'openai:spare'.batch_poll = '100ms'",
    );
    fleet.submit(&jobs("j", 3), "--batch-api").await;
    let _worker = fleet.worker("").await;
    until_queued(&judge, 3).await;

    IS_BACK.store(true, Relaxed);
    fleet.event("alert.judge_resumed", 1).await;
    judge.batches().hold(false);

    assert_eq!(field(&fleet.reports(3).await, "judge"), ["openai:spare"; 3]);
    assert_eq!(batched(&judge).len(), 3);
}
