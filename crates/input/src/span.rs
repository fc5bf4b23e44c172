//! One span of a trace, and what it did, in one form whichever tracer wrote it.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use chrono::{DateTime, NaiveDateTime};
use serde_json::{Map, Value};

use crate::choice;
use crate::json::{decoded, first_label, first_of, items, members, normalise_name, parse_embedded};

/// An attribute's name is cut at no more dots than this.
const DEEPEST: usize = 12;

/// OpenTelemetry's status code for an error.
const STATUS_ERROR: i32 = 2;

/// Times as a spreadsheet saves them.
const SHOWN_TIMES: [&str; 5] = [
    "%m/%d/%Y %H:%M",
    "%m/%d/%Y %H:%M:%S",
    "%d/%m/%Y %H:%M",
    "%d/%m/%Y %H:%M:%S",
    "%Y-%m-%d %H:%M",
];

#[derive(Debug, Clone)]
pub struct TraceSpan {
    pub trace_id: Option<String>,
    pub id: Option<String>,
    pub parent_id: Option<String>,
    pub name: String,
    /// In one unit throughout a trace.
    pub start: Option<i128>,
    pub end: Option<i128>,
    pub failed: bool,
    pub error: Option<String>,
    /// An object whose names may have dots.
    pub attributes: Value,
    /// The name and the attributes of each.
    pub events: Vec<(String, Value)>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum StepKind {
    Model,
    Tool,
    Retrieval,
    /// A grader or a guard, whose words are no answer and no source.
    Evaluation,
    Other,
}

/// What a span did: its kind, what went in and what came out.
#[derive(Debug, Clone)]
pub struct SpanStep {
    pub kind: StepKind,
    pub input: Value,
    pub output: Value,
    /// Where the output is, as `--map` would name it.
    pub output_path: &'static str,
    /// For a tool. By default it has the span's name.
    pub tool: Option<String>,
    pub call_id: Option<String>,
}

impl TraceSpan {
    /// Takes what every tracer has from a row, under any of its usual names.
    pub fn new(row: &Value, attributes: Value) -> Self {
        let context = parse_embedded(&row["context"]);
        let id = |names: &[&str]| {
            let written = first_label(row, names).or_else(|| first_label(&context, names));
            written.map(|id| in_hexadecimal(&id))
        };
        let status = parse_embedded(&row["status"]);
        let code = first_of(&status, &["code", "status_code"]).or(row.get("status_code"));
        let is_error = |code: &Value| {
            *code == STATUS_ERROR || code.as_str().is_some_and(|name| name.ends_with("ERROR"))
        };
        let time = |names: &[&str]| first_of(row, names).and_then(instant);
        let event =
            |event: &Value| Some((first_label(event, &["name"])?, event["attributes"].clone()));
        Self {
            trace_id: id(&["trace_id", "traceId", "context.trace_id"]),
            id: id(&["span_id", "spanId", "context.span_id"]),
            parent_id: id(&["parent_id", "parent_span_id", "parentSpanId"]),
            name: first_label(row, &["name"]).unwrap_or_default(),
            start: time(&["start_time", "startTime", "startTimeUnixNano", "start_time_unix_nano"]),
            end: time(&["end_time", "endTime", "endTimeUnixNano", "end_time_unix_nano"]),
            failed: code.is_some_and(is_error),
            error: first_label(&status, &["message", "description"])
                .or_else(|| first_label(row, &["status_message", "statusMessage", "error"])),
            attributes,
            events: items(&parse_embedded(&row["events"])).iter().filter_map(event).collect(),
        }
    }

    /// The user that the span says it was for.
    pub fn owner(&self) -> Option<String> {
        first_label(&self.attributes, &["user.id", "enduser.id"])
    }

    /// The attributes of the first event of this name.
    pub fn event(&self, name: &str) -> Option<&Value> {
        self.events.iter().find(|(found, _)| found == name).map(|(_, attributes)| attributes)
    }

