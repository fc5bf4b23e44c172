//! Sources in any shape: strings, retrievers' documents and other JSON.

use std::collections::HashSet;

use serde_json::{Map, Value};

use super::draft::wrong_type;
use super::names::plain;
use super::object::{as_text, first_of, is_empty, structure};
use super::prose;
use crate::Evidence;

/// Where a document keeps its words.
const WORDS: [&str; 12] = [
    "text",
    "page_content",
    "pageContent",
    "cited_text",
    "content",
    "chunk_text",
    "chunk",
    "passage",
    "snippet",
    "body",
    "document",
    "context",
];
/// Members that wrap a document.
const WRAPPERS: [&str; 9] = [
    "kwargs",
    "node",
    "document",
    "_source",
    "payload",
    "fields",
    "text_resource",
    "retrievedContext",
    "retrieved_context",
];
/// What retrievers note of any document. Whole names, since `page_count` or `credit_score` is a fact.
const BOOKKEEPING: &str = "id docid documentid chunkid fileid nodeid sourceid refdocid \
    score relevancescore similarity similarityscore rerankscore rank distance \
    title documenttitle filename filepath path url uri link source page reliability \
    index chunkindex documentindex searchresultindex type mimetype classname lc meta \
    relationships cachecontrol";
/// Only bookkeeping has one of these in its name.
const PLUMBING: [&str; 8] = [
    "embedding",
    "metadata",
    "template",
    "encrypted",
    "charidx",
    "charindex",
    "blockindex",
    "pagenumber",
];
/// A longer list of numbers is an embedding.
const MOST_NUMBERS: usize = 63;

/// The sources in a column. A list has one in each item, so that indexes count as the user does.
pub(super) fn listed(value: &Value) -> Result<Vec<Evidence>, String> {
    match value {
        Value::Null => Ok(Vec::new()),
        Value::Array(items) if !items.is_empty() && items.iter().all(Value::is_number) => {
            Err("holds only numbers, such as ids or scores, and no sources".into())
        }
        Value::Array(items) => Ok(items.iter().map(source).collect()),
        Value::String(_) | Value::Object(_) => Ok(vec![source(value)]),
        other => Err(wrong_type("a string, a list or an object", other)),
    }
}

/// The list that was written into a string. A source can itself be JSON or be `[1]`, and stays whole.
pub(super) fn unwrapped(value: Value) -> Value {
    let is_list =
        |list: &Value| list.as_array().is_some_and(|items| !items.iter().any(Value::is_number));
    value.as_str().and_then(structure).filter(is_list).unwrap_or(value)
}

pub(super) fn are_strings(value: &Value) -> bool {
    value.as_array().map_or(value.is_string(), |items| items.iter().all(Value::is_string))
}

/// Whether a value holds sources or an empty list, and not just their count, names or addresses.
pub(super) fn are_in(value: &Value) -> bool {
    match value {
        Value::String(text) => {
            !text.split([',', ';', '|', '\n']).map(str::trim).all(prose::is_label)
        }
        Value::Array(items) => items.is_empty() || items.iter().any(are_in),
        Value::Object(_) => {
            words_of(value).is_some()
                || facts(value, "").any(|(_, fact)| !fact.is_string() || are_in(fact))
        }
        _ => false,
    }
}

/// Whether a value holds a sentence or a document's words, which no count or list of titles does.
pub(super) fn are_passages(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(are_passages),
        Value::Object(_) => {
            document(value).is_some_and(|(words, _)| !prose::is_label(&words))
                || facts(value, "").any(|(_, fact)| are_passages(fact))
        }
        _ => prose::is_in(value),
    }
}

pub(super) fn unlabelled(text: String) -> Evidence {
    Evidence { text, ..Evidence::default() }
}

pub(super) fn is_blank(source: &Evidence) -> bool {
    source.text.trim().is_empty()
}

