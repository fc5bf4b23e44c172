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

/// The last two keys as words: `hours.openUntil_Monday` is `hours open until monday`.
fn label(path: &[&str]) -> String {
    let nearest = path[path.len().saturating_sub(2)..].join(" ").replace('_', " ");
    let (mut label, mut small_letters) = (String::new(), 0);
    for letter in nearest.trim().chars() {
        // One small letter does not end a word: `WiFi`, `iPhone`.
        if letter.is_uppercase() && small_letters > 1 {
            label.push(' ');
        }
        small_letters = if letter.is_lowercase() { small_letters + 1 } else { 0 };
        label.extend(letter.to_lowercase());
    }
    label
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;
    use crate::text::claims;

    #[test]
    fn json_is_read_as_labelled_values_in_its_own_order() {
        let json = r#"{"name": "Lark", "has": {"outdoorSeats": true, "WiFi": false, "music": null},
            "reviews": [{"text": "Good. Caf\u00e9 too."}]}"#;
        let found = passages(json);
        let found: Vec<_> = found.iter().map(|found| (found.plain.as_str(), found.quote)).collect();
        let expected = [
            ("name: Lark", "Lark"),
            ("has outdoor seats: yes", "true"),
            ("has wifi: no", "false"),
            ("text: Good.", "Good."),
            ("Café too.", r#""Good. Caf\u00e9 too.""#),
        ];
        assert_eq!(found, expected);
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 64, ..Config::default() })]

        #[test]
        fn pieces_are_short_and_lose_nothing(text in "[a桥🙂]([a桥🙂]{0,90}|, | ){0,60}") {
            let found: Vec<_> = pieces(&text).collect();
            prop_assert!(found.iter().all(|piece| piece.len() <= PIECE_BYTES));
            prop_assert_eq!(found.concat().replace(' ', ""), text.replace(' ', ""));
        }

        #[test]
        fn every_quote_is_in_its_source(text in "([aB1é桥İ.,:?*#\\[\\]{}\"\0 \n]|Step |passage |not say ){0,80}") {
            let quotes = claims(&text).into_iter().map(|claim| claim.quote);
            for quote in quotes.chain(passages(&text).into_iter().map(|passage| passage.quote)) {
                prop_assert!(!quote.is_empty() && text.contains(quote));
            }
        }
    }
}
