use super::*;

fn mapped(format: Format, map: &[&str]) -> Options {
    Options { map: map.iter().map(|choice| choice.parse().unwrap()).collect(), ..as_format(format) }
}

#[track_caller]
fn gives(row: Value, map: &[&str], job: Value) {
    assert_eq!(read(row.to_string(), mapped(Format::Json, map)), json!([job]));
}

#[test]
fn the_names_that_other_tools_write_are_known_in_any_case() {
    let job = json!({"id": "1", "text": "A.", "evidence": [{"text": "E."}], "question": "Q?"});
    for [text, evidence, question] in [
        ["response", "retrieved_contexts", "user_input"],
        ["Answer", "CONTEXTS", "Question"],
        ["actual_output", "retrieval_context", "input"],
        ["actualOutput", "Retrieval Context", "input"],
    ] {
        gives(json!({"id": 1, text: "A.", evidence: ["E."], question: "Q?"}), &[], job.clone());
    }
}

#[test]
fn context_is_evidence_only_when_nothing_was_retrieved() {
    gives(
        json!({"id": 1, "text": "A.", "context": ["ideal"], "retrieval_context": ["real"]}),
        &[],
        json!({"id": "1", "text": "A.", "evidence": [{"text": "real"}], "context": ["ideal"]}),
    );
    gives(
        json!({"id": 1, "text": "A.", "context": ["It is ideal."], "retrieval_context": null}),
        &[],
        json!({"id": "1", "text": "A.", "evidence": [{"text": "It is ideal."}], "retrieval_context": null}),
    );
}

#[test]
fn the_last_assistant_turn_of_a_chat_log_is_the_text() {
    let messages = json!([
        {"role": "user", "content": "When?"},
        {"role": "assistant", "content": null, "tool_calls": []},
        {"from": "human", "value": "Sure?"},
        {"role": "assistant", "content": [{"type": "text", "text": "At six."}]},
        {"role": "user", "content": "Thanks."},
    ]);
    let history = json!([
        {"role": "user", "content": "When?"},
        {"role": "assistant", "content": ""},
        {"role": "human", "content": "Sure?"},
    ]);
    let job = json!({"id": "1", "text": "At six.", "history": history, "question": "Sure?"});
    gives(json!({"id": 1, "messages": messages}), &[], job);
    gives(
        json!({"messages": [{"role": "user", "content": "Hi"}]}),
        &[],
        json!("in, line 1: `messages` has no assistant turn with text"),
    );
}

#[test]
fn map_chooses_a_column_and_the_one_it_displaces_is_kept_as_unknown() {
    gives(
        json!({"id": 1, "text": "Article.", "Summary": "Short.", "expected": {"flagged": true}}),
        &["text=summary", "evidence=text"],
        json!({"id": "1", "text": "Short.", "evidence": [{"text": "Article."}], "expected": {"flagged": true}}),
    );
    gives(
        json!({"id": 1, "text": "Prompt.", "response": "Reply.", "priority": "P1"}),
        &["text=response", "priority="],
        json!({"id": "1", "text": "Reply.", "text (unused)": "Prompt.", "priority (unused)": "P1"}),
    );
}

#[test]
fn a_file_whose_columns_are_unclear_is_refused_with_a_list_of_them() {
    let none = "no column holds the `text`; name it with --map text=COLUMN";
    let two = "`answer`, `response` could each be the `text`; choose one with --map text=COLUMN";
    let misspelt = "there is no column `doc` for --map evidence=doc";
    for ([a, b], map, message) in [
        (["body", "kind"], &[][..], none),
        (["answer", "response"], &[], two),
        (["text", "docs"], &["evidence=doc"], misspelt),
    ] {
        let expected = format!("in: {message}. The columns are `{a}`, `{b}`");
        assert_eq!(read(format!("{a},{b}\nx,text\n"), mapped(Format::Csv, map)), expected);
        assert_eq!(read(json!({a: "x", b: "y"}).to_string(), mapped(Format::Json, map)), expected);
    }
}

#[test]
fn a_cell_becomes_what_its_field_needs() {
    let turn = json!([{"role": "assistant", "content": "It's\n6."}]);
    for (field, cell, value) in [
        ("evidence", "['a' 'b']", json!([{"text": "a"}, {"text": "b"}])),
        ("evidence", r"['caf\xe9']", json!([{"text": "café"}])),
        ("evidence", "[1] Smith, 2020", json!([{"text": "[1] Smith, 2020"}])),
        ("evidence", r#"{"stars": 4}"#, json!([{"text": r#"{"stars": 4}"#}])),
        ("evidence", "", json!([])),
        ("history", r#"[{'role': 'assistant', 'content': "It's\n6."}]"#, turn),
        ("checks", "contradiction", json!(["contradiction"])),
        ("question", "['a']", json!("['a']")),
        ("owner", "007", json!("007")),
        ("owner", "", Value::Null),
        ("expected", "{'flagged': True, 'kind': None}", json!({"flagged": true, "kind": null})),
    ] {
        let table = format!("text,{field}\nA.,\"{}\"\n", cell.replace('"', "\"\""));
        assert_eq!(read(table, as_format(Format::Csv))[0][field], value, "{cell}");
    }
}

#[test]
fn a_row_without_an_id_has_the_same_one_in_every_format() {
    let from_json = read(r#"{"text": "A.", "checks": ["contradiction"]}"#, Options::default());
    let from_table = read(",checks,answer,contexts\n0,contradiction,A.,\n", as_format(Format::Csv));
    assert_eq!(from_table, from_json);
}
