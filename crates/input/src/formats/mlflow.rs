//! MLflow's traces, alone or as the rows of a search. Any other row with a list of `spans` too.

use serde_json::Value;

use crate::adapter::{Adapter, TraceRow};
use crate::json::{first_label, items, parse_embedded};
use crate::span::{SpanStep, StepKind, TraceSpan};

pub static ADAPTER: Adapter =
    Adapter { name: "mlflow", trace, step, is_tracing: true, ..Adapter::EMPTY };

fn trace(row: &Value) -> Option<TraceRow> {
    // A search has the whole trace in one column, and parts of it again in others.
    let searched = parse_embedded(&row["trace"]);
    let whole = if searched.get("data").is_some() { &*searched } else { row };
    let spans = parse_embedded(whole["data"].get("spans").or(row.get("spans"))?);
    let ids = ["trace_id", "request_id"];
    Some(TraceRow {
        id: first_label(&whole["info"], &ids).or_else(|| first_label(row, &ids)),
        spans: items(&spans).to_vec(),
        members: &["trace", "info", "data", "spans", "request", "response", "trace_metadata"],
    })
}

fn step(span: &TraceSpan) -> Option<SpanStep> {
    let kind = StepKind::named(span.get("mlflow.spanType").as_str()?);
    Some(SpanStep::new(kind, span.get("mlflow.spanInputs"), span.get("mlflow.spanOutputs")))
}
