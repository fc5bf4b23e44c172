//! From a message to a report and an event.

use lapin::BasicProperties;
use lapin::options::{BasicGetOptions, BasicRejectOptions};
use lapin::types::{AMQPValue, FieldTable};
use serde_json::{Value, json};
use veriqueue_testkit::{Call, KEY, ScriptedJudge, ScriptedReply};

use super::gated_judge;
use crate::support::{FAULTY, Fleet, INTERACTIVE, JOBS, job, jobs, until, with};

#[tokio::test]
async fn a_published_job_gets_a_report_an_audit_row_and_an_event_without_its_text() {
    let judge = ScriptedJudge::start(Call::faulty).await;
    let fleet = Fleet::new(&judge).await;
    let amqp = fleet.amqp().await;
    let mut events = amqp.subscribe("job.#").await;
    let worker = fleet.worker("--log-format json").await;

    let trace = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
    let mut headers = FieldTable::default();
    headers.insert("traceparent".into(), AMQPValue::LongString(trace.into()));
    let sent = json!({ "id": 17, "text": FAULTY, "generation_id": "g1", "metadata": { "n": 1 }, "tone": 2 });
    amqp.publish_bytes(sent.to_string(), BasicProperties::default().with_headers(headers)).await;

    let (key, event) = events.next().await;
    assert_eq!(key, "job.done.block.bulk");
    assert_eq!((&event["subject"], &event["traceparent"]), (&json!("17"), &json!(trace)));
    assert_eq!(
        (&event["data"]["serve"], &event["data"]["metadata"]),
        (&json!(false), &json!({ "n": 1 }))
    );
    assert!(!event.to_string().contains("Returns"));
    assert_eq!(fleet.events("job.done").await, [event]);

    let shown = fleet.json("show 17").await.remove(0);
    assert_eq!(shown["findings"][0]["span"]["start"], 0);
    assert_eq!(shown["ignored_fields"], json!(["tone"]));
    let [call] = &shown["calls"].as_array().unwrap()[..] else { panic!("{shown}") };
    assert_eq!((&call["result"], &call["generation_id"]), (&json!("valid"), &json!("g1")));
    assert_eq!(call["text_sha256"], shown["text_sha256"]);
    assert!(sqlx::query("UPDATE calls SET attempt = 9").execute(&fleet.database).await.is_err());

    let line: Value = serde_json::from_str(&worker.logs("\"done\"").await).unwrap();
    assert_eq!((&line["span"]["id"], &line["span"]["traceparent"]), (&json!("17"), &json!(trace)));
    assert!(!worker.stderr().contains(KEY));
}

#[tokio::test]
async fn bad_messages_become_dead_letters_that_keep_what_came_and_hold_up_nothing() {
    let judge = ScriptedJudge::clean().await;
    let fleet = Fleet::new(&judge).await;
    fleet.configure("limits.job_bytes = 1000");
    let amqp = fleet.amqp().await;
    let mut rejections = amqp.subscribe("message.*").await;
    let mut notices = amqp.consume("veriqueue.dead").await;
    let huge = json!({ "id": "huge", "text": "word ".repeat(400) }).to_string();
    for body in [&b"\xff\xfe"[..], huge.as_bytes(), br#"{"id": "blank", "text": " \n\t"}"#] {
        amqp.publish_bytes(body, BasicProperties::default()).await;
    }
    amqp.publish(JOBS, &[job("good")]).await;
    let _worker = fleet.worker("--concurrency 1").await;

    let reports = fleet.reports(2).await;
    assert_eq!(
        (&reports[0]["error"]["reason"], &reports[0]["verdict"]),
        (&json!("invalid_job"), &json!("review"))
    );
    assert_eq!((&reports[1]["id"], &reports[1]["verdict"]), (&json!("good"), &json!("pass")));
    assert_eq!(judge.call_count(), 1);

    let letters = fleet.json("dlq list").await;
    let reasons: Vec<_> = letters.iter().map(|letter| letter["reason"].as_str().unwrap()).collect();
    assert_eq!(reasons, ["invalid_job", "too_large", "invalid_job"]);
    let id = |index: usize| letters[index]["letter"].as_str().unwrap();
    assert_eq!(fleet.json(&format!("dlq show {}", id(0))).await[0]["body_base64"], "//4=");
    assert_eq!(fleet.ok(&format!("dlq show {} --raw", id(1))).await, huge);
    assert_eq!(rejections.next().await.1["data"]["dead_letter"], id(0));
    for index in 0..3 {
        assert_eq!(notices.next().await.1["dead_letter"], id(index));
    }

    fleet.configure("limits.job_bytes = 10000");
    let answers = fleet.json("dlq replay --all").await;
    assert_eq!(answers[2], json!({ "replayed": 1, "not_replayed": 2, "dry_run": false }));
    assert_eq!(fleet.reports(3).await[2]["id"], "huge");
}

