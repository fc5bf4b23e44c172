//! Cuts evidence, prose or JSON, into passages short enough to be picked one by one.

use std::collections::BTreeMap;

use serde_json::value::RawValue;
use veriqueue_core::text::sentences;

/// About 90 words. Longer sentences are mostly transcripts and lists that lack full stops.
const PIECE_BYTES: usize = 500;

/// Deeper JSON is read as prose, which bounds how often a byte is parsed.
const JSON_DEPTH: usize = 16;

pub struct Passage<'a> {
    /// The source's own characters.
    pub quote: &'a str,
    /// What the model reads.
    pub plain: String,
}

pub fn passages(source: &str) -> Vec<Passage<'_>> {
    match serde_json::from_str::<&RawValue>(source) {
        Ok(json) => flatten(json.get(), &[]),
        Err(_) => prose(source).map(|quote| Passage { quote, plain: quote.into() }).collect(),
    }
}

fn prose(text: &str) -> impl Iterator<Item = &str> {
    sentences(text).into_iter().flat_map(|sentence| pieces(sentence.text(text)))
}

/// A sentence, whole if it is of a usual length, else in pieces that end at a comma or a space.
pub fn pieces(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let mut end = rest.len();
        if end > PIECE_BYTES {
            let even = rest.floor_char_boundary(end / end.div_ceil(PIECE_BYTES));
            let last = |mark| rest[..even].rfind(mark).filter(|at| *at > even / 2);
            end = last(", ").or_else(|| last(" ")).map_or(even, |at| at + 1);
        }
        let piece = rest[..end].trim_end();
        rest = rest[end..].trim_start();
        (end > 0).then_some(piece)
    })
}

/// A passage for each value, labelled by the keys above it.
fn flatten<'a>(json: &'a str, path: &[&str]) -> Vec<Passage<'a>> {
    if path.len() < JSON_DEPTH {
        if let Ok(fields) = serde_json::from_str::<BTreeMap<String, &RawValue>>(json) {
            let mut fields: Vec<_> = fields.into_iter().collect();
            fields.sort_by_key(|(_, value)| value.get().as_ptr());
            let field = |(key, value): &(String, &'a RawValue)| {
                flatten(value.get(), &[path, &[key]].concat())
            };
            return fields.iter().flat_map(field).collect();
        }
        if let Ok(items) = serde_json::from_str::<Vec<&RawValue>>(json) {
            return items
                .iter()
                .flat_map(|item| flatten(item.get(), &[path, &[""]].concat()))
                .collect();
        }
    }
    let value = match json {
        // An unknown value supports no claim.
        "null" => return Vec::new(),
        "true" => "yes".into(),
        "false" => "no".into(),
        _ => serde_json::from_str(json).unwrap_or_else(|_| json.to_owned()),
    };
    let label = label(path);
    let passage = |(number, part): (usize, &str)| Passage {
        quote: json.find(part).map_or(json, |at| &json[at..at + part.len()]),
        plain: if number == 0 && !label.is_empty() {
            format!("{label}: {part}")
        } else {
            part.into()
        },
    };
    prose(&value).enumerate().map(passage).collect()
}

/// The last two keys as words: `hours.openOn_Monday` is `hours open on monday`.
fn label(path: &[&str]) -> String {
    let nearest = path[path.len().saturating_sub(2)..].join(" ").replace('_', " ");
    let mut label = String::new();
    let mut letters = nearest.trim().chars().peekable();
    while let Some(letter) = letters.next() {
        label.extend(letter.to_lowercase());
        if letter.is_lowercase() && letters.peek().is_some_and(|next| next.is_uppercase()) {
            label.push(' ');
        }
    }
    label
}