    /// An attribute, whether it is there whole, inside another, or spread over many with longer names.
    pub fn get(&self, name: &str) -> Value {
        if let Some(whole) = self.attributes.get(name) {
            return decoded(whole);
        }
        let is_within = |key: &String| {
            name.strip_prefix(key.as_str()).is_some_and(|rest| rest.starts_with('.'))
        };
        if members(&self.attributes).any(|(key, _)| is_within(key))
            && let Some(inside) = choice::find(&self.attributes, name)
        {
            return decoded(&inside);
        }
        let rest = |key: &'_ String| Some(key.strip_prefix(name)?.strip_prefix('.')?.to_owned());
        let spread: Map<_, _> = members(&self.attributes)
            .filter_map(|(key, value)| Some((rest(key)?, value.clone())))
            .collect();
        if spread.is_empty() { Value::Null } else { nested(spread.iter()) }
    }

    /// The first of these attributes that is there.
    pub fn first(&self, names: &[&str]) -> Value {
        names.iter().map(|name| self.get(name)).find(|value| !value.is_null()).unwrap_or_default()
    }
}

impl StepKind {
    pub fn named(name: &str) -> Self {
        match &*normalise_name(name) {
            "llm" | "generation" | "chatmodel" => Self::Model,
            "tool" => Self::Tool,
            "retriever" | "reranker" => Self::Retrieval,
            "evaluator" | "guardrail" | "embedding" => Self::Evaluation,
            _ => Self::Other,
        }
    }
}

impl SpanStep {
    pub fn new(kind: StepKind, input: Value, output: Value) -> Self {
        Self { kind, input, output, output_path: "output", tool: None, call_id: None }
    }
}

/// The value that members such as `0.message.role` spell out.
pub fn nested<'a>(flat: impl Iterator<Item = (&'a String, &'a Value)>) -> Value {
    let paths = flat.map(|(name, value)| (name.splitn(DEEPEST, '.').collect(), value));
    let paths: Vec<(Vec<&str>, &Value)> = paths.collect();
    let whole = gather(paths.iter().map(|(steps, value)| (steps.as_slice(), *value)).collect());
    if whole.is_null() { Map::new().into() } else { whole }
}

/// Builds the value that has these leaves at these paths. Numbered steps make a list.
fn gather(paths: Vec<(&[&str], &Value)>) -> Value {
    let mut groups = BTreeMap::<(Option<usize>, &str), Vec<_>>::new();
    for (steps, value) in paths {
        let Some((first, rest)) = steps.split_first() else { return value.clone() };
        groups.entry((first.parse().ok(), *first)).or_default().push((rest, value));
    }
    if groups.is_empty() {
        Value::Null
    } else if groups.keys().all(|(index, _)| index.is_some()) {
        groups.into_values().map(gather).collect()
    } else {
        groups.into_iter().map(|((_, name), inner)| (name, gather(inner))).collect()
    }
}

/// Tracers write one id as `0x1f…`, as `1f…` and in Base64.
fn in_hexadecimal(id: &str) -> String {
    let is_base64 = matches!(id.len(), 12 | 24) && id.ends_with('=');
    if is_base64 && let Ok(bytes) = STANDARD.decode(id) {
        return hex::encode(bytes);
    }
    id.trim_start_matches("0x").into()
}

/// A time as a number that sorts.
pub fn instant(time: &Value) -> Option<i128> {
    let Some(text) = time.as_str() else { return Some((time.as_f64()? * 1e3) as i128) };
    let with_zone =
        || text.parse::<DateTime<chrono::FixedOffset>>().ok().map(|time| time.naive_utc());
    let bare = || text.replacen(' ', "T", 1).parse::<NaiveDateTime>().ok();
    let shown =
        || SHOWN_TIMES.iter().find_map(|format| NaiveDateTime::parse_from_str(text, format).ok());
    let nanoseconds = || with_zone().or_else(bare).or_else(shown)?.and_utc().timestamp_nanos_opt();
    text.parse().ok().or_else(|| nanoseconds().map(i128::from))
}
