//! Capacity and health belong to a judge, so one judge's trouble holds up no other's jobs.

use std::time::Duration;

use veriqueue_testkit::{Call, Gate, ScriptedJudge, ScriptedReply};

use super::{Mendable, field};
use crate::support::{Fleet, INTERACTIVE, job, jobs, until};

fn default_locked_out(call: &Call) -> ScriptedReply {
    if call.model == "scripted" { ScriptedReply::error(401, "wrong key") } else { call.clean() }
}

#[tokio::test]
async fn a_locked_out_default_judge_stops_no_other_and_its_batch_can_be_moved() {
    let judge = ScriptedJudge::start(default_locked_out).await;
    let fleet = Fleet::new(&judge).await;
    fleet.submit(&jobs("a", 30), "--batch stuck").await;
    let _worker = fleet.worker("--concurrency 4").await;
    fleet.event("alert.judge_paused", 1).await;

    fleet.submit(&jobs("b", 20), "--batch free --judge anthropic:other").await;
    assert_eq!(field(&fleet.reports(20).await, "batch"), ["free"; 20]);

    fleet.run("batch resume stuck --judge nonsense").await.expect(2);
    fleet.ok("batch resume stuck --judge gemini:third").await;
    assert_eq!(field(&fleet.reports(50).await, "judge")[..30], ["gemini:third"; 30]);
    assert_eq!(fleet.count("SELECT count(*) FROM dead_letters").await, 0);
}

#[tokio::test]
async fn a_full_lane_keeps_to_its_concurrency_and_leaves_the_slots_to_others() {
    let gate = Gate::default();
    let held = gate.clone();
    let judge = ScriptedJudge::start(move |call| match &*call.model {
        "slow" => call.clean().held_by(&held),
        _ => call.clean(),
    })
    .await;
    let fleet = Fleet::new(&judge).await;
    fleet.configure("judges.'anthropic:slow'.concurrency = 2");
    fleet.submit(&jobs("a", 30), "--batch slow --judge anthropic:slow").await;
    let _worker = fleet.worker("--concurrency 4").await;
    judge.wait_for_calls(2).await;

    fleet.submit(&jobs("b", 20), "--batch quick").await;
    assert_eq!(field(&fleet.reports(20).await, "batch"), ["quick"; 20]);
    assert_eq!(judge.calls().iter().filter(|call| call.model == "slow").count(), 2);
    gate.open();
    assert_eq!(field(&fleet.reports(50).await, "verdict"), ["pass"; 50]);
}

#[tokio::test]
async fn judges_at_two_addresses_have_a_clock_each() {
    let here = ScriptedJudge::clean().await;
    let there = ScriptedJudge::clean().await;
    let fleet = Fleet::new(&here).await;
    fleet.configure(&format!("judges.'openai:far'.base_url = 'http://{}/v1'", there.address()));
    fleet.submit(&[job("a")], "--batch here").await;
    fleet.submit(&[job("b")], "--batch there --judge openai:far").await;
    // On one clock, the second call would be due in a month.
    let _worker = fleet.worker("--tpm 1").await;
    assert_eq!(field(&fleet.reports(2).await, "verdict"), ["pass"; 2]);
}

/// Only the limit can make calls this far apart, so a slow machine cannot fail it.
#[tokio::test]
async fn a_judges_own_rpm_holds_in_the_fleet_and_in_check() {
    let judge = ScriptedJudge::clean().await;
    let fleet = Fleet::new(&judge).await;
    fleet.configure("judges.'openai:scripted'.rpm = 600");
    let _workers = [fleet.worker("").await, fleet.worker("").await];
    for (prefix, command) in [("a", "submit rows.jsonl --wait"), ("b", "check rows.jsonl")] {
        fleet.write_jobs("rows.jsonl", &jobs(prefix, 16));
        let started = std::time::Instant::now();
        fleet.ok(command).await;
        let took = judge.calls().last().unwrap().received - started;
        assert!(took >= Duration::from_millis(1500), "{command}");
    }
}

#[tokio::test]
async fn a_worker_whose_judge_is_paused_leaves_interactive_jobs_to_a_healthy_one() {
    let locked = ScriptedJudge::start(default_locked_out).await;
    let mut fleet = Fleet::new(&locked).await;
    fleet.submit(&[job("first")], "").await;
    let _paused = fleet.worker("").await;
    fleet.event("alert.judge_paused", 1).await;
    let healthy = ScriptedJudge::clean().await;
    fleet.use_judge(&healthy);
    let _worker = fleet.worker("").await;

    let amqp = fleet.amqp().await;
    let is_left = async || (amqp.queue(INTERACTIVE).await.1 == 1).then_some(());
    fleet.reports(1).await;
    until("only the healthy worker takes interactive jobs", is_left).await;
    amqp.publish(INTERACTIVE, &jobs("i", 10)).await;
    assert_eq!(field(&fleet.reports(11).await, "verdict"), ["pass"; 11]);
    assert!(locked.calls().iter().all(|call| !call.text().contains("Order i")));
}

#[tokio::test]
async fn a_batch_under_a_profile_that_the_worker_lacks_is_held_and_says_why() {
    let judge = ScriptedJudge::clean().await;
    let fleet = Fleet::new(&judge).await;
    let _lacking = fleet.worker("").await;
    fleet.configure("profiles.clinical.stakes = 'high'");
    fleet.submit(&jobs("j", 10), "--batch b --profile clinical").await;
    let held = async || fleet.status("b").await["held"].as_str().map(String::from);
    assert!(until("the batch is held", held).await.contains("clinical"));

    let _worker = fleet.worker("").await;
    assert_eq!(field(&fleet.reports(10).await, "verdict"), ["pass"; 10]);
}

#[tokio::test]
async fn an_alert_ends_though_the_worker_that_raised_it_was_restarted() {
    let provider = Mendable::start(default_locked_out).await;
    let fleet = Fleet::new(&provider.judge).await;
    fleet.submit(&[job("a")], "").await;
    let worker = fleet.worker("").await;
    fleet.event("alert.judge_paused", 1).await;
    worker.signal("TERM");
    worker.wait().await.expect(0);

    provider.mend();
    let _worker = fleet.worker("").await;
    assert_eq!(fleet.event("alert.judge_resumed", 1).await["subject"], "openai:scripted");
}
