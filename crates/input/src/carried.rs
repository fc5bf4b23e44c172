//! The calls, results and documents that an object carries beside its words.

use serde_json::Value;
use veriqueue_model::Evidence;

use crate::adapter::Holds;
use crate::formats::LogFormat;
use crate::json::{
    ensure_within_limit, is_empty, items, members, mentions, one_or_many, parse_embedded,
    wrong_type,
};
use crate::transcript::Part;
use crate::{documents, prose, tools};

/// How deeply objects of extra data may nest.
const DEEPEST_EXTRAS: usize = 3;

/// Whether a name that no adapter knows suggests sources.
pub fn sounds_like_sources(name: &str) -> bool {
    let sounds = "context source doc passage chunk retriev evidence article snippet knowledge kb \
        search grounding excerpt references hits citation observation";
    mentions(name, sounds) && !mentions(name, "quer")
}

/// All that a message, a block, a request or a reply carries.
pub fn parts_of(holder: &Value, format: LogFormat) -> Vec<Part> {
    parts_within(holder, format, DEEPEST_EXTRAS)
}

fn parts_within(holder: &Value, format: LogFormat, depth_left: usize) -> Vec<Part> {
    let mut parts = Vec::new();
    for (name, value) in members(holder).filter(|(_, value)| !value.is_null()) {
        let holds = format.holds(name);
        let is_extras = holds.contains(&Holds::Extras) || holds.contains(&Holds::Variables);
        let known = holds.iter().find_map(|holds| parts_under(*holds, value, format));
        match known {
            Some(found) => parts.extend(found),
            None if is_extras && depth_left > 0 => {
                parts.extend(parts_within(&parse_embedded(value), format, depth_left - 1));
            }
            None if holds.is_empty() && value.is_array() && sounds_like_sources(name) => {
                parts.extend(parts_under(Holds::Context, value, format).unwrap_or_default());
            }
            None => {}
        }
    }
    parts
}

/// What a member holds, if it has the shape that its name suggests.
pub fn parts_under(holds: Holds, value: &Value, format: LogFormat) -> Option<Vec<Part>> {
    let list = || documents::list_in(value).unwrap_or_else(|| value.clone());
    match holds {
        // A retrieval that gave nothing to read is one blank source.
        Holds::Retrieved => {
            let mut found = listed_sources(&list(), format).unwrap_or_default();
            if found.is_empty() {
                found.push(Part::document(Evidence::default()));
            }
            Some(found)
        }
        _ if is_empty(value) => None,
        Holds::Calls => Some(calls(&parse_embedded(value), format)),
        Holds::Results => Some(results(&list(), format)),
        Holds::Citations => citations(&parse_embedded(value), format),
        Holds::Documents | Holds::Context => {
            let list = list();
            let is_known = |item| format.source(item).is_some();
            let has_known = is_known(&list) || items(&list).iter().any(is_known);
            let has_facts = holds == Holds::Documents && has_records(&list);
            let is_sources = has_known || has_facts || documents::has_passage(&list);
            if is_sources { listed_sources(&list, format).ok() } else { None }
        }
        _ => None,
    }
}

/// `None` if no citation holds a source.
fn citations(list: &Value, format: LogFormat) -> Option<Vec<Part>> {
    let mut found = Vec::new();
    for item in one_or_many(list) {
        if let Some(parts) = format.source(item) {
            found.extend(parts);
        } else if documents::words_of(item).is_some() {
            // Only a document counts, since a bare string may be a piece of the answer.
            found.push(Part::document(documents::read(item)));
        }
    }
    (!found.is_empty()).then_some(found)
}

/// Whether the value has facts that are not in sentences, and is no mere count or list of titles.
fn has_records(value: &Value) -> bool {
    let is_record = |item: &Value| match item {
        Value::String(text) => text.contains(char::is_numeric) && !prose::is_label(text),
        _ => documents::has_facts(item),
    };
    items(value).iter().any(is_record) || (value.is_string() && is_record(value))
}

/// The sources in a column. A list has one in each item, so that indexes count as the user does.
pub fn listed_sources(value: &Value, format: LogFormat) -> Result<Vec<Part>, String> {
    let read = |item: &Value| {
        format.source(item).unwrap_or_else(|| vec![Part::document(documents::read(item))])
    };
    match value {
        Value::Null => Ok(Vec::new()),
        Value::Array(items) if !items.is_empty() && items.iter().all(Value::is_number) => {
            Err("holds only numbers, such as ids or scores, and no sources".into())
        }
        Value::Array(items) => {
            ensure_within_limit(items)?;
            Ok(items.iter().flat_map(read).collect())
        }
        Value::String(_) | Value::Object(_) => Ok(read(value)),
        other => Err(wrong_type("a string, a list or an object", other)),
    }
}

fn calls(value: &Value, format: LogFormat) -> Vec<Part> {
    let mut found = Vec::new();
    for call in one_or_many(value) {
        if let Some(parts) = format.source(call) {
            found.extend(parts);
        } else if call.is_object() {
            found.extend(tools::call_with_result(call));
        }
    }
    found
}

/// Each item's call and result. If any item has no result, the whole value is one result.
fn results(value: &Value, format: LogFormat) -> Vec<Part> {
    let mut found = Vec::new();
    for item in one_or_many(value) {
        let parts = format.block(item).unwrap_or_else(|| tools::call_with_result(item));
        if !parts.iter().any(|part| matches!(part, Part::Result(_))) {
            return vec![tools::bare_result(value.clone())];
        }
        found.extend(parts);
    }
    found
}
