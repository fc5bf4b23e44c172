//! No source that comes with an answer is lost.

use serde_json::{Value, json};

use super::common::{ASKED, SAID, SOURCE, assistant, job, rows, sources, user};

fn answer_with(name: &str, value: Value) -> Value {
    json!({"messages": [user(ASKED), {"role": "assistant", "content": SAID, name: value}]})
}

fn after(turn: Value) -> Value {
    json!({"messages": [user(ASKED), turn, assistant(SAID)]})
}

fn beside(name: &str, value: Value) -> Value {
    json!({"answer": SAID, name: value})
}

#[track_caller]
fn gives(row: Value, expected: &[&str]) {
    let job = job(row.clone());
    assert_eq!((&*job.text, sources(&job)), (SAID, expected.to_vec()), "{row}");
}

#[test]
fn sources_are_found_inside_turns_requests_and_responses() {
    let sent = json!([user(ASKED)]);
    let replied = json!([assistant(SAID)]);
    let choices = json!([{"message": assistant(SAID)}]);
    let documents = json!([{"id": "1", "content": SOURCE}]);
    let cited = json!([{"content": SOURCE, "filepath": "faq.md", "chunk_id": "0", "url": null}]);
    let grounded = json!({
        "grounding_chunks": [{"retrieved_context": {"text": SOURCE}, "web": null}],
        "grounding_supports": [{"segment": {"text": SAID}}], "retrieval_queries": [SAID],
    });
    let pair =
        |key, value: &Value| json!({"key": key, "value": {"stringValue": value.to_string()}});
    let listed = json!({"arrayValue": {"values": [{"kvlistValue": {"values": [
        {"key": "content", "value": {"stringValue": SOURCE}}]}}]}});
    for row in [
        json!({"attributes": {"gen_ai.output.messages": replied, "gen_ai.retrieval.documents": documents.to_string()}}),
        json!({"attributes": [pair("gen_ai.input.messages", &sent), pair("gen_ai.output.messages", &replied), {"key": "gen_ai.retrieval.documents", "value": listed}]}),
        json!({"request": {"body": {"messages": sent, "documents": documents}}, "response": SAID}),
        json!({"request": {"messages": sent, "kb_hits": [SOURCE]}, "response": SAID}),
        json!({"messages": sent, "response": {"choices": choices, "search_results": [{"snippet": SOURCE}]}}),
        answer_with("context", json!({"citations": cited, "intent": ASKED})),
        answer_with("context", json!(SOURCE)),
        answer_with("source_documents", documents.clone()),
        answer_with("additional_kwargs", json!({"sources": documents})),
        answer_with("response_metadata", json!({"grounding_metadata": grounded})),
        answer_with(
            "citations",
            json!([{"start": 0, "end": 9, "text": SAID, "sources": [{"document": {"text": SOURCE}}]}]),
        ),
        beside("grounding_metadata", grounded.clone()),
        beside("citations", cited.clone()),
        json!({"messages": [user(json!([{"type": "text-plain", "text": SOURCE, "mime_type": "text/plain"}, ASKED])), assistant(SAID)]}),
    ] {
        gives(row, &[SOURCE]);
    }
}

#[test]
fn a_tools_result_is_found_whichever_library_wrote_it() {
    let history = json!([
        {"role": "user", "parts": [{"text": ASKED}]},
        {"role": "user", "parts": [{"function_response": {"name": "eta", "response": {"result": SOURCE}}}]},
    ]);
    let candidates = json!([{"content": {"role": "model", "parts": [{"text": SAID}]}}]);
    let call = json!({"state": "result", "toolName": "eta", "args": {"documents": [SAID]}, "result": SOURCE});
    let said = json!({"type": "text", "text": SAID});
    let roles = [
        "toolResult",
        "tool-result",
        "function-response",
        "ToolCallExecutionEvent",
        "FunctionExecutionResultMessage",
    ];
    let rows = [
        json!({"response": {"candidates": candidates, "automatic_function_calling_history": history}}),
        json!({"candidates": candidates, "automaticFunctionCallingHistory": history}),
        json!({"messages": [user(ASKED), {"role": "assistant", "parts": [{"type": "step-start"}, {"type": "tool-eta", "input": {}, "output": SOURCE}, said]}]}),
        answer_with("parts", json!([{"type": "tool-invocation", "toolInvocation": call}, said])),
        answer_with("toolInvocations", json!([call])),
        beside("tool_calls", json!([call])),
        beside("tool_output", json!(SOURCE)),
        beside("intermediate_steps", json!([[{"tool": "eta", "log": SAID}, SOURCE]])),
        json!({"messages": [
            {"type": "TextMessage", "source": "user", "content": ASKED},
            {"type": "ToolCallRequestEvent", "source": "clerk", "content": [{"id": "c", "name": "eta", "arguments": "{}"}]},
            {"type": "ToolCallExecutionEvent", "source": "clerk", "content": [{"content": SOURCE}]},
            {"type": "TextMessage", "source": "clerk", "content": SAID},
        ]}),
    ];
    for row in
        roles.map(|role| after(json!({"role": role, "content": SOURCE}))).into_iter().chain(rows)
    {
        gives(row, &[SOURCE]);
    }
}

