//! Dead letters over HTTP.

use serde_json::json;

use super::site::{BETTER, Site, each, fields, text_job};

/// Three refusals and an invalid job.
async fn site_with_letters() -> (Site, crate::support::Process) {
    let site = Site::new(BETTER).await;
    let worker = site.worker("").await;
    let mut jobs = ["a", "b", "c"].map(|id| text_job(id, &format!("A taboo, {id}."))).to_vec();
    jobs.push(text_job("blank", ""));
    site.post(
        "/v1/batches/june/jobs",
        jobs.iter().map(|job| format!("{job}\n")).collect::<String>(),
    )
    .await;
    site.reports(4).await;
    (site, worker)
}

#[tokio::test]
async fn a_dry_run_counts_and_prices_a_replay_and_changes_nothing() {
    let (site, _worker) = site_with_letters().await;
    let asked = json!({ "all": true, "dry_run": true, "profile": "better" });
    let tally = site.post("/v1/dead-letters/replay", asked).await.expect(200);
    assert_eq!(fields(&tally, "matched affected"), json!([4, 3]));
    assert_eq!(tally["skipped"].as_object().unwrap().values().collect::<Vec<_>>(), [1]);
    assert_eq!(fields(&tally["estimate"], "judges calls"), json!([["openai:better"], 3]));
    assert!(tally["estimate"]["cost_usd"].as_f64().unwrap() > 0.0);

    let unpriced = site.post("/v1/dead-letters/replay?id=a", json!({ "dry_run": true })).await;
    assert_eq!(fields(&unpriced.expect(200)["estimate"], "calls cost_usd"), json!([1, null]));
    assert_eq!(each(&site.all("/v1/dead-letters/summary?").await, "count"), json!([3, 1]));
}

#[tokio::test]
async fn replay_and_discard_reach_only_what_the_filter_and_limit_select() {
    let (site, _worker) = site_with_letters().await;
    site.post("/v1/dead-letters/discard", "").await.expect(400);
    site.post("/v1/dead-letters/discard?id=a", json!({ "dryrun": true })).await.expect(400);

    let two = json!({ "limit": 2, "profile": "better" });
    let replayed = site.post("/v1/dead-letters/replay?reason=refused", two).await.expect(200);
    assert_eq!(replayed["affected"], 2);
    let reports = site.reports(4).await;
    let mended = reports.iter().filter(|it| fields(it, "verdict revision") == json!(["pass", 2]));
    assert_eq!(mended.count(), 2);

    let discarded = site.post("/v1/dead-letters/discard?reason=refused&batch=june", "").await;
    assert_eq!(discarded.expect(200)["affected"], 1);
    assert_eq!(each(&site.all("/v1/dead-letters?").await, "id"), json!(["blank"]));
}

#[tokio::test]
async fn one_letter_has_what_came_and_each_reply_with_its_errors() {
    let site = Site::new("").await;
    let _worker = site.worker("").await;
    site.check(text_job("a", "A garble.")).await;
    site.amqp().await.publish_bytes(*b"\xff\xfe", Default::default()).await;
    site.until_count("SELECT count(*) FROM dead_letters", 2).await;

    let letters = site.all("/v1/dead-letters?").await;
    let path = |at: usize| format!("/v1/dead-letters/{}", letters[at]["letter"].as_str().unwrap());
    let garbled = site.get(&path(0)).await.expect(200);
    let calls = garbled["calls"].as_array().unwrap();
    assert_eq!(each(calls, "reply"), json!(vec!["I read: A garble."; 3]));
    assert!(calls.iter().all(|call| call["errors"][0].is_string()));
    assert_eq!(
        fields(&site.get(&path(1)).await.expect(200), "body body_base64"),
        json!([null, "//4="])
    );
}
