//! Acting on dead letters, and finding out who did.

use serde_json::{Value, json};

use crate::server::browser::Browser;
use crate::server::site::{BETTER, Site, each, fields, text_job};
use crate::support::{job, with};

const EDITED: &str = "return document.querySelector('[name=job]').value";

async fn open_letter(site: &Site, browser: &Browser, id: &str) -> Value {
    let letter = site.json(&format!("dlq show {id}")).await.remove(0)["letter"].take();
    browser.open(&format!("/triage/letter?letter={}", letter.as_str().unwrap())).await;
    letter
}

#[tokio::test]
async fn a_replay_takes_the_typed_profile_counts_once_and_tells_of_a_pause() {
    let site = Site::new(BETTER).await;
    let _worker = site.worker("").await;
    site.submit(&[text_job("a", "A taboo."), text_job("b", "No taboo.")], "--batch night-a").await;
    site.submit(&[text_job("c", "A garble.")], "--batch other").await;
    site.reports(3).await;
    site.ok("batch pause night-a").await;
    site.execute("UPDATE dead_letters SET created_at = now() - interval '2 days'").await;
    let browser = Browser::signed_in(&site, "/triage?hours=24").await;
    browser.shows("#causes", "Show all 3").await;
    browser.click("[name=hours] [value='-24']").await;
    browser.fill("[name=batch]", "night-a \n").await;
    browser.shows("h1", "2 open dead letters of 3").await;

    browser.click("#replay-all").await;
    browser.fill("[name=profile]", "beter").await;
    browser.click("#confirm").await;
    browser.shows("[role=alert]", "Nothing was replayed").await;
    assert!(
        browser.texts(".facts dd").await.iter().any(|it| it.ends_with(" UTC") && !it.contains('.'))
    );
    browser.fill("[name=profile]", "better").await;
    let form =
        browser.evaluate("return document.querySelector('main form').getAttribute('action')").await;
    browser.click("#confirm").await;
    browser.shows(".notice", "is paused, so 2 jobs").await;
    let session = site.sign_in(&site.token).await;
    let again = session.post(form.as_str().unwrap(), &[]).await;
    assert!(
        session
            .get(again.headers["location"].to_str().unwrap())
            .await
            .text
            .contains("2 letters replayed")
    );

    site.ok("batch resume night-a").await;
    browser.shows("#outcome", "pass2").await;
    browser.click("#list").await;
    browser.shows("[name=hours] [selected]", "Older than a day").await;
    browser.click("#closed-letters").await;
    browser.shows("#letters", "replayed by ana").await;
    browser.inspect("closed-letters").await;
}

#[tokio::test]
async fn a_row_is_mended_as_it_is_shown_and_its_letter_leads_to_the_copy() {
    let site = Site::new("").await;
    let _worker = site.worker("").await;
    site.write("rows.csv", "id,reply,facts,stakes\nrow,It takes 9 days.,It takes 3 days.,hihg\n");
    site.ok("submit rows.csv --map text=reply --map evidence=facts").await;
    let ragas = json!({ "id": "ragas", "response": "Yes.", "retrieved_contexts": ["Yes."], "expires_at": "hihg" });
    site.submit(&[ragas], "").await;
    site.submit(&[with(job("typo"), json!({ "profile": "hihg" }))], "").await;
    site.reports(3).await;
    let browser = Browser::signed_in(&site, "/triage").await;
    browser.shows("#causes", "RFC 3339 time").await;

    for (id, right) in [("row", "standard"), ("ragas", "2999-01-01T00:00:00Z"), ("typo", "default")]
    {
        let letter = open_letter(&site, &browser, id).await;
        let shown = browser.evaluate(EDITED).await;
        browser.inspect("restated").await;
        browser.fill("[name=job]", &shown.as_str().unwrap().replace("hihg", right)).await;
        browser.click("#submit-copy").await;
        browser.shows("h1", &format!("{id} pass")).await;
        let closed =
            site.get(&format!("/v1/dead-letters/{}", letter.as_str().unwrap())).await.expect(200);
        assert_eq!(
            fields(&closed, "closed_by closed_as copy_id outcome"),
            json!(["ana", "edit", id, "pass"])
        );
        assert_eq!(browser.texts(".facts").await[0].contains("grounding"), id != "typo");
        assert!(closed["body"].as_str().unwrap().contains("hihg"));
    }
    open_letter(&site, &browser, "row").await;
    browser.click("#state .sequel").await;
    browser.shows("#job-id", "row").await;

    site.ok("erase --id row").await;
    assert_eq!(site.count("SELECT count(restated) FROM dead_letters WHERE id = 'row'").await, 0);
}