#[test]
fn evidence_stands_in_for_the_tools_results_and_other_columns_add_to_them() {
    let log = json!([user(ASKED), ["tool", "3 days"], assistant(SAID)]);
    gives(json!({"answer": SAID, "context": SOURCE, "sources": ["3 days"]}), &["3 days", SOURCE]);
    gives(json!({"answer": SAID, "context": SOURCE, "sources": []}), &[SOURCE]);
    gives(json!({"answer": SAID, "context": "Ideal.", "contexts": [SOURCE]}), &[SOURCE]);
    gives(json!({"evidence": [SOURCE], "messages": log}), &[SOURCE]);
    for name in ["context", "contexts", "documents"] {
        gives(json!({name: [SOURCE], "messages": log}), &[SOURCE, "3 days"]);
    }
}

#[test]
fn a_citation_gives_the_passage_that_it_cites_and_not_its_piece_of_the_answer() {
    let bedrock = json!({
        "generatedResponsePart": {"textResponsePart": {"text": SAID}},
        "retrievedReferences": [{"content": {"text": SOURCE}, "location": {}}],
    });
    for name in ["citations", "evidence", "sources"] {
        gives(beside(name, json!([bedrock])), &[SOURCE]);
    }
    for citation in [
        json!({"claim": SAID, "support": {"quote": SOURCE}}),
        json!({"text": SAID, "quote": SOURCE}),
    ] {
        let job = job(beside("evidence", json!([citation])));
        let shown = sources(&job).concat();
        assert!(shown.contains(SOURCE) && !shown.contains(SAID), "{shown}");
    }
    let copied =
        json!({"title": "FAQ", "asked": "What does shipping cost to Norway?", "said": SAID});
    assert!(sources(&job(beside("evidence", json!([copied]))))[0].contains(SAID));
}

#[test]
fn a_document_keeps_the_metadata_that_says_what_it_is_about() {
    let metadata = json!({"product": "Wren", "page": 2, "score": 0.5, "source": "faq.pdf"});
    let job = job(beside("documents", json!([{"page_content": SOURCE, "metadata": metadata}])));
    let expected = json!([{"text": SOURCE, "title": "faq.pdf", "metadata": {"product": "Wren"}}]);
    assert_eq!(json!(job.evidence), expected);
}

#[test]
fn a_retrieval_with_nothing_to_read_is_blank_evidence() {
    for (name, value) in [
        ("retrieval_context", json!([])),
        ("retrieval_context", json!([4, 7])),
        ("context", json!({"citations": [], "intent": ASKED})),
        (
            "groundingMetadata",
            json!({"groundingChunks": [{"web": {"uri": "https://example.org"}}]}),
        ),
    ] {
        gives(answer_with(name, value), &[""]);
    }
}

