//! Steering batches and reading events over HTTP.

use serde_json::json;

use super::site::{BETTER, Site, each, fields, text_job};
use crate::support::{FAULTY, job, jobs, with};

#[tokio::test]
async fn a_batch_can_be_paused_resumed_and_cancelled_and_each_is_audited() {
    let site = Site::new("").await;
    site.submit(&jobs("j", 3), "--batch june").await;
    for (action, state) in [("pause", "paused"), ("resume", "active"), ("cancel", "cancelled")] {
        let batch = site.post(&format!("/v1/batches/june/{action}"), "").await.expect(200);
        assert_eq!(batch["state"], state);
        site.post(&format!("/v1/batches/july/{action}"), "").await.expect(404);
    }
    assert_eq!(site.get("/v1/batches/june").await.expect(200)["cancelled"], 3);
    assert_eq!(site.count("SELECT count(*) FROM actions WHERE actor = 'ana'").await, 3);
    site.post("/v1/batches/june/jobs", job(9)).await.expect(409);
}

#[tokio::test]
async fn a_recheck_under_another_profile_shows_which_verdicts_changed() {
    let site = Site::new(BETTER).await;
    let _worker = site.worker("").await;
    site.submit(&[job("a"), text_job("b", FAULTY)], "--batch old").await;
    let plan = json!({ "as": "new", "profile": "better", "budget_usd": 5 });
    let new = site.post("/v1/batches/old/recheck", plan).await.expect(200);
    assert_eq!(fields(&new, "batch total budget_usd"), json!(["new", 2, 5.0]));
    site.reports(4).await;

    let changes = site.all("/v1/batches/old/diff/new?").await;
    assert_eq!(changes, [json!({ "id": "b", "a": "block", "b": "pass" })]);
    site.post("/v1/batches/empty/open", "").await.expect(200);
    assert_eq!(each(&site.all("/v1/batches?").await, "batch"), json!(["empty", "new", "old"]));
}

#[tokio::test]
async fn paging_through_events_misses_none_and_goes_on_from_the_end() {
    let site = Site::new("").await;
    let _worker = site.worker("").await;
    site.submit(&jobs("j", 6), "").await;
    site.event("batch.done", 1).await;
    assert_eq!(site.all("/v1/events?").await, site.json("events").await);

    let end = site.get("/v1/events").await.expect(200)["next"].clone();
    site.check(json!({ "batch": "later", "id": "last", "text": FAULTY })).await;
    let later = site.get(&format!("/v1/events?after={}", end.as_str().unwrap())).await.expect(200);
    assert_eq!(each(later["items"].as_array().unwrap(), "subject"), json!(["last"]));
}

#[tokio::test]
async fn a_page_of_large_jobs_ends_early_and_the_next_goes_on_from_there() {
    let site = Site::new("").await;
    let padding = json!({"metadata": {"padding": "x".repeat(500_000)}});
    let large = jobs("j", 9).into_iter().map(|job| with(job, padding.clone()));
    site.submit(&Vec::from_iter(large), "").await;
    site.ok("batch cancel default").await;

    let path = "/v1/batches/default/jobs?limit=1000&with_jobs=true";
    let first = site.get(path).await.expect(200);
    assert_eq!(first["items"].as_array().unwrap().len(), 5);
    assert_eq!(first["next"], "j4");
    let second = site.get(&format!("{path}&after=j4")).await.expect(200);

    assert_eq!(each(second["items"].as_array().unwrap(), "id"), json!(["j5", "j6", "j7", "j8"]));
    assert!(second["next"].is_null());
}
