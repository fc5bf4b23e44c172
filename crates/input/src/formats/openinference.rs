//! OpenInference's attributes, which Phoenix and its instrumentation libraries write.

use serde_json::{Value, json};

use crate::adapter::Adapter;
use crate::json::{first_label, items, members};
use crate::span::{Kind, Span, Step, nested};

pub static ADAPTER: Adapter =
    Adapter { name: "openinference", step, is_tracing: true, ..Adapter::EMPTY };

fn step(span: &Span) -> Option<Step> {
    let kind = Kind::named(span.get("openinference.span.kind").as_str()?);
    let mut step = Step::new(kind, span.get("input.value"), span.get("output.value"));
    let list = |name: &str, wrapper: &str| -> Vec<Value> {
        let each = |item: &Value| nested(members(item))[wrapper].clone();
        items(&span.get(name)).iter().map(each).collect()
    };
    match kind {
        Kind::Model => {
            let sent = list("llm.input_messages", "message");
            let replied = list("llm.output_messages", "message");
            if !sent.is_empty() {
                let tools = list("llm.tools", "tool");
                let tools: Value = tools.iter().map(|tool| tool["json_schema"].clone()).collect();
                step.input =
                    json!({"messages": Value::from_iter(sent.iter().map(message)), "tools": tools});
            }
            if !replied.is_empty() {
                step.output = replied.iter().map(message).collect();
            }
        }
        Kind::Retrieval => {
            let lists = ["retrieval.documents", "reranker.output_documents"];
            let found: Vec<_> = lists.iter().flat_map(|name| list(name, "document")).collect();
            if !found.is_empty() {
                step.output = found.into();
            }
        }
        _ => step.tool = first_label(&span.attributes, &["tool.name"]),
    }
    Some(step)
}

/// Each item of a message's lists is wrapped in an object of one member.
fn message(message: &Value) -> Value {
    let unwrapped = |list: &str, wrapper: &str| -> Value {
        items(&message[list]).iter().map(|item| nested(members(item))[wrapper].clone()).collect()
    };
    let blocks = unwrapped("contents", "message_content");
    json!({
        "role": message["role"],
        "name": message["name"],
        "content": if items(&blocks).is_empty() { &message["content"] } else { &blocks },
        "tool_call_id": message["tool_call_id"],
        "tool_calls": unwrapped("tool_calls", "tool_call"),
    })
}
