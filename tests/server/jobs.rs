//! Submitting over HTTP.

use futures::future::join_all;
use reqwest::Method;
use serde_json::json;

use super::site::{Site, each, fields, send, text_job};
use crate::support::{FAULTY, job, with};

#[tokio::test]
async fn a_wait_that_runs_out_is_a_202_that_may_not_be_served() {
    let site = Site::new("").await;
    let id = "a/b c?é%";
    let answer = site.post("/v1/jobs?wait=0.1", text_job(id, FAULTY)).await;
    assert_eq!(
        fields(&answer.expect(202), "id state serve verdict"),
        json!([id, "queued", false, null])
    );

    let _worker = site.worker("").await;
    let location = answer.headers["location"].to_str().unwrap();
    let report = site.get(&format!("{location}?wait=120")).await.expect(200);
    assert_eq!(fields(&report, "id state verdict serve"), json!([id, "done", "block", false]));
    site.get("/v1/batches/default/jobs/other").await.expect(404);
}

#[tokio::test]
async fn a_job_that_is_waited_for_runs_as_interactive_and_carries_its_trace() {
    let site = Site::new("").await;
    let mut events = site.amqp().await.subscribe("job.#").await;
    let worker = site.worker("").await;
    let trace = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
    let request = site.request(Method::POST, "/v1/jobs?wait=120").header("traceparent", trace);
    assert_eq!(send(request.json(&job(1))).await.expect(200)["serve"], true);

    let (key, event) = events.next().await;
    assert_eq!((&*key, &event["traceparent"]), ("job.done.pass.interactive", &json!(trace)));
    worker.logs(trace).await;
    site.post("/v1/jobs", job(2)).await.expect(202);
    assert_eq!(events.next().await.0, "job.done.pass.bulk");
}

#[tokio::test]
async fn more_callers_can_wait_than_the_database_has_connections() {
    let site = Site::new("").await;
    let waiting = join_all((0..60).map(|number| site.check(job(number % 30))));
    let late_worker = async {
        site.until_count("SELECT count(*) FROM runs", 30).await;
        site.get("/v1/status").await.expect(200);
        site.worker("").await
    };
    let (reports, _worker) = tokio::join!(waiting, late_worker);
    assert!(reports.iter().zip(0..).all(|(report, number)| report["id"] == job(number % 30)["id"]));
    assert_eq!(site.judge.call_count(), 30);
}

#[tokio::test]
async fn stopping_the_server_answers_those_who_wait() {
    let site = Site::new("").await;
    let stop = async {
        site.until_count("SELECT count(*) FROM runs", 1).await;
        site.server.signal("TERM");
    };
    let (answer, ()) = tokio::join!(site.post("/v1/jobs?wait=120", job(1)), stop);
    assert_eq!(answer.expect(202)["serve"], false);
    site.server.wait().await.expect(0);
}

#[tokio::test]
async fn the_same_key_is_the_same_job_unless_its_content_differs() {
    let site = Site::new("").await;
    let _worker = site.worker("").await;
    let report = site.check(job(1)).await;
    assert_eq!(site.check(job(1)).await, report);
    for _ in 0..2 {
        let problem = site.post("/v1/jobs?wait=5", text_job("1", FAULTY)).await.expect(409);
        assert_eq!(problem["reason"], "id_conflict");
    }
    assert_eq!(site.get("/v1/batches/default/jobs/1").await.expect(200), report);
    assert_eq!((site.judge.call_count(), site.all("/v1/dead-letters?").await.len()), (1, 1));
}

#[tokio::test]
async fn requests_past_a_limit_or_out_of_shape_are_refused_with_the_cause() {
    let site = Site::new("limits.job_bytes = 1000").await;
    let good = job(1).to_string();
    for (path, body, status, cause) in [
        ("/v1/jobs", text_job("1", &"x".repeat(8 << 20)).to_string(), 413, "1000 bytes"),
        ("/v1/jobs", "{".into(), 400, "not JSON"),
        ("/v1/jobs", text_job("1", " ").to_string(), 400, "`text`"),
        ("/v1/jobs?wait=121", good.clone(), 400, "`wait`"),
        ("/v1/jobs?wait=-1", good.clone(), 400, "`wait`"),
        ("/v1/jobs?wait=NaN", good.clone(), 400, "`wait`"),
        ("/v1/jobs?wait=soon", good.clone(), 400, "wait"),
        ("/v1/jobs?wiat=1", good.clone(), 400, "wiat"),
        ("/v1/batches/b/jobs", "{}\n".repeat(10_001), 413, "10000 jobs"),
        ("/v1/batches/b/jobs", "\n".into(), 400, "no jobs"),
        ("/v1/batches/%00/jobs", good.clone(), 400, "NUL"),
        ("/v1/batches/b/open", r#"{"budget_usd": 1}"#.into(), 400, "price"),
        ("/v1/batches/b/open", r#"{"profile": "absent"}"#.into(), 400, "absent"),
    ] {
        let problem = site.post(path, body).await.expect(status);
        assert!(problem["detail"].as_str().unwrap().contains(cause), "{path}: {problem}");
    }
    for path in [
        "/v1/events?limit=1001",
        "/v1/reviews?limit=0",
        "/v1/dead-letters?after=x",
        "/v1/dead-letters?reasno=refused",
        "/v1/dead-letters/x",
        "/v1/batches/%00",
    ] {
        site.get(path).await.expect(400);
    }
    assert_eq!(site.count("SELECT count(*) FROM batches").await, 0);
}

#[tokio::test]
async fn bulk_submission_answers_for_each_line_and_can_be_repeated() {
    let site = Site::new("").await;
    let elsewhere = with(job("b"), json!({ "batch": "other" }));
    let body = format!(
        "{}\r\n\nnot json\n{elsewhere}\n{}\n{}",
        job("a"),
        text_job("c", ""),
        text_job("a", FAULTY)
    );
    for first in ["queued", "known"] {
        let receipt = site.post("/v1/batches/june/jobs?seal=true", &body).await.expect(202);
        let lines = receipt["lines"].as_array().unwrap();
        assert_eq!(each(lines, "line"), json!([1, 3, 4, 5, 6]));
        assert_eq!(
            each(lines, "outcome"),
            json!([first, "rejected", first, "rejected", "rejected"])
        );
        assert_eq!(lines[4]["error"]["reason"], "id_conflict");
    }
    assert_eq!(site.all("/v1/dead-letters?").await.len(), 3);

    let _worker = site.worker("").await;
    site.event("batch.done", 1).await;
    let reports = site.all("/v1/batches/june/jobs?").await;
    let count = |state| reports.iter().filter(|report| report["state"] == state).count();
    assert_eq!((reports.len(), count("done"), count("dead")), (4, 2, 2));
}
