//! Long bulk jobs on the local judge hold up nobody, and stop when they are cancelled.

use serde_json::{Value, json};

use crate::fleet::field;
use crate::support::{Fleet, Servers, until};

/// Keeps the model busy for far longer than a test waits.
fn long_job(town: &str) -> Value {
    let sentences = |words: &str| -> String {
        (0..1500)
            .map(|shop| format!("In {town}, shop {shop} {words} on every morning of the week. "))
            .collect()
    };
    json!({"id": town, "text": sentences("gives away cake"), "evidence": sentences("sells bread")})
}

#[tokio::test]
async fn an_interactive_job_overtakes_long_ones_and_cancelling_them_frees_the_worker() {
    let fleet = Fleet::on(&Servers::shared()).await;
    fleet.configure("local = { threads = 1, scores = 'scores' }");
    let _worker = fleet.worker("--concurrency 2").await;
    fleet.submit(&[long_job("Oban"), long_job("Mull")], "--batch long").await;
    fleet.until_count("SELECT count(*) FROM runs WHERE stage = 'running'", 2).await;
    let has_begun = async || std::fs::metadata(fleet.path("scores")).ok().filter(|it| it.len() > 0);
    until("the model is at work", has_begun).await;

    let short = |priority: &str| json!({"id": priority, "text": "It opens at nine.", "evidence": "It opens at 9.", "priority": priority});
    fleet.submit(&[short("interactive")], "--batch urgent").await;
    assert_eq!(field(&fleet.reports(1).await, "id"), ["interactive"]);

    // Both slots are taken, so this one runs only if the cancelled work stops.
    fleet.ok("batch cancel long").await;
    fleet.submit(&[short("bulk")], "--batch later").await;
    let mut states = field(&fleet.reports(4).await, "state");
    states.sort();
    assert_eq!(states, ["cancelled", "cancelled", "done", "done"]);
}
