//! The blind queue.

use serde_json::json;

use crate::server::browser::{Browser, ENTER, ESCAPE};
use crate::server::site::{Site, text_job};
use crate::support::{until, with};

async fn shown_text(browser: &Browser) -> String {
    until("a text is shown", async || browser.texts("#text .prose").await.pop()).await
}

#[tokio::test]
async fn a_reviewer_labels_a_draw_blind_by_keyboard_and_sees_the_interval_narrow() {
    let site = Site::new("").await;
    let _worker = site.worker("").await;
    let row = |at: usize| {
        let price = if at < 3 { "They cost $6." } else { "They take a week." };
        let sources = json!({"question": "Are returns free?", "evidence": ["Returns are free, and take a week."]});
        with(
            text_job(&at.to_string(), &format!("Returns are <b>free</b> for order {at}. {price}")),
            sources,
        )
    };
    site.submit(&Vec::from_iter((0..30).map(row)), "--batch june").await;
    site.reports(30).await;
    site.ok("spot-check june --size 8").await;
    let browser = Browser::signed_in(&site, "/batch?batch=june").await;
    browser.shows("#true-rate", "until people label some of the 8").await;
    browser.click("#true-rate a").await;
    browser.shows("#draws", "0 of 8").await;
    browser.inspect("spot-checks").await;
    browser.press("j").await;
    browser.shows("#progress", "could still be anything").await;
    let first = shown_text(&browser).await;
    let labels = "SELECT count(is_faulty) FROM drawn_texts";

    browser.click("[name=id]").await;
    browser.press(&format!("any jay{ESCAPE}{ENTER}")).await;
    assert_eq!(browser.evaluate("return document.querySelector(':checked')").await, json!(null));
    assert_eq!((shown_text(&browser).await, site.count(labels).await), (first.clone(), 0));

    browser.press(&format!("y{ENTER}")).await;
    browser.shows("#previous", "last text faulty").await;
    browser.click("#previous button").await;
    browser.shows("#previous", "taken back").await;
    assert_eq!((shown_text(&browser).await, site.count(labels).await), (first.clone(), 0));
    browser.press("j").await;
    until("it is skipped", async || (shown_text(&browser).await != first).then_some(())).await;

    let mut widths = Vec::new();
    for labelled in 1..=8 {
        let text = shown_text(&browser).await;
        assert_eq!(browser.texts("main .badge, main mark, main a[href^='/job']").await, [""; 0]);
        browser.press(&format!("{}{ENTER}", if text.contains('$') { 'y' } else { 'n' })).await;
        browser.shows("#progress", &format!("{labelled} of 8 labelled")).await;
        let width =
            "return parseFloat(document.querySelector('#progress rect').getAttribute('width'))";
        widths.push(browser.evaluate(width).await.as_f64().unwrap());
        if labelled == 5 {
            browser.inspect("spot-check").await;
        }
    }
    assert!(widths[0] > 85.0 && widths[7] < 50.0, "{widths:?}");
    browser.click("#finished a").await;
    browser.shows("#true-rate h2", "Faulty texts: 10.0%").await;
    browser.shows("#true-rate", "8 by ana").await;
    browser.inspect("true-rate").await;
}

#[tokio::test]
async fn of_two_who_label_one_text_the_first_stands() {
    let site = Site::new("").await;
    let _worker = site.worker("").await;
    site.check(text_job("a", "It is blue.")).await;
    site.ok("spot-check default --out sheet.csv").await;
    let ticket = crate::spot_check::cells(&site, "sheet.csv").remove(1).remove(7);
    let text = format!("?draw={}&ticket={ticket}", ticket.rsplit_once('-').unwrap().0);
    let first = site.sign_in(&site.token).await;
    let second = site.sign_in(&site.token_for("review").await).await;

    first.post(&format!("/spot-check/text{text}"), &[("faulty", "true")]).await;
    let late = second.post(&format!("/spot-check/text{text}"), &[("faulty", "false")]).await;

    let next = second.get(late.headers["location"].to_str().unwrap()).await;
    assert!(next.text.contains("their label stands"));
    assert_eq!(second.post(&format!("/spot-check/undo{text}"), &[]).await.status, 409);
    assert_eq!(site.json("report default").await[0]["faulty"]["rate"], 1.0);
}