pub(super) fn source(value: &Value) -> Evidence {
    if value.get("kind").is_some()
        && let Ok(source) = <Evidence as serde::Deserialize>::deserialize(value)
    {
        return source;
    }
    let text = match value {
        Value::Null => String::new(),
        Value::Array(pair) => match pair.as_slice() {
            // A document with its score.
            [document @ Value::Object(_), Value::Number(_)] => return source(document),
            lines if are_strings(value) => Vec::from_iter(lines.iter().map(as_text)).join("\n"),
            _ => value.to_string(),
        },
        _ => words_of(value).unwrap_or_else(|| as_text(value)),
    };
    let label = |names: &[&str]| {
        let holders = layers(value).flat_map(|layer| [layer, &layer["metadata"], &layer["meta"]]);
        let mut labels = holders.filter_map(|holder| first_of(holder, names));
        labels.find(|label| label.is_string() || label.is_number()).map(as_text)
    };
    // What LangChain calls a `source` is an address or a file's name.
    let (url, name): (Option<_>, Option<_>) = match label(&["source"]) {
        Some(source) if source.contains("://") => (Some(source), None),
        name => (None, name),
    };
    // A serialised LangChain object has its class for an `id`.
    let own_id = first_of(value, &["id"]).filter(|_| value.get("lc").is_none()).map(as_text);
    Evidence {
        text,
        id: own_id.or_else(|| {
            label(&["id", "_id", "id_", "doc_id", "document_id", "chunk_id", "file_id"])
        }),
        title: label(&["title", "document_title", "filename", "file_name", "filepath"]).or(name),
        url: label(&["url", "uri", "link"]).or(url),
        reliability: first_of(value, &["reliability"]).cloned(),
        ..Evidence::default()
    }
}

/// A document, and each one that it wraps.
fn layers(value: &Value) -> impl Iterator<Item = &Value> {
    std::iter::successors(Some(value), |outer| {
        WRAPPERS.into_iter().map(|name| &outer[name]).find(|inner| inner.is_object())
    })
}

/// The words of a retriever's document, and after them its other facts; `None` for any other JSON,
/// all of which is then read.
pub(super) fn words_of(value: &Value) -> Option<String> {
    let (words, facts) = document(value)?;
    Some(if facts.is_empty() { words } else { format!("{words}\n{}", Value::from(facts)) })
}

fn document(value: &Value) -> Option<(String, Map<String, Value>)> {
    let words = |name| match &value[name] {
        Value::Array(blocks) => {
            let words: Option<Vec<_>> = blocks
                .iter()
                .map(|it| it.as_str().map(Into::into).or_else(|| words_of(it)))
                .collect();
            Some((name, (words?.join("\n"), Map::new())))
        }
        words => Some((name, (words.as_str()?.into(), Map::new()))),
    };
    let wrapped = |name| Some((name, document(value.get(name)?)?));
    let others = WORDS.into_iter().filter(|name| !WRAPPERS.contains(name));
    let mut wrappers = WRAPPERS.into_iter().chain(others).chain(["metadata"]);
    let (name, (words, mut found)) =
        WORDS.into_iter().find_map(words).or_else(|| wrappers.find_map(wrapped))?;
    for (name, fact) in facts(value, name) {
        found.entry(name).or_insert_with(|| fact.clone());
    }
    Some((words, found))
}

/// What an object says beside one member, leaving out what retrievers note of any document.
fn facts<'a>(object: &'a Value, beside: &'a str) -> impl Iterator<Item = (&'a String, &'a Value)> {
    let is_bookkeeping = |name: &str| {
        let name = plain(name);
        BOOKKEEPING.split(' ').any(|known| known == name)
            || PLUMBING.iter().any(|part| name.contains(part))
            || name.starts_with('_')
    };
    let is_embedding = |value: &Value| value[MOST_NUMBERS].is_f64();
    object.as_object().into_iter().flatten().filter(move |(name, value)| {
        *name != beside && !is_empty(value) && !is_embedding(value) && !is_bookkeeping(name)
    })
}

/// Without repeats, as when each turn of a log carries the same documents.
pub(super) fn distinct(mut sources: Vec<Evidence>) -> Vec<Evidence> {
    let mut seen = HashSet::new();
    sources.retain(|source| seen.insert((source.text.clone(), source.id.clone())));
    sources
}
