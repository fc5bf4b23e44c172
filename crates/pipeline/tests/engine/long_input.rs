//! Texts, histories and evidence that do not fit one request.

use serde_json::{Value, json};
use veriqueue_model::{Reason, Source, Verdict};
use veriqueue_pipeline::Choice;
use veriqueue_testkit::{Call, Provider, ScriptedJudge, ScriptedReply};

use crate::support::{Bench, COSTS, FREE, job, settings};

const SMALL: &str = "[judge]\nwindow = 4000";

/// Distinct sentences, many of which share a number with one far away.
fn filler(bytes: usize) -> String {
    let mut text = String::new();
    for number in 0..bytes.div_ceil(60) {
        let gap = if number % 5 == 4 { "\n\n" } else { " " };
        let other = number * 7919 % 40_009;
        text += &format!("In aisle {number} the café stocks crate {other} beside the door.{gap}");
    }
    text
}

/// Sees the conflict only when one request holds both sentences.
fn finds_conflict(call: &Call) -> ScriptedReply {
    let text = call.text();
    match text.contains(FREE) && text.contains(COSTS) {
        true => ScriptedReply::json(&Call::contradiction_json(FREE, COSTS, "critical")),
        false => call.clean(),
    }
}

#[tokio::test]
async fn the_first_and_last_paragraphs_of_two_megabytes_meet_in_one_request() {
    let text = format!("{FREE}\n\n{}\n\n{COSTS}", filler(2_000_000));
    let bench = Bench::scripted("", finds_conflict).await;
    let report = bench.report(&json!({"text": text})).await;
    let [finding] = &report.findings[..] else { panic!("{:?}", report.findings) };
    let end = finding.against.as_ref().unwrap().span.end;
    assert_eq!((finding.span.start, end), (0, text.chars().count()));
    assert_eq!(report.windowed[0].source, Source::Text);
    assert!(bench.judge.call_count() <= 2 * report.windowed[0].windows);
    assert!(bench.judge.calls().iter().all(|call| call.body.to_string().len() < 32_000 * 3));
}

#[tokio::test]
async fn distant_sentences_that_share_a_rare_word_meet_wherever_they_are() {
    let filler = filler(90_000);
    let third = |n: usize| filler[..filler.floor_char_boundary(n * 30_000)].rfind('\n').unwrap();
    let start = &filler[..third(1)];
    let middle = &filler[third(1)..third(2)];
    let end = &filler[third(2)..];
    let text = format!("{start} {FREE} {middle} {COSTS} {end}");
    let report = Bench::scripted(SMALL, finds_conflict).await.report(&json!({"text": text})).await;
    assert_eq!(report.findings.len(), 1);
}

#[tokio::test]
async fn ten_times_the_text_takes_about_ten_times_the_calls() {
    let bench = Bench::scripted(SMALL, Call::clean).await;
    let calls = |bytes| {
        let job = job(&json!({"text": filler(bytes), "evidence": "Crates."}));
        bench.engine.estimate(&job, &Choice::default()).calls
    };
    let short = calls(30_000);
    let long = calls(300_000);
    assert!((8 * short..=12 * short).contains(&long), "{short} and {long}");
}

/// Supports the sentences that it finds in the evidence, and sees what denies that returns are free.
fn literal_reader(call: &Call) -> ScriptedReply {
    let evidence = call.material["evidence"].to_string();
    ScriptedReply::json(&call.grounding_json(|text| match text {
        FREE if evidence.contains(COSTS) => ("HIGH_RISK", Some(COSTS)),
        _ if evidence.contains(text) => ("NO_RISK", None),
        _ => ("UNVERIFIABLE", None),
    }))
}

fn grounded(text: &str, evidence: &str) -> Value {
    json!({"text": text, "evidence": evidence, "checks": ["grounding"]})
}

#[tokio::test]
async fn ten_times_the_supported_text_and_its_evidence_takes_at_most_twelve_times_the_calls() {
    let mut calls = Vec::new();
    for text in [filler(20_000), filler(200_000)] {
        let report =
            Bench::scripted("", literal_reader).await.report(&grounded(&text, &text)).await;
        assert_eq!(report.verdict, Verdict::Pass);
        calls.push(report.usage.calls);
    }
    assert!(calls[1] <= 12 * calls[0], "{calls:?}");
}

#[tokio::test]
async fn a_denial_at_the_far_end_of_long_evidence_is_found() {
    let bench = Bench::scripted(SMALL, literal_reader).await;
    let filler = filler(30_000);
    let job = grounded(&format!("{FREE} {filler}"), &format!("{filler}{COSTS}"));
    let report = bench.report(&job).await;
    let [finding] = &report.findings[..] else { panic!("{:?}", report.findings) };
    assert_eq!(finding.against.as_ref().unwrap().span.text, COSTS);
}

