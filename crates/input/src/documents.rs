//! Documents in any shape: strings, retrievers' documents and other JSON.

use serde::Deserialize;
use serde_json::{Map, Value, json};
use veriqueue_model::{Evidence, SourceKind};

use crate::json::{
    as_text, first_label, first_of, is_empty, is_one_of, items, members, mentions, parse_embedded,
    parse_structure,
};
use crate::prose;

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
const IDS: [&str; 7] = ["id", "_id", "id_", "doc_id", "document_id", "chunk_id", "file_id"];
const TITLES: [&str; 6] =
    ["title", "document_title", "document_name", "filename", "file_name", "filepath"];

/// What retrievers note of any document. Whole names, since `page_count` or `credit_score` is a fact.
const BOOKKEEPING: &str = "id docid documentid chunkid fileid nodeid sourceid refdocid datasetid \
    segmentid score relevancescore similarity similarityscore rerankscore rank distance position \
    title documenttitle documentname filename filepath path url uri link source page reliability \
    index chunk chunkindex documentindex searchresultindex type mimetype classname lc meta loc \
    relationships cachecontrol startindex pagelabel totalpages filesize filetype";
/// Only bookkeeping has one of these in its name.
const PLUMBING: &str =
    "embedding metadata template encrypted charidx charindex blockindex pagenumber xamz";
/// A longer list of numbers is an embedding.
const MOST_NUMBERS: usize = 63;
/// A longer value in a document's metadata is no label of what it is about.
const LONGEST_METADATA: usize = 300;

/// The list that was written into a string. A source can itself be JSON or be `[1]`, and stays whole.
pub fn list_in(value: &Value) -> Option<Value> {
    let is_list = |list: &Value| list.is_array() && !items(list).iter().any(Value::is_number);
    value.as_str().and_then(parse_structure).filter(is_list)
}

/// Whether a value holds a sentence or a document's words, which no count or list of titles does.
pub fn has_passage(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(has_passage),
        Value::Object(_) => {
            split(value).is_some_and(|(words, _)| !prose::is_label(&words))
                || facts(value, "").any(|(_, fact)| has_passage(fact))
        }
        Value::String(text) => prose::is_sentence(text),
        _ => false,
    }
}

/// Whether a value holds facts of any kind, and not just the names or addresses of sources.
pub fn has_facts(value: &Value) -> bool {
    match value {
        Value::String(text) => {
            !text.split([',', ';', '|', '\n']).map(str::trim).all(prose::is_label)
        }
        Value::Array(items) => items.iter().any(has_facts),
        Value::Object(_) => {
            split(value).is_some()
                || facts(value, "").any(|(_, fact)| !fact.is_string() || has_facts(fact))
        }
        _ => false,
    }
}

/// Reads any value as one document, with its id, title, address and metadata.
pub fn read(value: &Value) -> Evidence {
    if let Some(source) = own_form(value) {
        return source;
    }
    let text = match value {
        Value::Null => String::new(),
        Value::Array(items) => match items.as_slice() {
            // A document with its score.
            [document @ Value::Object(_), Value::Number(_)] => return read(document),
            lines if lines.iter().all(Value::is_string) => {
                Vec::from_iter(lines.iter().map(as_text)).join("\n")
            }
            _ => value.to_string(),
        },
        _ => words_of(value).unwrap_or_else(|| as_text(value)),
    };
    let label = |names: &[&str]| {
        let mut holders =
            layers(value).flat_map(|layer| [layer, &layer["metadata"], &layer["meta"]]);
        holders.find_map(|holder| first_label(holder, names))
    };
    // What LangChain calls a `source` is an address or a file's name.
    let origin = label(&["source"]);
    let address = origin.clone().filter(|origin| origin.contains("://"));
    let file_name = origin.filter(|_| address.is_none());
    // A serialised LangChain object has its class for an `id`.
    let own_id = first_of(value, &["id"]).filter(|_| value.get("lc").is_none()).map(as_text);
    Evidence {
        id: own_id.or_else(|| label(&IDS)),
        title: label(&TITLES).or(file_name),
        url: label(&["url", "uri", "link"]).or(address),
        reliability: first_of(value, &["reliability"]).cloned(),
        metadata: metadata(value, &text),
        ..Evidence::document(text)
    }
}

