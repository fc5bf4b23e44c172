//! Spans as OpenTelemetry's SDK prints them, and its `gen_ai` attributes in any kind of span.

use serde_json::{Value, json};

use crate::adapter::Adapter;
use crate::adapter::Holds::*;
use crate::json::{decoded, first_label, members, mentions, parse_embedded};
use crate::span::{SpanStep, StepKind, TraceSpan};

pub static ADAPTER: Adapter = Adapter {
    name: "otel",
    members: &[
        ("genai.input.messages", Request),
        ("genai.output.messages", Choices),
        ("genai.systeminstructions", Instructions),
        ("genai.tool.definitions", Tools),
        ("genai.retrieval.documents", Documents),
    ],
    span,
    step,
    is_tracing: true,
    ..Adapter::EMPTY
};

fn span(row: &Value) -> Option<TraceSpan> {
    let attributes = parse_embedded(row.get("attributes")?).into_owned();
    let has_gen_ai = members(&attributes).any(|(name, _)| name.starts_with("gen_ai."));
    let span = TraceSpan::new(row, attributes);
    (has_gen_ai || (span.trace_id.is_some() && span.id.is_some())).then_some(span)
}

fn step(span: &TraceSpan) -> Option<SpanStep> {
    // OpenLLMetry and Vercel's AI SDK have names of their own for some of these.
    let operation = span.first(&["gen_ai.operation.name", "traceloop.span.kind"]);
    let tool = span.first(&["gen_ai.tool.name", "ai.toolCall.name"]);
    let sent = or(
        span.first(&["gen_ai.input.messages", "gen_ai.prompt", "ai.prompt.messages"]),
        sent_in_events(span),
    );
    let replied = or(
        span.first(&["gen_ai.output.messages", "gen_ai.completion", "ai.response.text"]),
        reply_in_events(span),
    );
    let documents = span.get("gen_ai.retrieval.documents");

    if operation == "execute_tool" || operation == "tool" || !tool.is_null() {
        return Some(tool_step(span, &tool, &sent, &replied));
    }
    if sent.is_null() && replied.is_null() {
        if operation == "retrieval" || !documents.is_null() {
            return Some(SpanStep::new(StepKind::Retrieval, Value::Null, documents));
        }
        if operation.is_null() {
            return None;
        }
        return Some(SpanStep::new(StepKind::Other, entity_input(span), entity_output(span)));
    }
    let request = json!({
        "input": sent,
        "system": span.get("gen_ai.system_instructions"),
        "tools": span.first(&["gen_ai.tool.definitions", "llm.request.functions"]),
        "contexts": documents,
    });
    let is_outer = operation.as_str().is_some_and(|name| mentions(name, "invoke execute"));
    let kind = if is_outer { StepKind::Other } else { StepKind::Model };
    Some(SpanStep {
        output_path: "attributes.gen_ai.output.messages",
        ..SpanStep::new(kind, request, replied)
    })
}

fn tool_step(span: &TraceSpan, tool: &Value, sent: &Value, replied: &Value) -> SpanStep {
    let arguments =
        span.first(&["gen_ai.tool.call.arguments", "tool_arguments", "ai.toolCall.args"]);
    let result = span.first(&["gen_ai.tool.call.result", "tool_response", "ai.toolCall.result"]);
    let input = or(or(arguments, entity_input(span)), sent[0]["content"].clone());
    let output = or(or(result, entity_output(span)), replied["content"].clone());
    SpanStep {
        tool: tool.as_str().map(Into::into),
        call_id: first_label(&span.attributes, &["gen_ai.tool.call.id", "ai.toolCall.id"]),
        ..SpanStep::new(StepKind::Tool, input, output)
    }
}

fn entity_input(span: &TraceSpan) -> Value {
    span.get("traceloop.entity.input")
}

fn entity_output(span: &TraceSpan) -> Value {
    span.first(&["traceloop.entity.output", "final_result"])
}

/// The first value, unless it is null.
fn or(first: Value, second: Value) -> Value {
    if first.is_null() { second } else { first }
}

/// Before they became attributes, messages were events such as `gen_ai.user.message`.
fn sent_in_events(span: &TraceSpan) -> Value {
    let message = |(name, attributes): &(String, Value)| {
        let role = name.strip_prefix("gen_ai.")?.strip_suffix(".message")?;
        let body = event_body(attributes);
        let content = parse_embedded(&body["content"]);
        Some(
            json!({"role": role, "content": content, "tool_calls": body["tool_calls"], "id": body["id"]}),
        )
    };
    let messages: Vec<_> = span.events.iter().filter_map(message).collect();
    if messages.is_empty() { Value::Null } else { messages.into() }
}

fn reply_in_events(span: &TraceSpan) -> Value {
    let Some(choice) = span.event("gen_ai.choice") else { return Value::Null };
    let body = event_body(choice);
    let message = parse_embedded(&body["message"]);
    let content = if message.is_object() { &message["content"] } else { &*message };
    json!({"role": "assistant", "content": content, "tool_calls": message["tool_calls"]})
}

/// Azure's libraries write an event's body into one attribute.
fn event_body(attributes: &Value) -> Value {
    attributes.get("gen_ai.event.content").map_or_else(|| attributes.clone(), decoded)
}
