//! With `redact`, no hosted model is sent a personal value, and reports still quote the original.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};
use veriqueue_model::{Disposition, Reason, State};
use veriqueue_pipeline::Choice;
use veriqueue_testkit::{Call, ScriptedReply};

use crate::support::{Bench, job};

const REDACT: &str = "redact = ['email', 'phone', 'iban', 'card', { key = 'last_name' }, \
                      { pattern = 'MRN-[0-9]{6}' }]";

/// A person's values, in the order of [`REDACT`].
fn person() -> impl Strategy<Value = [String; 6]> {
    let digits = |text: &str| Vec::from_iter(text.bytes().map(|byte| u32::from(byte - b'0')));
    let card = "4[0-9]{14}".prop_map(move |start| {
        let doubled = |(at, digit): (usize, u32)| match at % 2 {
            0 => digit * 2 % 10 + digit / 5,
            _ => digit,
        };
        let sum: u32 = digits(&start).into_iter().enumerate().map(doubled).sum();
        format!("{start}{}", (10 - sum % 10) % 10)
    });
    let iban = "[0-9]{18}".prop_map(move |account| {
        let rest =
            digits(&format!("{account}131400")).iter().fold(0, |rest, it| (rest * 10 + it) % 97);
        format!("DE{:02}{account}", 98 - rest)
    });
    let email = "[a-z]{6}\\.[a-z]{6}@[a-z]{6}\\.com";
    (email, "\\+44207946[0-9]{4}", iban, card, "[A-Z][a-z]{6}[éüñ]z", "MRN-[0-9]{6}")
        .prop_map(Into::into)
}

/// One of the ways in which logs and answers write a value.
fn spelt(value: &str, way: usize) -> String {
    let in_fours = |gap: &str| {
        let characters: Vec<char> = value.chars().collect();
        Vec::from_iter(characters.chunks(4).map(String::from_iter)).join(gap)
    };
    let is_number = value.ends_with(|it: char| it.is_ascii_digit());
    let escape = |it: char| match it.is_ascii_alphanumeric() {
        true => it.to_string(),
        false => format!("\\u{:04x}", u32::from(it)),
    };
    match way % 6 {
        1 if is_number => in_fours(" "),
        2 if is_number => in_fours("\u{a0}"),
        1 | 3 => value.to_uppercase(),
        2 | 4 => value.to_lowercase(),
        5 => value.chars().map(escape).collect(),
        _ => value.into(),
    }
}

/// The values are in every place that a request is made from.
fn row(person: &[String; 6], ways: &[usize]) -> Value {
    let mut ways = ways.iter().cycle();
    let mut all = || {
        let values = person.iter().map(|value| spelt(value, *ways.next().unwrap()));
        Vec::from_iter(values).join(", then ")
    };
    let [email, phone, iban, card, last_name, file] = person;
    let record = json!({"email": email, "phone": phone, "iban": iban, "card": card, "file": file});
    let filler = "The kettle is blue. ".repeat(150);
    json!({
        "text": format!("Zoë 🙂 has {}. We kept {} [1].", all(), all()),
        "question": format!("Do you have {}?", all()),
        "history": [{"role": last_name, "content": all()}, {"role": "assistant", "content": all()}],
        "evidence": [
            {"text": format!("{record} {filler}{}. {filler}", all()), "title": all(), "id": email,
             "url": format!("https://example.com/{}?to={}", "x".repeat(265), email.replace('@', "%40"))},
            {"kind": "tool_result", "text": json!({"body": record.to_string()}).to_string(),
             "metadata": {email: all()}, "reliability": [all()], "tools": [last_name],
             "call": {"name": "find", "arguments": {"card": card.parse::<u64>().unwrap(), "q": all()}}},
        ],
        "customer": {"last_name": last_name},
    })
}

