//! Large jobs, suspects, long histories and exact totals.

use serde_json::json;
use veriqueue_testkit::{ScriptedJudge, ScriptedReply};

use super::{field, gated_judge};
use crate::support::{Fleet, INTERACTIVE, JOBS, job, jobs, with};

#[tokio::test]
async fn intake_is_bounded_by_bytes_from_a_queue_and_from_the_database() {
    let large = |prefix| {
        Vec::from_iter(
            jobs(prefix, 30).into_iter().map(|it| with(it, json!({"padding": "x".repeat(30_000)}))),
        )
    };
    for is_published in [true, false] {
        let (judge, gate) = gated_judge().await;
        let fleet = Fleet::new(&judge).await;
        fleet.configure("worker.intake_bytes = 100_000");
        let amqp = fleet.amqp().await;
        match is_published {
            true => amqp.publish(JOBS, &large("j")).await,
            false => drop(fleet.submit(&large("j"), "").await),
        }
        let worker = fleet.worker("--concurrency 30").await;
        judge.wait_for_calls(3).await;
        if is_published {
            worker.logs("fewer messages at once").await;
        }
        amqp.publish(INTERACTIVE, &[job("waiting")]).await;
        judge.wait_for_calls(4).await;
        assert_eq!(fleet.count("SELECT count(*) FROM runs WHERE stage = 'running'").await, 4);
        gate.open();
        assert_eq!(field(&fleet.reports(31).await, "verdict"), ["pass"; 31]);
        assert_eq!((judge.peak_in_flight(), judge.call_count()), (4, 31));
    }
}

#[tokio::test]
async fn a_worker_takes_many_messages_at_once_again_when_they_are_small_again() {
    let gate = veriqueue_testkit::Gate::default();
    let held = gate.clone();
    let judge = ScriptedJudge::start(move |call| match call.text() {
        text if text.contains("last") => ScriptedReply::hang(),
        _ => call.clean().held_by(&held),
    })
    .await;
    let fleet = Fleet::new(&judge).await;
    fleet.configure("worker.intake_bytes = 100_000");
    let large =
        jobs("large", 12).into_iter().map(|it| with(it, json!({"padding": "x".repeat(30_000)})));
    fleet
        .amqp()
        .await
        .publish(JOBS, &[large.collect(), jobs("small", 60), jobs("last", 20)].concat())
        .await;
    let worker = fleet.worker("--concurrency 20").await;
    worker.logs("fewer messages at once").await;
    gate.open();
    fleet.reports(72).await;
    fleet.until_count("SELECT count(*) FROM runs WHERE stage = 'running'", 20).await;
}

#[tokio::test]
async fn suspects_do_not_hold_up_an_interactive_job() {
    let judge = ScriptedJudge::start(|call| match call.text().contains("suspect") {
        true => ScriptedReply::hang(),
        false => call.clean(),
    })
    .await;
    let fleet = Fleet::new(&judge).await;
    fleet.submit(&jobs("suspect", 10), "").await;
    fleet.execute("UPDATE runs SET crashes = 3").await;
    let _worker = fleet.worker("").await;
    judge.wait_for_calls(1).await;
    fleet.amqp().await.publish(INTERACTIVE, &[job("waiting")]).await;
    assert_eq!(field(&fleet.reports(1).await, "id"), ["waiting"]);
    assert_eq!(judge.call_count(), 2);
}

#[tokio::test]
async fn a_batch_that_is_sealed_with_a_total_is_done_only_when_that_many_have_ended() {
    let judge = ScriptedJudge::clean().await;
    let fleet = Fleet::new(&judge).await;
    let leader = fleet.worker("").await;
    let _next = fleet.worker("").await;
    let amqp = fleet.amqp().await;
    let all = jobs("j", 10);
    fleet.ok("batch seal default --total 10").await;
    amqp.publish(JOBS, &all[..9]).await;
    fleet.reports(9).await;
    // Once a later batch is announced, this one has had its chance.
    fleet.submit(&[job("a")], "--batch later").await;
    assert_eq!(fleet.event("batch.done", 1).await["subject"], "later");
    let status = fleet.status("default").await;
    assert_eq!((&status["phase"], &status["awaited"]), (&json!("active"), &json!(1)));

    leader.kill().await;
    amqp.publish(JOBS, &all[9..]).await;
    assert_eq!(fleet.event("batch.done", 2).await["data"]["counts"]["pass"], 10);
    assert_eq!(fleet.status("default").await["phase"], "done");
}

#[tokio::test]
async fn finished_batches_leave_the_upkeep_and_status_and_can_be_pruned() {
    let judge = ScriptedJudge::clean().await;
    let fleet = Fleet::new(&judge).await;
    fleet.configure("profiles.strict.stakes = 'high'");
    let _worker = fleet.worker("").await;
    let batched = (0..40).map(|number| with(job(number), json!({"batch": format!("b{number}")})));
    fleet.amqp().await.publish(JOBS, &Vec::from_iter(batched)).await;
    fleet.reports(40).await;
    fleet.execute("UPDATE batches SET sealed = name <> 'b1', profile = 'strict'").await;
    fleet.event("batch.done", 39).await;
    fleet
        .until_count(
            "SELECT (SELECT count(*) FROM done_candidates) + (SELECT count(*) FROM outbox)",
            0,
        )
        .await;
    let listed = async |command| {
        fleet.ok(command).await.lines().filter(|it| it.starts_with("batch ")).count()
    };
    assert_eq!((listed("status").await, listed("status --all").await), (30, 40));

    let pruned = async |arguments| {
        let pruned = fleet.json(&format!("prune {arguments}")).await.remove(0);
        json!([pruned["jobs"], pruned["batches"]])
    };
    fleet.run("prune --batch misspelt").await.expect(2);
    assert_eq!(pruned("--batch b0").await, json!([1, 1]));
    for arguments in ["--older-than 0s --dry-run", "--older-than 0s"] {
        assert_eq!(pruned(arguments).await, json!([39, 38]));
    }
    assert_eq!(fleet.status("b1").await["profile"], "strict");
    fleet.until_count("SELECT count(*) FROM counts WHERE batch <> 'b1'", 0).await;
}
