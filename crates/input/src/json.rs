//! Small helpers for JSON as other programs write it.

use std::borrow::Cow;

use serde_json::{Map, Value};

use crate::python;

/// How deep a structure may nest if it was written into a string.
pub const DEEPEST: usize = 64;

/// How many sources or turns one list may have. Each takes far more memory than its bytes.
pub const MOST_ITEMS: usize = 100_000;

/// A name without its case and separators: `Actual Output` and `actualOutput` are `actualoutput`.
/// A leading underscore stays, since a database's own `_id` may stand beside the real `id`.
pub fn normalise_name(name: &str) -> String {
    let letters = name.trim().chars().filter(|c| !matches!(c, ' ' | '-' | '_'));
    let mut normalised = String::new();
    if name.starts_with('_') {
        normalised.push('_');
    }
    normalised.extend(letters.flat_map(char::to_lowercase));
    normalised
}

/// Whether `name`, once normalised, is one of these words, which spaces separate.
pub fn is_one_of(name: &str, words: &str) -> bool {
    let name = normalise_name(name);
    words.split(' ').any(|word| word == name)
}

/// Whether `name`, once normalised, contains one of these words, which spaces separate.
pub fn mentions(name: &str, words: &str) -> bool {
    let name = normalise_name(name);
    words.split(' ').any(|word| name.contains(word))
}

/// A list or an object that was written into a string, as JSON or by Python.
pub fn parse_structure(written: &str) -> Option<Value> {
    let written = written.trim();
    if !written.starts_with(['[', '{', '(']) || nests_deeper(written, DEEPEST) {
        return None;
    }
    serde_json::from_str(written).ok().or_else(|| python::literal(written, DEEPEST))
}

/// The structure that a string holds, as after a trip through a CSV file; else the value itself.
pub fn parse_embedded(value: &Value) -> Cow<'_, Value> {
    value.as_str().and_then(parse_structure).map_or(Cow::Borrowed(value), Cow::Owned)
}

/// Like [`parse_embedded`], for tracers that write even a plain string as JSON.
pub fn decoded(value: &Value) -> Value {
    let is_quoted = |text: &&str| text.starts_with('"') || *text == "null";
    let unquoted =
        value.as_str().filter(is_quoted).and_then(|text| serde_json::from_str(text).ok());
    parse_embedded(unquoted.as_ref().unwrap_or(value)).into_owned()
}

/// A string as itself, and anything else as JSON.
pub fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), Into::into)
}

/// Writes each character outside ASCII as `\uXXXX`, as Python's JSON does.
pub fn escape_non_ascii(json: &str) -> String {
    let escape = |unit: u16| match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii() => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    json.encode_utf16().map(escape).collect()
}

pub fn is_empty(value: &Value) -> bool {
    match value {
        Value::String(text) => text.trim().is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(members) => members.is_empty(),
        other => other.is_null(),
    }
}

/// The first of these members that is there and not null.
pub fn first_of<'a>(object: &'a Value, names: &[&str]) -> Option<&'a Value> {
    names.iter().map(|name| &object[name]).find(|member| !member.is_null())
}

/// The first of these members that is a number, or a string that is not blank.
pub fn first_label(object: &Value, names: &[&str]) -> Option<String> {
    let is_label =
        |member: &&Value| member.is_number() || (member.is_string() && !is_empty(member));
    names.iter().map(|name| &object[name]).find(is_label).map(as_text)
}

/// An object's members; none for any other value.
pub fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// A list's items; none for any other value.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A list's items, or else the value as the only one.
pub fn one_or_many(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

/// The `type` of a part or an item, or nothing.
pub fn type_of(value: &Value) -> &str {
    value["type"].as_str().unwrap_or_default()
}

/// Lifts the members of `outer[wrapper]` into `outer`. They win over those of the same name.
pub fn unwrapped(outer: &Value, wrapper: &str) -> Value {
    let others = members(outer).filter(|(name, _)| *name != wrapper);
    let all = others.chain(members(&outer[wrapper]));
    Map::from_iter(all.map(|(name, value)| (name.clone(), value.clone()))).into()
}

/// Every string in a value, in order.
pub fn strings(value: &Value) -> Vec<&str> {
    let mut found = Vec::new();
    let mut waiting = vec![value];
    while let Some(value) = waiting.pop() {
        match value {
            Value::String(text) => found.push(text.as_str()),
            Value::Array(items) => waiting.extend(items.iter().rev()),
            Value::Object(members) => waiting.extend(members.values().rev()),
            _ => {}
        }
    }
    found
}

pub fn ensure_within_limit(list: &[Value]) -> Result<(), String> {
    match list.len() {
        ..=MOST_ITEMS => Ok(()),
        count => Err(format!("has {count} items; the limit is {MOST_ITEMS}")),
    }
}

pub fn wrong_type(wanted: &str, found: &Value) -> String {
    let found = match found {
        Value::Null => "null",
        Value::Bool(_) => "true or false",
        Value::Number(_) => "a number",
        Value::String(_) => "a string",
        Value::Array(_) => "a list",
        Value::Object(_) => "an object",
    };
    format!("must be {wanted}, not {found}")
}

/// Whether JSON text nests deeper than `limit`, found without parsing it.
pub fn nests_deeper(json: &str, limit: usize) -> bool {
    if !json.starts_with(['[', '{']) {
        return false;
    }
    let mut depth = 0_usize;
    let mut in_string = false;
    let mut escaped = false;
    for byte in json.bytes() {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = true,
            b'"' => in_string = !in_string,
            b'[' | b'{' if !in_string => depth += 1,
            b']' | b'}' if !in_string => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > limit {
            return true;
        }
    }
    false
}
