//! The calls, results and documents that an object carries beside its words.

use serde_json::Value;
use veriqueue_model::Evidence;

use crate::adapter::Holds;
use crate::formats::LogFormat;
use crate::json::{
    ensure_few, is_empty, items, members, mentions, one_or_many, opened, wrong_type,
};
use crate::transcript::Part;
use crate::{documents, prose, tools};

/// How many pockets may lie within one another.
const MOST_POCKETS: usize = 3;

/// Whether a name that no adapter knows suggests sources.
pub fn sounds_like_sources(name: &str) -> bool {
    let sounds = "context source doc passage chunk retriev evidence article snippet knowledge kb \
        search grounding excerpt references hits citation observation";
    mentions(name, sounds) && !mentions(name, "quer")
}

/// All that a message, a block, a request or a reply carries.
pub fn by(holder: &Value, format: LogFormat) -> Vec<Part> {
    within(holder, format, MOST_POCKETS)
}

fn within(holder: &Value, format: LogFormat, pockets_left: usize) -> Vec<Part> {
    let mut parts = Vec::new();
    for (name, value) in members(holder).filter(|(_, value)| !value.is_null()) {
        let holds = format.holds(name);
        let is_pocket = holds.contains(&Holds::Pocket) || holds.contains(&Holds::Variables);
        let known = holds.iter().find_map(|holds| under(*holds, value, format));
        match known {
            Some(found) => parts.extend(found),
            None if is_pocket && pockets_left > 0 => {
                parts.extend(within(&opened(value), format, pockets_left - 1));
            }
            None if holds.is_empty() && value.is_array() && sounds_like_sources(name) => {
                parts.extend(under(Holds::Context, value, format).into_iter().flatten());
            }
            None => {}
        }
    }
    parts
}

/// What a member holds, if it has the shape that its name suggests.
pub fn under(holds: Holds, value: &Value, format: LogFormat) -> Option<Vec<Part>> {
    let list = || documents::list_in(value).unwrap_or_else(|| value.clone());
    match holds {
        // A retrieval that gave nothing to read is one blank source.
        Holds::Retrieved => {
            let found = listed(&list(), format).ok().filter(|found| !found.is_empty());
            Some(found.unwrap_or_else(|| vec![Part::document(Evidence::default())]))
        }
        _ if is_empty(value) => None,
        Holds::Calls => Some(calls(&opened(value), format)),
        Holds::Results => Some(results(&list(), format)),
        // A bare string may be a piece of the answer.
        Holds::Citations => {
            let list = opened(value);
            let cited = one_or_many(&list).iter().filter_map(|item| {
                let document = || Some(vec![Part::document(documents::read(item))]);
                let known = format.ask(|adapter| (adapter.source)(item));
                known.or_else(|| documents::words_of(item).and_then(|_| document()))
            });
            Some(cited.flatten().collect::<Vec<_>>()).filter(|found| !found.is_empty())
        }
        Holds::Documents | Holds::Context => {
            let list = list();
            let is_known = |item| format.ask(|adapter| (adapter.source)(item)).is_some();
            let has_known = is_known(&list) || items(&list).iter().any(is_known);
            let has_facts = holds == Holds::Documents && has_records(&list);
            let is_sources = has_known || has_facts || documents::has_passage(&list);
            is_sources.then(|| listed(&list, format).ok())?
        }
        _ => None,
    }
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
pub fn listed(value: &Value, format: LogFormat) -> Result<Vec<Part>, String> {
    let read = |item: &Value| {
        let known = format.ask(|adapter| (adapter.source)(item));
        known.unwrap_or_else(|| vec![Part::document(documents::read(item))])
    };
    match value {
        Value::Null => Ok(Vec::new()),
        Value::Array(items) if !items.is_empty() && items.iter().all(Value::is_number) => {
            Err("holds only numbers, such as ids or scores, and no sources".into())
        }
        Value::Array(items) => ensure_few(items).map(|()| items.iter().flat_map(read).collect()),
        Value::String(_) | Value::Object(_) => Ok(read(value)),
        other => Err(wrong_type("a string, a list or an object", other)),
    }
}

fn calls(value: &Value, format: LogFormat) -> Vec<Part> {
    let read = |call: &Value| {
        let known = format.ask(|adapter| (adapter.source)(call));
        known.or_else(|| call.is_object().then(|| tools::call_with_result(call)))
    };
    one_or_many(value).iter().filter_map(read).flatten().collect()
}

fn results(value: &Value, format: LogFormat) -> Vec<Part> {
    let with_call = |item: &Value| {
        let known = format.ask(|adapter| (adapter.block)(item));
        let parts = known.unwrap_or_else(|| tools::call_with_result(item));
        parts.iter().any(|part| matches!(part, Part::Result(_))).then_some(parts)
    };
    let each: Option<Vec<_>> = one_or_many(value).iter().map(with_call).collect();
    each.map_or_else(|| vec![tools::bare_result(value.clone())], |parts| parts.concat())
}