#[tokio::test]
async fn nul_is_stored_and_reported_wherever_it_is() {
    let judge = ScriptedJudge::start(|_| {
        let mut reply = Call::contradiction_json("It is free.", "It costs $6.", "critical");
        reply["contradictions"][0]["conflict_explanation"] = json!("no\0way");
        ScriptedReply::json(&reply)
    })
    .await;
    let fleet = Fleet::new(&judge).await;
    let nul = "a\0b";
    let sent = json!({
        "id": "n", "text": "\0 It is free. It costs $6.", "metadata": { nul: nul }, "owner": nul,
        "content_type": nul, "generation_id": nul, "expires_at": "+100000-01-01T00:00:00Z", nul: 1,
    });
    fleet.amqp().await.publish(JOBS, &[sent]).await;
    let _worker = fleet.worker("").await;

    let report = fleet.reports(1).await.remove(0);
    assert_eq!(report["findings"][0]["explanation"], "no\0way");
    assert_eq!(
        report["findings"][0]["span"],
        json!({ "start": 2, "end": 13, "text": "It is free." })
    );
    assert_eq!((&report["metadata"][nul], &report["content_type"]), (&json!(nul), &json!(nul)));
    assert_eq!(fleet.event("job.done", 1).await["data"]["metadata"][nul], nul);
    assert_eq!(judge.call_count(), 1);
}

#[tokio::test]
async fn a_job_that_reaches_two_workers_ends_once_and_a_late_copy_repeats_its_event() {
    let (judge, gate) = gated_judge().await;
    let fleet = Fleet::new(&judge).await;
    let amqp = fleet.amqp().await;
    let mut events = amqp.subscribe("job.#").await;
    let _workers = [fleet.worker("").await, fleet.worker("").await];
    until("both consume", async || (amqp.queue(JOBS).await.1 == 2).then_some(())).await;

    amqp.publish(JOBS, &vec![job("twice"); 6]).await;
    judge.wait_for_calls(1).await;
    gate.open();
    let first = events.next().await;
    fleet.until_count("SELECT count(*) FROM outbox", 0).await;
    amqp.publish(JOBS, &[job("twice")]).await;

    assert_eq!(events.next().await, first);
    assert_eq!((judge.call_count(), fleet.events("job.done").await.len()), (1, 1));
}

#[tokio::test]
async fn another_text_under_a_taken_key_is_a_dead_letter_and_leaves_the_first_alone() {
    let judge = ScriptedJudge::clean().await;
    let fleet = Fleet::new(&judge).await;
    let others = [
        json!({ "text": "Other." }),
        json!({ "evidence": "Some." }),
        json!({ "checks": ["contradiction"] }),
    ];
    let amqp = fleet.amqp().await;
    amqp.publish(JOBS, &[job("a")]).await;
    amqp.publish(JOBS, &others.map(|other| with(job("a"), other))).await;
    let _worker = fleet.worker("--concurrency 1").await;

    let rejected = fleet.event("message.rejected", 3).await;
    assert_eq!(rejected["data"]["error"]["reason"], "id_conflict");
    let report = fleet.reports(1).await.remove(0);
    assert_eq!((&report["verdict"], &report["revision"]), (&json!("pass"), &json!(1)));
    assert_eq!(fleet.json("dlq replay --all").await[3]["not_replayed"], 3);
}

