//! A consumer that follows docs/events.md ends up agreeing with the database.

use std::collections::BTreeMap;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use super::site::{BETTER, Site, fields, text_job};
use crate::support::{FAULTY, JOBS, job, with};

const IDS: [&str; 4] = ["a", "b", "c", "d"];
const UNSETTLED: &str = "SELECT (SELECT count(*) FROM runs) + (SELECT count(*) FROM outbox)";

#[tokio::test]
async fn a_new_job_under_a_pruned_id_has_a_higher_revision() {
    let site = Site::new("").await;
    let _worker = site.worker("").await;
    site.check(job("a")).await;
    site.ok("review approve a").await;
    let amqp = site.amqp().await;
    let invalid = with(job("a"), json!({"stakes": "hihg"}));

    for (next, revision) in [(text_job("a", FAULTY), 3), (invalid, 4)] {
        site.until_count(UNSETTLED, 0).await;
        site.ok("prune --batch default --include-waiting").await;
        amqp.publish(JOBS, &[next]).await;

        assert_eq!(fields(&site.reports(1).await[0], "revision serve"), json!([revision, false]));
    }
}

/// Does one thing to some job. Much of it is refused, since the others do things too.
async fn meddle(site: &Site, random: &mut StdRng) {
    let id = IDS[random.random_range(0..IDS.len())];
    let text = ["It is fine.", FAULTY, "A taboo."][random.random_range(0..3)];
    let path = format!("/v1/batches/default/jobs/{id}");
    match random.random_range(0..10) {
        0 | 1 => site.amqp().await.publish(JOBS, &[text_job(id, text)]).await,
        2 => drop(site.post("/v1/jobs?wait=60", text_job(id, text)).await),
        3 => {
            let invalid = with(text_job(id, text), json!({"stakes": "hihg"}));
            site.post("/v1/batches/default/jobs", invalid).await;
        }
        4 => drop(site.post(&format!("{path}/approve"), "").await),
        5 => drop(site.post(&format!("{path}/reject"), "").await),
        6 => drop(site.post(&format!("{path}/undo"), "").await),
        7 => drop(
            site.post("/v1/dead-letters/replay", json!({"all": true, "profile": "better"})).await,
        ),
        8 => drop(site.run("prune --batch default --include-waiting").await),
        _ => {
            let session = site.sign_in(&site.token).await;
            for letter in site.all("/v1/dead-letters?reason=invalid_job&").await {
                let page = format!("/triage/letter?letter={}", letter["letter"].as_str().unwrap());
                session.post(&page, &[("job", &json!({"text": text}).to_string())]).await;
            }
        }
    }
}

/// `CONSUMER_SEED` tries another course of events.
#[tokio::test]
async fn after_decisions_replays_edits_prunes_and_repeats_have_raced_the_highest_revision_is_right()
{
    let seed: u64 = std::env::var("CONSUMER_SEED").map_or(1, |seed| seed.parse().unwrap());
    let site = Site::new(BETTER).await;
    let amqp = site.amqp().await;
    let mut subscription = amqp.subscribe("#").await;
    let _worker = site.worker("").await;

    let meddlers = [0, 1, 2].map(async |meddler| {
        let mut random = StdRng::seed_from_u64(3 * seed + meddler);
        for _ in 0..30 {
            meddle(&site, &mut random).await;
        }
    });
    futures::future::join_all(meddlers).await;
    // Each id has a job after this, and the message that follows them marks the end of the others.
    amqp.publish(JOBS, &[&IDS.map(job)[..], &[job("last")]].concat()).await;
    site.until_count("SELECT count(*) FROM reports", IDS.len() as i64 + 1).await;
    site.until_count(UNSETTLED, 0).await;
    site.check(job("end")).await;

    let mut heard: Vec<Value> = Vec::new();
    while heard.last().is_none_or(|event| event["subject"] != "end") {
        heard.push(subscription.next().await.1);
    }
    heard.retain(|event| event["data"]["revision"].is_u64());
    let mut events_by_revision = BTreeMap::new();
    for event in &heard {
        let key = (event["data"]["id"].to_string(), event["data"]["revision"].as_u64());
        let first = events_by_revision.entry(key).or_insert(event);
        assert_eq!(first["id"], event["id"], "two events share a revision");
    }
    let believed =
        BTreeMap::from_iter(events_by_revision.into_iter().map(|((id, _), it)| (id, it)));
    for report in site.json("export").await {
        let names = "revision serve text_sha256";
        assert_eq!(
            fields(&believed[&report["id"].to_string()]["data"], names),
            fields(&report, names)
        );
    }
}
