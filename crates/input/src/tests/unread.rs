//! A row with an unread passage never passes for one that has no sources.

use serde_json::{Value, json};

use super::common::{assistant, job, rows, sources, user};
use crate::{Object, Reader};

const SAID: &str = "The Holm ferry takes 90 minutes.";
const PASSAGE: &str = "The ferry to Holm takes 40 minutes.";

fn advice(row: &Value) -> Option<String> {
    let raw = row.to_string();
    let object = Object::parse(raw.as_bytes(), &Default::default()).unwrap();
    Reader::default().row(&object, raw.as_bytes()).unread
}

#[test]
fn it_is_found_by_its_content_under_any_name_and_at_any_depth() {
    let deep = (0..40).fold(json!(PASSAGE), |inner, _| json!({"x": inner}));
    let deep_path = format!("blob{}", ".x".repeat(40));
    for (column, value, place) in [
        ("zork", json!(PASSAGE), "zork"),
        ("reference", json!(PASSAGE), "reference"),
        ("metadata", json!({"note": PASSAGE}), "metadata.note"),
        ("run", json!({"stages": [{"n": 1}, {"got": [PASSAGE]}]}), "run.stages.1.got.0"),
        ("extra", json!(json!({"seen": PASSAGE}).to_string()), "extra.seen"),
        ("blob", deep, &deep_path),
        ("lookup", json!({"ferry_minutes": 40}), "lookup"),
        ("table", json!([["Holm", 40], ["Ulvik", 25]]), "table.0"),
        ("kb_hits", json!(["Dogs travel free of charge."]), "kb_hits.0"),
    ] {
        let row = json!({"text": SAID, column: value});
        assert_eq!(job(row.clone()).unread_sources.as_deref(), Some(place));

        let advice = advice(&row).unwrap();
        let map = advice.rsplit_once("--map ").unwrap().1;
        let mapped = rows(&row, &[map], false).remove(0).unwrap();
        assert!(mapped.unread_sources.is_none() && !sources(&mapped).is_empty(), "{advice}");
    }
}

#[test]
fn it_is_found_inside_a_conversation_too() {
    let asked = user("How long is the ferry?");
    for (turns, place) in [
        (
            json!([asked, {"role": "assistant", "content": SAID, "basis": PASSAGE}]),
            "messages.1.basis",
        ),
        (
            json!([{"role": "memory", "content": PASSAGE}, asked, assistant(SAID)]),
            "messages.0.content",
        ),
    ] {
        assert_eq!(job(json!({"messages": turns})).unread_sources.as_deref(), Some(place));
    }
}

#[test]
fn labels_questions_reasoning_and_copies_of_the_answer_are_no_sources() {
    for (column, value) in [
        ("area", json!("Holm ferry")),
        ("note", json!("Imported from the old system in May.")),
        ("asked", json!("How long does the Holm ferry take?")),
        ("raw", json!(format!("Answer: {SAID}"))),
        ("reasoning", json!(PASSAGE)),
        ("expected", json!({"why": PASSAGE})),
        ("usage", json!({"total_tokens": 90, "latency_ms": 40})),
        ("metadata", json!({"ferry_id": 90, "route": "Holm", "created": "2026-03-10 14:30:00"})),
    ] {
        assert_eq!(job(json!({"text": SAID, column: value})).unread_sources, None, "{column}");
    }
}

#[test]
fn a_row_that_says_what_to_check_or_has_other_sources_is_not_held() {
    let row = json!({"text": SAID, "zork": PASSAGE});
    assert_eq!(rows(&row, &["evidence="], false)[0].as_ref().unwrap().unread_sources, None);
    for (field, value) in
        [("checks", json!(["contradiction"])), ("evidence", json!("Ferries sail daily."))]
    {
        assert_eq!(job(json!({"text": SAID, "zork": PASSAGE, field: value})).unread_sources, None);
    }
}

#[test]
fn no_option_is_advised_that_would_let_the_answer_support_itself() {
    let row = json!({"text": SAID, "steps": [{"said": PASSAGE}, {"said": SAID}]});
    assert_eq!(job(row.clone()).unread_sources.as_deref(), Some("steps.0.said"));
    assert_eq!(advice(&row), None);

    for column in ["draft", "rejected", "feedback"] {
        let row = json!({"text": SAID, column: PASSAGE});
        assert_eq!(
            (job(row.clone()).unread_sources.as_deref(), advice(&row)),
            (Some(column), None)
        );
    }

    let short = json!({"role": "tool", "content": "40"});
    let row = json!({"log": [user("How long?"), short, assistant(SAID)]});
    assert!(
        rows(&row, &["text=log.-1.content"], false).remove(0).unwrap().unread_sources.is_some()
    );

    let log = json!({"text": SAID, "log": [user("How long?"), ["tool", PASSAGE], assistant(SAID)]});
    assert!(advice(&log).unwrap().ends_with("--map messages=log --map text=text"));
}
