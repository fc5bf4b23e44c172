use std::cell::Cell;

use proptest::prelude::*;
use serde_json::{Value, json};
use veriqueue_checks::ScoredFinding;
use veriqueue_model::{Job, sha256_hex};
use veriqueue_nli::{LARGE, MULTILINGUAL, Pair, Scores};

use super::*;
use crate::tuning::Tuning;

const SETS: [&str; 5] = [
    include_str!("../../../../tests/golden/agents.jsonl"),
    include_str!("../../../../tests/golden/framings.jsonl"),
    include_str!("../../../../tests/golden/golden.jsonl"),
    include_str!("../../../../tests/golden/multilingual.jsonl"),
    include_str!("../../../../tests/golden/shapes.jsonl"),
];

fn case(row: &Value) -> Case {
    let source = |source: &Value| match source.as_str() {
        Some(text) => veriqueue_model::Evidence::document(text),
        None => serde_json::from_value(source.clone()).unwrap(),
    };
    let evidence = row["evidence"].as_array().map(|all| all.iter().map(source).collect());
    let job = Job { evidence, ..Job::default() };
    Case {
        text: row["text"].as_str().unwrap().into(),
        question: row["question"].as_str().map(Into::into),
        history: serde_json::from_value(row["history"].clone()).unwrap_or_default(),
        needs_support: job.has_retrieval(),
        has_tools: job.has_tools(),
        evidence: job.evidence.unwrap_or_default(),
        citing: None,
    }
}

/// Does each check with scores that depend on nothing but the pair, and counts the bytes read.
fn assess_all(case: &Case) -> (Vec<Assessment>, usize) {
    let bytes = Cell::new(0);
    let scores = |pair: &Pair| {
        bytes.set(bytes.get() + pair.premise.len() + pair.hypothesis.len());
        let all = pair.premise.bytes().chain(pair.hypothesis.bytes());
        let hash = all.fold(7_u32, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte.into()));
        Scores { support: (hash % 13) as f32 - 7.0, conflict: (hash % 17) as f32 - 9.0 }
    };
    let score = |pairs: &[Pair], _| Ok(pairs.iter().map(scores).collect());
    let classifier = Classifier {
        score: &score,
        english: Tuning::of(None),
        foreign: Tuning::of(Some(&MULTILINGUAL)),
    };
    let assessments = Check::USUAL.map(|check| assess(check, case, classifier).unwrap());
    (assessments.into(), bytes.get())
}

#[test]
fn the_version_is_the_hash_of_what_the_checks_do() {
    // No labelled row has a word in capitals that is nearly a source's.
    let capitals = r#"{"text": "Your letter was MAILED.", "evidence": ["Payment: FAILED"]}"#;
    let rows = SETS.iter().flat_map(|set| set.lines()).chain([capitals]);
    let done: Vec<_> = rows.map(|row| assess_all(&case(&row.parse().unwrap()))).collect();
    let Tuning { contradiction, drift, grounding } = Tuning::of(Some(&LARGE));
    let bounds = [contradiction, drift, grounding].map(|bounds| [bounds.report, bounds.hold]);
    let hash = sha256_hex(json!([done, bounds]).to_string());
    assert_eq!(VERSION, &hash[..8], "the judge answers differently now, so change VERSION");
}

