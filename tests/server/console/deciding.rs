//! No text is decided unseen or by accident, and no decision is lost sight of.

use serde_json::json;
use veriqueue_testkit::{Call, ScriptedJudge, ScriptedReply};

use crate::server::browser::{Browser, DOWN, ENTER, ESCAPE};
use crate::server::site::{Site, each, text_job};
use crate::support::{FAULTY, job, until};

async fn queue_of(count: usize) -> Site {
    let site = Site::new("").await;
    let _worker = site.worker("").await;
    site.submit(&Vec::from_iter((0..count).map(|at| text_job(&format!("t{at}"), FAULTY))), "")
        .await;
    site.reports(count).await;
    site
}

const NOTE: &str = "return document.querySelector('[name=note]').value";

#[tokio::test]
async fn clicks_and_keys_that_run_on_decide_nothing_more_and_a_decision_can_be_undone() {
    let site = queue_of(3).await;
    let browser = Browser::signed_in(&site, "/review/next").await;
    browser.click("[value=approve]").await;
    let confirm = browser.place_of("#confirm").await;
    browser.click_at(&confirm, 1).await;
    browser.shows("#previous", "t0").await;
    for count in [2, 1] {
        browser.click_at(&confirm, count).await;
    }
    browser.open("/review/next?decided_batch=default&decided_id=t0").await;
    browser.press(&format!("aa rare jar{ENTER}")).await;
    assert_eq!(browser.evaluate(NOTE).await, "aa rare jar\n");
    browser.inspect("decided").await;
    assert_eq!(each(&site.reports(3).await, "serve"), json!([true, false, false]));

    browser.click("#previous button").await;
    browser.shows("#undone", "undone").await;
    assert_eq!(browser.texts("#job-id, #serve").await, ["t0", "no"]);
    assert_eq!(site.json("review list").await.len(), 3);
}

#[tokio::test]
async fn typing_a_note_chooses_nothing_and_loses_no_letter() {
    let site = queue_of(2).await;
    let browser = Browser::signed_in(&site, "/review/next").await;
    browser.shows("#job-id", "t0").await;
    for note in ["An invented price", "just wrong", "A rare case", "No refund", "ra"] {
        browser.fill("[name=note]", "").await;
        browser.evaluate("document.activeElement.blur()").await;

        browser.press(note).await;

        assert_eq!(browser.evaluate(NOTE).await, note);
        assert_eq!(browser.texts(".choice :checked").await, [""; 0], "{note}");
    }

    browser.press(&format!("{ESCAPE}r {ENTER}")).await;
    browser.shows("#previous", "rejected").await;
    browser.click("#previous button").await;
    browser.shows("#undone", "undone").await;
    assert_eq!(browser.evaluate(NOTE).await, "ra");

    browser.open("/review/next").await;
    browser.shows("#job-id", "t0").await;
    browser.press(&format!("j{ENTER}")).await;
    browser.shows("#job-id", "t1").await;
}

#[tokio::test]
async fn an_unsent_note_does_not_pass_to_the_next_person() {
    let site = queue_of(1).await;
    let browser = Browser::signed_in(&site, "/job?batch=default&id=t0").await;
    browser.fill("[name=note]", "private").await;
    browser.click("[value=reject]").await;
    site.execute("DELETE FROM sessions").await;
    browser.click("#confirm").await;
    browser.shows("[role=alert]", "nothing was changed").await;

    browser.sign_in(&site.token_for("review").await).await;

    browser.shows("#job-id", "t0").await;
    assert_eq!(browser.evaluate(NOTE).await, "");
}

#[tokio::test]
async fn two_reviewers_are_given_different_texts() {
    let site = queue_of(3).await;
    let first = Browser::signed_in(&site, "/review").await;
    let second = Browser::signed_in(&site, "/review").await;
    for (browser, id) in [(&first, "t0"), (&second, "t1")] {
        browser.press("j").await;
        browser.shows("#job-id", id).await;
    }
    first.press(&format!("r{ENTER}")).await;
    first.shows("#job-id", "t2").await;
    first.open("/job?batch=default&id=t1").await;
    first.shows("#rival", "has this text open").await;
}