/// A source that is already in a job's own form, as a `kind` or a `turn` shows.
fn own_form(value: &Value) -> Option<Evidence> {
    let has_kind = value["kind"].as_str().is_some_and(|kind| kind.parse::<SourceKind>().is_ok());
    if !has_kind && !value["turn"].is_u64() {
        return None;
    }
    let mut value = value.clone();
    value["text"] = as_text(value.get("text")?).into();
    Evidence::deserialize(value).ok()
}

/// The labels of one object, with the words of another.
pub fn with_words(labelled: &Value, words: &Value) -> Evidence {
    let text = words_of(&json!({"text": words})).unwrap_or_default();
    Evidence { text, ..read(labelled) }
}

/// What a document's metadata says of its subject, and its text does not hold already.
fn metadata(document: &Value, text: &str) -> Map<String, Value> {
    let mut found = Map::new();
    if split(document).is_none() {
        return found;
    }
    for holder in layers(document).flat_map(|layer| [&layer["metadata"], &layer["meta"]]) {
        let holder = parse_embedded(holder);
        if split(&holder).is_some_and(|(words, _)| text.starts_with(&words)) {
            continue;
        }
        let labels =
            facts(&holder, "").filter(|(_, label)| label.to_string().len() <= LONGEST_METADATA);
        found.extend(labels.map(|(name, label)| (name.clone(), label.clone())));
    }
    found
}

/// A document, and each one that it wraps.
fn layers(value: &Value) -> impl Iterator<Item = &Value> {
    std::iter::successors(Some(value), |outer| {
        WRAPPERS.into_iter().map(|name| &outer[name]).find(|inner| inner.is_object())
    })
}

/// The words of a retriever's document, and after them its other facts; `None` for any other JSON,
/// all of which is then read.
pub fn words_of(value: &Value) -> Option<String> {
    let (words, facts) = split(value)?;
    Some(if facts.is_empty() { words } else { format!("{words}\n{}", Value::from(facts)) })
}

/// A document's words, and the facts beside them.
fn split(document: &Value) -> Option<(String, Map<String, Value>)> {
    for member in WORDS {
        if let Some(words) = words_in_member(&document[member]) {
            return Some((words, with_facts(Map::new(), document, member)));
        }
    }
    let others = WORDS.into_iter().filter(|name| !WRAPPERS.contains(name));
    for member in WRAPPERS.into_iter().chain(others).chain(["metadata"]) {
        if let Some((words, inner_facts)) = document.get(member).and_then(split) {
            return Some((words, with_facts(inner_facts, document, member)));
        }
    }
    None
}

/// A string, or a list in which every block has words.
fn words_in_member(member: &Value) -> Option<String> {
    let Value::Array(blocks) = member else { return member.as_str().map(Into::into) };
    let mut lines = Vec::new();
    for block in blocks {
        lines.push(match block {
            Value::String(line) => line.clone(),
            _ => words_of(block)?,
        });
    }
    Some(lines.join("\n"))
}

/// Adds the facts that a document has beside one member. Those already `found` win.
fn with_facts(mut found: Map<String, Value>, document: &Value, beside: &str) -> Map<String, Value> {
    for (name, fact) in facts(document, beside) {
        found.entry(name).or_insert_with(|| fact.clone());
    }
    found
}

/// What an object says beside one member, leaving out what retrievers note of any document.
fn facts<'a>(object: &'a Value, beside: &'a str) -> impl Iterator<Item = (&'a String, &'a Value)> {
    members(object).filter(move |(name, value)| {
        let is_embedding = value[MOST_NUMBERS].is_f64();
        // A `chunk` is a number among other labels, and else the words themselves.
        let is_words = WORDS.contains(&name.as_str()) && value.is_string();
        let is_bookkeeping = (is_one_of(name, BOOKKEEPING) && !is_words)
            || mentions(name, PLUMBING)
            || name.starts_with('_');
        *name != beside && !is_empty(value) && !is_embedding && !is_bookkeeping
    })
}
