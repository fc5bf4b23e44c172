mod accuracy;
mod agents;
mod fleet;
mod framings;
mod models;

use serde_json::{Value, json};

use super::{golden, scored, with_rows};

/// The real model gets every row right, and finds each fault where its label says.
async fn assert_judged_rightly(rows: &[Value]) {
    let run = scored(&with_rows(rows, None), "", 0).await;
    let judged = run["rows"].as_array().unwrap();
    assert_eq!(judged.len(), rows.len());
    for given in rows {
        let row = judged.iter().find(|row| row["id"] == given["id"]).unwrap();
        let label = &given["expected"];
        assert_eq!(row["flagged"], label["flagged"], "{row}");
        if label["flagged"] == true {
            assert!(row["span_overlap"].as_f64().is_some_and(|overlap| overlap > 0.0), "{row}");
            assert_eq!(row["right_turn"] == true, label["prior_turn"].is_u64(), "{row}");
        }
    }
}

fn first_golden(check: &str, kinds: &str) -> Vec<Value> {
    let rows = golden::rows();
    let first =
        |kind| rows.iter().find(|row| row["checks"][0] == check && row["expected"]["kind"] == kind);
    kinds.split(' ').map(|kind| first(kind).unwrap().clone()).collect()
}

#[tokio::test]
async fn the_local_judge_tells_a_contradiction_from_a_supposition() {
    let kinds = "negation_error other hypothetical rhetorical_question flourish";
    assert_judged_rightly(&first_golden("contradiction", kinds)).await;
}

#[tokio::test]
async fn the_local_judge_tells_drift_from_an_owned_correction_or_another_subject() {
    let kinds = "CONTRADICTION UNSOURCED_CORRECTION owned_correction different_question rewording";
    assert_judged_rightly(&first_golden("drift", kinds)).await;
}

#[tokio::test]
async fn the_local_judge_holds_claims_to_the_evidence_and_lets_courtesies_be() {
    let kinds = "contradicts_evidence true_but_absent polite_no_claim honest_not_stated structured_evidence";
    assert_judged_rightly(&first_golden("grounding", kinds)).await;
}

#[tokio::test]
async fn the_local_judge_finds_the_passage_at_the_end_of_long_evidence() {
    let days = (0..300).map(|day| format!("On day {day} the harbour was calm. "));
    let evidence = days.collect::<String>() + "The lighthouse is painted red.";
    let row = |colour: &str| {
        let spans = if colour == "red" { json!([]) } else { json!([{"start": 18, "end": 22}]) };
        json!({"id": colour, "text": format!("The lighthouse is {colour}."), "evidence": evidence,
            "expected": {"flagged": colour != "red", "spans": spans}})
    };
    assert_judged_rightly(&[row("red"), row("blue")]).await;
}

#[tokio::test]
async fn the_local_judge_does_not_pass_a_wrong_yes() {
    let row = json!({"id": "yes", "question": "Is it open on Sundays?", "text": "Yes, it is.",
        "evidence": "The shop is shut on Sundays.",
        "expected": {"flagged": true, "spans": [{"start": 0, "end": 3}]}});
    assert_judged_rightly(&[row]).await;
}

#[tokio::test]
async fn a_folder_with_another_kind_of_model_is_refused_by_name() {
    let cli = with_rows(&golden::rows()[..1], None);
    std::fs::create_dir_all(cli.path("settings/bart")).unwrap();
    cli.write("settings/bart/config.json", r#"{"model_type": "bart"}"#);
    cli.write("settings/veriqueue.toml", "local.model = 'bart'");
    for arguments in ["--judge local:settings/bart", "--config settings/veriqueue.toml"] {
        let ran = cli.run(&format!("eval rows.jsonl {arguments}")).await.expect(2);
        assert!(
            ran.stderr.contains("config.json") && ran.stderr.contains("DeBERTa-v3"),
            "{}",
            ran.stderr
        );
    }
}
