//! Small helpers for JSON as other programs write it.

use std::borrow::Cow;

use serde_json::{Map, Value};

use crate::python;

/// How deep a structure may nest if it was written into a string.
pub const DEEPEST: usize = 64;

/// How many sources or turns one list may have. Each takes far more memory than its bytes.
pub const MOST_ITEMS: usize = 100_000;

/// `Actual Output` and `actualOutput` are both `actualoutput`. A leading underscore stays: `_id`
/// and `_text` are a database's own, and stand beside the real ones.
pub fn plain(name: &str) -> String {
    let letters = name.trim().chars().filter(|c| !matches!(c, ' ' | '-' | '_'));
    let lead = name.starts_with('_').then_some('_');
    lead.into_iter().chain(letters.flat_map(char::to_lowercase)).collect()
}

/// Whether the plain form of `name` is one of these words, which spaces separate.
pub fn is_one_of(name: &str, words: &str) -> bool {
    let name = plain(name);
    words.split(' ').any(|word| word == name)
}

/// Whether the plain form of `name` contains one of these words, which spaces separate.
pub fn mentions(name: &str, words: &str) -> bool {
    let name = plain(name);
    words.split(' ').any(|word| name.contains(word))
}

/// A list or an object that was written into a string, as JSON or by Python.
pub fn structure(written: &str) -> Option<Value> {
    let written = written.trim();
    if !written.starts_with(['[', '{', '(']) || nests_deeper(written, DEEPEST) {
        return None;
    }
    serde_json::from_str(written).ok().or_else(|| python::literal(written, DEEPEST))
}

/// The structure that a string holds, as after a trip through a CSV file; else the value itself.
pub fn opened(value: &Value) -> Cow<'_, Value> {
    value.as_str().and_then(structure).map_or(Cow::Borrowed(value), Cow::Owned)
}

/// Like [`opened`], for tracers that write even a plain string as JSON.
pub fn decoded(value: &Value) -> Value {
    let is_quoted = |text: &&str| text.starts_with('"') || *text == "null";
    let unquoted = value.as_str().filter(is_quoted).and_then(|it| serde_json::from_str(it).ok());
    opened(unquoted.as_ref().unwrap_or(value)).into_owned()
}

/// A string as itself, and anything else as JSON.
pub fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), Into::into)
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
    let is_label = |it: &&Value| it.is_number() || (it.is_string() && !is_empty(it));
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

/// The members of `inner`, and those of `outer` that it lacks, but for `wrapper` itself.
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

pub fn ensure_few(list: &[Value]) -> Result<(), String> {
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

pub fn nests_deeper(json: &str, limit: usize) -> bool {
    if !json.starts_with(['[', '{']) {
        return false;
    }
    let mut depth = 0_usize;
    let mut in_string = false;
    let mut escaped = false;
    json.bytes().any(|byte| {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = true,
            b'"' => in_string = !in_string,
            b'[' | b'{' if !in_string => depth += 1,
            b']' | b'}' if !in_string => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth > limit
    })
}
