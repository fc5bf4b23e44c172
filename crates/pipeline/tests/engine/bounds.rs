//! Bounds on the local judge's risk.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::{Value, json};
use veriqueue_checks::{Assessment, Case, REPORTED_RISK};
use veriqueue_model::{Check, Priority, Verdict, Why};
use veriqueue_pipeline::{Choice, Engine, LocalJudge};
use veriqueue_testkit::ScriptedJudge;

use crate::support::{Bench, Ledger, job, settings};

/// Its grounding gives a text the risk that the text begins with.
struct RiskFromText;

#[async_trait]
impl LocalJudge for RiskFromText {
    async fn load(&self, _: Option<&str>) -> Result<String, String> {
        Ok("v1".into())
    }

    async fn assess(
        &self,
        _: Option<&str>,
        check: Check,
        case: Case,
        _: Priority,
    ) -> Result<Assessment, String> {
        let figure = case.text.split(' ').next().unwrap();
        let risk = if check == Check::GROUNDING { figure.parse().unwrap() } else { 0.0 };
        let quote = json!({"index": 0, "start": 0, "text": figure});
        let finding = json!({"risk": risk, "difference": "other", "explanation": "No.", "quote": quote, "against": null});
        let findings = Vec::from_iter((risk >= REPORTED_RISK).then_some(finding));
        Ok(serde_json::from_value(json!({"risk": risk, "findings": findings})).unwrap())
    }
}

async fn bench(profile: &str) -> Bench {
    let judge = ScriptedJudge::clean().await;
    let settings = settings("local", &format!("[profiles.default]\n{profile}"));
    let engine =
        Engine::with_variables(settings, Some(Arc::new(RiskFromText)), |name| judge.variable(name));
    Bench { engine: engine.unwrap(), ledger: Ledger::default(), judge }
}

fn at_risk(risk: f64) -> Value {
    json!({"text": format!("{risk} is the risk [1]."), "evidence": "A source."})
}

#[tokio::test]
async fn a_bound_holds_back_every_text_from_that_risk_on_even_with_no_finding() {
    for (bound, expected) in [
        (0.1, "pass review review review block block"),
        (0.4, "pass pass review review block block"),
        (0.5, "pass pass warn review block block"),
        (0.7, "pass pass warn warn warn block"),
    ] {
        let bench = bench(&format!("thresholds = {{ risk = {bound} }}")).await;
        let mut verdicts = Vec::new();
        for risk in [0.05, 0.1, 0.4, 0.55, 0.65, 0.7] {
            let report = bench.report(&at_risk(risk)).await;
            assert_eq!(report.serve, risk < bound);
            let is_unexplained = !report.serve && report.findings.is_empty();
            assert_eq!(report.notes.concat().contains("thresholds.risk"), is_unexplained);
            verdicts.push(report.verdict.as_str());
        }
        assert_eq!(verdicts.join(" "), expected, "at {bound}");
    }
}

#[tokio::test]
async fn the_report_that_is_predicted_for_a_bound_is_the_one_that_the_setting_gives() {
    for rest in ["", "stakes = 'high'", "checks = ['citations']", "thresholds.minor = 'review'"] {
        for risk in [0.05, 0.25, 0.4, 0.55, 0.9] {
            let usual = bench(rest).await;
            let row = at_risk(risk);
            usual.report(&row).await;
            let calls = usual.ledger.records.lock().unwrap().clone();
            let terms = usual.engine.terms(&job(&row), &Choice::default()).unwrap();
            for bound in [0.1, 0.45, 0.7, 1.0] {
                let predicted = terms.report_at_bound(&job(&row), bound, &calls).unwrap();
                let set = bench(&format!("{rest}\nthresholds.risk = {bound}")).await;
                assert_eq!(predicted, set.report(&row).await, "{rest}, at {bound}");
            }
        }
    }
}

#[tokio::test]
async fn a_second_judge_gets_the_checks_that_passed_narrowly() {
    let bench = bench("escalate = { judge = 'openai:strong', risk_over = 0.2 }").await;
    assert_eq!(bench.report(&at_risk(0.2)).await.stages.len(), 1);
    let report = bench.report(&at_risk(0.25)).await;
    assert_eq!((report.stages[0].verdict, report.stages[1].why), (Verdict::Pass, Why::Escalated));
    assert_eq!(Vec::from_iter(bench.judge.calls().iter().map(|call| call.check())), ["grounding"]);

    let bench =
        self::bench("escalate = { judge = 'openai:strong', when = [], risk_over = 0.2 }").await;
    assert_eq!(bench.report(&at_risk(0.9)).await.verdict, Verdict::Block);
    assert_eq!(bench.report(&at_risk(0.4)).await.verdict, Verdict::Pass);
    assert_eq!(bench.judge.call_count(), 1);
}

#[test]
fn a_bound_or_a_cap_that_cannot_work_is_refused() {
    for (toml, cause) in [
        ("profiles.a.thresholds.risk = 0.0", "profiles.a.thresholds.risk"),
        ("profiles.a.thresholds.risk = 70.0", "at most 1"),
        ("profiles.a.escalate = { judge = 'local', risk_over = nan }", "risk_over"),
        ("judges.'openai:gpt-6-luna'.daily_usd = -1", "daily_usd must"),
        ("judges.'openai:unlisted'.daily_usd = 5", "daily_usd needs a price"),
    ] {
        let error = Engine::with_variables(settings("local", toml), None, |_| None).err().unwrap();
        assert!(error.to_string().contains(cause), "{error}");
    }
}
