//! Phoenix's exports: its table of spans, and its rows of questions with what was retrieved.

use serde_json::{Map, Value};

use crate::adapter::{Adapter, Holds};
use crate::json::{members, parse_embedded};
use crate::span::TraceSpan;

pub static ADAPTER: Adapter = Adapter {
    name: "phoenix",
    members_if_chosen: &[("reference", Holds::Retrieved)],
    span,
    is_tracing: true,
    ..Adapter::EMPTY
};

/// The table has a column for each attribute, and one for the span's kind.
fn span(row: &Value) -> Option<TraceSpan> {
    let kind = row.get("span_kind")?;
    let mut attributes = Map::from_iter([("openinference.span.kind".into(), kind.clone())]);
    let together = parse_embedded(&row["attributes"]);
    let in_columns =
        members(row).filter_map(|(name, value)| Some((name.strip_prefix("attributes.")?, value)));
    let all = members(&together).map(|(name, value)| (name.as_str(), value)).chain(in_columns);
    attributes.extend(
        all.filter(|(_, value)| !value.is_null()).map(|(name, value)| (name.into(), value.clone())),
    );
    let span = TraceSpan::new(row, attributes.into());
    span.trace_id.is_some().then_some(span)
}
