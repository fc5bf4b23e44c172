//! LangSmith's runs.

use serde_json::{Value, json};

use crate::adapter::Adapter;
use crate::json::{first_label, is_empty};
use crate::span::{Kind, Span, Step};

pub static ADAPTER: Adapter =
    Adapter { name: "langsmith", span, step, is_tracing: true, ..Adapter::EMPTY };

fn span(row: &Value) -> Option<Span> {
    let attributes = json!({
        "langsmith.run_type": row["run_type"].as_str()?,
        "langsmith.inputs": row["inputs"],
        "langsmith.outputs": row["outputs"],
    });
    let mut span = Span::new(row, attributes);
    span.id = first_label(row, &["id"]);
    span.parent_id = first_label(row, &["parent_run_id"]);
    span.failed = !is_empty(&row["error"]);
    Some(span).filter(|span| span.trace_id.is_some())
}

fn step(span: &Span) -> Option<Step> {
    let kind = Kind::named(span.get("langsmith.run_type").as_str()?);
    Some(Step::new(kind, span.get("langsmith.inputs"), span.get("langsmith.outputs")))
}
