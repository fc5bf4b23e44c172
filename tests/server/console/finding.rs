//! Finding a job, and finding one's way on its page.

use serde_json::json;
use veriqueue_testkit::{Call, ScriptedJudge, ScriptedReply};

use crate::server::browser::{Browser, ENTER, LEFT, RIGHT};
use crate::server::site::Site;
use crate::support::{job, with};

#[tokio::test]
async fn search_takes_a_part_of_an_id_in_any_case_and_a_generation_id() {
    let site = Site::new("").await;
    let generated = with(job("other"), json!({ "generation_id": "chatcmpl-Xy7" }));
    site.submit(&[job("Ticket-É(17)"), job("ticket-18"), generated], "").await;
    let browser = Browser::signed_in(&site, "/").await;

    for (words, found) in [
        ("TICKET-", &["Ticket-É(17)", "ticket-18"][..]),
        ("é(1", &["Ticket-É(17)"]),
        ("chatcmpl-xy7", &["other"]),
        ("t.*8", &[]),
    ] {
        browser.fill("[name=id]", &format!("{words}\n")).await;
        browser.shows("h1", &format!("“{words}”")).await;
        assert_eq!(browser.texts("#found a bdi + bdi").await, found);
        browser.inspect(&format!("search-{}", found.len())).await;
    }
}

#[tokio::test]
async fn a_texts_page_shows_its_columns() {
    let site = Site::new("").await;
    let _worker = site.worker("").await;
    let columns = json!({
        "locale": "<u>de</u>", "turns": 3, "generation_id": "gen-1", "metadata": { "team": "billing" },
    });
    site.check(with(job("a"), columns)).await;

    let browser = Browser::signed_in(&site, "/job?batch=default&id=a").await;

    assert_eq!(
        browser.texts("#columns dt").await,
        ["generation_id", "locale", "turns", "metadata.team"]
    );
    assert_eq!(browser.texts("#columns dd").await, ["gen-1", "<u>de</u>", "3", "billing"]);
    browser.inspect("columns").await;
}

fn faults_the_odd_ones(call: &Call) -> ScriptedReply {
    match call.check() {
        "grounding" => {
            ScriptedReply::json(&call.grounding_json(|text| match text.contains("Odd") {
                true => ("HIGH_RISK", Some("Crates ship.")),
                false => ("UNVERIFIABLE", Some("Crates ship.")),
            }))
        }
        _ => call.clean(),
    }
}

/// Checks that this finding is the current one, and that both it and its place are on the screen.
async fn assert_in_view(browser: &Browser, number: usize) {
    browser.shows(&format!("#finding-{number}.current"), "").await;
    let script = format!(
        "const floor = document.querySelector('.decision').getBoundingClientRect().top;
         return ['#finding-{number} h3', '#place-{number}'].map((selector) => {{
             const element = document.querySelector(selector);
             const {{ x, y, height, bottom }} = element.getBoundingClientRect();
             return bottom <= floor && element.contains(document.elementFromPoint(x + 3, y + height / 2));
         }})"
    );
    assert_eq!(browser.evaluate(&script).await, json!([true, true]), "finding {number}");
}

#[tokio::test]
async fn on_a_long_text_a_finding_stays_beside_its_place_and_the_arrows_step_through_them() {
    let site = Site::judged_by(ScriptedJudge::start(faults_the_odd_ones).await, "", "").await;
    let _worker = site.worker("").await;
    let sentence = |number| {
        let kind = if number % 20 == 0 { "Odd" } else { "Plain" };
        format!("{kind} crate {number} is red{}.\n\n", " and heavy".repeat(8))
    };
    let text = String::from_iter((1..=40).map(sentence));
    site.check(json!({ "id": "long", "text": text, "evidence": "Crates ship." })).await;
    let browser = Browser::signed_in(&site, "/job?batch=default&id=long").await;

    for width in [375, 1360] {
        browser.resize(width).await;
        browser.open("/job?batch=default&id=long").await;
        // WebDriver would scroll it only as far as the bottom edge, under the buttons.
        browser
            .evaluate("document.querySelector('#finding-20').scrollIntoView({block: 'center'})")
            .await;
        browser.click("#finding-20 .place").await;
        assert_in_view(&browser, 20).await;
        // The critical findings come first, so the third is at the top of the text.
        for (key, number) in [(RIGHT, 40), (RIGHT, 1), (LEFT, 40)] {
            browser.press(key).await;
            assert_in_view(&browser, number).await;
        }
    }
    browser.inspect("finding-in-view").await;

    browser.press(&format!("r{RIGHT}{ENTER}")).await;
    browser.shows("#decided", "rejected").await;
}
