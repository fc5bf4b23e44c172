//! Profiles, prompts from a folder, and the interface to a local judge.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::{Value, json};
use veriqueue_checks::{Assessment, Case};
use veriqueue_model::{Check, Priority, State, Verdict};
use veriqueue_pipeline::{Choice, Engine, EngineSettings, LocalJudge, Outcome, Unsupervised};
use veriqueue_testkit::{Call, ScriptedJudge, ScriptedReply};

use crate::support::{Bench, COSTS, FREE, job, returns, settings};

#[tokio::test]
async fn stakes_and_thresholds_turn_a_severity_into_a_verdict() {
    let toml = "[profiles.clinic]\nstakes = 'high'\n[profiles.strict.thresholds]\nminor = 'block'";
    for (severity, mut job, story) in [
        ("minor", json!({}), "warn: valid"),
        ("major", json!({}), "review: valid"),
        ("critical", json!({}), "block: valid"),
        ("minor", json!({"stakes": "high"}), "review: valid"),
        ("minor", json!({"profile": "clinic", "stakes": "standard"}), "review: valid"),
        ("minor", json!({"profile": "strict"}), "block: valid"),
        ("minor", json!({"profile": "missing"}), "invalid_job: "),
    ] {
        job["text"] = returns()["text"].take();
        let reply = ScriptedReply::json(&Call::contradiction_json(FREE, COSTS, severity));
        assert_eq!(
            Bench::scripted(toml, move |_| reply.clone()).await.story(&job).await,
            story,
            "{job}"
        );
    }
}

#[tokio::test]
async fn a_profile_adds_to_the_end_of_instructions_that_otherwise_never_vary() {
    let toml = r#"
        [profiles.clinic]
        constraints = ["Doses are per day."]
        examples = [
            { check = "contradiction", text = "Two or three.", ruling = "A range is no fault." },
            { check = "drift", text = "Unused.", ruling = "Unused." },
        ]"#;
    let bench = Bench::scripted(toml, Call::clean).await;
    for job in [
        returns(),
        json!({"text": "Hi.", "stakes": "high"}),
        json!({"text": "Hi.", "profile": "clinic"}),
    ] {
        bench.report(&job).await;
    }
    let calls = bench.judge.calls();
    assert_eq!(calls[0].instructions, calls[1].instructions);
    let added = calls[2].instructions.strip_prefix(&calls[0].instructions).unwrap();
    assert!(
        added.contains("Doses are per day.")
            && added.contains("A range")
            && !added.contains("Unused")
    );
    let records = bench.ledger.records.lock().unwrap();
    assert!(records[2].prompt_version.starts_with(&format!("{}+", records[0].prompt_version)));
}

#[test]
fn a_batchs_choice_wins_over_the_jobs_profile_which_wins_over_the_default() {
    let toml = "[profiles.a]\njudge = 'gemini:a'\n[profiles.b]\njudge = 'gemini:b'";
    let engine = Engine::with_variables(settings("openai:m", toml), None, |_| None).unwrap();
    for (of_job, profile, judge, chosen) in [
        (None, None, None, "openai:m"),
        (Some("a"), None, None, "gemini:a"),
        (Some("a"), Some("b"), None, "gemini:b"),
        (Some("a"), Some("b"), Some("local"), "local"),
    ] {
        let choice = Choice { judge: judge.map(Into::into), profile: profile.map(Into::into) };
        assert_eq!(
            engine.first_judge(&job(&json!({"text": "t", "profile": of_job})), &choice).unwrap(),
            chosen
        );
    }
}

#[test]
fn a_setting_that_cannot_work_is_named() {
    for (judge, toml, message) in [
        ("gpt-4o", "", "`gpt-4o` is not a judge"),
        ("openai:", "", "`openai:` is not a judge"),
        ("openai:m", "[judge]\nwindow = 10", "judges.\"openai:m\".window"),
        ("openai:m", "[judge]\nprice = { input = -1, output = 1 }", "judges.\"openai:m\".price"),
        ("local", "[profiles.p]\nreview_sample = 5", "profiles.p.review_sample"),
        ("local", "[profiles.p]\nchecks = []", "profiles.p.checks"),
        ("local", "[profiles.p]\nremedy = 'regenerate'", "profiles.p.generator"),
        ("local", "[profiles.p]\njudge = 'claude'", "profiles.p: `claude` is not a judge"),
        ("local", "[profiles.p]\nfallback = ['claude']", "profiles.p: `claude` is not a judge"),
        ("local", "[profiles.p]\nchecks = ['tone']", "profiles.p.checks"),
        (
            "local",
            "profiles.p.escalate = { judge = 'local', sample = 2 }",
            "profiles.p.escalate.sample",
        ),
    ] {
        let error = Engine::with_variables(settings(judge, toml), None, |_| None).err().unwrap();
        assert!(error.to_string().starts_with(message), "{error}");
    }
}

