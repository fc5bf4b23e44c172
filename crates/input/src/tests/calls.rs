//! A result comes with its call, its failure and its place in the conversation.

use serde_json::{Value, json};
use veriqueue_model::{Job, SourceKind};

use super::common::{ASKED, SAID, SOURCE, assistant, job, rows, sources, user};

fn calling(id: &str, name: &str, arguments: Value) -> Value {
    let function = json!({"name": name, "arguments": arguments.to_string()});
    json!({"role": "assistant", "tool_calls": [{"id": id, "function": function}]})
}

fn result(id: &str, content: impl Into<Value>) -> Value {
    json!({"role": "tool", "tool_call_id": id, "content": content.into()})
}

fn chat(steps: impl IntoIterator<Item = Value>) -> Job {
    let turns = [user(ASKED)].into_iter().chain(steps).chain([assistant(SAID)]);
    job(json!({"messages": Value::from_iter(turns)}))
}

/// Each result as a person is told of it.
fn origins(job: &Job) -> Vec<String> {
    let results = job.evidence().iter().filter(|source| source.kind == SourceKind::ToolResult);
    results.map(|source| veriqueue_model::Origin::of(source).to_string()).collect()
}

#[test]
fn every_source_has_its_kind_and_they_come_in_order() {
    let job = job(json!({"messages": [
        {"role": "system", "content": "You sell ferry tickets."},
        user("I am Odile."),
        assistant("Hello, Odile."),
        user(ASKED),
        calling("a", "eta", json!({"to": "Holm"})),
        result("a", SOURCE),
        assistant(SAID),
    ]}));
    let call = json!({"name": "eta", "arguments": {"to": "Holm"}});
    let expected = json!([
        {"kind": "instructions", "text": "You sell ferry tickets.", "turn": 0},
        {"kind": "user", "text": "I am Odile.", "turn": 1},
        {"kind": "user", "text": ASKED, "turn": 3},
        {"kind": "tool_result", "text": SOURCE, "call": call, "turn": 4},
    ]);
    assert_eq!(json!(job.evidence), expected);
}

