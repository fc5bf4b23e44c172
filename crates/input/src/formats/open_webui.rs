//! Open WebUI's chats, which write a tool's call and its result into the answer as HTML.

use html_escape::decode_html_entities;
use serde_json::{Value, json};

use crate::adapter::Adapter;
use crate::adapter::Holds::*;
use crate::json::{decoded, first_label, items, type_of};
use crate::role::Role;
use crate::transcript::{Call, Part};
use crate::{documents, tools};

pub static ADAPTER: Adapter = Adapter {
    name: "open-webui",
    members: &[("chat", Request), ("params", Extras)],
    messages,
    markup,
    source,
    ..Adapter::EMPTY
};

/// Later versions keep an answer's steps under `output`, as OpenAI's Responses has them.
fn messages(message: &Value) -> Option<Vec<Value>> {
    let steps = items(&message["output"]);
    if message["role"] != "assistant" || !steps.iter().any(|step| type_of(step) == "message") {
        return None;
    }
    let sources = json!({"role": "assistant", "content": "", "sources": message["sources"]});
    Some(std::iter::once(sources).chain(steps.iter().cloned()).collect())
}

fn markup(role: Role, words: &str) -> Option<Vec<Part>> {
    if role != Role::Assistant || !words.contains("<details") {
        return None;
    }
    let details = pattern!(
        r#"(?s)<details\s+type="(?:tool_calls|code_interpreter)"((?:\s+\w+="[^"]*")*)\s*>(.*?)</details>"#
    );
    let mut parts = Vec::new();
    let mut start = 0;
    for found in details.captures_iter(words) {
        let [attributes, body] = found.extract().1;
        parts.push(Part::Words(words[start..found.get_match().start()].into()));
        parts.extend(call(attributes, body));
        start = found.get_match().end();
    }
    parts.push(Part::Words(words[start..].into()));
    (start > 0).then_some(parts)
}

fn call(attributes: &str, body: &str) -> Vec<Part> {
    let read = |written: &str| decoded(&decode_html_entities(written.trim()).as_ref().into());
    let mut parsed = serde_json::Map::new();
    for pair in pattern!(r#"(\w+)="([^"]*)""#).captures_iter(attributes) {
        parsed.insert(pair[1].into(), read(&pair[2]));
    }
    let attributes = Value::from(parsed);
    let call = Call {
        id: first_label(&attributes, &["id"]),
        name: first_label(&attributes, &["name"]).unwrap_or_else(|| "code_interpreter".into()),
        arguments: attributes["arguments"].clone(),
    };
    if attributes["done"] == "false" {
        return vec![Part::Call(call)];
    }
    let in_body = || read(body.rsplit("</summary>").next().unwrap_or_default());
    let returned = attributes.get("result").or(attributes.get("output")).cloned();
    tools::answered(call, returned.unwrap_or_else(in_body), tools::is_marked_failed(&attributes))
}

/// A collection's or a tool's passages, with their metadata in a list beside them.
fn source(item: &Value) -> Option<Vec<Part>> {
    let passages = item["document"].as_array().filter(|_| item["source"].is_object())?;
    let read = |(at, passage): (usize, &Value)| {
        let metadata = &item["metadata"][at];
        if item["tool_result"] != true {
            let document = json!({"text": passage, "metadata": metadata});
            return vec![Part::document(documents::read(&document))];
        }
        let name = first_label(&item["source"], &["name"]).unwrap_or_default();
        let call = Call { id: None, name, arguments: metadata["parameters"].clone() };
        tools::answered(call, passage.clone(), false)
    };
    Some(passages.iter().enumerate().flat_map(read).collect())
}