#[tokio::test]
async fn a_copy_that_is_refused_says_why_and_changes_nothing() {
    let site = Site::new("").await;
    site.write(
        "ragged.csv",
        "id,evidence,answer\nk,It ships.,It ships today, and costs nothing.\n",
    );
    site.ok("submit ragged.csv --batch ragged").await;
    site.submit(&[job("taken")], "--batch b").await;
    site.post("/v1/batches/b/jobs", text_job("taken", "Another.")).await.expect(202);
    let browser = Browser::signed_in(&site, "/").await;
    browser.open("/triage/letters?batch=ragged").await;
    browser.click("#letters a").await;
    browser.click("#submit-copy").await;
    browser.shows("#complaint", "NOT READ WHOLE").await;
    open_letter(&site, &browser, "taken").await;
    browser.click("#submit-copy").await;
    browser.shows("#complaint", "already has this id").await;
    for (command, complaint) in
        [("batch cancel b", "cancelled"), ("dlq discard taken", "has been closed")]
    {
        site.ok(command).await;
        browser.fill("[name=job]", &job("free").to_string()).await;
        browser.click("#submit-copy").await;
        browser.shows("#complaint", complaint).await;
    }
    assert_eq!(site.count("SELECT count(*) FROM jobs").await, 2);
    let closed = site.all("/v1/dead-letters?state=closed&").await;
    assert_eq!(each(&closed, "closed_as"), json!(["discard"]));
    let actor = closed[0]["closed_by"].as_str().unwrap();
    assert!(site.ok("dlq list --closed").await.contains(&format!("discard by {actor} at 2")));
}

#[tokio::test]
async fn discarding_all_obeys_a_filter_that_is_only_typed_and_says_what_it_covers() {
    let site = Site::new("").await;
    for batch in ["june", "july"] {
        site.post(&format!("/v1/batches/{batch}/jobs"), "no job\nnor this").await.expect(202);
    }
    let browser = Browser::signed_in(&site, "/triage").await;
    browser.inspect("triage-filters").await;
    browser.click("#discard-all").await;
    for words in ["every open letter", "4 invalid_job", "In july, june."] {
        browser.shows("#coverage", words).await;
    }
    browser.inspect("discard-all").await;

    browser.open("/triage").await;
    browser.fill("[name=batch]", "june").await;
    browser.click("#discard-all").await;

    browser.shows("#coverage", "In june.").await;
    browser.click("#confirm").await;
    browser.shows("#discarded", "2 letters").await;
    assert_eq!(each(&site.all("/v1/dead-letters?").await, "batch"), json!(["july", "july"]));
}

#[tokio::test]
async fn a_replays_preview_names_its_letter_and_what_would_hold_it_up() {
    let site = Site::new("").await;
    let worker = site.worker("").await;
    site.check(with(job("typo"), json!({ "profile": "suport", "batch": "june" }))).await;
    site.check(text_job("refused", "A taboo.")).await;
    let browser = Browser::signed_in(&site, "/").await;

    open_letter(&site, &browser, "typo").await;
    browser.click("#replay").await;
    browser.shows(".missing-profile", "suport").await;
    assert_eq!(browser.texts("#coverage dd bdi").await, ["typo", "june"]);
    browser.inspect("missing-profile").await;
    browser.fill("[name=profile]", "default\n").await;
    browser.shows("#estimate", "openai:scripted").await;
    assert_eq!(browser.texts(".notice").await, [""; 0]);

    site.execute(
        "INSERT INTO outages (judge, worker, message) SELECT judge, worker, 'no credit' FROM workers",
    )
    .await;
    browser.open("/triage/replay?id=refused").await;
    browser.shows(".paused-judge", "no credit").await;

    worker.signal("TERM");
    worker.wait().await.expect(0);
    browser.open("/triage/replay?id=refused").await;
    browser.shows("#no-worker", "").await;
    browser.click("#confirm").await;
    browser.shows("#outcome", "unfinished").await;
    browser.shows("#no-worker", "").await;
}

#[tokio::test]
async fn closed_letters_are_counted_newest_first_and_can_be_narrowed_by_who_and_when() {
    let site = Site::new("").await;
    let invalid = |id: String| json!({ "id": id, "stakes": "none" });
    site.submit(&[invalid("recent".into())], "").await;
    site.submit(&Vec::from_iter((0..51).map(|at| invalid(format!("old{at}")))), "--batch old")
        .await;
    site.post("/v1/dead-letters/discard?batch=old", "").await.expect(200);
    site.execute("UPDATE dead_letters SET closed_at = closed_at - interval '2 days'").await;
    site.ok("dlq discard recent").await;
    let browser = Browser::signed_in(&site, "/triage").await;

    browser.click("#closed-letters").await;
    browser.shows("h1", "52 closed letters").await;
    assert_eq!(browser.texts("#letters td:first-child").await[..2], ["recent", "old50"]);
    browser.inspect("closed-filters").await;

    browser.fill("[name=closed_by]", "ana \n").await;
    browser.shows("h1", "51 closed letters").await;
    browser.click("#later").await;
    browser.shows("#letters td", "old0").await;
    assert_eq!(browser.texts("#letters td:first-child").await, ["old0"]);

    browser.fill("[name=closed_by]", "").await;
    browser.click("[name=closed_hours] [value='24']").await;
    browser.click("#filter").await;
    browser.shows("#letters td", "recent").await;
    assert_eq!(browser.texts("h1").await, ["1 closed letter"]);
}
