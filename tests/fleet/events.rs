//! What consumers hear.

use std::collections::HashSet;

use lapin::options::QueueDeclareOptions;
use lapin::types::{AMQPValue, FieldTable};
use veriqueue_testkit::ScriptedJudge;

use crate::support::{Fleet, JOBS, job, jobs, until};

#[tokio::test]
async fn a_full_queue_shows_in_status_floods_no_other_and_gets_every_event_in_the_end() {
    let judge = ScriptedJudge::clean().await;
    let fleet = Fleet::new(&judge).await;
    let amqp = fleet.amqp().await;
    let mut limits = FieldTable::default();
    limits.insert("x-max-length".into(), AMQPValue::LongInt(10));
    limits.insert("x-overflow".into(), AMQPValue::LongString("reject-publish".into()));
    for (queue, arguments) in [("full", limits), ("healthy", FieldTable::default())] {
        let exclusive = QueueDeclareOptions::exclusive();
        amqp.channel.queue_declare(queue.into(), exclusive, arguments).await.unwrap();
        amqp.bind(queue, "job.#").await;
    }
    fleet.submit(&jobs("j", 60), "").await;
    let _worker = fleet.worker("").await;

    let is_told = async || fleet.ok("status").await.contains("50 events wait").then_some(());
    until("status tells of the refused events", is_told).await;
    fleet.until_count("SELECT least(max(refusals), 3)::bigint FROM outbox", 3).await;

    assert_eq!(fleet.count("SELECT count(*) FROM outbox WHERE refusals <= 2").await, 49);
    assert!((60..110).contains(&amqp.queue("healthy").await.0));

    let mut full = amqp.consume("full").await;
    let mut heard = HashSet::new();
    while heard.len() < 60 {
        heard.insert(full.next().await.1["subject"].to_string());
    }
    fleet.event("batch.done", 1).await;
}

#[tokio::test]
async fn a_repeated_job_gets_its_latest_event_again_and_not_its_first() {
    let judge = ScriptedJudge::clean().await;
    let fleet = Fleet::new(&judge).await;
    let amqp = fleet.amqp().await;
    let _worker = fleet.worker("").await;
    amqp.publish(JOBS, &[job("a")]).await;
    fleet.reports(1).await;
    fleet.ok("review reject a").await;
    fleet.until_count("SELECT count(*) FROM outbox", 0).await;
    // The events are old enough to prune, and the job is not.
    fleet.execute("UPDATE events SET at = at - interval '2 days'").await;
    fleet.ok("prune --older-than 1d").await;
    let mut events = amqp.subscribe("#").await;

    amqp.publish(JOBS, &[job("a")]).await;

    let (key, event) = events.next().await;
    assert_eq!(key, "review.decided");
    assert_eq!(event["data"]["serve"], false);
}