#[tokio::test]
async fn a_note_outlasts_a_lapsed_sign_in() {
    let site = queue_of(1).await;
    let browser = Browser::signed_in(&site, "/job?batch=default&id=t0").await;
    browser.fill("[name=note]", "two plans").await;
    browser.click("[value=approve]").await;
    site.execute("DELETE FROM sessions").await;
    browser.click("#confirm").await;
    browser.shows("[role=alert]", "nothing was changed").await;
    browser.sign_in(&site.token).await;
    browser.shows("#job-id", "t0").await;
    assert_eq!(browser.evaluate(NOTE).await, "two plans");
    assert_eq!(site.reports(1).await[0]["serve"], false);
}

#[tokio::test]
async fn an_unchecked_text_never_reads_as_clean() {
    let site = Site::new("").await;
    site.submit(&[job("a")], "--batch stopped").await;
    site.ok("batch cancel stopped").await;
    let _worker = site.worker("").await;
    site.check(text_job("b", "A taboo.")).await;
    let browser = Browser::signed_in(&site, "/").await;
    for id in ["a", "b"] {
        browser.open(&format!("/job?id={id}")).await;
        browser.shows(".choice", "not fully checked").await;
        assert!(!browser.texts("main").await[0].contains("no fault"));
    }
    browser.shows(".attempt .errors", "declined").await;
    browser.inspect("unchecked").await;
}

fn worst_last(call: &Call) -> ScriptedReply {
    match call.check() {
        "grounding" => {
            ScriptedReply::json(&call.grounding_json(|text| match text.contains("Lastly") {
                true => ("HIGH_RISK", Some("Crates ship.")),
                false => ("UNVERIFIABLE", Some("Crates ship.")),
            }))
        }
        _ if call.text().contains('$') => call.faulty(),
        _ => call.clean(),
    }
}

#[tokio::test]
async fn the_worst_finding_comes_first_and_can_be_found_marked_and_filtered_by() {
    let site = Site::judged_by(ScriptedJudge::start(worst_last).await, "", "").await;
    let _worker = site.worker("").await;
    let text =
        String::from_iter((0..210).map(|at| format!("Crate {at} is red. "))) + "Lastly none ships.";
    site.check(json!({ "id": "long", "text": text, "evidence": "Crates ship." })).await;
    site.check(json!({ "id": "mild", "text": "It is red.", "evidence": "Crates ship." })).await;
    site.check(text_job("torn", FAULTY)).await;
    let browser = Browser::signed_in(&site, "/review?check=grounding&severity=critical").await;
    browser.shows("h1", "1 job to review of 3").await;
    browser.shows("#queue", "Lastly none ships.").await;
    browser.click("#queue a").await;
    browser.shows("h2", "211 findings").await;
    assert!(browser.texts(".finding").await[0].contains("Lastly"));
    assert_eq!(browser.texts("#text mark.critical").await, ["Lastly none ships."]);
    browser.click(".finding .place").await;
    assert_eq!(
        browser.evaluate("return document.querySelector('#text :target').id").await,
        "place-211"
    );

    browser.click(".finding [value=false]").await;
    browser.shows("#finding-211", "marked it wrong").await;
    browser.inspect("marked").await;
    for id in ["long", "torn"] {
        site.ok(&format!("review reject {id}")).await;
    }
    let export =
        browser.evaluate("return new URL(document.querySelector('#list').href).search").await;
    let export = site
        .sign_in(&site.token)
        .await
        .get(&format!("/review/export{}", export.as_str().unwrap()))
        .await;
    assert_eq!(export.expect(200)["expected"]["spans"].as_array().unwrap().len(), 210);
}