#[tokio::test]
async fn a_folder_replaces_the_prompts_that_it_holds_and_their_versions() {
    let folder = tempfile::tempdir().unwrap();
    let from_folder =
        || EngineSettings { prompts: Some(folder.path().into()), ..settings("openai:m", "") };
    let error = || Engine::with_variables(from_folder(), None, |_| None).err().unwrap().to_string();
    assert!(error().contains("found no prompt"));

    std::fs::write(folder.path().join("contradiction.md"), "Be strict.").unwrap();
    let bench = Bench::new(ScriptedJudge::clean().await, from_folder());
    let job = json!({"text": FREE, "evidence": FREE});
    let used = bench.report(&job).await.prompts;
    let built_in = Bench::scripted("", Call::clean).await.report(&job).await.prompts;
    assert!(bench.judge.calls().iter().any(|call| call.instructions == "Be strict."));
    assert_ne!(used[&Check::CONTRADICTION], built_in[&Check::CONTRADICTION]);
    assert_eq!(used[&Check::GROUNDING], built_in[&Check::GROUNDING]);

    std::fs::write(folder.path().join("drift.schema.json"), "{").unwrap();
    assert!(error().contains("drift.schema.json"));
}

/// A local judge that says the same of every text.
struct Fixed(Assessment);

#[async_trait]
impl LocalJudge for Fixed {
    async fn load(&self, _: Option<&str>) -> Result<String, String> {
        Ok("v1".into())
    }

    async fn assess(
        &self,
        _: Option<&str>,
        _: Check,
        _: Case,
        _: Priority,
    ) -> Result<Assessment, String> {
        Ok(self.0.clone())
    }
}

#[tokio::test]
async fn the_local_judge_is_free_and_cannot_pass_a_text_at_high_stakes() {
    let engine = Engine::with_variables(
        Default::default(),
        Some(Arc::new(Fixed(Assessment::default()))),
        |_| None,
    )
    .unwrap();
    for (stakes, verdict) in [("standard", Verdict::Pass), ("high", Verdict::Review)] {
        let job = job(&json!({"text": FREE, "stakes": stakes}));
        let outcome = engine.run(&job, &Choice::default(), &Unsupervised).await;
        let Outcome::Finished(report) = outcome else { panic!("{outcome:?}") };
        assert_eq!((report.verdict, report.usage.cost_usd), (verdict, Some(0.0)));
        assert_eq!(report.prompts[&Check::CONTRADICTION], "v1");
    }
}

#[tokio::test]
async fn the_local_judges_quotes_are_validated_and_only_its_reports_have_a_risk() {
    let bench = Bench::new(ScriptedJudge::clean().await, settings("openai:scripted", ""));
    let hosted = bench.report(&json!({"text": FREE})).await;
    assert_eq!(json!(hosted)["risk"], Value::Null);

    // It says that every text begins with "Bread".
    let quote = json!({"index": 0, "start": 0, "text": "Bread"});
    let finding = json!({"risk": 0.55, "difference": "other", "explanation": "No.", "quote": quote, "against": quote});
    let assessment = serde_json::from_value(json!({"risk": 0.55, "findings": [finding]})).unwrap();
    let engine =
        Engine::with_variables(Default::default(), Some(Arc::new(Fixed(assessment))), |_| None)
            .unwrap();
    for (text, state, risk) in
        [("Bread is free.", State::Done, Some(0.55)), (FREE, State::Dead, None)]
    {
        let outcome =
            engine.run(&job(&json!({"text": text})), &Choice::default(), &Unsupervised).await;
        let Outcome::Finished(report) = outcome else { panic!("{outcome:?}") };
        assert_eq!((report.state, report.risk, report.serve), (state, risk, false));
        assert_eq!(report.findings.first().and_then(|finding| finding.risk), risk);
    }
}
