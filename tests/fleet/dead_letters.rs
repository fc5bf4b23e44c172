//! Triage from a terminal.

use serde_json::json;
use veriqueue_testkit::{Reply, ScriptedJudge};

use super::{Mendable, field};
use crate::support::{Fleet, job, jobs, with};

#[tokio::test]
async fn a_replay_really_calls_the_judge_again_and_is_audited() {
    let provider = Mendable::start(|_| Reply::text("Sorry, I can't assess this.")).await;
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
    let judge =
        ScriptedJudge::start(
            |call| if call.model == "lenient" { call.clean() } else { Reply::refusal() },
        )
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
