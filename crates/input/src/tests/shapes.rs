//! The shapes that other tools write, and the job that each stands for.

use proptest::prelude::*;
use serde_json::{Value, json};

use super::common::{ASKED, SAID, SOURCE, assistant, job, rows, sources, user};

#[test]
fn each_tools_conversation_gives_its_answer_its_question_and_its_sources() {
    let parts = |role: &str, parts: Value| json!({"role": role, "parts": parts});
    let sent = json!([
        parts("user", json!([{"type": "text", "content": ASKED}])),
        parts("assistant", json!([{"type": "tool_call", "id": "c", "name": "eta"}])),
        parts("tool", json!([{"type": "tool_call_response", "id": "c", "response": SOURCE}])),
    ]);
    let replied = json!([parts(
        "assistant",
        json!([
            {"type": "reasoning", "content": "Five?"}, {"type": "text", "content": SAID},
        ])
    )]);
    let document = json!({"type": "document", "source": {"type": "text", "data": SOURCE}});
    let found = json!({"type": "search_result", "source": "s", "content": [{"type": "text", "text": SOURCE}]});
    let asking = json!({"type": "text", "text": ASKED});
    let chunk = |content| json!({"type": "AIMessageChunk", "content": content});
    let grounded = json!({"groundingChunks": [{"retrievedContext": {"text": SOURCE}}]});
    for row in [
        json!({"gen_ai.input.messages": sent, "gen_ai.output.messages": replied}),
        json!({"attributes": {"gen_ai.input.messages": sent.to_string(), "gen_ai.output.messages": replied.to_string()}}),
        json!({"conversations": [
            {"from": "human", "value": ASKED}, {"from": "function_call", "value": "{\"name\": \"eta\"}"},
            {"from": "observation", "value": SOURCE}, {"from": "gpt", "value": format!("<think>Five?</think>\n{SAID}")},
        ]}),
        json!({"messages": [user(json!([document, asking])), assistant(SAID)]}),
        json!({"messages": [user(ASKED), user(json!([{"type": "tool_result", "content": [found]}])), assistant(SAID)]}),
        json!({"messages": [["human", ASKED], ["tool", SOURCE], ["ai", SAID]]}),
        json!({"messages": [user(ASKED), {"type": "tool", "content": SOURCE}, chunk("It takes"), chunk(" "), chunk("9 days.")]}),
        json!({"messages": [user(ASKED), {"role": "tool", "content": SOURCE}], "response": SAID}),
        json!({"messages": [user(ASKED), {"role": "assistant", "content": SAID, "context": {"citations": [{"content": SOURCE, "title": "FAQ"}]}}]}),
        json!({"text": SAID, "turns": [user(ASKED), {"role": "assistant", "content": SAID, "retrieval_context": [SOURCE]}]}),
        json!({"contents": [{"parts": [{"text": ASKED}]}], "candidates": [{"content": parts("model", json!([{"text": SAID}])), "groundingMetadata": grounded}]}),
        json!({"request": {"body": {"messages": [user(ASKED), {"role": "function", "content": SOURCE}]}}, "response": {"body": {"choices": [{"message": assistant(SAID)}]}}}),
    ] {
        let job = job(row.clone());
        assert_eq!(
            (&*job.text, job.question.as_deref(), sources(&job)),
            (SAID, Some(ASKED), vec![SOURCE]),
            "{row}"
        );
        assert!(job.history().iter().all(|turn| turn.content != SAID), "{row}");
    }
}

#[test]
fn the_text_is_all_that_the_reader_saw_after_the_last_question() {
    let block = |text| json!({"type": "text", "text": text});
    let cut = assistant(json!([block("It costs "), block("$30"), block(".")]));
    let log = json!([
        user("Hi"),
        assistant("Hello!"),
        user(ASKED),
        cut,
        assistant("Anything else?"),
        user("No.")
    ]);
    let job = job(json!({"messages": log, "evidence": SOURCE}));
    assert_eq!(job.text, "It costs $30.\n\nAnything else?");
    assert_eq!((job.history().len(), job.question.as_deref()), (3, Some(ASKED)));
}

