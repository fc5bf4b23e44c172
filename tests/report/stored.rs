//! A batch's stored sums, its cost, and its export as a spreadsheet.

use serde_json::{Value, json};

use super::areas;
use crate::server::site::{BETTER, Site, each, fields, text_job};
use crate::support::{job, with};

/// Has the next jobs begin another of the parts in which reports are summed.
const NEXT_PART: &str = "SELECT setval('jobs_job_seq', nextval('jobs_job_seq') + 8192)";

async fn assert_same_as_its_export(site: &Site) {
    site.write("a.jsonl", site.ok("export --batch a").await);
    for options in ["", "--by area", "--by late --worst 30", "--by day", "--by metadata.model"] {
        let of_batch = site.json(&format!("report a {options}")).await;
        assert_eq!(of_batch, site.json(&format!("report a.jsonl {options}")).await, "{options}");
    }
}

#[tokio::test]
async fn stored_sums_follow_new_jobs_decisions_replays_and_erasing() {
    let site = Site::new(BETTER).await;
    let _worker = site.worker("").await;
    site.submit(&areas("first", [8, 1]), "--batch a").await;
    site.execute(NEXT_PART).await;
    let secret = json!({"late": "Zanzibar", "owner": "zed"});
    let later = [
        with(job("late"), json!({"late": "yes"})),
        with(job("own"), secret),
        text_job("dead", "A taboo."),
    ];
    site.submit(&later, "--batch a").await;
    site.reports(83).await;
    assert_same_as_its_export(&site).await;
    assert_eq!(site.count("SELECT count(DISTINCT part) FROM summaries").await, 2);
    let holds_secret = "SELECT count(*) FROM summaries WHERE counts LIKE '%Zanzibar%'";
    assert_eq!(site.count(holds_secret).await, 1);

    // With no server, only `erase` itself can clear the sums.
    site.server.signal("KILL");
    site.ok("erase --owner zed").await;
    assert_eq!(site.count(holds_secret).await, 0);
    site.ok("review approve first-billing-0").await;
    site.submit(&areas("more", [3, 3]), "--batch a").await;
    site.reports(163).await;
    assert_same_as_its_export(&site).await;

    site.ok("dlq replay --all --profile better").await;
    site.until_count("SELECT count(*) FROM reports WHERE state = 'done'", 163).await;
    assert_eq!(fields(&site.json("report a").await[0], "jobs dead erased"), json!([163, 0, 1]));
}

#[tokio::test]
async fn a_report_waits_for_no_job_that_is_being_ended_and_then_does_not_miss_it() {
    let site = Site::new("").await;
    let _worker = site.worker("").await;
    site.submit(&areas("a", [0, 0]), "--batch a").await;
    site.reports(80).await;
    let mut slow = site.database.begin().await.unwrap();
    let block = r#"UPDATE reports SET report = replace(report::text, '"verdict":"pass"', '"verdict":"block"')::json
                   WHERE job = (SELECT min(job) FROM reports)"#;
    sqlx::query(block).execute(&mut *slow).await.unwrap();
    site.ok("review approve a-returns-30").await;
    assert_eq!(site.json("report a").await[0]["verdicts"]["block"], 0);
    slow.commit().await.unwrap();
    assert_eq!(site.json("report a").await[0]["verdicts"]["block"], 1);
}

#[tokio::test]
async fn a_cancelled_batch_has_one_cost_on_every_page() {
    let (judge, gate) = crate::fleet::gated_judge().await;
    let site = Site::judged_by(judge, BETTER, "").await;
    site.submit(&areas("a", [0, 0]), "--batch a --profile better").await;
    let _worker = site.worker("--concurrency 2").await;
    site.judge.wait_for_calls(2).await;
    site.ok("batch cancel a").await;
    gate.open();
    site.until_count("SELECT count(*) FROM calls", 2).await;

    let billed = site.status("a").await["cost_usd"].take();

    assert!(billed.as_f64() > Some(0.0));
    assert_eq!(
        fields(&site.json("report a").await[0], "cost_usd unreported_cost_usd"),
        json!([billed, billed])
    );
    let shown = format!("${:.4}", billed.as_f64().unwrap());
    let session = site.sign_in(&site.token).await;
    for page in ["/", "/batches", "/batch?batch=a", "/batch/report?batch=a"] {
        assert!(session.get(page).await.text.contains(&format!(">{shown}<")), "{page}");
    }
    for command in ["status a", "report a"] {
        assert!(site.ok(command).await.contains(&shown), "{command}");
    }
}

#[tokio::test]
async fn a_spreadsheet_has_the_corpus_columns_and_gives_the_same_figures() {
    let site = Site::new("").await;
    let _worker = site.worker("").await;
    let mut rows = areas("a", [2, 9]);
    rows.push(with(job("=odd"), json!({"area": "=x", "verdict": "theirs", "=late": -3})));
    rows.push(text_job("dead", "A taboo."));
    site.submit(&rows, "--batch a").await;
    site.reports(82).await;
    site.ok("review reject a-billing-30").await;
    site.ok("erase --id a-returns-31").await;

    site.write("a.csv", site.ok("export --format csv").await);

    let sheet = crate::spot_check::cells(&site, "a.csv");
    assert_eq!(sheet[0][33..], ["'=late", "area", "fields.verdict", "metadata.model"]);
    assert_eq!(sheet[81][33..], ["-3", "'=x", "theirs", ""]);
    let mut resaved =
        csv::WriterBuilder::new().delimiter(b';').from_path(site.path("b.csv")).unwrap();
    sheet.iter().for_each(|row| resaved.write_record(row).unwrap());
    drop(resaved);
    let figures = |groups: Vec<Value>| {
        let names =
            "group jobs dead verdicts held_back kinds checked reviewed erased period judges";
        Vec::from_iter(names.split(' ').map(|name| each(&groups, name)))
    };
    for by in ["area", "verdict", "metadata.model", "day"] {
        let expected = figures(site.json(&format!("report a --by {by}")).await);
        for file in ["a.csv", "b.csv"] {
            assert_eq!(
                figures(site.json(&format!("report {file} --by {by}")).await),
                expected,
                "{by}"
            );
        }
    }
}
