//! From a batch to its texts, and steering it.

use serde_json::json;
use veriqueue_testkit::{Call, ScriptedJudge, ScriptedReply};

use crate::report::areas;
use crate::server::browser::{Browser, ENTER};
use crate::server::site::{BETTER, Site, text_job};
use crate::support::{FAULTY, job, jobs, with};

#[tokio::test]
async fn a_lead_goes_from_a_batch_to_its_worst_group_to_a_text_decides_it_and_undoes_that() {
    let site = Site::new("").await;
    let _worker = site.worker("").await;
    site.submit(&areas("old", [2, 2]), "--batch may").await;
    site.submit(&areas("new", [2, 20]), "--batch june").await;
    site.reports(160).await;
    site.execute("INSERT INTO batches (name) SELECT 'later-' || generate_series(1, 50)").await;
    let browser = Browser::signed_in(&site, "/batches").await;
    browser.click("#later").await;
    browser.shows("#batches", "june").await;
    browser.inspect("batches").await;
    browser.click("#batches a").await;
    browser.click("[name=by] [value=area]").await;
    browser.fill("[name=compare]", "may \n").await;
    browser.shows("#change", "worse").await;
    assert_eq!(browser.texts("#groups .badge").await, ["worse", "within noise"]);
    browser.inspect("batch").await;

    browser.click("#groups a").await;
    browser.shows("h1", "returns").await;
    assert_eq!(browser.texts("#jobs a").await.len(), 20);
    browser.inspect("jobs").await;
    browser.click("#jobs a").await;
    browser.shows("#job-id", "new-returns-0").await;
    browser.press(&format!("a{ENTER}")).await;
    browser.shows("#decided", "approved").await;
    browser.click("#list").await;
    browser.click("[name=decision] :nth-child(4)").await;
    browser.click("#filter").await;
    browser.shows("[name=decision] [selected]", "approved").await;
    assert_eq!(browser.texts("#jobs a").await, ["new-returns-0"]);
    browser.click("#jobs a").await;
    browser.click("#decided button").await;
    browser.shows("#undone", "").await;
    assert_eq!(site.json("show new-returns-0").await[0]["serve"], false);

    site.ok("report june --by area --compare may --html page.html").await;
    browser.open_file(&site.path("page.html")).await;
    browser.shows(".example mark", "Returns are free").await;
    assert_eq!(browser.texts("a, script, link, img").await, [""; 0]);
    browser.inspect("report").await;
}

#[tokio::test]
async fn search_shows_every_batch_that_has_the_id() {
    let site = Site::new("").await;
    let _worker = site.worker("").await;
    site.check(with(text_job("a/1", FAULTY), json!({ "batch": "x/y" }))).await;
    site.check(job("a/1")).await;
    let browser = Browser::signed_in(&site, "/").await;
    browser.fill("[name=id]", " a/1 \n").await;
    browser.shows("h1", "2 jobs").await;
    assert_eq!(browser.texts("#found td:nth-child(2) .badge").await, ["pass", "block"]);
    browser.inspect("search").await;
    browser.fill("[name=id]", "x/y / a/1\n").await;
    browser.shows("h1", "a/1 block").await;
    browser.open("/no/such/page").await;
    browser.shows("nav", "Batches").await;
}

#[tokio::test]
async fn resume_asks_for_a_budget_that_is_spent_and_never_undoes_a_cancel() {
    let site = Site::new(BETTER).await;
    site.submit(&jobs("s", 2), "--batch stale").await;
    site.ok("batch pause stale").await;
    let _worker = site.worker("").await;
    let browser = Browser::signed_in(&site, "/batch?batch=stale").await;
    site.ok("batch cancel stale").await;
    browser.click("#batches button").await;
    browser.shows("[role=alert]", "cancelled").await;
    assert_eq!(site.status("stale").await["state"], "cancelled");

    site.submit(&jobs("p", 2), "--batch poor --profile better --budget 0.001").await;
    site.event("batch.paused", 2).await;
    browser.open("/batches?name=POOR").await;
    browser.inspect("budget").await;
    browser.fill("[name=budget_usd]", "0.001\n").await;
    browser.shows("[role=alert]", "give a higher total").await;
    browser.click("#back").await;
    browser.fill("[name=budget_usd]", "5\n").await;
    browser.shows("#batches", "2 of 2").await;
}

#[tokio::test]
async fn the_time_left_leaves_out_a_pause() {
    let site = Site::new("").await;
    let worker = site.worker("").await;
    site.submit(&jobs("a", 2), "--batch slow").await;
    site.reports(2).await;
    worker.kill().await;
    site.submit(&jobs("b", 2), "--batch slow").await;
    assert!(site.status("slow").await["seconds_left"].is_number());
    site.ok("batch pause slow").await;
    site.ok("batch resume slow").await;
    assert!(site.status("slow").await["seconds_left"].is_null());
}

fn refuses_drift_until_replayed(call: &Call) -> ScriptedReply {
    match call.check() {
        "drift" if call.model != "better" => ScriptedReply::refusal(),
        "contradiction" if call.text().contains('$') => call.faulty(),
        _ => call.clean(),
    }
}

#[tokio::test]
async fn the_charts_count_a_replayed_finding_once_and_show_a_rare_type_that_is_always_flagged() {
    let site =
        Site::judged_by(ScriptedJudge::start(refuses_drift_until_replayed).await, BETTER, "").await;
    let _worker = site.worker("").await;
    let typed = |at: usize| {
        with(job(at), json!({ "content_type": format!("common {}", (at % 50).min(7)) }))
    };
    site.submit(&Vec::from_iter((0..250).map(typed)), "").await;
    let history = json!([{ "role": "assistant", "content": "Hello." }]);
    let rare = json!({ "id": "rare", "text": FAULTY, "history": history, "content_type": "rare" });
    assert_eq!(site.check(rare).await["findings"].as_array().unwrap().len(), 1);
    let read_all = "SELECT count(*) FROM events, watch WHERE event > after_event";
    site.until_count(read_all, 0).await;
    let browser = Browser::signed_in(&site, "/").await;
    browser.shows(".legend .critical", "critical 1").await;

    site.ok("dlq replay --all --profile better").await;
    site.until_count("SELECT count(*) FROM reports WHERE state = 'done'", 251).await;
    site.until_count(read_all, 0).await;
    browser.open("/").await;
    browser.shows(".charts .legend", "rare 100.0%").await;
    assert_eq!(browser.texts(".legend .critical").await, ["critical 1"]);
}