#[test]
fn a_turn_that_cannot_be_made_out_is_a_bad_row() {
    let calling = json!({"role": "assistant", "content": null, "tool_calls": []});
    for (last, fault) in [
        (json!({"role": "narrator", "content": SAID}), "item 3 has a role that is not"),
        (json!({"content": SAID}), "item 3 has no `role`"),
        (json!({"role": "assistant", "said": SAID}), "item 3 has no `content`"),
        (assistant(json!([{"type": "card", "body": SAID}])), "item 3 has a part whose words"),
        (calling, "after its last question"),
        (json!({"role": "crew_result", "content": SAID}), "after its last question"),
    ] {
        let row = json!({"messages": [user("Hi"), assistant("Hello!"), user(ASKED), last]});
        let message = rows(&row, &[], false).remove(0).unwrap_err();
        assert!(message.starts_with("`messages` ") && message.contains(fault), "{message}");
    }
}

#[test]
fn a_history_is_read_from_wrapped_turns_and_its_tool_results_are_evidence() {
    let turn = |kind, content| json!({"type": kind, "data": {"content": content}});
    let job =
        job(json!({"answer": SAID, "chat_history": [turn("ai", "Soon."), turn("tool", SOURCE)]}));
    assert!(job.history()[0].is_assistant() && job.history()[0].content == "Soon.");
    assert_eq!(sources(&job), [SOURCE]);
}

#[test]
fn every_turn_gives_each_answer_only_what_came_before_it() {
    let tool = |content| json!({"role": "tool", "content": content});
    let log =
        json!([user("A?"), tool("a"), assistant("A."), user("B?"), tool("b"), assistant("B.")]);
    let jobs = rows(&json!({"id": "log", "messages": log}), &[], true);
    let jobs: Vec<_> = jobs.iter().map(|job| job.as_ref().unwrap()).collect();
    let outline = jobs.iter().map(|job| (&*job.id, &*job.text, job.history().len(), sources(job)));
    assert_eq!(
        Vec::from_iter(outline),
        [("log#1", "A.", 1, vec!["a"]), ("log#2", "B.", 4, vec!["a", "b"])]
    );
}

#[test]
fn a_source_may_be_any_json_and_a_document_keeps_its_labels() {
    let metadata = json!({"title": "FAQ", "source": "https://example.org/faq"});
    let labelled =
        json!([{"text": SOURCE, "id": "7", "title": "FAQ", "url": "https://example.org/faq"}]);
    for document in [
        json!({"page_content": SOURCE, "id": 7, "metadata": metadata}),
        json!([{"content": SOURCE, "id": "7", "meta": metadata, "score": 0.5}, 0.5]),
        json!({"node": {"id_": "7", "text": SOURCE, "metadata": metadata}, "score": 0.5}),
    ] {
        assert_eq!(json!(job(json!({"text": SAID, "documents": [document]})).evidence), labelled);
    }
    let records = json!([{"content": "Kettle", "price": 30}, 12, null]);
    let job = job(json!({"text": SAID, "evidence": records}));
    assert_eq!(sources(&job), ["Kettle\n{\"price\":30}", "12", ""]);
}

#[test]
fn a_jobs_own_names_win_and_other_lists_of_sources_add_up() {
    let own =
        job(json!({"text": SAID, "response": "x", "evidence": SOURCE, "contexts": ["y z w"]}));
    assert_eq!((&*own.text, sources(&own)), (SAID, vec![SOURCE]));
    let calls = json!([{"name": "eta", "output": "3 days"}]);
    let both = job(json!({"answer": SAID, "contexts": [SOURCE], "tools_called": calls}));
    assert_eq!(sources(&both), [SOURCE, "3 days"]);
}

#[test]
fn map_follows_paths_and_fills_metadata() {
    let reply = json!({"a.b": json!([{"words": "Old."}, {"words": SAID}]).to_string()});
    let row = json!({"log": reply, "hits": [{"t": SOURCE}, {"t": "More."}], "Area": "billing"});
    let map = ["text=log.a.b.-1.words", "evidence=hits.*.t", "metadata.area=area"];
    let job = rows(&row, &map, false).remove(0).unwrap();
    assert_eq!((&*job.text, sources(&job)), (SAID, vec![SOURCE, "More."]));
    assert_eq!(job.metadata, Some(json!({"area": "billing"})));
}

proptest! {
    #![proptest_config(super::seeded())]

    #[test]
    fn an_answer_that_is_cut_into_blocks_anywhere_comes_back_whole(
        pieces in prop::collection::vec("[a-c1$é🙂.,\n ]{0,6}", 1..6),
    ) {
        let blocks = pieces.iter().map(String::as_str).chain(["x"]).map(|text| json!({"type": "text", "text": text}));
        let job = job(json!({"messages": [user(ASKED), assistant(Value::from_iter(blocks))]}));
        prop_assert_eq!(job.text, pieces.concat() + "x");
    }
}