#[test]
fn a_zero_that_no_source_has_is_held_back_like_any_other_amount() {
    let evidence = json!([{"kind": "tool_result", "text": r#"{"balance": 275, "fee": 20}"#}]);
    let row = json!({"text": "Your balance is $0.", "evidence": evidence});
    let findings = assess_all(&case(&row)).0.into_iter().flat_map(|it| it.findings);
    let found: Vec<_> = findings.map(|it| (it.risk, it.explanation)).collect();
    let explanation = "The text says $0, but the evidence gives 275 as `balance`.";
    assert_eq!(found, [(doubt::SHOWN, explanation.to_owned())]);
}

/// What the text is blocked for, beside this result of a tool, without asking the model.
fn shown_faults(result: &str, text: &str) -> Vec<String> {
    let row = json!({"text": text, "evidence": [{"kind": "tool_result", "text": result}]});
    let neutral = Scores { support: 0.0, conflict: -9.0 };
    let score = |pairs: &[Pair], _| Ok(vec![neutral; pairs.len()]);
    let tuning = Tuning::of(None);
    let classifier = Classifier { score: &score, english: tuning, foreign: tuning };
    let findings = assess(Check::GROUNDING, &case(&row), classifier).unwrap().findings;
    findings.into_iter().filter(|it| it.risk == doubt::SHOWN).map(|it| it.explanation).collect()
}

#[test]
fn a_word_in_capitals_is_not_taken_for_a_miscopied_code() {
    let cases = [
        (r#"{"payment": "FAILED", "letter": "sent"}"#, "Your letter was MAILED."),
        (r#"{"booking": "FAILED"}"#, "Your booking was MAILED."),
        (r#"{"code": "FAILED"}"#, "Your code was MAILED."),
        (r#"{"status_code": "VALID"}"#, "Your code is VALUE."),
        (r#"{"promo_code": "SAVER"}"#, "Your ticket is NEVER refundable."),
        ("The order is PENDING.", "We are SENDING it."),
        ("Booking LIGHTS for the stage.", "Booking RIGHTS are yours."),
        ("The server runs MYSQL.", "It does not run MSSQL."),
        ("Mail goes over SMTPS.", "The site uses HTTPS."),
    ];
    for (result, text) in cases {
        assert_eq!(shown_faults(result, text), [""; 0], "{text}");
    }
}

#[test]
fn a_miscopied_code_of_letters_is_caught() {
    let cases = [
        (r#"{"booking_reference": "QWZRTK"}"#, "Your booking is QWZRTX.", "QWZRTX", "QWZRTK"),
        (r#"[("QWZRTK", "confirmed")]"#, "I see QWZRTX here.", "QWZRTX", "QWZRTK"),
        (r#"{"reservationId": "XEHMBA"}"#, "I see XEHMDA here.", "XEHMDA", "XEHMBA"),
        ("You hold the bookings QWZRTK and XEHMBA.", "I see XEMHBA here.", "XEMHBA", "XEHMBA"),
        (r#"{"reference": "QWZRTKPL"}"#, "Your reference is QWZRTKPX.", "QWZRTKPX", "QWZRTKPL"),
        ("pnr,seat\nXEHMBA,aisle", "I see XEHMDA here.", "XEHMDA", "XEHMBA"),
        ("We have XEHMBA on file.", "Your reference is XEHMDA.", "XEHMDA", "XEHMBA"),
        (r#"{"promo_code": "SPRING"}"#, "Use the code SPRINT.", "SPRINT", "SPRING"),
    ];
    for (result, text, said, known) in cases {
        let explanation = format!("The text says {said}, but the evidence gives {known}.");
        assert_eq!(shown_faults(result, text), [explanation], "{text}");
        assert_eq!(shown_faults(result, &text.replace(said, known)), [""; 0], "{text}");
    }
}

#[test]
fn ten_times_the_job_gives_the_model_about_ten_times_as_much_to_read() {
    let bytes_read = |count: usize| {
        let said = |verb: &str| -> String {
            (0..count)
                .map(|shop| format!("The shop in street {shop} {verb} fresh bread. "))
                .collect()
        };
        let history = json!([{"role": "assistant", "content": said("bakes")}]);
        let row = json!({"text": said("sells"), "evidence": [said("offers")], "history": history});
        assess_all(&case(&row)).1
    };
    assert!(bytes_read(400) <= 11 * bytes_read(40));
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn every_quote_is_at_its_place_and_every_risk_is_a_share(
        text in crate::MARKED_UP_TEXT,
        other in crate::MARKED_UP_TEXT,
        kind in "document|tool_result|instructions",
    ) {
        let history = json!([{"role": "assistant", "content": other}]);
        let evidence = json!([{"kind": kind, "text": other}]);
        let row = json!({"text": text, "question": other, "history": history, "evidence": evidence});
        for (check, assessment) in Check::USUAL.into_iter().zip(assess_all(&case(&row)).0) {
            prop_assert!((0.0..=1.0).contains(&assessment.risk));
            let opposite = if check == Check::CONTRADICTION { &text } else { &other };
            for ScoredFinding { quote, against, .. } in assessment.findings {
                for (quote, whole) in [(quote, &text)].into_iter().chain(against.map(|it| (it, opposite))) {
                    prop_assert!(!quote.text.is_empty() && whole[quote.start..].starts_with(&quote.text));
                }
            }
        }
    }
}