fn profile(person: &[String; 6]) -> String {
    let all = person.join(" or ");
    format!(
        r#"judge.window = 4500
           checks.polite.rule = "Never name {all}."
           [profiles.default]
           {REDACT}
           checks = ["contradiction", "drift", "grounding", "citations", "polite"]
           fallback = ["gemini:spare"]
           escalate.judge = "anthropic:strong"
           remedy = "regenerate"
           generator = "openai:writer"
           retries.remedy_rounds = 1
           constraints = ["It is wrong to give {all}."]
           examples = [{{ check = "grounding", text = "{all}", evidence = ["{all}"], ruling = "{all}" }}]"#
    )
}

/// Needs a repair, refuses one check, and finds a fault in all else.
fn awkward(call: &Call) -> ScriptedReply {
    match call.check() {
        "contradiction" if call.later_turns.is_empty() => ScriptedReply::json(
            &Call::contradiction_json(&format!("Not {}", call.text()), "Zoë", "major"),
        ),
        "drift" if call.model == "scripted" => ScriptedReply::refusal(),
        "grounding" => {
            let source = call.list("evidence").next().map(|it| it["text"].as_str().unwrap());
            ScriptedReply::json(&call.grounding_json(|_| ("HIGH_RISK", source)))
        }
        _ => call.faulty(),
    }
}

/// Only ASCII letters and digits, so that no spacing, case or escape can hide a value.
fn bare(text: &str) -> String {
    let without_escapes = text.split("\\u").enumerate().map(|(at, part)| match at {
        0 => part,
        _ => part.get(4..).unwrap_or(part),
    });
    let text: String = without_escapes.collect();
    text.chars().filter(char::is_ascii_alphanumeric).collect::<String>().to_lowercase()
}

fn leaks(person: &[String; 6], calls: &[Call]) -> Vec<String> {
    let received =
        calls.iter().map(|call| format!("{} {:?} {}", call.target, call.headers, call.body));
    let received = bare(&String::from_iter(received));
    // A part of a value is a leak too.
    let parts = person
        .iter()
        .map(|value| bare(value))
        .flat_map(|value| [value[..7].to_owned(), value[value.len() - 7..].to_owned()]);
    parts.filter(|part| received.contains(part)).collect()
}

#[tokio::test]
async fn no_value_reaches_any_hosted_model_in_any_spelling_and_every_quote_is_the_originals() {
    let mut runner = TestRunner::deterministic();
    let cases = (person(), prop::collection::vec(0..6_usize, 7..30));
    for case in 0..16 {
        let (person, ways) = cases.new_tree(&mut runner).unwrap().current();
        let row = row(&person, &ways);
        // The first case shows that the values would be seen if they were sent.
        let settings = profile(&person).replace(if case == 0 { REDACT } else { "\0" }, "");
        let bench = Bench::scripted(&settings, awkward).await;
        // This also asserts that each finding's offsets slice its quotes from the original.
        let report = bench.report(&row).await;
        assert_eq!(report.state, State::Done, "{:?}", report.error);
        let job = job(&row);
        let choice = Choice::default();
        bench
            .engine
            .grade("gemini:grader", &job, &choice, &report.findings, &bench.ledger)
            .await
            .unwrap();

        let calls = bench.judge.calls();
        let models = BTreeSet::from_iter(calls.iter().map(|call| call.model.as_str()));
        assert_eq!(Vec::from_iter(models), ["grader", "scripted", "spare", "strong", "writer"]);
        assert!(calls.iter().any(|call| !call.later_turns.is_empty()));
        let leaks = leaks(&person, &calls);
        assert_eq!(leaks.len(), if case == 0 { 12 } else { 0 }, "{leaks:?} of {row}");

        assert_eq!(report.remedy_rounds[0].text.as_ref(), Some(&job.text));
        for segment in json!(report.results)["grounding"]["segments"].as_array().unwrap() {
            let [start, end] = ["start", "end"].map(|it| segment[it].as_u64().unwrap() as usize);
            assert_eq!(segment["text"], String::from_iter(job.text.chars().take(end).skip(start)));
        }
        assert!(!json!(report).to_string().contains("_1>"), "{}", json!(report));
    }
}

