//! Members that are named like a field, and hold something else.

use serde_json::json;

use super::common::{ASKED, SAID, SOURCE, assistant, job, sources, user};

#[test]
fn beside_a_text_what_does_not_suit_its_name_is_only_kept() {
    for mut row in [
        json!({"conversation": {"id": 4, "type": "user"}}),
        json!({"conversation": {"author": "user"}}),
        json!({"messages": 3, "Priority": "P1", "sources": ["crm"], "system": "model-a"}),
        json!({"messages": [{"role": "user", "body": ASKED}]}),
        json!({"messages": [user(ASKED), {"id": 4}]}),
        json!({"chat_history": [user(ASKED), {"role": "assistant", "content": null}]}),
        json!({"sources": {"web": 3}}),
        json!({"sources": ["Shipping and returns policy"]}),
        json!({"documents": [{"title": "How to send back a parcel that came too late"}]}),
        json!({"citations": ["https://example.org"], "tool_calls": [{"name": "eta"}]}),
        json!({"context": "support chat"}),
        json!({"context": [128006, 882, 271]}),
        json!({"context": {"trace_id": "0xfb81", "span_id": "0xe3ba"}}),
        json!({"context": {"caller_functionname": "reply", "caller_lineno": 18}}),
        json!({"role": "assistant", "trace_id": "fb81", "span_id": "e3ba"}),
    ] {
        let others = row.as_object().unwrap().clone();
        row["text"] = SAID.into();
        let job = job(row.clone());
        assert_eq!((job.evidence, job.history, job.unread_sources), (None, None, None), "{row}");
        assert_eq!(job.ignored, others);
    }
}

#[test]
fn a_turn_of_a_history_keeps_its_words_whatever_else_it_has() {
    for (name, value) in [
        ("data", json!({})),
        ("message", json!({"role": "user", "content": "Other."})),
        ("parts", json!([{"type": "card"}])),
        ("sources", json!({"web": 3})),
    ] {
        let history = json!([{"role": "assistant", "content": "Soon.", name: value}]);
        let job = job(json!({"text": SAID, "history": history}));
        assert_eq!((json!(job.history), job.evidence), (json!([assistant("Soon.")]), None));
    }
}

#[test]
fn beside_a_text_what_is_plainly_a_source_is_read_in_a_file_and_a_message_alike() {
    for (name, value) in [
        ("sources", json!([SOURCE])),
        ("context", json!(SOURCE)),
        ("chunks", json!([{"text": SOURCE}])),
        ("tool_output", json!(SOURCE)),
        ("metadata", json!({"retrieved_contexts": [SOURCE]})),
        ("messages", json!([user(ASKED), ["tool", SOURCE], assistant(SAID)])),
    ] {
        assert_eq!(sources(&job(json!({"text": SAID, name: value}))), [SOURCE], "{name}");
    }
    for passage in ["Delivery takes three days", "3 days"] {
        assert_eq!(sources(&job(json!({"text": SAID, "context": passage}))), [passage]);
    }
    let record = job(json!({"text": SAID, "context": {"days": 3}}));
    assert_eq!(sources(&record), [r#"{"days":3}"#]);
    assert!(job(json!({"text": SAID, "sources": []})).found_nothing());
}
