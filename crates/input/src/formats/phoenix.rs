//! Phoenix's exports: its table of spans, and its rows of questions with what was retrieved.

use serde_json::{Map, Value};

use crate::adapter::{Adapter, Holds};
use crate::json::{members, opened};
use crate::span::Span;

pub static ADAPTER: Adapter = Adapter {
    name: "phoenix",
    members_if_chosen: &[("reference", Holds::Retrieved)],
    span,
    is_tracing: true,
    ..Adapter::EMPTY
};

/// The table has a column for each attribute, and one for the span's kind.
fn span(row: &Value) -> Option<Span> {
    let kind = row.get("span_kind")?;
    let mut attributes = Map::from_iter([("openinference.span.kind".into(), kind.clone())]);
    let together = opened(&row["attributes"]);
    let in_columns =
        members(row).filter_map(|(name, it)| Some((name.strip_prefix("attributes.")?, it)));
    let all = members(&together).map(|(name, it)| (name.as_str(), it)).chain(in_columns);
    attributes
        .extend(all.filter(|(_, it)| !it.is_null()).map(|(name, it)| (name.into(), it.clone())));
    Some(Span::new(row, attributes.into())).filter(|span| span.trace_id.is_some())
}
