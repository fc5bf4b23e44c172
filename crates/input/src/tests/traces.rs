//! Which span of a trace has the answer, and which are its sources.

use serde_json::{Value, json};

use super::common::{ASKED, SAID, SOURCE, assistant, job, sources, user};
use super::parse;

/// A span with OpenInference's attributes, which begins and ends at `second`.
fn span(
    id: &str,
    parent: Option<&str>,
    second: u32,
    kind: &str,
    input: Value,
    output: Value,
) -> Value {
    json!({
        "context": {"trace_id": "0xab", "span_id": id}, "parent_id": parent, "name": id,
        "start_time": second, "end_time": second,
        "attributes": {"openinference.span.kind": kind, "input.value": input, "output.value": output},
    })
}

fn model(id: &str, second: u32, asked: &str, said: &str) -> Value {
    span(id, Some("root"), second, "LLM", json!([user(asked)]), assistant(said))
}

fn trace(spans: impl IntoIterator<Item = Value>) -> Value {
    json!({"spans": Value::from_iter(spans)})
}

#[test]
fn the_text_is_the_last_answer_to_the_user_in_whatever_order_the_spans_come() {
    let rewrite = model("rewrite", 1, "Make a query of it.", "crossing time");
    let search = span("eta", Some("root"), 2, "TOOL", json!({"to": "Holm"}), json!(SOURCE));
    let inner = span(
        "inner",
        Some("eta"),
        9,
        "LLM",
        json!([user("Sum up.")]),
        assistant("It is far away."),
    );
    let answer = model("answer", 3, ASKED, SAID);
    let title = model("title", 4, &format!("Give a title for: {SAID}"), "Crossing time");
    let saving = span("save", Some("root"), 5, "TOOL", json!({}), json!(SAID));
    let root = span("root", None, 0, "AGENT", json!(ASKED), json!({"answer": SAID}));
    let grade = model("grade", 6, "Is it polite?", "Yes, it is polite enough.");

    let mut spans = vec![rewrite, search, inner, answer, title, saving];
    for more in [vec![], vec![grade, root]] {
        spans.extend(more);
        for ordered in [spans.clone(), spans.iter().rev().cloned().collect()] {
            let job = job(trace(ordered));
            assert_eq!(
                (&*job.text, job.question.as_deref(), sources(&job)),
                (SAID, Some(ASKED), vec![SOURCE])
            );
        }
    }
}

#[test]
fn a_failed_tool_span_is_a_failed_result() {
    let mut failed = span("cancel", Some("root"), 1, "TOOL", json!({"order": 7}), Value::Null);
    failed["status"] = json!({"status_code": "ERROR", "description": "Timed out"});
    let job = job(trace([failed, model("answer", 2, ASKED, SAID)]));
    let result = job.evidence().last().unwrap();
    assert_eq!((result.failed, &*result.text), (true, "Timed out"));
    assert_eq!(result.call.as_ref().unwrap().to_string(), r#"cancel({"order":7})"#);
}

#[test]
fn a_retrieval_that_was_not_recorded_and_a_span_of_no_known_kind_hold_the_answer_back() {
    let answer = model("answer", 2, ASKED, SAID);
    let unrecorded = span("kb", Some("root"), 1, "RETRIEVER", json!(ASKED), Value::Null);
    assert!(job(trace([unrecorded, answer.clone()])).found_nothing());
    let root = span("root", None, 0, "CHAIN", Value::Null, Value::Null);
    let unknown = span("load", Some("root"), 1, "CHAIN", json!(ASKED), json!({"rows": [SOURCE]}));
    assert!(job(trace([root, unknown, answer])).unread_sources.is_some());
}

#[test]
fn several_outputs_of_one_call_are_alternatives() {
    let outputs = json!([assistant(SAID), assistant("Soon.")]);
    for row in [
        json!({"attributes": {"gen_ai.output.messages": outputs}}),
        json!({"gen_ai.output.messages": outputs}),
    ] {
        let fault = parse(&row.to_string()).unwrap_err().to_string();
        assert!(fault.contains("several answers"), "{fault}");
        let map = fault.rsplit_once("--map ").unwrap().1;
        assert_eq!(super::common::rows(&row, &[map], false).remove(0).unwrap().text, SAID);
    }
}

#[test]
fn a_message_may_be_an_export_of_one_trace_but_not_of_two() {
    let otlp = |trace: &str, name: &str, value: Value| {
        let attribute = json!({"key": name, "value": {"stringValue": value.to_string()}});
        json!({"traceId": trace, "spanId": name, "attributes": [attribute]})
    };
    let export = |spans: [Value; 2]| {
        json!({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}).to_string()
    };
    let found = otlp("ab", "gen_ai.retrieval.documents", json!([{"content": SOURCE}]));
    let answer = |trace| otlp(trace, "gen_ai.output.messages", json!([assistant(SAID)]));

    let job = parse(&export([found.clone(), answer("ab")])).unwrap();
    assert_eq!((&*job.id, &*job.text, sources(&job)), ("ab", SAID, vec![SOURCE]));
    assert!(
        parse(&export([found, answer("cd")])).unwrap_err().to_string().contains("holds 2 rows")
    );
}

#[test]
fn spans_that_are_each_others_parents_are_still_read() {
    let root = span("root", Some("answer"), 0, "CHAIN", Value::Null, Value::Null);
    assert_eq!(job(trace([root, model("answer", 1, ASKED, SAID)])).text, SAID);
}

#[test]
fn what_a_model_wrote_earlier_in_the_trace_gives_way_to_what_it_saw() {
    let draft = model("draft", 1, &format!("Context: {SOURCE}\nQuestion: {ASKED}"), SAID);
    let polish = model("polish", 2, &format!("Mend this draft:\n\n{SAID}"), SAID);
    assert_eq!(sources(&job(trace([draft, polish]))), [SOURCE]);

    let delegation = span("expert", Some("root"), 1, "TOOL", json!(ASKED), json!(SAID));
    let lookup = span("eta", Some("expert"), 2, "TOOL", json!({}), json!(SOURCE));
    let expert = span("inner", Some("expert"), 3, "LLM", json!([user(ASKED)]), assistant(SAID));
    let sent = json!([user(ASKED), ["tool", SAID]]);
    let answer = span("answer", Some("root"), 4, "LLM", sent, assistant(SAID));
    assert_eq!(sources(&job(trace([delegation, lookup, expert, answer]))), ["[…]", SOURCE]);
}