#[tokio::test]
async fn a_plan_past_the_limit_costs_nothing_and_a_run_that_reaches_it_keeps_what_it_found() {
    let bench =
        Bench::scripted("limits.calls_per_job = 20\njudge.window = 5400", literal_reader).await;
    assert_eq!(bench.story(&grounded(&filler(60_000), "Crates.")).await, "too_large: ");

    let text = format!("{FREE} {}", filler(6000).replace("café", "shop"));
    let report = bench.report(&grounded(&text, &format!("{COSTS} {}", filler(30_000)))).await;
    assert_eq!(report.error.unwrap().reason, Reason::TooLarge);
    assert!(report.findings.iter().any(|finding| finding.against.is_some()));
    assert!((1..=20).contains(&report.usage.calls), "{:?}", report.usage);
}

#[tokio::test]
async fn a_false_last_sentence_is_found_past_the_window_even_with_no_full_stop() {
    let bench = Bench::scripted(SMALL, |call| {
        ScriptedReply::json(&call.grounding_json(|text| {
            (if text.contains("$6") { "HIGH_RISK" } else { "NO_RISK" }, None)
        }))
    })
    .await;
    for filler in [filler(12_000), "and so on ".repeat(1200), "桥".repeat(4000)] {
        let text = format!("{filler}{COSTS}");
        let report =
            bench.report(&json!({"text": text, "evidence": "e", "checks": ["grounding"]})).await;
        assert_eq!(report.findings[0].span.end, text.chars().count());
    }
    assert!(bench.judge.calls().iter().all(|call| call.list("segments").count() <= 20));
}

#[tokio::test]
async fn a_long_history_keeps_its_indexes_and_a_long_turn_its_offsets() {
    let turn = |content: String| json!({"role": "assistant", "content": content});
    let mut history = vec![turn(filler(600)); 40];
    history[33] = turn(format!("{}{FREE}", filler(20_000)));
    let bench = Bench::scripted(SMALL, |call| {
        match call.list("history").find(|turn| turn["content"].as_str().unwrap().contains(FREE)) {
            Some(turn) => ScriptedReply::json(&Call::drift_json(
                COSTS,
                FREE,
                turn["index"].as_u64().unwrap(),
                "HIGH",
            )),
            None => call.clean(),
        }
    });
    let job =
        json!({"text": COSTS, "history": history, "evidence": filler(20_000), "checks": ["drift"]});
    let report = bench.await.report(&job).await;
    let [finding] = &report.findings[..] else { panic!("{:?}", report.findings) };
    assert_eq!(finding.against.as_ref().unwrap().index, 33);
    let windowed: Vec<_> = report.windowed.iter().map(|windowed| windowed.source).collect();
    assert_eq!(windowed, [Source::History, Source::Evidence]);
}

#[tokio::test]
async fn a_claim_needs_one_window_of_evidence_for_it_and_none_against() {
    let bench = Bench::scripted(SMALL, |call| {
        let evidence = call.material["evidence"].to_string();
        let rating = match (evidence.contains(FREE), evidence.contains(COSTS)) {
            (true, _) => ("NO_RISK", None),
            (_, true) => ("HIGH_RISK", Some(COSTS)),
            _ => ("HIGH_RISK", None),
        };
        ScriptedReply::json(&call.grounding_json(|_| rating))
    })
    .await;
    for (first, last, verdict) in [
        (FREE, "", Verdict::Pass),
        ("", FREE, Verdict::Pass),
        ("", "", Verdict::Block),
        ("", COSTS, Verdict::Block),
        (FREE, COSTS, Verdict::Review),
    ] {
        let evidence = [first.into(), format!("{}{last}", filler(20_000))];
        let report = bench
            .report(&json!({"text": FREE, "evidence": evidence, "checks": ["grounding"]}))
            .await;
        assert_eq!(report.verdict, verdict, "{first} … {last}");
        assert_eq!(report.findings.iter().any(|finding| finding.against.is_some()), last == COSTS);
    }
}

#[tokio::test]
async fn a_window_that_quotes_a_denial_disputes_a_claim_even_under_a_mild_label() {
    let bench = Bench::scripted(SMALL, |call| {
        let denies = call.material["evidence"].to_string().contains(COSTS);
        let rating = if denies { ("UNVERIFIABLE", Some(COSTS)) } else { ("NO_RISK", None) };
        ScriptedReply::json(&call.grounding_json(|_| rating))
    });
    let evidence = format!("{FREE} {}{COSTS}", filler(20_000));
    let job = json!({"text": FREE, "evidence": evidence, "checks": ["grounding"]});
    assert_eq!(bench.await.report(&job).await.verdict, Verdict::Review);
}

fn ends_apart(bytes: usize) -> Value {
    json!({"text": format!("{FREE}\n\n{}\n\n{COSTS}", filler(bytes))})
}

#[tokio::test]
async fn a_context_that_is_too_long_shrinks_the_window_for_this_job_and_the_next() {
    for provider in Provider::ALL {
        let judge = ScriptedJudge::start(|call| match call.text().len() {
            ..9000 => finds_conflict(call),
            _ => ScriptedReply::too_long(),
        });
        let bench = Bench::new(judge.await, settings(provider.judge(), ""));
        let first = bench.story(&ends_apart(40_000)).await;
        assert!(first.starts_with("block: rejected"), "{first}");
        let second = bench.story(&ends_apart(30_000)).await;
        assert!(second.starts_with("block") && !second.contains("rejected"), "{second}");
    }
}

