//! A mended row is the same row: it is read as its file was, and replaces its own dead job.

use serde_json::{Value, json};
use veriqueue_testkit::ScriptedJudge;

use super::site::{Answer, Site, each, fields};
use crate::reading::by_the_figures;
use crate::support::{job, with};

async fn site_with(rows: &str, options: &str) -> Site {
    let site =
        Site::judged_by(ScriptedJudge::start(by_the_figures).await, "limits.job_bytes = 1000", "")
            .await;
    site.write("rows.jsonl", rows);
    site.ok(&format!("submit rows.jsonl {options}")).await;
    site
}

/// The page of the oldest open letter.
async fn first_letter(site: &Site) -> String {
    let letter = site.json("dlq list").await.remove(0);
    format!("/triage/letter?letter={}", letter["letter"].as_str().unwrap())
}

async fn mend(site: &Site, copy: Value) -> Answer {
    let session = site.sign_in(&site.token).await;
    session.post(&first_letter(site).await, &[("job", &copy.to_string())]).await
}

#[track_caller]
fn assert_refused(answer: Answer, why: &str) {
    assert!(answer.status == 400 && answer.text.contains(why), "{}", answer.text);
}

#[tokio::test]
async fn a_broken_row_is_read_with_its_files_options_and_replaces_its_own_dead_job() {
    let rows = r#"{"id": "a", "text": "It takes 3 days.", "policy": "It takes 3 days."}
{"id": "b", "text": "It takes "9" days.", "policy": "It takes 3 days."}
{"text": "It takes 8 days.",}
"#;
    let site = site_with(rows, "--map evidence=policy").await;
    let _worker = site.worker("").await;

    let quoted = json!({"id": "b", "text": "It takes \"9\" days.", "policy": "It takes 3 days."});
    assert_eq!(mend(&site, quoted).await.status, 303);
    assert_eq!(mend(&site, json!({"text": "It takes 8 days."})).await.status, 303);

    let reports = site.reports(3).await;
    assert_eq!(each(&reports, "verdict"), json!(["pass", "block", "review"]));
    assert_eq!(fields(&reports[1], "id revision"), json!(["b", 2]));
    assert!(site.ok("show b").await.contains("edit by ana"));
    let again = site.json("submit rows.jsonl --map evidence=policy").await.remove(0);
    assert_eq!(again["already_there"], 3);
    assert_eq!(fields(&site.status("default").await, "total dead"), json!([3, 0]));
}

#[tokio::test]
async fn a_copy_can_change_neither_another_job_nor_the_text_that_was_sent() {
    let sent = json!({"id": "a", "text": "It takes 9 days.", "evidence": "It takes 3 days."});
    let rows =
        [with(sent.clone(), json!({"stakes": "hihg"})), with(job("b"), json!({"stakes": "hihg"}))];
    let site = site_with(&format!("{}\n{}\n", rows[0], rows[1]), "").await;

    for (change, why) in [
        (json!({"id": "b"}), "already has this id"),
        (json!({"id": "c"}), "must keep that id"),
        (json!({"text": "It takes 3 days."}), "not the one that was sent"),
        (json!({"evidence": null, "checks": ["contradiction"]}), "lost its evidence"),
    ] {
        assert_refused(mend(&site, with(sent.clone(), change)).await, why);
    }

    assert_eq!(fields(&site.status("default").await, "total dead"), json!([2, 2]));
    assert_eq!(mend(&site, sent).await.status, 303);
    let _worker = site.worker("").await;
    let event = site.event("job.done", 1).await;
    assert_eq!(event["data"]["text_sha256"], veriqueue_model::sha256_hex("It takes 9 days."));
}

#[tokio::test]
async fn a_row_that_was_cut_off_says_so_and_cannot_be_shortened() {
    let large =
        json!({"id": "a", "text": "It takes 9 days.", "evidence": "It takes 3 days. ".repeat(99)});
    let site = site_with(&format!("{}\n{large}\n", job("first")), "").await;

    let page = site.sign_in(&site.token).await.get(&first_letter(&site).await).await.text;

    assert!(page.contains("was cut off") && !page.contains("submit-copy"), "{page}");
    assert_refused(mend(&site, json!({"id": "a", "text": "It takes 9 days."})).await, "shortened");
}

#[tokio::test]
async fn a_line_of_a_request_that_was_too_large_is_replayed_once_the_limit_is_raised() {
    let site = site_with(&job("first").to_string(), "").await;
    let large =
        json!({"id": "a", "text": "It takes 9 days.", "evidence": "It takes 3 days. ".repeat(99)});
    site.post("/v1/batches/b/jobs", large).await.expect(202);
    assert!(site.ok("dlq replay --all --json").await.contains("still too large"));

    site.configure("limits.job_bytes = 10000");
    assert_eq!(site.json("dlq replay --all").await[0]["replayed"], 1);

    let _worker = site.worker("").await;
    assert_eq!(fields(&site.reports(2).await[1], "batch id verdict"), json!(["b", "a", "block"]));
}
