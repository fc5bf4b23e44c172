//! Amazon Bedrock: Converse, knowledge bases, agents' events, and the logs of invocations.

use serde_json::{Value, json};

use crate::adapter::Adapter;
use crate::adapter::Holds::*;
use crate::json::{as_text, first_label, first_of, items, members};
use crate::transcript::Part;
use crate::{documents, tools};

pub static ADAPTER: Adapter = Adapter {
    name: "bedrock",
    members: &[
        ("inputbodyjson", Request),
        ("outputbodyjson", Reply),
        ("modelinput", Request),
        ("modeloutput", Reply),
        ("inputtext", Question),
        ("system", Instructions),
        ("toolconfig", Tools),
        ("citations", Citations),
        ("retrievalresults", Retrieved),
    ],
    messages: agent_event,
    block,
    source,
    logs_each_call: |row| row["schemaType"] == "ModelInvocationLog",
    ..Adapter::EMPTY
};

fn block(block: &Value) -> Option<Vec<Part>> {
    let (name, inner) = members(block).find(|(_, inner)| !inner.is_null())?;
    let texts = |list| items(list).iter().filter_map(|piece: &Value| piece["text"].as_str());
    Some(match &**name {
        _ if block.get("type").is_some() || !inner.is_object() => return None,
        "toolUse" => vec![Part::Call(tools::call(inner))],
        "toolResult" => vec![Part::Result(tools::result(inner))],
        "guardContent" => vec![Part::Words(inner["text"]["text"].as_str()?.into())],
        "document" => {
            let words = first_of(&inner["source"], &["text", "content"]).unwrap_or(&Value::Null);
            vec![Part::document(documents::with_words(&json!({"title": inner["name"]}), words))]
        }
        "citationsContent" => {
            let cited = |citation: &Value| {
                Part::document(documents::with_words(citation, &citation["sourceContent"]))
            };
            let words = Part::Words(texts(&inner["content"]).collect());
            std::iter::once(words).chain(items(&inner["citations"]).iter().map(cited)).collect()
        }
        _ => return None,
    })
}

/// A citation also has the piece of the answer that it is for, which is no source.
fn source(item: &Value) -> Option<Vec<Part>> {
    if first_of(item, &["generatedResponsePart", "retrievedReferences"]).is_some() {
        let references = items(&item["retrievedReferences"]);
        let found: Vec<_> = references.iter().map(reference).collect();
        let blank = || vec![Part::document(Default::default())];
        return Some(if found.is_empty() { blank() } else { found });
    }
    (item["content"].is_object() && item["location"].is_object()).then(|| vec![reference(item)])
}

fn reference(item: &Value) -> Part {
    let mut places = members(&item["location"]).map(|(_, place)| place);
    let url = places.find_map(|place| first_label(place, &["uri", "url"]));
    let content = &item["content"];
    let words = first_of(content, &["text", "row"]).unwrap_or(content);
    let text = as_text(words);
    Part::document(documents::read(
        &json!({"text": text, "url": url, "metadata": item["metadata"]}),
    ))
}

/// One of the events that `invoke_agent` streams.
fn agent_event(event: &Value) -> Option<Vec<Value>> {
    if let Some(bytes) = event["chunk"]["bytes"].as_str() {
        let citations = &event["chunk"]["attribution"]["citations"];
        let words = python_bytes(bytes).unwrap_or_else(|| bytes.into());
        return Some(vec![
            json!({"role": "AIMessageChunk", "content": words, "citations": citations}),
        ]);
    }
    let step = &event["trace"].get("trace")?["orchestrationTrace"];
    let action = &step["invocationInput"]["actionGroupInvocationInput"];
    let seen = &step["observation"];
    let found = &seen["knowledgeBaseLookupOutput"]["retrievedReferences"];
    Some(if action.is_object() {
        let pair = |parameter: &Value| {
            Some((parameter["name"].as_str()?.to_owned(), parameter["value"].clone()))
        };
        let arguments =
            serde_json::Map::from_iter(items(&action["parameters"]).iter().filter_map(pair));
        let name = first_of(action, &["function", "apiPath", "actionGroupName"]);
        vec![json!({"role": "assistant", "tool_calls": [{"name": name, "arguments": arguments}]})]
    } else if let Some(returned) = seen["actionGroupInvocationOutput"].get("text") {
        vec![json!({"role": "tool", "content": returned})]
    } else if found.is_array() {
        vec![json!({"role": "assistant", "content": "", "retrievalResults": found})]
    } else {
        Vec::new()
    })
}

/// The text of `b'…'`, which is how Python writes bytes that it was told to make a string of.
fn python_bytes(written: &str) -> Option<String> {
    let literal = crate::python::literal(written.strip_prefix('b')?, 0)?;
    let bytes = literal.as_str()?.chars().map(|c| u8::try_from(c).ok());
    String::from_utf8(bytes.collect::<Option<_>>()?).ok()
}