#[test]
fn a_source_keeps_the_facts_beside_its_words() {
    for (facts, shown) in [
        (json!({"days": 3, "score": 0.5, "vector": vec![0.5; 64]}), r#"{"days":3}"#),
        (json!({"page_count": 9, "author_name": "Ann"}), r#"{"page_count":9,"author_name":"Ann"}"#),
    ] {
        for words in ["text", "content"] {
            let mut document = facts.clone();
            document[words] = "Post".into();
            gives(beside("evidence", json!([document])), &[&format!("Post\n{shown}")]);
        }
    }
    gives(
        after(json!({"role": "tool", "message": "Found", "days": 3})),
        &["Found", r#"{"days":3}"#],
    );
    gives(
        after(json!({"role": "tool", "content": "Found", "data": {"days": 3}})),
        &["Found", r#"{"data":{"days":3}}"#],
    );
    let artifact = json!([{"page_content": SOURCE, "type": "Document"}]);
    gives(
        after(
            json!({"type": "tool", "content": "Found", "status": "success", "artifact": artifact}),
        ),
        &["Found", SOURCE],
    );
}

#[test]
fn a_source_that_is_nested_to_the_limit_is_read_at_once() {
    for name in ["document", "toolResult", "metadata"] {
        let deep = (0..58).fold(json!(3), |inner, _| json!({name: inner}));
        assert_eq!(
            sources(&job(beside("documents", json!([deep])))).len(),
            usize::from(name != "metadata")
        );
        assert_eq!(sources(&job(after(json!({"role": "tool", "content": deep})))).len(), 1);
    }
}

#[test]
fn a_chosen_column_is_evidence_and_the_other_candidates_are_not() {
    let candidate = json!({"content": {"role": "model", "parts": [{"text": SAID}]}});
    let row = json!({"candidates": [candidate, candidate], "tool_calls": ["3 days"]});
    let read = |map| rows(&row, map, false).remove(0).unwrap();
    assert_eq!(read(&["text=candidates.0"]).unread_sources, None);
    assert_eq!(sources(&read(&["text=candidates.0", "evidence=tool_calls"])), ["3 days"]);
}

#[test]
fn an_agents_loop_gives_its_answer_and_its_results_under_whatever_role() {
    let calling = |name: &str, words: &str| {
        let function = json!({"name": name, "arguments": json!({"words": words}).to_string()});
        json!({"role": "assistant", "content": null, "tool_calls": [{"function": function}]})
    };
    let result = json!({"role": "tool", "content": SOURCE});
    let asked = user(ASKED);
    let noted = json!([{"type": "tool_result", "content": SOURCE}, {"type": "text", "text": "<note>Be brief.</note>"}]);
    let answering =
        json!({"type": "tool_use", "name": "attempt_completion", "input": {"result": SAID}});
    for turns in [
        json!([asked, result, calling("final_answer", SAID)]),
        json!([asked, result, {"role": "assistant", "content": [answering]}]),
        json!([asked, result, calling("think", SAID), ["tool", SAID], assistant(SAID)]),
        json!([
            asked,
            assistant("<tool_call>eta</tool_call>"),
            user(format!("<tool_response>{SOURCE}</tool_response>")),
            assistant(SAID)
        ]),
        json!([
            asked,
            assistant("Action: eta"),
            user(format!("Observation: {SOURCE}")),
            assistant(SAID)
        ]),
        json!([asked, assistant(SAID), user(noted)]),
        json!([asked, result, user(""), assistant(SAID)]),
    ] {
        assert_eq!(job(json!({"messages": turns})).question.as_deref(), Some(ASKED), "{turns}");
        gives(json!({"messages": turns}), &[SOURCE]);
    }
    gives(json!({"prompt": [asked, result], "completion": [assistant(SAID)]}), &[SOURCE]);
    gives(after(json!({"type": "file_search_call", "results": null})), &[""]);
    let system = format!("<documents>{SOURCE}</documents>");
    assert!(
        sources(&job(json!({"system": system, "messages": [asked, assistant(SAID)]})))[0]
            .contains(SOURCE)
    );

    let begun = json!({"messages": [asked, assistant("Let me see."), result], "structured_response": {"answer": SAID}});
    assert!(rows(&begun, &[], false)[0].is_err());
}

#[test]
fn a_name_that_the_answer_repeats_stays_in_its_record() {
    let name = "Old Harbour Ferry Company";
    let record =
        json!({"name": name, "review": "The Old Harbour Ferry Company is always on time."});
    let job = job(json!({"text": format!("{name} is punctual."), "evidence": record.to_string()}));
    assert_eq!(sources(&job), [record.to_string()]);
}
