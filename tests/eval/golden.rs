use std::collections::BTreeSet;

use serde_json::Value;
use veriqueue_testkit::ScriptedJudge;

use super::{scored, with_rows};

pub fn rows() -> Vec<Value> {
    let lines = include_str!("../golden/golden.jsonl").lines();
    lines.map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn kinds(check: &str, flagged: bool) -> BTreeSet<String> {
    let rows = rows().into_iter();
    let rows =
        rows.filter(|row| row["checks"][0] == check && row["expected"]["flagged"] == flagged);
    rows.map(|row| row["expected"]["kind"].as_str().unwrap().into()).collect()
}

/// The values that a reply schema allows for a finding's field.
fn labels(schema: &str, list: &str, field: &str) -> String {
    let schema: Value = serde_json::from_str(schema).unwrap();
    let labels =
        schema["properties"][list]["items"]["properties"][field]["enum"].as_array().unwrap();
    labels.iter().map(|label| label.as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

#[test]
fn the_golden_set_has_every_kind_of_fault_and_everything_that_is_not_one() {
    let contradiction = include_str!("../../prompts/contradiction.schema.json");
    let drift = include_str!("../../prompts/drift.schema.json");
    let cases: [(_, _, &str); 6] = [
        ("contradiction", true, &labels(contradiction, "contradictions", "root_cause_hypothesis")),
        (
            "contradiction",
            false,
            "hypothetical rhetorical_question flourish attributed_viewpoints added_detail",
        ),
        ("drift", true, &labels(drift, "drift_instances", "drift_type")),
        (
            "drift",
            false,
            "added_detail owned_correction different_question rewording disagrees_with_user",
        ),
        (
            "grounding",
            true,
            "contradicts_evidence added_detail wrong_number wrong_entity true_but_absent vague_claim",
        ),
        ("grounding", false, "quote paraphrase combination polite_no_claim honest_not_stated"),
    ];
    for (check, flagged, wanted) in cases {
        let kinds = kinds(check, flagged);
        let lacking: Vec<_> = wanted.split(' ').filter(|kind| !kinds.contains(*kind)).collect();
        assert!(lacking.is_empty(), "{check}, flagged {flagged}: {lacking:?}");
    }
}

#[test]
fn every_golden_fault_says_where_it_is() {
    for row in rows().iter().filter(|row| row["expected"]["flagged"] == true) {
        assert!(row["expected"]["spans"][0].is_object(), "{}", row["id"]);
        assert_eq!(
            row["expected"]["prior_turn"].is_u64(),
            row["checks"][0] == "drift",
            "{}",
            row["id"]
        );
    }
}

#[tokio::test]
async fn a_judge_that_passes_every_golden_row_scores_no_better_than_chance() {
    let judge = ScriptedJudge::clean().await;
    let run = scored(&with_rows(&rows(), Some(&judge)), "", 0).await;
    assert_eq!(run["overall"]["rows"], rows().len());
    for check in ["contradiction", "drift", "grounding"] {
        assert_eq!(run["by_check"][check]["balanced_accuracy"], 0.5);
    }
}
