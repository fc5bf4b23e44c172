//! OpenInference's attributes, which Phoenix and its instrumentation libraries write.

use serde_json::{Value, json};

use crate::adapter::Adapter;
use crate::json::{first_label, items, members};
use crate::span::{SpanStep, StepKind, TraceSpan, nested};

pub static ADAPTER: Adapter =
    Adapter { name: "openinference", step, is_tracing: true, ..Adapter::EMPTY };

fn step(span: &TraceSpan) -> Option<SpanStep> {
    let kind = StepKind::named(span.get("openinference.span.kind").as_str()?);
    let mut step = SpanStep::new(kind, span.get("input.value"), span.get("output.value"));
    match kind {
        StepKind::Model => {
            let sent = wrapped_items(&span.get("llm.input_messages"), "message");
            let replied = wrapped_items(&span.get("llm.output_messages"), "message");
            if !sent.is_empty() {
                let tools = wrapped_items(&span.get("llm.tools"), "tool");
                let schemas: Value = tools.iter().map(|tool| tool["json_schema"].clone()).collect();
                let messages: Value = sent.iter().map(message).collect();
                step.input = json!({"messages": messages, "tools": schemas});
            }
            if !replied.is_empty() {
                step.output = replied.iter().map(message).collect();
            }
        }
        StepKind::Retrieval => {
            let mut found = wrapped_items(&span.get("retrieval.documents"), "document");
            found.extend(wrapped_items(&span.get("reranker.output_documents"), "document"));
            if !found.is_empty() {
                step.output = found.into();
            }
        }
        _ => step.tool = first_label(&span.attributes, &["tool.name"]),
    }
    Some(step)
}

/// Each item of a list is wrapped in an object of one member, which is named `wrapper`.
fn wrapped_items(list: &Value, wrapper: &str) -> Vec<Value> {
    items(list).iter().map(|item| nested(members(item))[wrapper].clone()).collect()
}

fn message(message: &Value) -> Value {
    let blocks = Value::from(wrapped_items(&message["contents"], "message_content"));
    json!({
        "role": message["role"],
        "name": message["name"],
        "content": if items(&blocks).is_empty() { &message["content"] } else { &blocks },
        "tool_call_id": message["tool_call_id"],
        "tool_calls": wrapped_items(&message["tool_calls"], "tool_call"),
    })
}