#[tokio::test]
async fn what_the_broker_dead_letters_is_drained_into_the_table_and_can_be_replayed() {
    let judge = ScriptedJudge::clean().await;
    let fleet = Fleet::new(&judge).await;
    let amqp = fleet.amqp().await;
    amqp.publish(INTERACTIVE, &[job("spurned")]).await;
    let taken =
        amqp.channel.basic_get(INTERACTIVE.into(), BasicGetOptions::default()).await.unwrap();
    taken.unwrap().reject(BasicRejectOptions { requeue: false }).await.unwrap();
    let mut events = amqp.subscribe("job.#").await;
    let _worker = fleet.worker("").await;

    assert_eq!(events.next().await.0, "job.dead.review.interactive");
    assert_eq!(fleet.json("dlq list").await[0]["reason"], "poison");
    fleet.ok("dlq replay spurned").await;
    assert_eq!(events.next().await.0, "job.done.pass.interactive");
}

#[tokio::test]
async fn an_interactive_job_has_a_slot_while_bulk_jobs_hold_all_the_others() {
    let judge = ScriptedJudge::start(|call| {
        if call.text().contains("bulk") { ScriptedReply::hang() } else { call.clean() }
    })
    .await;
    let fleet = Fleet::new(&judge).await;
    let amqp = fleet.amqp().await;
    amqp.publish(JOBS, &jobs("bulk", 30)).await;
    fleet.submit(&jobs("bulky", 30), "").await;
    let _worker = fleet.worker("--concurrency 4").await;
    judge.wait_for_calls(4).await;

    amqp.publish(INTERACTIVE, &[job("urgent")]).await;
    fleet.submit(&[with(job("hasty"), json!({ "priority": "interactive" }))], "").await;
    assert!(fleet.reports(2).await.iter().all(|report| report["verdict"] == "pass"));
    assert_eq!(judge.call_count(), 6);
}

#[tokio::test]
async fn a_job_dies_as_expired_whether_it_is_late_waiting_or_running() {
    let judge = ScriptedJudge::start(|_| ScriptedReply::hang()).await;
    let fleet = Fleet::new(&judge).await;
    let _worker = fleet.worker("--concurrency 1").await;
    let expiring = |id, time: String| with(job(id), json!({ "expires_at": time }));
    let soon = || (chrono::Utc::now() + chrono::Duration::seconds(2)).to_rfc3339();
    let published = [
        expiring("late", "-9999-01-01T00:00:00Z".into()),
        expiring("running", soon()),
        job("endless"),
    ];
    fleet.amqp().await.publish(JOBS, &published).await;
    fleet.reports(2).await;
    fleet.until_count("SELECT count(*) FROM runs WHERE stage = 'running'", 1).await;
    fleet.submit(&[expiring("waiting", soon())], "").await;

    assert!(fleet.reports(3).await.iter().all(|report| report["error"]["reason"] == "expired"));
    assert_eq!(fleet.events("job.dead").await.len(), 3);
    assert!(judge.calls().iter().all(|call| !call.text().contains("late")));
}

#[tokio::test]
async fn one_worker_can_hold_more_jobs_than_one_consumer_may() {
    rlimit::increase_nofile_limit(u64::MAX).unwrap();
    let (judge, gate) = gated_judge().await;
    let fleet = Fleet::new(&judge).await;
    fleet.configure("worker.lease = '60s'");
    fleet.amqp().await.publish(JOBS, &jobs("j", 2200)).await;
    let _worker = fleet.worker("--concurrency 2101").await;

    judge.wait_for_calls(2101).await;
    gate.open();
    fleet.until_count("SELECT count(*) FROM reports WHERE verdict = 'pass'", 2200).await;
    assert_eq!(judge.peak_in_flight(), 2101);
}

#[tokio::test]
async fn at_the_debug_level_each_step_of_a_job_logs_its_time() {
    let judge = ScriptedJudge::clean().await;
    let mut fleet = Fleet::new(&judge).await;
    fleet.env.insert("RUST_LOG".into(), "veriqueue=debug".into());
    let worker = fleet.worker("--log-format json").await;
    fleet.amqp().await.publish(JOBS, &[job("a")]).await;

    worker.logs(r#""name":"job"},"spans":[]"#).await;

    let lines = worker.stderr();
    let lines = lines.lines().flat_map(serde_json::from_str::<serde_json::Value>);
    let timed = lines.filter(|line| line["time.busy"].is_string());
    let steps: Vec<_> = timed.map(|line| line["span"]["name"].clone()).collect();
    assert_eq!(steps, ["wait", "claim", "call", "run", "commit", "job"]);
}
