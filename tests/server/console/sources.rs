//! The job page of an agent's answer.

use veriqueue_testkit::ScriptedJudge;

use crate::reading::agents::{denied_by_newest, parcel_chat};
use crate::server::browser::Browser;
use crate::server::site::Site;

#[tokio::test]
async fn a_reviewer_sees_what_each_source_is_and_which_call_gave_it() {
    let site = Site::judged_by(ScriptedJudge::start(denied_by_newest).await, "", "").await;
    let _worker = site.worker("").await;
    site.check(parcel_chat("It is at depot 4.")).await;

    let browser = Browser::signed_in(&site, "/job?batch=default&id=parcel").await;

    let call = r#"the result of track({"order":"A"})"#;
    browser.shows(".finding", &format!("Source 5, {call}, says")).await;
    browser.click(".reading summary").await;
    for heading in [
        "Source 0: the instructions".into(),
        "Source 1: the user's words".into(),
        format!("Source 2: {call}, which a later call replaced"),
        format!("Source 4: {call}, which failed"),
    ] {
        browser.shows(".source h4", &heading).await;
    }
    browser.inspect("agent").await;
}
