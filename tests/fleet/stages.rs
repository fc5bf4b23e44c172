//! Runs of several stages, and runs that are put down or ended halfway.

use serde_json::{Value, json};
use veriqueue_testkit::{ScriptedJudge, ScriptedReply};

use super::{Mendable, field};
use crate::support::{FAULTY, Fleet, JOBS, job, jobs, with};

fn stages(report: &Value, name: &str) -> Vec<String> {
    field(report["stages"].as_array().unwrap(), name)
}

#[tokio::test]
async fn a_job_that_waits_for_its_second_judge_pays_the_first_once_and_ends_once() {
    let provider = Mendable::start(|call| match &*call.model {
        "second" => ScriptedReply::out_of_credit(),
        _ => call.faulty(),
    })
    .await;
    let fleet = Fleet::new(&provider.judge).await;
    fleet.configure("profiles.default.escalate.judge = 'anthropic:second'");
    fleet.submit(&[job("a")], "").await;
    let worker = fleet.worker("").await;
    assert_eq!(fleet.event("alert.judge_paused", 1).await["subject"], "anthropic:second");
    worker.signal("TERM");
    worker.wait().await.expect(0);

    provider.mend();
    let _worker = fleet.worker("").await;
    let report = fleet.reports(1).await.remove(0);
    assert_eq!(
        [stages(&report, "why"), stages(&report, "verdict")],
        [["first", "escalated"], ["block", "pass"]]
    );
    assert_eq!(stages(&report, "usage/calls")[0], "1");
    assert_eq!(provider.judge.calls().iter().filter(|call| call.model == "scripted").count(), 1);
    fleet.event("batch.done", 1).await;
    assert_eq!(field(&fleet.events("job.done").await, "data/verdict"), ["pass"]);
}

#[tokio::test]
async fn a_locked_out_judge_leads_to_the_fallback_with_no_dead_letter() {
    let judge = ScriptedJudge::start(|call| match &*call.model {
        "spare" => call.clean(),
        _ => ScriptedReply::error(401, "wrong key"),
    })
    .await;
    let fleet = Fleet::new(&judge).await;
    fleet.configure("profiles.default.fallback = ['anthropic:spare']");
    fleet.submit(&jobs("a", 20), "").await;
    let _worker = fleet.worker("").await;
    fleet.event("alert.judge_paused", 1).await;
    fleet.amqp().await.publish(JOBS, &jobs("b", 20)).await;
    assert_eq!(field(&fleet.reports(40).await, "judge"), ["anthropic:spare"; 40]);
    assert_eq!(fleet.count("SELECT count(*) FROM dead_letters").await, 0);
    assert_eq!(field(&fleet.json("check submitted.jsonl").await, "judge"), ["anthropic:spare"; 20]);
}

#[tokio::test]
async fn a_generator_that_is_down_withholds_no_block() {
    let judge = ScriptedJudge::start(|call| match &*call.model {
        "writer" => ScriptedReply::error(401, "wrong key"),
        _ => call.faulty(),
    })
    .await;
    let fleet = Fleet::new(&judge).await;
    fleet.configure("profiles.default = { remedy = 'regenerate', generator = 'anthropic:writer' }");
    fleet.submit(&jobs("j", 5), "").await;
    let _worker = fleet.worker("").await;
    let reports = fleet.reports(5).await;
    assert_eq!([field(&reports, "state"), field(&reports, "verdict")], [["done"; 5], ["block"; 5]]);
    assert_eq!(field(&reports, "remedy_rounds/0/error/reason"), ["judge_unavailable"; 5]);
    assert_eq!(fleet.count("SELECT count(*) FROM calls WHERE judge = 'openai:scripted'").await, 5);
}

#[tokio::test]
async fn a_job_that_expires_or_is_cancelled_keeps_the_findings_that_it_had() {
    let judge = ScriptedJudge::start(|call| match call.check() {
        "grounding" => ScriptedReply::hang(),
        _ => call.faulty(),
    })
    .await;
    let fleet = Fleet::new(&judge).await;
    let _worker = fleet.worker("").await;
    let two_checks = json!({"text": FAULTY, "evidence": "Returns cost $6."});
    fleet.submit(std::slice::from_ref(&two_checks), "--batch cancelled").await;
    fleet.until_count("SELECT count(*) FROM runs WHERE progress IS NOT NULL", 1).await;
    fleet.ok("batch cancel cancelled").await;
    let soon = chrono::Utc::now() + chrono::Duration::seconds(8);
    fleet.submit(&[with(two_checks, json!({"expires_at": soon}))], "--batch expired").await;

    let reports = fleet.reports(2).await;
    assert_eq!(field(&reports, "state"), ["cancelled", "dead"]);
    assert_eq!(field(&reports, "findings/0/severity"), ["critical"; 2]);
    assert_eq!(field(&reports, "checked"), [r#"["contradiction"]"#; 2]);
    assert_eq!(field(&reports, "serve"), ["false"; 2]);
}

#[tokio::test]
async fn a_recheck_takes_some_verdicts_and_can_be_estimated_first() {
    let judge = ScriptedJudge::start(|call| match call.text().contains("bad") {
        true => call.faulty(),
        false => call.clean(),
    })
    .await;
    let fleet = Fleet::new(&judge).await;
    fleet.submit(&[jobs("bad", 2), jobs("good", 5)].concat(), "--batch old").await;
    let _worker = fleet.worker("").await;
    fleet.reports(7).await;

    for (other_judge, uncached) in [("", 0), ("--judge anthropic:other", 2)] {
        let estimate = fleet
            .json(&format!("batch recheck old --verdict block --estimate {other_judge}"))
            .await;
        assert_eq!((&estimate[0]["calls"], judge.call_count()), (&json!(uncached), 7));
    }
    fleet.ok("batch recheck old --as new --verdict block,review --judge anthropic:other").await;
    assert_eq!(field(&fleet.reports(9).await, "id")[7..], ["bad0", "bad1"]);
}