#[tokio::test]
async fn many_jobs_are_closed_at_once_and_none_is_served_for_it() {
    let site = queue_of(51).await;
    let browser = Browser::signed_in(&site, "/review?batch=default+").await;
    browser.shows("#later", "").await;
    browser.click("[name=job]").await;
    browser.click("#close-ticked").await;
    browser.shows("h1", "50 jobs").await;
    assert_eq!(browser.texts("#later").await, [""; 0]);
    let _worker = site.worker("").await;
    site.check(text_job("unseen", FAULTY)).await;
    browser.click("#offer-all").await;
    browser.click("#close-all").await;
    browser.shows("#closed", "50 jobs closed").await;
    browser.inspect("closed").await;
    assert_eq!(each(&site.json("review list").await, "id"), json!(["unseen"]));
    assert!(site.reports(52).await.iter().all(|report| report["serve"] == false));

    site.ok("review reject t7").await;
    browser.click("#closed button").await;
    until("they are back", async || (site.json("review list").await.len() == 50).then_some(()))
        .await;
}

#[tokio::test]
async fn an_arrow_changes_no_choice_and_a_text_below_the_fold_cannot_be_chosen() {
    let site = queue_of(1).await;
    let _worker = site.worker("").await;
    site.check(json!({ "id": "low", "text": FAULTY, "question": "Why? ".repeat(1000) })).await;
    let browser = Browser::signed_in(&site, "/job?batch=default&id=low").await;
    browser.press(&format!("a{ENTER}")).await;
    assert_eq!(browser.texts(".choice :checked").await, [""; 0]);

    browser.press(&format!("wrong price{ESCAPE}r{DOWN}{ENTER}")).await;
    browser.shows("#decided", "wrong price").await;
    assert_eq!(site.json("review export").await[0]["review"]["decision"], "reject");
    assert_eq!(browser.evaluate(NOTE).await, "");
}

#[tokio::test]
async fn start_says_who_holds_the_last_text_and_signing_out_frees_it() {
    let site = queue_of(1).await;
    let holder = site.sign_in(&site.token_for("review").await).await;
    holder.get("/review/next").await;
    let browser = Browser::signed_in(&site, "/review").await;

    browser.press("j").await;

    browser.shows("#held", "a-review opened the rest").await;
    browser.inspect("held").await;
    holder.post("/sign-out", &[]).await;
    browser.press("j").await;
    browser.shows("#job-id", "t0").await;
}

#[tokio::test]
async fn a_failure_of_the_database_on_confirm_says_what_became_of_the_decision() {
    let site = queue_of(2).await;
    site.execute(
        "CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql
         AS $$ BEGIN RAISE 'out of memory' USING ERRCODE = '53200'; END $$",
    )
    .await;
    let browser = Browser::signed_in(&site, "/review/next").await;
    browser.fill("[name=note]", "two plans").await;
    let confirm_during = async |fault: &str, cure: &str, words: &str| {
        browser.click("[value=reject]").await;
        site.execute(fault).await;
        browser.click("#confirm").await;
        browser.shows("#consequence", words).await;
        browser.inspect("unavailable").await;
        site.execute(cure).await;
        browser.click("#back").await;
        browser.shows("#job-id", "t0").await;
    };
    let fail_on =
        |table| format!("CREATE TRIGGER fail BEFORE INSERT ON {table} EXECUTE FUNCTION fail()");

    let hide_sessions = "ALTER TABLE sessions RENAME TO away";
    confirm_during(hide_sessions, "ALTER TABLE away RENAME TO sessions", "Nothing was stored")
        .await;
    confirm_during(&fail_on("decisions"), "DROP TRIGGER fail ON decisions", "may or may not").await;
    assert_eq!(site.count("SELECT count(*) FROM decisions").await, 0);
    assert_eq!(browser.evaluate(NOTE).await, "two plans");
    confirm_during(&fail_on("viewings"), "DROP TRIGGER fail ON viewings", "decision was stored")
        .await;

    browser.shows("#decided", "two plans").await;
}