#[test]
fn a_result_finds_its_call_by_id_or_else_in_turn() {
    let [ulvik, stenby] = ["Ulvik", "Stenby"].map(|town| json!({"town": town}));
    let told =
        [r#"the result of price({"town":"Stenby"})"#, r#"the result of price({"town":"Ulvik"})"#];
    let calls = [calling("a", "price", ulvik.clone()), calling("b", "price", stenby.clone())];
    assert_eq!(
        origins(&chat(calls.into_iter().chain([result("b", "91"), result("a", "64")]))),
        told
    );

    let calls = [stenby, ulvik].map(|args| json!({"name": "price", "args": args}));
    let without_ids =
        [json!({"type": "ai", "tool_calls": calls}), json!(["tool", "91"]), json!(["tool", "64"])];
    assert_eq!(origins(&chat(without_ids)), told);
}

#[test]
fn a_failure_is_kept_however_the_log_marks_it() {
    let block = |block: Value| user(json!([block]));
    for failure in [
        block(
            json!({"type": "tool_result", "tool_use_id": "a", "is_error": true, "content": "Timed out"}),
        ),
        block(
            json!({"toolResult": {"toolUseId": "a", "status": "error", "content": [{"text": "Timed out"}]}}),
        ),
        block(json!({"functionResponse": {"name": "cancel", "response": {"error": "Timed out"}}})),
        json!({"role": "tool", "content": [{"type": "tool-result", "toolCallId": "a", "output": {"type": "error-text", "value": "Timed out"}}]}),
        json!({"type": "tool", "tool_call_id": "a", "status": "error", "content": "Timed out"}),
        json!({"kind": "request", "parts": [{"part_kind": "retry-prompt", "tool_name": "cancel", "content": "Timed out"}]}),
        result("a", "Error: Timed out"),
        result("a", "Failed to cancel. Timed out"),
        result("a", "Error 504: Timed out"),
        result("a", "504 Gateway Timed out"),
        result("a", "HTTP 504 Timed out"),
        result("a", r#"{"statusCode": 504, "body": "Timed out"}"#),
        result("a", r#"{"exit_code": 1, "stderr": "Timed out"}"#),
        result("a", r#"{"errors": [{"message": "Timed out"}], "data": null}"#),
        user("exitcode: 1 (execution failed)\nCode output: Timed out"),
        result("a", r#"{"success": false, "reason": "Timed out"}"#),
    ] {
        let job = chat([calling("a", "cancel", json!({})), failure.clone()]);
        assert_eq!(origins(&job), ["the result of cancel({}), which failed"], "{failure}");
        assert!(sources(&job)[0].contains("Timed out"), "{failure}");
    }
    for success in [
        r#"{"payment": 7, "status": "failed"}"#,
        r#"{"error": 0, "days": 3}"#,
        "Error 404 means that a page is gone.",
    ] {
        assert_eq!(
            origins(&chat([calling("a", "look", json!({})), result("a", success)])),
            ["the result of look({})"]
        );
    }
}

#[test]
fn an_absent_value_is_an_empty_result_and_an_unknown_member_is_read_whole() {
    let after = |block: Value| {
        chat([calling("a", "eta", json!({})), json!({"role": "tool", "content": [block]})])
    };
    for kind in ["tool_result", "function_response", "tool-result", "mcp_tool_result"] {
        for empty in [json!({"type": kind}), json!({"type": kind, "content": null, "result": null})]
        {
            let job = after(empty);
            assert_eq!((sources(&job), origins(&job).len()), (vec![""], 1), "{kind}");
        }
        assert!(
            sources(&after(json!({"type": kind, "payload": SOURCE})))[0].contains(SOURCE),
            "{kind}"
        );
    }
}

#[test]
fn a_result_is_replaced_only_by_the_same_call_once_that_has_succeeded() {
    let first = [calling("a", "track", json!({"id": 1, "full": true})), result("a", "In Leeds")];
    for (arguments, returned, is_replaced) in [
        (json!({"full": true, "id": 1}), "Delivered", true),
        (json!({"id": 2, "full": true}), "Delivered", false),
        (json!({"id": 1, "full": true}), "Error: timed out", false),
    ] {
        let again = [calling("a", "track", arguments), result("a", returned)];
        let job = chat([first.clone(), again].concat());
        let replaced = Vec::from_iter(job.evidence().iter().map(|source| source.replaced));
        assert_eq!(replaced, [false, is_replaced, false]);
    }
}

#[test]
fn an_earlier_answer_does_not_see_its_result_as_replaced() {
    let round =
        |said| [user(ASKED), calling("a", "track", json!({})), result("a", said), assistant(said)];
    let jobs =
        rows(&json!({"messages": ([round("In Leeds."), round("Delivered.")].concat())}), &[], true);
    let told = Vec::from_iter(jobs.iter().map(|job| origins(job.as_ref().unwrap()).remove(0)));
    assert_eq!(
        told,
        ["the result of track({})", "the result of track({}), which a later call replaced"]
    );
}

#[test]
fn the_models_own_words_are_cut_from_any_result_that_gives_them_back() {
    let said = "The crossing to Måløy takes 9 days.";
    let saving = calling("a", "save_note", json!({"body": format!("For Odile. {said}")}));
    for echo in [
        json!({"saved": true, "body": said}).to_string(),
        r#"{"note": "The crossing to M\u00e5l\u00f8y takes 9 days."}"#.into(),
        format!("Saved: {said} Thanks!"),
    ] {
        let at_once = chat([saving.clone(), result("a", echo.clone())]);
        let later = chat([
            saving.clone(),
            result("a", "ok"),
            calling("b", "notes", json!({})),
            result("b", echo),
        ]);
        for job in [at_once, later] {
            assert!(!sources(&job).concat().contains("9 days"), "{:?}", sources(&job));
        }
    }
    let found = chat([
        calling("a", "find", json!({"query": SOURCE})),
        result("a", format!("{SOURCE} Bring food.")),
    ]);
    assert!(sources(&found)[0].contains(SOURCE));
}

#[test]
fn an_answer_that_is_given_as_fields_keeps_their_names_unless_it_was_turned_down() {
    let answering = |id, refundable| {
        calling(id, "final_result", json!({"fare": "Saver", "refundable": refundable}))
    };
    let refusal =
        json!({"role": "tool", "tool_call_id": "b", "is_error": true, "content": "Try again."});
    let job = job(json!({"messages": [
        user(ASKED), ["tool", SOURCE], answering("b", false), refusal, answering("c", true), result("c", "Processed."),
    ]}));
    assert_eq!(
        (&*job.text, sources(&job)),
        (r#"{"fare":"Saver","refundable":true}"#, vec![SOURCE])
    );
}

#[test]
fn a_job_knows_that_the_assistant_had_tools_though_it_called_none() {
    let tools =
        json!([{"type": "function", "function": {"name": "refund", "description": "Pays back."}}]);
    let messages = json!([user("Refund me."), assistant("I have refunded $19.")]);
    let offered = job(json!({"messages": messages, "tools": tools}));
    assert!(offered.has_tools() && !offered.has_retrieval());
    assert_eq!(offered.evidence()[0].text, "The assistant has the tool refund: Pays back.");
    assert!(!job(json!({"messages": messages})).has_tools());
}

#[test]
fn an_answer_to_a_call_whose_result_is_not_in_the_log_has_nothing_to_be_checked_against() {
    assert!(chat([calling("a", "eta", json!({}))]).found_nothing());
}

#[test]
fn each_answer_of_a_long_conversation_meets_its_recent_turns_and_the_related_ones() {
    let mut turns = vec![json!({"role": "system", "content": "You sell ferry tickets."})];
    turns.extend([user("And Holm?"), json!(["tool", "Holm is 3 days away."]), assistant("Far.")]);
    for number in 0..500 {
        turns.extend([
            user(format!("Is seat {number} free?")),
            assistant(format!("Seat {number} is taken.")),
        ]);
    }
    turns.extend([user(ASKED), assistant("Holm is 9 days away.")]);

    let jobs: Vec<_> =
        rows(&json!({"messages": turns}), &[], true).into_iter().map(Result::unwrap).collect();

    assert_eq!(jobs.len(), 502);
    assert!(jobs.iter().all(|job| job.history().len() <= 60));
    let last = &jobs[501];
    assert_eq!(
        (&*last.evidence()[0].text, sources(last)),
        ("You sell ferry tickets.", vec!["Holm is 3 days away."])
    );
    assert_eq!(last.history()[last.history().len() - 2].content, "Seat 499 is taken.");
}

#[test]
fn calls_and_results_that_are_written_as_words_are_told_from_what_was_said() {
    for (call, returned) in [
        (r#"<functioncall> {"name": "eta", "arguments": {"to": "Holm"}}"#, "FUNCTION RESPONSE: "),
        (r#"[TOOL_CALLS] [{"name": "eta", "arguments": {"to": "Holm"}}]"#, "[TOOL_RESULTS] "),
        (r#"<invoke name="eta"><parameter name="to">Holm</parameter></invoke>"#, "[eta] Result: "),
    ] {
        let job = chat([assistant(call), user(format!("{returned}{SOURCE}"))]);
        assert_eq!(origins(&job), [r#"the result of eta({"to":"Holm"})"#], "{call}");
        assert_eq!(
            (&*job.text, job.question.as_deref(), sources(&job)),
            (SAID, Some(ASKED), vec![SOURCE])
        );
    }
}

#[test]
fn an_answer_that_cites_only_addresses_has_found_nothing_to_check_against() {
    let cited = json!([{"type": "url_citation", "url_citation": {"url": "https://example.org"}}]);
    let answer = json!({"role": "assistant", "content": SAID, "annotations": cited});
    assert!(job(json!({"messages": [user(ASKED), answer]})).found_nothing());
}