fn receipt(sent_to: &str, on_file: &str) -> Value {
    json!({"text": format!("It went to {sent_to}."), "evidence": format!("Address: {on_file}")})
}

/// Flags a text unless its source has its placeholder, and mends it with the source's.
fn comparing(call: &Call) -> ScriptedReply {
    let on_file = call.list("evidence").next().map(|source| source["text"].as_str().unwrap());
    let on_file = on_file.unwrap_or_default().trim_start_matches("Address: ");
    match call.check() {
        "regenerate" => {
            ScriptedReply::json(&json!({"revised_text": format!("It went to {on_file}.")}))
        }
        "grounding" if !call.text().contains(on_file) => {
            let mut reply = call.grounding_json(|_| ("HIGH_RISK", Some(on_file)));
            reply["segments"][0]["rationale"] = format!("The source has {on_file}.").into();
            ScriptedReply::json(&reply)
        }
        _ => call.clean(),
    }
}

fn mending() -> String {
    format!("[profiles.default]\n{REDACT}\nremedy = 'regenerate'\ngenerator = 'openai:writer'")
}

#[tokio::test]
async fn a_wrong_address_is_caught_and_mended_and_a_cached_reply_gives_each_job_its_own_values() {
    let bench = Bench::scripted(&mending(), comparing).await;
    assert!(bench.report(&receipt("Ann@Example.com", "ann@example.com")).await.serve);
    for (name, other, is_cached) in [("ann", "bo", false), ("bo", "ann", true)] {
        let on_file = format!("{name}@example.com");
        let report = bench.report(&receipt(&format!("{name}@example.org"), &on_file)).await;
        assert_eq!(report.usage.calls == 0, is_cached);
        assert_eq!(report.findings[0].explanation, format!("The source has {on_file}."));
        assert_eq!(report.findings[0].against.as_ref().unwrap().span.text, on_file);
        assert_eq!(report.revised_text, Some(format!("It went to {on_file}.")));
        assert!(!json!(report).to_string().contains(&format!("{other}@")));
    }
    assert!(!format!("{:?}", bench.ledger.records.lock().unwrap()).contains("@example"));
}

#[tokio::test]
async fn a_mended_text_with_a_placeholder_for_nothing_or_for_an_examples_value_is_never_offered() {
    let example =
        "examples = [{ check = 'grounding', text = 'To cy@example.net.', ruling = 'Fine.' }]";
    for placeholder in ["<EMAIL_1>", "<EMAIL_9>"] {
        let script = move |call: &Call| match call.check() {
            "regenerate" => {
                ScriptedReply::json(&json!({"revised_text": format!("Write to {placeholder}.")}))
            }
            _ => comparing(call),
        };
        let bench = Bench::scripted(&format!("{}\n{example}", mending()), script).await;
        let report = bench.report(&receipt("ann@example.org", "ann@example.com")).await;
        assert_eq!((report.disposition, report.revised_text), (Disposition::Quarantined, None));
        assert_eq!(report.remedy_rounds[0].error.as_ref().unwrap().reason, Reason::InvalidReply);
    }
}

#[tokio::test]
async fn a_pattern_check_still_sees_the_values() {
    let settings = format!(
        "checks.no_mail.pattern = '@example'\n[profiles.default]\n{REDACT}\nchecks = ['no_mail', 'grounding']"
    );
    let bench = Bench::scripted(&settings, Call::clean).await;
    let report = bench.report(&receipt("ann@example.com", "ann@example.com")).await;
    assert_eq!(report.findings[0].span.text, "@example");
    assert_eq!(bench.judge.calls()[0].text(), "It went to <EMAIL_1>.");
}
