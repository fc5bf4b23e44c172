//! The console, as a person uses it.

mod batch_page;
mod batches;
mod deciding;
mod finding;
mod letters;
mod sources;
mod spot_check;

use reqwest::Method;
use serde_json::json;

use super::browser::{Browser, ENTER, ESCAPE};
use super::site::{BETTER, Site, each, fields, send, text_job};
use crate::support::{FAULTY, job, jobs, with};

#[tokio::test]
async fn signing_in_leads_to_an_overview_that_keeps_itself_current() {
    let site = Site::new("").await;
    let faq = with(text_job("a", FAULTY), json!({ "content_type": "faq" }));
    site.submit(&[faq, text_job("b", "A garble."), job("c")], "--batch june").await;
    let browser = Browser::start(&site).await;
    browser.open("/").await;
    browser.sign_in("vq_guess").await;
    browser.shows("[role=alert]", "unknown or revoked").await;
    browser.inspect("sign-in").await;
    browser.sign_in(&site.token).await;
    browser.shows(".notice", "no worker is alive").await;
    assert_eq!(browser.texts("#backlog").await, ["3"]);
    browser.click("#batches button").await;
    browser.shows("#batches", "paused: operator").await;
    browser.shows("#paused", "and 3 in paused batches").await;
    browser.click("#batches button").await;

    browser.shows("#batches", "waiting").await;
    let in_use = "document.querySelector('main a').focus(); getSelection().selectAllChildren(document.querySelector('h2'))";
    browser.evaluate(in_use).await;

    let _worker = site.worker("").await;
    browser.shows("#batches", "3 of 3").await;
    for legend in ["faq 100.0%", "critical 1", "contradiction 3"] {
        browser.shows(".charts .legend li", legend).await;
    }
    browser.shows("#dead-letters", "1").await;
    browser.inspect("overview").await;

    browser.click("#sign-out").await;
    browser.shows("h1", "Sign in").await;
    assert_eq!(site.count("SELECT count(*) FROM sessions").await, 0);
}

