mod answers;
mod calls;
mod common;
mod labels;
mod mutations;
mod prompts;
mod shapes;
mod sources;
mod traces;
mod unread;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;
use veriqueue_checks::Registry;
use veriqueue_model::{JOB_FIELDS, Job, Limits, Reason, Rejection};

use crate::Reader;

/// Property tests try the same cases on every run.
fn seeded() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() }
}

fn parse(json: &str) -> Result<Job, Rejection> {
    Reader::default().message(json.as_bytes())
}

#[test]
fn a_fault_is_named_with_its_field_and_keeps_the_key_where_there_is_one() {
    let deep =
        format!(r#"{{"id":"a","text":"x","metadata":{}{}}}"#, "[".repeat(64), "]".repeat(64));
    let long_id = json!({"id": "x".repeat(201), "text": "x"}).to_string();
    for (json, message, has_key) in [
        (r#"{"id":"a","text":" \n\t"}"#, "`text` is missing or blank", true),
        (r#"{"id":"a","text":7}"#, "`text` must be a string, not a number", true),
        (r#"{"id":"a","text":"x","text":"y"}"#, "`text` appears twice", true),
        (r#"{"id":"a","text":"\ud800"}"#, "`text` is not JSON", true),
        (r#"{"id":"a","text":"x","checks":["grounding"]}"#, "there is no `evidence`", true),
        (r#"{"id":"a","text":"x","checks":["drift"]}"#, "there is no `history`", true),
        (r#"{"id":"a","text":"x","checks":[]}"#, "nothing would be checked", true),
        (r#"{"id":"a","text":"x","stakes":"hgih"}"#, "not one of standard, high", true),
        (r#"{"id":"a","text":"x","history":[{"role":"user"}]}"#, "item 0 has no `content`", true),
        (r#"{"id":"a","text":"x","expires_at":"soon"}"#, "`expires_at` must be an RFC 3339", true),
        (&deep, "`metadata` nests deeper than 64", true),
        (&long_id, "`id` has 201 bytes", false),
        (r#"{"id":"a\u0000","text":"x"}"#, "`id` holds a NUL", false),
        (r#"{"id":"a","text":"x""#, "not JSON", false),
        ("[1]", "not a JSON object", false),
    ] {
        let rejection = parse(json).unwrap_err();
        assert_eq!(rejection.failure.reason, Reason::InvalidJob);
        assert!(rejection.failure.message.contains(message), "{json}: {rejection}");
        assert_eq!(rejection.remains.map(|job| job.id), has_key.then(|| "a".into()), "{json}");
    }
}

#[test]
fn a_job_past_the_size_limit_is_too_large() {
    let limits = Limits { job_bytes: 10, ..Limits::default() };
    let rejection =
        Reader { limits, ..Reader::default() }.message(br#"{"text":"eleven"}"#).unwrap_err();
    assert_eq!(rejection.failure.reason, Reason::TooLarge);
}

#[test]
fn a_numeric_id_keeps_all_its_digits() {
    for (written, id) in [
        ("100", "100"),
        ("17.0", "17"),
        ("123456789012345678901234567", "123456789012345678901234567"),
    ] {
        assert_eq!(parse(&format!(r#"{{"id":{written},"text":"x"}}"#)).unwrap().id, id);
    }
}

#[test]
fn the_default_id_follows_the_content_and_not_its_spelling_or_batch() {
    let id = |json| parse(json).unwrap().id;
    let plain = id(r#"{"text":"x","evidence":"e"}"#);
    assert_eq!(
        plain,
        id(r#"{ "evidence": [{"text":"e"}], "text": "x", "batch": "b", "id": null }"#)
    );
    assert_ne!(plain, id(r#"{"text":"x","evidence":"e","metadata":{"row":2}}"#));
}

#[test]
fn the_schema_and_the_parser_agree_on_every_field_and_shape() {
    let schema = schemars::schema_for!(Job).to_value();
    assert!(schema["properties"].as_object().unwrap().keys().eq(JOB_FIELDS));
    let validator = jsonschema::options().should_validate_formats(true).build(&schema).unwrap();
    let shapes = json!([
        null, true, 7, " ", "words", "high", "bulk", "2030-01-31T18:00:00Z", {}, [], [7], ["words"],
        ["contradiction"], ["drift"], [{ "text": "words" }], [{ "role": "user", "content": "words" }],
    ]);
    let own = serde_json::from_str(r#"{"words": {"pattern": "x"}}"#).unwrap();
    let reader = Reader { checks: Registry::new(&own).unwrap().into(), ..Reader::default() };
    for field in JOB_FIELDS {
        for shape in shapes.as_array().unwrap() {
            let mut job = json!({ "text": "Words." });
            job[field] = shape.clone();
            let parses = reader.message(job.to_string().as_bytes()).is_ok();
            assert_eq!(validator.is_valid(&job), parses, "{job}");
        }
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_job_survives_being_written_and_read(text in "(?s)x.*", source in "(?s).*", extra in "(?s).*") {
        let written = json!({"text": text, "evidence": source, "note": [extra], "metadata": {"m": extra}});
        let job = parse(&written.to_string()).unwrap();
        prop_assert_eq!(&job.text, &text);
        prop_assert_eq!(Job::stored(&job.to_json()).unwrap(), job);
    }

    #[test]
    fn damaged_json_is_rejected_or_read_as_a_job_with_a_text(at in 0usize..80, byte: u8) {
        let mut bytes = br#"{"id":"a","text":"b","history":[{"role":"user","content":"c\"["}],"metadata":{"k":[1]}}"#.to_vec();
        bytes[at] = byte;
        match Reader::default().message(&bytes) {
            Ok(job) => prop_assert!(!job.text.trim().is_empty()),
            Err(rejection) => prop_assert_eq!(rejection.failure.reason, Reason::InvalidJob),
        }
    }
}
