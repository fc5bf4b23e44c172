//! A batch's page, and the report that it downloads.

use serde_json::json;
use veriqueue_testkit::{Call, ScriptedJudge, ScriptedReply};

use crate::report::areas;
use crate::server::browser::Browser;
use crate::server::site::{BETTER, Site, text_job};
use crate::support::{FAULTY, job, jobs, with};

#[tokio::test]
async fn a_running_batch_refreshes_and_what_is_half_typed_stays() {
    let site = Site::new(BETTER).await;
    site.submit(&jobs("a", 3), "--batch june").await;
    let browser = Browser::signed_in(&site, "/batch?batch=june").await;
    browser.fill("[name=compare]", "ma").await;
    let _worker = site.worker("").await;
    browser.shows("#verdicts", "3 pass").await;
    let typed = "return document.activeElement.value";
    assert_eq!(browser.evaluate(typed).await, "ma");

    site.submit(&jobs("p", 2), "--batch poor --profile better --budget 0.001").await;
    site.event("batch.paused", 1).await;
    browser.open("/batches").await;
    browser.fill("[name=budget_usd]", "12").await;
    site.submit(&jobs("n", 1), "--batch newer").await;
    browser.shows("#batches", "newer").await;
    browser.press(".5").await;
    assert_eq!(browser.evaluate(typed).await, "12.5");
}

fn finds_faults_and_refuses_drift(call: &Call) -> ScriptedReply {
    match call.check() {
        "drift" => ScriptedReply::refusal(),
        "contradiction" if call.text().contains('$') => call.faulty(),
        _ => call.clean(),
    }
}

#[tokio::test]
async fn each_figure_leads_to_its_own_jobs_and_a_slip_keeps_the_page() {
    let site =
        Site::judged_by(ScriptedJudge::start(finds_faults_and_refuses_drift).await, "", "").await;
    let _worker = site.worker("").await;
    let history = json!({"history": [{"role": "assistant", "content": "Hello."}]});
    let mut rows = jobs("early", 1001);
    rows.push(with(text_job("dead", FAULTY), history));
    rows.push(text_job("other", "It is free. It is $6."));
    rows.push(with(job("last"), json!({"late": "yes"})));
    site.submit(&rows, "--batch june").await;
    site.reports(1004).await;
    site.execute(
        r#"UPDATE reports SET report = regexp_replace(report::text, '"kind":"[^"]*"', '"kind":"OTHER"')::json
           WHERE job = (SELECT job FROM jobs WHERE id = 'other')"#,
    )
    .await;
    let page = "/batch?batch=june";
    let browser = Browser::signed_in(&site, page).await;

    browser.click("#verdicts .block a").await;
    browser.shows("#jobs", "other").await;
    assert_eq!(browser.texts("#jobs td:nth-child(2) .badge").await, ["dead", "block", "block"]);
    browser.open(page).await;
    browser.click("#kinds a[href*=OTHER]").await;
    browser.shows("h1", "OTHER").await;
    assert_eq!(browser.texts("#jobs a").await, ["other"]);

    browser.open(page).await;
    browser.click("[name=by] [value=late]").await;
    browser.fill("[name=compare]", "jnue\n").await;
    browser.shows("[role=alert]", "there is no batch `jnue`").await;
    browser.shows("#groups", "yes").await;
    assert_eq!(
        browser.evaluate("return document.querySelector('[name=compare]').value").await,
        "jnue"
    );
    browser.inspect("typo").await;
}

#[tokio::test]
async fn days_have_a_chart_and_the_report_downloads_by_name_and_fits_a4() {
    let site = Site::new("").await;
    let _worker = site.worker("").await;
    site.submit(&areas("old", [2, 2]), "--batch may").await;
    site.submit(&areas("new", [9, 20]), "--batch juné/1").await;
    site.reports(160).await;
    site.execute("UPDATE reports SET ended_at = '2030-01-01T12:00Z'::timestamptz + job % 10 * interval '2 days'").await;
    let browser = Browser::signed_in(&site, "/batch?batch=jun%C3%A9%2F1").await;
    browser.click("[name=by] [value=day]").await;
    browser.click("#show").await;
    browser.shows("#daily", "2030-01-01").await;
    assert_eq!(browser.texts("#daily rect").await.len(), 10);
    browser.inspect("days").await;

    let session = site.sign_in(&site.token).await;
    let mut downloads = Vec::new();
    for button in ["#download", "#download-unquoted"] {
        let link = browser
            .evaluate(&format!("return document.querySelector('{button}').getAttribute('href')"))
            .await;
        downloads.push(session.get(link.as_str().unwrap()).await);
    }
    let name = r#"attachment; filename="jun__1.html"; filename*=UTF-8''jun%C3%A9%5F1.html"#;
    assert_eq!(downloads[0].headers["content-disposition"], name);
    assert!(
        downloads[0].text.contains("Returns are free")
            && !downloads[1].text.contains("Returns are free")
    );
    browser.click("#groups a").await;
    browser.shows("h1", "2030-01-01").await;
    assert_eq!(browser.texts("#jobs a").await.len(), 2);

    site.write("days.html", &downloads[0].text);
    site.ok("report juné/1 --by area --compare may --html areas.html").await;
    for name in ["days", "areas"] {
        browser.open_file(&site.path(format!("{name}.html"))).await;
        browser.shows("#groups", "").await;
        browser.inspect_on_a4(name).await;
    }
}

#[tokio::test]
async fn the_chart_shows_a_blocked_content_type_that_comes_after_a_hundred_others() {
    let site = Site::new("").await;
    let _worker = site.worker("").await;
    let typed = |at: usize| with(job(at), json!({"content_type": format!("type {}", at % 100)}));
    site.submit(&Vec::from_iter((0..400).map(typed)), "").await;
    site.reports(400).await;
    let late = |at| {
        with(
            text_job(&format!("late-{at}"), &format!("No. {at} is free. It is $6.")),
            json!({"content_type": "late"}),
        )
    };
    site.submit(&Vec::from_iter((0..3).map(late)), "").await;
    let browser = Browser::signed_in(&site, "/").await;
    browser.shows(".charts .legend", "late 100.0%").await;
}
