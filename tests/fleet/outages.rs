//! Judges that fail everyone, and jobs that fail alone.

use std::time::Duration;

use chrono::{DateTime, Utc};
use serde_json::json;
use veriqueue_testkit::{Call, ScriptedJudge, ScriptedReply};

use super::{Mendable, field};
use crate::support::{Fleet, INTERACTIVE, JOBS, job, jobs, until, with};

async fn pauses_alerts_and_resumes(broken: fn(&Call) -> ScriptedReply, told: &str) {
    let provider = Mendable::start(broken).await;
    let fleet = Fleet::new(&provider.judge).await;
    fleet.configure("worker.attempts = 1");
    let amqp = fleet.amqp().await;
    let mut alerts = amqp.subscribe("alert.*").await;
    amqp.publish(JOBS, &jobs("j", 40)).await;
    let _worker = fleet.worker("--concurrency 8").await;

    let (key, alert) = alerts.next().await;
    assert_eq!(key, "alert.judge_paused");
    assert!(alert["data"]["message"].as_str().unwrap().contains(told), "{alert}");
    let left_waiting = async || {
        Some(amqp.queue(JOBS).await).filter(|&(messages, consumers)| messages > 0 && consumers == 0)
    };
    until("intake is paused", left_waiting).await;
    assert!(fleet.ok("status").await.contains(told));

    provider.mend();
    assert_eq!(alerts.next().await.0, "alert.judge_resumed");
    assert_eq!(field(&fleet.reports(40).await, "verdict"), ["pass"; 40]);
    assert_eq!(fleet.count("SELECT count(*) FROM dead_letters").await, 0);
}

#[tokio::test]
async fn a_judge_that_is_down_pauses_the_worker_and_kills_no_job() {
    pauses_alerts_and_resumes(|_| ScriptedReply::error(503, "overloaded"), "not answering").await;
}

#[tokio::test]
async fn a_judge_that_throttles_everything_pauses_the_worker_and_kills_no_job() {
    pauses_alerts_and_resumes(|_| ScriptedReply::throttled(1), "rate limits").await;
}

#[tokio::test]
async fn a_judge_that_is_out_of_credit_pauses_the_worker_and_kills_no_job() {
    pauses_alerts_and_resumes(|_| ScriptedReply::out_of_credit(), "out of credit").await;
}

#[tokio::test]
async fn a_bad_key_pauses_the_worker_and_kills_no_job() {
    pauses_alerts_and_resumes(|_| ScriptedReply::error(401, "wrong key"), "misconfigured").await;
}

#[tokio::test]
async fn a_run_of_nothing_but_invalid_replies_pauses_the_worker_and_kills_no_job() {
    pauses_alerts_and_resumes(
        |_| ScriptedReply::text("Hello!").after(Duration::from_millis(300)),
        "invalid replies",
    )
    .await;
}

#[tokio::test]
async fn a_run_of_nothing_but_refusals_pauses_the_worker_and_kills_no_job() {
    pauses_alerts_and_resumes(
        |_| ScriptedReply::refusal().after(Duration::from_millis(300)),
        "refus",
    )
    .await;
}

#[tokio::test]
async fn jobs_that_fail_while_others_succeed_die_and_pause_nothing() {
    let judge = ScriptedJudge::start(|call| match call.text() {
        text if text.contains("unlucky") => ScriptedReply::error(500, "oops"),
        text if text.contains("costly") => ScriptedReply::out_of_credit(),
        text if text.contains("garbled") => ScriptedReply::text("Sorry, I can't assess this."),
        text if text.contains("filtered") => ScriptedReply::refusal(),
        _ => call.clean(),
    })
    .await;
    let fleet = Fleet::new(&judge).await;
    fleet.configure("worker.attempts = 2");
    fleet
        .submit(
            &[
                vec![job("unlucky"), job("costly"), job("filtered"), job("fine")],
                jobs("garbled", 8),
            ]
            .concat(),
            "",
        )
        .await;
    let _worker = fleet.worker("").await;

    let reasons = field(&fleet.reports(12).await, "error/reason");
    assert_eq!(reasons[..4], ["judge_unavailable", "judge_unavailable", "refused", "null"]);
    assert_eq!(reasons[4..], ["invalid_reply"; 8]);
    assert_eq!(judge.calls().iter().filter(|call| call.text().contains("garbled")).count(), 8 * 3);
    assert_eq!(fleet.events("alert.judge_paused").await.len(), 0);
}

#[tokio::test]
async fn a_batch_whose_own_judge_is_down_holds_up_no_other() {
    let provider = Mendable::start(|call| {
        if call.model == "other" {
            ScriptedReply::error(404, "no such model")
        } else {
            call.clean()
        }
    })
    .await;
    let fleet = Fleet::new(&provider.judge).await;
    fleet.submit(&jobs("a", 50), "--batch stuck --judge anthropic:other").await;
    let _worker = fleet.worker("--concurrency 4").await;
    assert_eq!(fleet.event("alert.judge_paused", 1).await["subject"], "anthropic:other");

    fleet.submit(&jobs("b", 20), "--batch free").await;
    assert_eq!(field(&fleet.reports(20).await, "batch"), ["free"; 20]);
    provider.mend();
    assert_eq!(field(&fleet.reports(70).await, "judge")[..50], ["anthropic:other"; 50]);
}

#[tokio::test]
async fn an_interactive_job_waits_until_it_expires_while_the_judge_is_paused() {
    let judge = ScriptedJudge::start(|_| ScriptedReply::out_of_credit()).await;
    let fleet = Fleet::new(&judge).await;
    fleet.submit(&[job("first")], "").await;
    let _worker = fleet.worker("").await;
    fleet.event("alert.judge_paused", 1).await;

    let soon = Utc::now() + chrono::Duration::seconds(1);
    fleet
        .amqp()
        .await
        .publish(INTERACTIVE, &[with(job("waiting"), json!({ "expires_at": soon }))])
        .await;
    let event = fleet.event("job.dead", 1).await;
    assert_eq!(field(&[event], "data/error/reason"), ["expired"]);
    // Neither was it refused on arrival, nor did its end wait for the judge or take another job along.
    let ended: DateTime<Utc> = sqlx::query_scalar("SELECT ended_at FROM reports")
        .fetch_one(&fleet.database)
        .await
        .unwrap();
    assert!(ended >= soon, "{ended} is before {soon}");
    assert_eq!(field(&fleet.reports(1).await, "id"), ["waiting"]);
    assert_eq!(fleet.events("alert.judge_resumed").await.len(), 0);
}

/// The limit allows one call a minute, so with a clock for each worker there would be two.
#[tokio::test]
async fn workers_share_one_limit_of_requests_or_of_tokens() {
    for limit in ["--rpm 1", "--tpm 5000"] {
        let judge = ScriptedJudge::clean().await;
        let fleet = Fleet::new(&judge).await;
        let arguments = format!("{limit} --concurrency 1");
        let _workers = [fleet.worker(&arguments).await, fleet.worker(&arguments).await];
        fleet.amqp().await.publish(JOBS, &jobs("j", 4)).await;
        let booked = "SELECT count(*) FROM rate_limits WHERE free_at > now() + interval '150s'";
        fleet.until_count(booked, 1).await;
        assert_eq!((fleet.reports(1).await.len(), judge.call_count()), (1, 1), "{limit}");
    }
}