#[tokio::test]
async fn a_stated_limit_is_taken_at_once() {
    let bench = Bench::scripted("", |call| match call.text().len() {
        ..9000 => finds_conflict(call),
        _ => ScriptedReply::error(400, "This model's maximum context length is 4096 tokens."),
    });
    let story = bench.await.story(&ends_apart(40_000)).await;
    assert!(
        story.starts_with("block: rejected valid") && story.matches("rejected").count() == 1,
        "{story}"
    );
}

#[tokio::test]
async fn a_prompt_that_the_server_silently_cut_is_not_taken_as_clean() {
    let bench = Bench::scripted("", |call| match call.body.to_string().len() / 4 {
        ..4096 => finds_conflict(call),
        _ => call.clean().tokens(4096, 20),
    });
    assert_eq!(bench.await.report(&ends_apart(40_000)).await.verdict, Verdict::Block);
}

/// Ollama with a context of 4,096 tokens, which halves a prompt that is longer or refuses it.
#[tokio::test]
async fn a_prompt_that_ollama_halves_or_refuses_is_asked_again_in_windows_that_fit() {
    let refusal = "the prompt is longer than the context length currently available to the model";
    for refuses in [false, true] {
        let bench = Bench::scripted("", move |call| match call.body.to_string().len() / 4 {
            ..4096 => finds_conflict(call),
            _ if refuses => ScriptedReply::error(400, refusal),
            _ => call.clean().tokens(2050, 20),
        })
        .await;
        assert_eq!(bench.report(&ends_apart(40_000)).await.verdict, Verdict::Block);
        // The window that is learnt is the whole context, and not the half that was read.
        let sizes = bench.judge.calls().into_iter().map(|call| call.body.to_string().len() / 4);
        assert!(sizes.filter(|size| *size < 4096).max() > Some(2050), "{refuses}");
    }
}

#[tokio::test]
async fn ollama_is_sent_nothing_that_its_context_would_cut_however_slightly() {
    const CONTEXT: usize = 3500;
    let tokens = |call: &Call| (call.instructions.len() + call.material.to_string().len()) / 4;
    let bench = Bench::scripted("", move |call| match tokens(call) {
        ..CONTEXT => finds_conflict(call),
        _ => call.clean().tokens(CONTEXT as u64, 20),
    })
    .await;
    bench.judge.imitate_ollama(CONTEXT as u64);

    assert_eq!(bench.report(&ends_apart(13_000)).await.verdict, Verdict::Block);

    for call in bench.judge.calls() {
        assert!(tokens(&call) < CONTEXT && call.body["max_tokens"].is_u64());
    }
}

#[tokio::test]
async fn a_russian_text_of_seven_bytes_a_token_is_not_taken_for_one_that_was_cut() {
    let text = "Организационные мероприятия предусматривают дополнительное финансирование. ";
    let bench = Bench::scripted("", |call| call.clean().tokens(4096, 20)).await;
    assert_eq!(bench.story(&json!({"text": text.repeat(190)})).await, "pass: valid");
}

#[tokio::test]
async fn a_cut_at_half_of_the_smallest_context_is_seen() {
    let bench = Bench::scripted("", |call| match call.text().len() {
        ..3000 => finds_conflict(call),
        _ => call.clean().tokens(1026, 20),
    });
    assert!(!bench.await.report(&ends_apart(6000)).await.serve);
}

#[tokio::test]
async fn a_repair_that_lost_its_material_is_neither_clean_nor_cached() {
    let bench = Bench::scripted("", |call| match call.later_turns.is_empty() {
        true => ScriptedReply::text("I see a conflict.").tokens(900, 20),
        false => call.clean().tokens(700, 20),
    })
    .await;
    assert!(!bench.report(&ends_apart(100)).await.serve);
    assert!(bench.ledger.cache.lock().unwrap().is_empty());
}

#[tokio::test]
async fn a_row_of_a_table_comes_with_a_header_that_was_in_an_earlier_request() {
    let bench = Bench::scripted("judge.segments_per_call = 3", Call::clean).await;
    let text = "| Plan | Seats |\n|---|---|\n| Basic | 3 |\n| Team | 10 |\nThat is all.";
    bench.report(&json!({"text": text, "evidence": "e", "checks": ["grounding"]})).await;
    let later = bench.judge.calls().into_iter().find(|call| call.text().contains("Team")).unwrap();
    let headers: Value = later.list("segments").map(|segment| segment["header"].clone()).collect();
    assert_eq!(headers, json!(["| Plan | Seats |", null]));
}

#[tokio::test]
async fn what_can_never_fit_is_too_large_and_shrinks_nothing_for_others() {
    let bench = Bench::scripted("", |call| match call.text().contains("cursed") {
        true => ScriptedReply::too_long(),
        false => call.clean(),
    })
    .await;
    for job in
        [json!({"text": "A cursed text."}), json!({"text": FREE, "question": filler(100_000)})]
    {
        assert_eq!(bench.report(&job).await.error.unwrap().reason, Reason::TooLarge);
    }
    assert!(bench.report(&ends_apart(40_000)).await.windowed.is_empty());
}
