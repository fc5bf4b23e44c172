//! Mending a flagged text.

use serde_json::{Value, json};
use veriqueue_model::{Disposition, Reason, State, Verdict};
use veriqueue_testkit::{Call, ScriptedReply};

use crate::support::{Bench, COSTS, FREE, found, returns};

const REGENERATE: &str =
    "[profiles.default]\nremedy = 'regenerate'\ngenerator = 'anthropic:writer'";

/// The judge objects to any text that holds both sentences.
async fn with_generator(write: impl Fn(u64) -> ScriptedReply + Send + Sync + 'static) -> Bench {
    Bench::scripted(REGENERATE, move |call| match call.material["round"].as_u64() {
        Some(round) => write(round),
        None if call.text().contains(FREE) => ScriptedReply::json(&found()),
        None => call.clean(),
    })
    .await
}

fn revised(text: &str) -> ScriptedReply {
    ScriptedReply::json(&json!({"revised_text": text}))
}

#[tokio::test]
async fn a_mended_text_is_checked_again_and_the_report_still_describes_the_first() {
    let still_wrong = format!("Hi. {FREE} {COSTS}");
    let bench =
        with_generator(move |round| revised(if round == 1 { &still_wrong } else { COSTS })).await;
    let report = bench.report(&returns()).await;
    assert_eq!(
        (report.disposition, report.verdict, report.serve),
        (Disposition::Regenerated, Verdict::Block, false)
    );
    assert_eq!(report.revised_text.as_deref(), Some(COSTS));
    let rounds: Vec<_> = report.remedy_rounds.iter().map(|round| round.verdict).collect();
    assert_eq!(rounds, [Verdict::Block, Verdict::Pass]);
    assert_eq!(
        (report.findings[0].span.start, report.remedy_rounds[0].findings[0].span.start),
        (0, 4)
    );
    assert_eq!(report.usage.calls, 5);
    let second_rewrite = bench.judge.calls().remove(3);
    assert_eq!(second_rewrite.model, "writer");
    assert_eq!(second_rewrite.material["findings"][0]["span"]["start"], 4);
    let last = bench.ledger.records.lock().unwrap().pop().unwrap();
    assert_eq!(last.text_sha256, veriqueue_model::sha256_hex(COSTS));
}

#[tokio::test]
async fn a_text_that_stays_wrong_is_quarantined_with_both_rounds() {
    let bench = with_generator(|round| revised(&format!("{round}. {FREE} {COSTS}"))).await;
    let report = bench.report(&returns()).await;
    assert_eq!((report.state, report.disposition), (State::Done, Disposition::Quarantined));
    assert_eq!((report.remedy_rounds.len(), report.revised_text), (2, None));
}

#[tokio::test]
async fn a_generator_that_refuses_or_has_no_credit_ends_the_remedy_and_withholds_no_verdict() {
    let report = with_generator(|_| ScriptedReply::refusal()).await.report(&returns()).await;
    assert_eq!((report.state, report.disposition), (State::Done, Disposition::Quarantined));
    assert_eq!(report.remedy_rounds[0].error.as_ref().unwrap().reason, Reason::Refused);
    let story = with_generator(|_| ScriptedReply::out_of_credit()).await.story(&returns()).await;
    assert_eq!(story, "block: valid unavailable");
}

#[tokio::test]
async fn nothing_is_mended_at_high_stakes_or_in_a_clean_text() {
    let bench = with_generator(|_| revised(COSTS)).await;
    assert_eq!(
        bench.story(&json!({"text": returns()["text"], "stakes": "high"})).await,
        "block: valid"
    );
    assert_eq!(bench.story(&json!({"text": COSTS})).await, "pass: valid");
}

fn drifting(text: &str) -> Value {
    json!({"text": text, "history": [{"role": "assistant", "content": FREE}]})
}

#[tokio::test]
async fn drift_is_rolled_back_or_noted() {
    let text = format!("Pack it well. {COSTS}\n\nPost it soon.");
    let noted =
        format!("{text}\n\nNote: “costs $6” differs from an earlier answer, which said “{FREE}”");
    for (remedy, text, mended) in [
        ("rollback", &*text, Some("Pack it well.\n\nPost it soon.")),
        ("rollback", COSTS, None),
        ("note", &*text, Some(&*noted)),
    ] {
        let toml = format!("[profiles.default]\nremedy = '{remedy}'");
        let bench = Bench::scripted(&toml, |call| {
            // A low severity alone would be served: it is the judge's advice that starts the remedy.
            let mut drift = Call::drift_json("costs $6", FREE, 0, "LOW");
            drift["recommended_action"] = json!("REGENERATE");
            let drifts = call.check() == "drift" && call.text().contains(COSTS);
            if drifts { ScriptedReply::json(&drift) } else { call.clean() }
        });
        let report = bench.await.report(&drifting(text)).await;
        assert_eq!(report.revised_text.as_deref(), mended);
        assert_eq!(
            report.disposition,
            mended.map_or(Disposition::Quarantined, |_| Disposition::Regenerated)
        );
    }
}

#[tokio::test]
async fn a_note_does_not_excuse_another_checks_finding() {
    let bench = Bench::scripted("[profiles.default]\nremedy = 'note'", Call::faulty).await;
    assert_eq!(bench.report(&drifting("Yes. No.")).await.disposition, Disposition::Quarantined);
}
