//! Langfuse's observations and traces, and the attributes that its SDK puts on spans.

use serde_json::{Value, json};

use crate::adapter::{Adapter, PageLayout, TraceRow};
use crate::json::{first_label, first_of, is_one_of, items, parse_embedded, type_of};
use crate::span::{SpanStep, StepKind, TraceSpan};

pub static ADAPTER: Adapter = Adapter {
    name: "langfuse",
    pages: &[PageLayout { marks: &["meta", "data"], path: "data" }],
    span,
    trace,
    step,
    is_tracing: true,
    ..Adapter::EMPTY
};

const TYPES: &str =
    "span generation event agent tool chain retriever evaluator embedding guardrail";

fn span(row: &Value) -> Option<TraceSpan> {
    if !is_one_of(type_of(row), TYPES) || first_of(row, &["traceId", "trace_id"]).is_none() {
        return None;
    }
    let attributes = json!({
        "langfuse.observation.type": row["type"],
        "langfuse.observation.input": row["input"],
        "langfuse.observation.output": row["output"],
    });
    let mut span = TraceSpan::new(row, attributes);
    span.id = first_label(row, &["id"]);
    span.parent_id = first_label(row, &["parentObservationId", "parent_observation_id"]);
    span.failed = row["level"] == "ERROR";
    Some(span)
}

/// A trace has an input and an output of its own, as if it were the outermost span.
fn trace(row: &Value) -> Option<TraceRow> {
    let observations = parse_embedded(row.get("observations")?);
    let mut spans: Vec<_> = items(&observations).to_vec();
    if !spans.iter().any(|observation| span(observation).is_some()) {
        return None;
    }
    let outermost = json!({
        "type": "SPAN", "traceId": "", "name": row["name"], "input": row["input"], "output": row["output"],
    });
    spans.insert(0, outermost);
    Some(TraceRow { id: None, spans, members: &["observations", "input", "output"] })
}

fn step(span: &TraceSpan) -> Option<SpanStep> {
    let kind = StepKind::named(span.get("langfuse.observation.type").as_str()?);
    let input = span.first(&["langfuse.observation.input", "langfuse.trace.input"]);
    let output = span.first(&["langfuse.observation.output", "langfuse.trace.output"]);
    Some(SpanStep::new(kind, input, output))
}