#[tokio::test]
async fn an_operator_previews_replays_mends_and_discards_dead_letters() {
    let site = Site::new(BETTER).await;
    let _worker = site.worker("").await;
    let refused = jobs("r", 3).into_iter().map(|job| with(job, json!({ "text": "A taboo." })));
    let others = [text_job("garbled", "A garble."), json!({ "id": "typo", "txet": "Tea is hot." })];
    let lines: String = refused.chain(others).map(|job| format!("{job}\n")).collect();
    site.post("/v1/batches/june/jobs", lines).await.expect(202);
    site.reports(5).await;
    let browser = Browser::signed_in(&site, "/triage").await;
    browser.shows("h1", "5 open dead letters").await;
    browser.inspect("triage").await;

    browser.click("[data-reason=refused] [href^='/triage/replay']").await;
    browser.fill("input.grow", "better\n").await;
    browser.shows("#estimate", "$0.").await;
    browser.inspect("preview").await;
    site.check(text_job("after the preview", "A taboo.")).await;
    browser.click("#confirm").await;
    browser.shows("#outcome", "pass3").await;
    browser.inspect("outcome").await;

    browser.open("/triage").await;
    browser.click("[data-reason=invalid_reply] a").await;
    browser.click("#letters a").await;
    browser.shows(".attempt .errors", "JSON").await;
    assert_eq!(browser.texts(".attempt pre").await, ["I read: A garble."; 3]);
    browser.inspect("letter").await;

    browser.open("/triage").await;
    browser.click("[data-reason=invalid_job] a").await;
    browser.click("#letters a").await;
    browser.fill("[name=job]", r#"{"id": "r0", "text": "Tea is hot."}"#).await;
    browser.click("#submit-copy").await;
    browser.shows("#complaint", "already has this id").await;
    browser.inspect("mend").await;
    browser.fill("[name=job]", r#"{"id": "typo", "text": "Tea is hot."}"#).await;
    browser.click("#submit-copy").await;
    browser.shows("h1", "typo pass").await;

    browser.open("/triage").await;
    browser.fill("[name=batch]", "june\n").await;
    browser.shows("h1", "1 open dead letter").await;
    browser.click("#discard-all").await;
    browser.click("#confirm").await;
    browser.shows("#discarded", "1 letter discarded").await;
    browser.shows("#causes", "Show all 1").await;
    assert_eq!(each(&site.all("/v1/dead-letters?").await, "id"), json!(["after the preview"]));
}

#[tokio::test]
async fn a_reviewer_sees_both_sides_and_decides_by_keyboard() {
    let settings = r#"profiles.mend = { remedy = "regenerate", generator = "openai:scripted" }"#;
    let site = Site::new(settings).await;
    let _worker = site.worker("").await;
    let history = json!([{ "role": "assistant", "content": "Nothing is free." }]);
    let first = json!({ "id": "first", "text": "Café 😀 is free. It costs $6.", "history": history, "profile": "mend" });
    let elsewhere = with(text_job("elsewhere", FAULTY), json!({ "batch": "other" }));
    for job in [first, elsewhere, text_job("second", FAULTY), text_job("third", FAULTY)] {
        site.check(job).await;
    }
    let browser = Browser::signed_in(&site, "/review?batch=default").await;
    browser.inspect("queue").await;
    browser.press("j").await;
    browser.shows("#job-id", "first").await;
    assert_eq!(browser.texts("#text mark").await, ["Café 😀 is free.", "It costs $6."]);
    assert_eq!(browser.texts(".finding mark.against").await, ["It costs $6.", "Nothing is free."]);
    assert_eq!(browser.texts(".round").await.len(), 2);
    browser.shows(".choice", "Approve the submitted text").await;
    browser.inspect("review").await;

    browser.press(&format!("a rare case{ESCAPE}a{ENTER}")).await;
    browser.shows("#job-id", "second").await;
    browser.press(&format!("r{ENTER}")).await;
    browser.shows("#job-id", "third").await;
    site.ok("review approve third").await;
    browser.press(&format!("r{ENTER}")).await;
    browser.shows("[role=alert]", "already decided").await;
    browser.inspect("refused").await;
    browser.click("#back").await;
    browser.shows("#decided", "approved").await;

    assert_eq!(each(&site.reports(4).await, "serve"), json!([true, false, false, true]));
    let review = &site.json("review export").await[0]["review"];
    assert_eq!(fields(review, "actor note"), json!(["ana", "a rare case"]));
}

#[tokio::test]
async fn html_in_any_field_stays_text_on_every_page() {
    const HTML: &str = r#""'></textarea></title><u id=x>&amp;</u>"#;
    let site = Site::new("").await;
    let _worker = site.worker("").await;
    let everywhere = |id: &str, text: &str| {
        json!({
            "id": format!("{id}{HTML}"), "batch": HTML, "text": format!("{HTML} {text}"),
            "question": HTML, "content_type": HTML, "history": [{ "role": HTML, "content": HTML }],
            "evidence": [{ "id": HTML, "text": HTML, "reliability": HTML }],
        })
    };
    site.check(everywhere("flagged", FAULTY)).await;
    site.check(everywhere("dead", "A garble.")).await;
    let invalid = with(everywhere("invalid", ""), json!({ "stakes": HTML }));
    site.amqp().await.publish(crate::support::JOBS, &[invalid]).await;
    site.reports(3).await;

    let browser = Browser::signed_in(&site, "/").await;
    let stays_text = async |selector, name| {
        browser.shows(selector, "</textarea></title><u id=x>&amp;</u>").await;
        assert_eq!(browser.texts("u").await, [""; 0], "{name}");
        browser.inspect(name).await;
    };
    stays_text(".charts", "html-overview").await;
    browser.open("/review").await;
    stays_text("#queue", "html-queue").await;
    browser.click("#queue a").await;
    stays_text("#text mark", "html-review").await;
    browser.fill("[name=note]", HTML).await;
    browser.click("[value=reject]").await;
    browser.click("#confirm").await;
    browser.shows("h1", "0 jobs").await;
    browser.fill("[name=id]", &format!("flagged{HTML}\n")).await;
    stays_text("#decided", "html-decided").await;
    browser.click(".facts a").await;
    stays_text(".example mark", "html-batch").await;
    browser.click("[name=by] [value=content_type]").await;
    browser.click("#show").await;
    stays_text("#groups", "html-groups").await;
    browser.click("#groups a").await;
    stays_text("#jobs", "html-jobs").await;
    browser.fill("[name=id]", &format!("{HTML}\n")).await;
    stays_text("h1", "html-search").await;
    for (reason, selector) in [("invalid_reply", ".attempt pre"), ("invalid_job", "textarea")] {
        browser.open("/triage").await;
        stays_text("#causes", "html-triage").await;
        browser.click(&format!("[data-reason={reason}] a")).await;
        stays_text("#letters", "html-letters").await;
        browser.click("#letters a").await;
        stays_text(selector, "html-letter").await;
    }
}

#[tokio::test]
async fn a_form_needs_its_own_sessions_proof_and_an_operators_live_token() {
    let site = Site::new("").await;
    site.post("/v1/batches/b/jobs", "no job").await.expect(202);
    let client = reqwest::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none());
    let client = client.build().unwrap();
    let post = |path: &str, body: String| client.post(format!("{}{path}", site.url)).body(body);
    let session = async |token: &str| {
        let answer = send(post("/sign-in", format!("token={token}"))).await;
        let cookie = answer.headers["set-cookie"].to_str().unwrap();
        assert!(cookie.contains("HttpOnly") && cookie.contains("SameSite"));
        let cookie = cookie.split(';').next().unwrap().to_owned();
        let page = send(site.anonymous(Method::GET, "/").header("cookie", &cookie)).await;
        assert!(
            page.headers["content-security-policy"]
                .to_str()
                .unwrap()
                .starts_with("default-src 'none'")
        );
        cookie
    };
    let operator = session(&site.token).await;
    let reader = session(&site.token_for("read").await).await;
    let discard = |cookie: &str| post("/triage/discard", String::new()).header("cookie", cookie);

    for (request, status) in [
        (site.anonymous(Method::GET, "/review/export"), 401),
        (discard(""), 401),
        (discard(&reader), 403),
        (discard(&operator).header("sec-fetch-site", "cross-site"), 403),
        (discard(&operator).header("sec-fetch-site", "same-site"), 403),
        (discard(&operator).header("origin", "http://other.invalid"), 403),
        (post("/sign-in", format!("token={}", site.token)).header("origin", "null"), 403),
        (post("/sign-in", format!("token={}", site.token_for("submit").await)), 403),
    ] {
        assert_eq!(send(request).await.status, status);
    }
    assert_eq!(site.all("/v1/dead-letters?").await.len(), 1);
    assert_eq!(send(discard(&operator).header("origin", &site.url)).await.status, 303);
    assert_eq!(site.all("/v1/dead-letters?").await.len(), 0);
    site.ok("token revoke ana").await;
    assert_eq!(send(discard(&operator)).await.status, 401);
}
