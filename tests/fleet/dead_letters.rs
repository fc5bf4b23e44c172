//! Triage from a terminal.

use serde_json::json;
use veriqueue_testkit::{ScriptedJudge, ScriptedReply};

use super::{Mendable, field};
use crate::support::{Fleet, job, jobs, with};

#[tokio::test]
async fn a_replay_really_calls_the_judge_again_and_is_audited() {
    let provider = Mendable::start(|_| ScriptedReply::text("Sorry, I can't assess this.")).await;
    let mut fleet = Fleet::new(&provider.judge).await;
    fleet.env.insert("VERIQUEUE_ACTOR".into(), "night shift".into());
    fleet.submit(&[job("a")], "").await;
    let _worker = fleet.worker("").await;
    fleet.event("batch.done", 1).await;
    let letter = fleet.json("dlq show a").await.remove(0);
    assert_eq!(
        field(letter["calls"].as_array().unwrap(), "reply"),
        ["Sorry, I can't assess this."; 3]
    );

    provider.mend();
    fleet.ok(&format!("dlq replay {}", letter["letter"].as_str().unwrap())).await;
    assert_eq!(fleet.event("batch.done", 2).await["data"]["counts"]["dead"], 0);
    assert_eq!(fleet.event("job.done", 1).await["data"]["revision"], 2);
    assert_eq!(provider.judge.call_count(), 4);
    assert!(fleet.ok("show a").await.contains("replay by night shift"));
    fleet.run("dlq replay a").await.expect(2);
}

#[tokio::test]
async fn thousands_of_letters_are_summed_up_previewed_replayed_and_discarded_by_filter() {
    let judge = ScriptedJudge::start(|call| {
        if call.model == "lenient" { call.clean() } else { ScriptedReply::refusal() }
    })
    .await;
    let fleet = Fleet::new(&judge).await;
    fleet.configure("profiles.other.judge = 'openai:lenient'");
    let late = jobs("late", 2100)
        .into_iter()
        .map(|job| with(job, json!({ "expires_at": "2001-01-01T00:00:00Z" })));
    fleet.submit(&late.collect::<Vec<_>>(), "--batch late").await;
    fleet.submit(&jobs("r", 5), "--batch refused --judge openai:scripted").await;
    let _worker = fleet.worker("").await;
    fleet.until_count("SELECT count(*) FROM dead_letters", 2105).await;
    let summary = fleet.json("dlq summary").await;
    assert_eq!(
        [field(&summary, "reason"), field(&summary, "count")],
        [["expired", "refused"], ["2100", "5"]]
    );

    fleet.run("dlq discard").await.expect(2);
    assert_eq!(fleet.json("dlq replay --all --dry-run").await[0]["replayed"], 2105);
    assert_eq!(fleet.json("dlq discard --since 1h --dry-run").await[0]["discarded"], 2105);
    assert_eq!(fleet.json("dlq discard --batch late --limit 1200").await[0]["discarded"], 1200);
    fleet.run("dlq replay --all --profile misspelt").await.expect(2);
    assert_eq!(fleet.json("dlq replay --all --profile other").await[0]["replayed"], 905);

    fleet.until_count("SELECT count(*) FROM reports WHERE verdict = 'pass'", 905).await;
    assert_eq!(fleet.json("dlq summary").await.len(), 0);
    assert_eq!(fleet.status("late").await["dead"], 1200);
}

#[tokio::test]
async fn another_judge_keeps_the_batch_s_profile_in_a_replay_and_in_a_recheck() {
    let judge = ScriptedJudge::start(|call| {
        if call.model == "other" { call.clean() } else { ScriptedReply::refusal() }
    })
    .await;
    let fleet = Fleet::new(&judge).await;
    fleet.configure("profiles.clinical.stakes = 'high'");
    fleet.submit(&[job("a")], "--batch b --profile clinical").await;
    let _worker = fleet.worker("").await;
    fleet.reports(1).await;

    fleet.ok("dlq replay a --judge openai:other").await;
    fleet.ok("batch recheck b --as c --judge openai:other").await;
    let reports = fleet.reports(2).await;
    assert_eq!(
        [field(&reports, "judge"), field(&reports, "profile")],
        [["openai:other"; 2], ["clinical"; 2]]
    );
}

#[tokio::test]
async fn a_bad_row_is_not_replayed_without_its_evidence_and_a_broken_one_can_be_erased() {
    let fleet = Fleet::new(&ScriptedJudge::clean().await).await;
    let unmapped = with(job("a"), json!({ "contexts": [7] }));
    fleet.write(
        "rows.jsonl",
        format!("{unmapped}\n{{\"owner\": \"ann\", \"text\": \"A secret is cut o\n"),
    );
    assert_eq!(fleet.json("submit rows.jsonl").await[0]["invalid"], 2);
    assert_eq!(fleet.json("dlq replay --all").await[2]["replayed"], 0);

    fleet.ok("erase --owner ann").await;
    let kept = "SELECT count(*) FROM dead_letters WHERE position('secret'::bytea IN body) > 0";
    assert_eq!((fleet.count(kept).await, fleet.json("dlq list").await.len()), (0, 1));
}

#[tokio::test]
async fn a_profile_that_names_no_judge_keeps_the_batchs_in_a_replay_and_in_a_recheck() {
    let judge = ScriptedJudge::start(|call| {
        if call.text().contains("Order") { ScriptedReply::refusal() } else { call.clean() }
    })
    .await;
    let fleet = Fleet::new(&judge).await;
    fleet.configure("profiles.strict.stakes = 'high'\nprofiles.private.judge = 'openai:private'");
    fleet.submit(&[job("a")], "--batch a --judge openai:private").await;
    fleet.submit(&[job("b")], "--batch b --profile private").await;
    fleet.submit(&[with(job("c"), json!({ "profile": "private" }))], "--batch c").await;
    let _worker = fleet.worker("").await;
    fleet.reports(3).await;

    fleet.ok("dlq replay --all --profile strict").await;
    fleet.ok("batch recheck a --as a2 --profile strict").await;
    fleet.ok("batch recheck b --as b2 --profile strict").await;
    fleet.ok("batch recheck c --as c2 --profile strict").await;

    assert_eq!(field(&fleet.reports(6).await, "profile"), ["strict"; 6]);
    let calls = judge.calls().into_iter().filter(|call| call.text().contains("Order"));
    assert_eq!(Vec::from_iter(calls.map(|call| call.model)), ["private"; 9]);

    fleet.submit(&[job("d")], "--batch c").await;
    let refusal = fleet.run("batch recheck c --as c3 --profile strict").await.expect(2).stderr;
    assert!(refusal.contains("different judges"), "{refusal}");
    // Only the chosen jobs count, and none was cancelled.
    fleet.ok("batch recheck c --as c3 --profile strict --verdict cancelled").await;
}
