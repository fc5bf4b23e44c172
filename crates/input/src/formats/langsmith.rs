//! LangSmith's runs.

use serde_json::{Value, json};

use crate::adapter::Adapter;
use crate::json::{first_label, is_empty};
use crate::span::{SpanStep, StepKind, TraceSpan};

pub static ADAPTER: Adapter =
    Adapter { name: "langsmith", span, step, is_tracing: true, ..Adapter::EMPTY };

fn span(row: &Value) -> Option<TraceSpan> {
    let attributes = json!({
        "langsmith.run_type": row["run_type"].as_str()?,
        "langsmith.inputs": row["inputs"],
        "langsmith.outputs": row["outputs"],
    });
    let mut span = TraceSpan::new(row, attributes);
    span.id = first_label(row, &["id"]);
    span.parent_id = first_label(row, &["parent_run_id"]);
    span.failed = !is_empty(&row["error"]);
    span.trace_id.is_some().then_some(span)
}

fn step(span: &TraceSpan) -> Option<SpanStep> {
    let kind = StepKind::named(span.get("langsmith.run_type").as_str()?);
    Some(SpanStep::new(kind, span.get("langsmith.inputs"), span.get("langsmith.outputs")))
}
