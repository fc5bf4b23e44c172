//! Producers that wait on a queue of their own.

use lapin::BasicProperties;
use lapin::options::QueueDeclareOptions;
use serde_json::{Value, json};
use veriqueue_testkit::{Call, ScriptedJudge};

use crate::support::{Amqp, Fleet, job, with};

async fn ask(amqp: &Amqp, body: &Value, queue: &str, id: &str) {
    let properties =
        BasicProperties::default().with_reply_to(queue.into()).with_correlation_id(id.into());
    amqp.publish_bytes(body.to_string(), properties).await;
}

#[tokio::test]
async fn every_message_with_a_reply_to_is_answered_there_however_it_ends() {
    let judge = ScriptedJudge::start(Call::faulty).await;
    let fleet = Fleet::new(&judge).await;
    let amqp = fleet.amqp().await;
    let worker = fleet.worker("").await;
    amqp.channel
        .queue_declare("mine".into(), QueueDeclareOptions::exclusive(), Default::default())
        .await
        .unwrap();
    let mut replies = amqp.consume("mine").await;
    ask(&amqp, &job("lost"), "gone", "").await;
    ask(&amqp, &job("looped"), "veriqueue.jobs", "").await;

    let mut events = Vec::new();
    for (id, body, kind) in [
        ("new", job("a"), "job.done"),
        ("repeat é", job("a"), "job.done"),
        ("conflict", json!({ "id": "a", "text": "Another." }), "message.rejected"),
        ("invalid", json!({ "id": "b" }), "job.dead"),
        ("no job", json!([]), "message.rejected"),
    ] {
        ask(&amqp, &body, "mine", id).await;
        let (correlation_id, event) = replies.next_reply().await;
        assert_eq!((&*correlation_id, &event["type"]), (id, &json!(format!("veriqueue.{kind}"))));
        events.push(event);
    }
    assert_eq!(events[0], events[1]);
    assert!(fleet.events("job.done").await.contains(&events[0]));
    assert_eq!(events[0]["data"]["findings_by_check"], json!({ "contradiction": 1 }));
    fleet.ok("review approve a").await;
    ask(&amqp, &job("a"), "mine", "decided").await;
    assert_eq!(replies.next_reply().await.1["data"]["serve"], true);
    fleet.until_count("SELECT count(*) FROM callbacks", 0).await;

    fleet.execute("INSERT INTO batches (name, state) VALUES ('held', 'paused')").await;
    ask(&amqp, &with(job("c"), json!({ "batch": "held" })), "mine", "after a crash").await;
    fleet.until_count("SELECT count(*) FROM callbacks", 1).await;
    worker.kill().await;
    fleet.ok("batch cancel held").await;
    let _worker = fleet.worker("").await;
    let (id, event) = replies.next_reply().await;
    assert_eq!((&*id, &event["data"]["state"]), ("after a crash", &json!("cancelled")));
    assert_eq!(fleet.json("dlq list").await.len(), 3);
}

/// lapin cannot write these properties, so pika does.
const ODD_PRODUCER: &str = r#"
import json, os, pika
channel = pika.BlockingConnection(pika.URLParameters(os.environ["AMQP_URL"])).channel()
channel.confirm_delivery()
odd = [{"correlation_id": b"\xff\xfe"}, {"headers": {b"\xff": 1}}, {"correlation_id": "\0", "reply_to": "a"}, {}]
for id, properties in enumerate(odd):
    job = json.dumps({"id": id, "text": "It is red. It is round."})
    channel.basic_publish("", "veriqueue.jobs", job, pika.BasicProperties(**properties))
"#;

#[tokio::test]
async fn properties_that_are_not_text_cost_neither_their_own_job_nor_the_next() {
    let judge = ScriptedJudge::start(Call::clean).await;
    let fleet = Fleet::new(&judge).await;
    let mut producer = tokio::process::Command::new("python3");
    producer.args(["-c", ODD_PRODUCER]).envs(&fleet.env);
    fleet.spawn(producer).wait().await.expect(0);

    let _worker = fleet.worker("").await;

    assert_eq!(super::field(&fleet.reports(4).await, "verdict"), ["pass"; 4]);
    assert_eq!(fleet.count("SELECT count(*) FROM callbacks").await, 0);
}
