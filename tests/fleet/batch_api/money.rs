//! Budgets and outages at a batch interface, held against the stand-in's own ledger.

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use veriqueue_testkit::{Gate, Provider, ScriptedJudge, ScriptedReply};

use super::{batched, fleet_of, until_queued, until_tidy};
use crate::fleet::field;
use crate::support::{Fleet, job, jobs, until};

async fn metered_judge() -> ScriptedJudge {
    ScriptedJudge::start(|call| call.clean().tokens(500, 500)).await
}

/// What the provider charges for the jobs `j0`, `j1` and so on.
fn bill(judge: &ScriptedJudge) -> f64 {
    judge.run_batches();
    let calls = judge.calls().into_iter().filter(|call| call.text().contains("Order j"));
    calls.map(|call| if call.is_batched { 0.005 } else { 0.01 }).sum()
}

async fn assert_within_budget(fleet: &Fleet, judge: &ScriptedJudge, budget: f64) {
    let shown = fleet.status("default").await["cost_usd"].as_f64().unwrap();
    let bill = bill(judge);
    assert!(bill <= shown + 1e-9 && shown <= budget + 1e-9, "billed {bill}, shown {shown}");
}

async fn until_paused(fleet: &Fleet) {
    fleet.event("batch.paused", 1).await;
    fleet.until_count("SELECT count(*) FROM shipments", 0).await;
}

#[tokio::test]
async fn jobs_that_wait_for_the_providers_share_of_the_budget_hold_no_slot() {
    let judge = metered_judge().await;
    judge.batches().hold(true);
    let fleet = fleet_of(&judge, Provider::Anthropic).await;
    fleet.submit(&jobs("j", 30), "--batch-api --budget 0.1").await;
    let _worker = fleet.worker("--concurrency 2").await;
    until("some are sent", async || (judge.batches().queued() >= 3).then_some(())).await;
    fleet.ok("batch resume default --no-batch-api").await;

    fleet.submit(&jobs("other", 5), "--batch other").await;

    fleet.until_count("SELECT count(*) FROM reports WHERE batch = 'other'", 5).await;
    judge.batches().hold(false);
    until_paused(&fleet).await;
    assert_within_budget(&fleet, &judge, 0.1).await;
}

#[tokio::test]
async fn jobs_that_wait_for_slow_calls_under_a_budget_hold_no_slot() {
    let judge = ScriptedJudge::start(|call| match call.text().contains("Order j") {
        true => ScriptedReply::hang(),
        false => call.clean(),
    })
    .await;
    let fleet = fleet_of(&judge, Provider::OpenAi).await;
    fleet.submit(&jobs("j", 20), "--budget 0.07").await;
    let _worker = fleet.worker("--concurrency 3").await;
    judge.wait_for_calls(1).await;

    fleet.submit(&jobs("other", 5), "--batch other").await;

    fleet.until_count("SELECT count(*) FROM reports WHERE batch = 'other'", 5).await;
    assert_eq!(judge.in_flight(), 1);
}

#[tokio::test]
async fn a_batch_that_the_provider_ran_and_lost_counts_against_the_budget() {
    let judge = metered_judge().await;
    judge.batches().lose(1);
    let fleet = fleet_of(&judge, Provider::Anthropic).await;
    fleet.submit(&jobs("j", 30), "--batch-api --budget 0.1").await;
    let _worker = fleet.worker("").await;

    until_paused(&fleet).await;

    assert_within_budget(&fleet, &judge, 0.1).await;
}

#[tokio::test]
async fn a_batch_that_is_created_long_after_its_worker_died_counts_against_the_budget() {
    let judge = metered_judge().await;
    let creation = Gate::default();
    let reached = judge.batches().create_slowly(&creation);
    let fleet = fleet_of(&judge, Provider::Gemini).await;
    fleet.submit(&jobs("j", 30), "--batch-api --budget 0.1").await;
    let worker = fleet.worker("").await;
    reached.await;
    worker.kill().await;
    let _worker = fleet.worker("").await;
    until_paused(&fleet).await;

    let created = judge.batches().created();
    creation.open();

    until("it is created", async || (judge.batches().created() > created).then_some(())).await;
    assert_within_budget(&fleet, &judge, 0.1).await;
}

