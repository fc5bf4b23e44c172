//! OpenTelemetry's protocol as JSON, which its collector writes to files.

use serde_json::{Map, Value};

use crate::adapter::{Adapter, PageLayout};
use crate::json::{first_of, items, members, normalise_name};
use crate::span::TraceSpan;

pub static ADAPTER: Adapter = Adapter {
    name: "otlp",
    pages: &[
        PageLayout { marks: &["resourceSpans"], path: "resourceSpans.*.scopeSpans.*.spans" },
        PageLayout { marks: &["resource_spans"], path: "resource_spans.*.scope_spans.*.spans" },
        // As Grafana Tempo exports a trace.
        PageLayout { marks: &["batches"], path: "batches.*.scopeSpans.*.spans" },
    ],
    span,
    is_tracing: true,
    ..Adapter::EMPTY
};

fn span(row: &Value) -> Option<TraceSpan> {
    let pairs = items(&row["attributes"]);
    let has_pairs = pairs.first().is_some_and(|pair| pair["key"].is_string());
    if !has_pairs && first_of(row, &["startTimeUnixNano"]).is_none() {
        return None;
    }
    let mut attributes = object(&row["resource"]["attributes"]);
    attributes.extend(object(&row["attributes"]));
    let mut span = TraceSpan::new(row, Value::Null);
    for (_, pairs) in &mut span.events {
        let own = object(pairs);
        // Some libraries put the same attributes on an event of the span instead.
        for (name, value) in &own {
            attributes.entry(name).or_insert_with(|| value.clone());
        }
        *pairs = own.into();
    }
    Some(TraceSpan { attributes: attributes.into(), ..span })
}

/// An object is written as a list of keys and values.
fn object(pairs: &Value) -> Map<String, Value> {
    let member = |pair: &Value| Some((pair["key"].as_str()?.to_owned(), value(&pair["value"])));
    items(pairs).iter().filter_map(member).collect()
}

/// Each value stands under the name of its type.
fn value(typed: &Value) -> Value {
    let Some((kind, inner)) = members(typed).next() else { return typed.clone() };
    match &*normalise_name(kind) {
        "arrayvalue" => items(&inner["values"]).iter().map(value).collect(),
        "kvlistvalue" => object(&inner["values"]).into(),
        kind if kind.ends_with("value") => inner.clone(),
        _ => typed.clone(),
    }
}
