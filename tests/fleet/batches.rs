//! Steering batches.

use serde_json::json;
use veriqueue_testkit::ScriptedJudge;

use super::{field, gated_judge};
use crate::support::{Fleet, JOBS, job, jobs, with};

#[tokio::test]
async fn batch_done_follows_the_last_job_once_and_again_after_a_later_submit() {
    let judge = ScriptedJudge::clean().await;
    let fleet = Fleet::new(&judge).await;
    let mut events = fleet.amqp().await.subscribe("#").await;
    let _workers = [fleet.worker("").await, fleet.worker("").await];
    for (added, total) in [(50, 50), (3, 53)] {
        fleet.submit(&jobs("j", total), "--batch b").await;
        for _ in 0..added {
            assert_eq!(events.next().await.0, "job.done.pass.bulk");
        }
        let (key, done) = events.next().await;
        assert_eq!((&*key, &done["data"]["counts"]["pass"]), ("batch.done", &json!(total)));
    }
    assert_eq!(fleet.events("batch.done").await.len(), 2);
}

#[tokio::test]
async fn a_batch_sealed_while_its_jobs_are_in_the_broker_is_done_only_after_them() {
    let judge = ScriptedJudge::clean().await;
    let fleet = Fleet::new(&judge).await;
    fleet.run("batch seal misspelt").await.expect(2);
    let in_batch = jobs("b", 5).into_iter().map(|job| with(job, json!({ "batch": "fed" })));
    fleet.amqp().await.publish(JOBS, &[jobs("other", 60), in_batch.collect()].concat()).await;
    fleet.ok("batch seal fed").await;
    let _worker = fleet.worker("--concurrency 2").await;

    assert_eq!(fleet.event("batch.done", 1).await["data"]["counts"]["pass"], 5);
}

#[tokio::test]
async fn a_paused_batch_starts_nothing_until_it_is_resumed() {
    let (judge, gate) = gated_judge().await;
    let fleet = Fleet::new(&judge).await;
    fleet.write_jobs("rows.jsonl", &jobs("j", 40));
    let _worker = fleet.worker("--concurrency 2").await;
    let waiting = fleet.start("submit rows.jsonl --batch b --wait");
    judge.wait_for_calls(2).await;
    fleet.ok("batch pause b").await;
    fleet.amqp().await.publish(JOBS, &[with(job("late"), json!({ "batch": "b" }))]).await;
    gate.open();

    assert!(waiting.wait().await.expect(3).stderr.contains("paused"));
    fleet.until_count("SELECT count(*) FROM runs WHERE stage = 'waiting'", 39).await;
    assert_eq!(judge.call_count(), 2);
    assert_eq!(fleet.event("batch.paused", 1).await["data"]["reason"], "operator");
    fleet.ok("batch resume b").await;
    assert_eq!(fleet.event("batch.done", 1).await["data"]["counts"]["pass"], 41);
}

#[tokio::test]
async fn cancelling_ends_every_unfinished_job_once_and_none_as_clean() {
    let (judge, gate) = gated_judge().await;
    let fleet = Fleet::new(&judge).await;
    fleet.submit(&jobs("j", 450), "--batch b").await;
    let worker = fleet.worker("--concurrency 2").await;
    judge.wait_for_calls(2).await;
    assert_eq!(fleet.json("batch cancel b").await[0]["cancelled"], 450);
    fleet.amqp().await.publish(JOBS, &[with(job("late"), json!({ "batch": "b" }))]).await;
    gate.open();
    worker.logs("ended elsewhere").await;

    for report in fleet.reports(451).await {
        assert_eq!(
            [&report["state"], &report["verdict"], &report["disposition"]],
            ["cancelled", "review", "quarantined"]
        );
    }
    assert_eq!((fleet.events("job.cancelled").await.len(), judge.call_count()), (451, 2));
    fleet.run("submit submitted.jsonl --batch b").await.expect(2);
}

#[tokio::test]
async fn a_small_batch_does_not_wait_for_a_huge_one_and_the_broker_holds_only_a_window() {
    let (judge, gate) = gated_judge().await;
    let fleet = Fleet::new(&judge).await;
    fleet.submit(&jobs("huge", 2000), "--batch huge").await;
    let _worker = fleet.worker("--concurrency 4").await;
    judge.wait_for_calls(4).await;
    fleet.submit(&jobs("small", 20), "--batch small").await;
    fleet
        .until_count(
            "SELECT least(count(*), 1) FROM runs WHERE batch = 'small' AND stage = 'sent'",
            1,
        )
        .await;
    assert!(fleet.amqp().await.queue("veriqueue.jobs.fed").await.0 <= 32);
    gate.open();

    fleet.until_count("SELECT count(*) FROM reports WHERE batch = 'small'", 20).await;
    let last_small = judge.calls().iter().rposition(|call| call.text().contains("small")).unwrap();
    assert!(last_small < 100, "{last_small} calls came first");
}

#[tokio::test]
async fn a_recheck_runs_under_the_new_judge_and_diff_lists_what_changed() {
    let strict =
        |call: &veriqueue_testkit::Call| call.model == "strict" && call.text().contains("j1");
    let judge =
        ScriptedJudge::start(move |call| if strict(call) { call.faulty() } else { call.clean() })
            .await;
    let fleet = Fleet::new(&judge).await;
    fleet.configure("profiles.careful.judge = 'gemini:strict'");
    fleet.submit(&jobs("j", 3), "--batch old").await;
    let _worker = fleet.worker("").await;
    fleet.ok("batch recheck old --as new --profile careful").await;

    assert_eq!(field(&fleet.reports(6).await, "judge")[2..4], ["openai:scripted", "gemini:strict"]);
    assert_eq!(
        fleet.json("batch diff old new").await,
        [json!({ "id": "j1", "a": "pass", "b": "block" })]
    );
    let mixing =
        fleet.run("submit submitted.jsonl --batch old --judge gemini:strict").await.expect(2);
    assert!(mixing.stderr.contains("batch recheck"));
}
