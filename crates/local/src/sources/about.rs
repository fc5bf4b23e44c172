//! What a whole source is about: its call and how that ended, or its title and metadata.

use serde_json::Value as Json;
use veriqueue_model::{Evidence, SourceKind};

use super::record::{Field, Record};
use crate::language::Language;
use crate::text::label_words;

/// A longer argument is the model's own prose, which shows nothing.
const ARGUMENT_WORDS: usize = 4;
const MOST_LABELS: usize = 64;
const LABEL_BYTES: usize = 480;

/// The call with its short arguments, or the document's title, address and metadata.
pub fn labels(source: &Evidence, has_failed: bool, usual: Language) -> Vec<Field> {
    let mut labels = Vec::new();
    if let Some(call) = &source.call {
        flatten("", &call.arguments, &mut labels);
        labels.retain(|(_, text)| text.split_whitespace().count() <= ARGUMENT_WORDS);
        labels.insert(0, ("call".into(), label_words(&call.name)));
    }
    if has_failed && source.kind == SourceKind::ToolResult {
        labels.push(("outcome".into(), "failed".into()));
    }
    if let Some(title) = &source.title {
        labels.push((String::new(), title.clone()));
    }
    for address in source.url.iter().chain(&source.id) {
        labels.push(("source".into(), address.clone()));
    }
    for (key, value) in &source.metadata {
        flatten(key, value, &mut labels);
    }
    let field = |(key, text): (String, String)| {
        let text = &text[..text.floor_char_boundary(LABEL_BYTES)];
        let language =
            if key.is_empty() { Language::of(text).unwrap_or(usual) } else { Language::English };
        Field::new(&[key], text, language, 0..source.text.len())
    };
    labels.into_iter().map(field).collect()
}

/// Adds each text, number and flag in `value`, under the nearest key above it.
fn flatten(key: &str, value: &Json, labels: &mut Vec<(String, String)>) {
    if labels.len() >= MOST_LABELS {
        return;
    }
    match value {
        Json::Null => {}
        Json::Array(items) => {
            for item in items {
                flatten(key, item, labels);
            }
        }
        Json::Object(members) => {
            for (key, member) in members {
                flatten(key, member, labels);
            }
        }
        Json::String(text) => labels.push((label_words(key), text.clone())),
        Json::Bool(true) => labels.push((label_words(key), "yes".into())),
        Json::Bool(false) => labels.push((label_words(key), "no".into())),
        Json::Number(number) => labels.push((label_words(key), number.to_string())),
    }
}

/// `{"error": "…"}` and `{"success": false}`.
pub fn reports_failure(result: &Record) -> bool {
    result.fields.iter().any(|field| match field.label.text.split(' ').next() {
        Some("error") => {
            !field.is_denial() && field.value.text != "0" && !field.value.text.is_empty()
        }
        Some("success" | "ok") => field.is_denial(),
        _ => false,
    })
}