#[tokio::test]
async fn calls_that_are_withdrawn_while_their_shipment_is_prepared_leave_no_reservation() {
    let judge = metered_judge().await;
    let fleet = fleet_of(&judge, Provider::OpenAi).await;
    fleet.submit(&jobs("j", 4), "--batch-api --budget 5").await;
    fleet
        .execute(
            "INSERT INTO batch_pollers (judge, quiet_until) VALUES ('openai:scripted', now() + '1 day')",
        )
        .await;
    let _worker = fleet.worker("").await;
    fleet.until_count("SELECT count(*) FROM runs WHERE stage = 'deferred'", 4).await;

    // The poller has chosen its calls, and waits for the batch's row, when they are withdrawn.
    let mut resuming = fleet.database.begin().await.unwrap();
    sqlx::raw_sql("SELECT FROM batches FOR UPDATE").execute(&mut *resuming).await.unwrap();
    fleet.execute("UPDATE batch_pollers SET quiet_until = now()").await;
    let waiting = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() \
                   AND wait_event_type = 'Lock' AND query LIKE '%budget_usd FROM batches%'";
    fleet.until_count(waiting, 1).await;
    sqlx::raw_sql("DELETE FROM requests").execute(&mut *resuming).await.unwrap();
    resuming.commit().await.unwrap();
    fleet.ok("batch resume default --no-batch-api").await;

    assert_eq!(field(&fleet.reports(4).await, "verdict"), ["pass"; 4]);
    until_tidy(&fleet, &judge).await;
}

#[tokio::test]
async fn a_batch_interface_that_refuses_the_account_raises_an_alert_and_kills_no_job() {
    let refusals = [
        (400, "Your credit balance is too low."),
        (401, "No."),
        (404, "No."),
        (400, "FAILED_PRECONDITION"),
    ];
    let outages = refusals.map(async |(status, message)| {
        let judge = metered_judge().await;
        judge.batches().refuse(Some((Provider::Gemini, status, message)));
        let fleet = fleet_of(&judge, Provider::Gemini).await;
        fleet.submit(&jobs("j", 2), "--batch-api").await;
        let _worker = fleet.worker("").await;

        assert_eq!(fleet.event("alert.judge_paused", 1).await["subject"], "gemini:scripted");
        assert!(fleet.ok("status").await.contains("takes no batches"));

        judge.batches().refuse(None);
        assert_eq!(field(&fleet.reports(2).await, "usage/calls"), ["1"; 2], "{status} {message}");
        fleet.event("alert.judge_resumed", 1).await;
    });
    futures::future::join_all(outages).await;
}

#[tokio::test]
async fn a_fallback_takes_the_calls_that_a_batch_interface_refuses_whole_or_one_by_one() {
    for is_refused_whole in [true, false] {
        let judge = ScriptedJudge::start(|call| {
            match call.is_batched && call.provider == Provider::Gemini {
                true => ScriptedReply::error(403, "This key may not run batches."),
                false => call.clean(),
            }
        })
        .await;
        judge.batches().refuse(is_refused_whole.then_some((Provider::Gemini, 403, "No.")));
        let fleet = fleet_of(&judge, Provider::Gemini).await;
        fleet.configure("profiles.default.fallback = ['openai:spare']");
        fleet.configure("judges.'openai:spare'.batch_poll = '100ms'");
        fleet.submit(&[job("a")], "--batch-api").await;
        let _worker = fleet.worker("").await;

        let reports = fleet.reports(1).await;

        assert_eq!(field(&reports, "judge"), ["openai:spare"]);
        assert_eq!(field(&reports, "verdict"), ["pass"]);
        assert!(batched(&judge).iter().any(|call| call.model == "spare"));
    }
}

/// `MONEY_SEED` tries other faults.
#[tokio::test]
async fn under_random_faults_the_bill_stays_within_the_cost_shown_and_that_within_the_budget() {
    let seed = std::env::var("MONEY_SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut random = StdRng::seed_from_u64(seed);
    let judge = metered_judge().await;
    let wire = Provider::ALL[random.random_range(0..3)];
    let fleet = fleet_of(&judge, wire).await;
    let mut budget = 0.1;
    judge.batches().hold(true);
    fleet.submit(&jobs("j", 60), "--batch-api --budget 0.1").await;
    let mut worker = fleet.worker("--concurrency 4").await;

    for round in 1..=3 {
        until("some are sent", async || (judge.batches().queued() > 0).then_some(())).await;
        match random.random_range(0..4) {
            0 => judge.batches().lose(1),
            1 => judge.batches().expire(1),
            2 => judge.batches().miss_once(),
            _ => {
                worker.kill().await;
                worker = fleet.worker("--concurrency 4").await;
            }
        }
        if round == 3 {
            fleet.ok("batch resume default --no-batch-api").await;
        }
        fleet.submit(&jobs(&format!("other{round}-"), 2), "--batch other").await;
        fleet.until_count("SELECT count(*) FROM reports WHERE batch = 'other'", 2 * round).await;
        judge.batches().hold(false);
        fleet.event("batch.paused", round as usize).await;
        until_queued(&judge, 0).await;
        fleet.until_count("SELECT count(*) FROM shipments", 0).await;
        assert_within_budget(&fleet, &judge, budget).await;

        judge.batches().hold(round < 3);
        budget += if round < 3 { 0.08 } else { 5.0 };
        fleet.ok(&format!("batch resume default --budget {budget}")).await;
    }

    assert_eq!(field(&fleet.reports(66).await, "verdict"), ["pass"; 66]);
    fleet.until_count("SELECT count(*) FROM reservations", 0).await;
    assert_within_budget(&fleet, &judge, budget).await;
}
