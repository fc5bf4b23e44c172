//! Reads JSON, and what Python prints in its place, keeping the place of every value.

use std::collections::BTreeMap;
use std::ops::Range;

use serde_json::value::RawValue;

/// What lies deeper is kept as text, which bounds how often a byte is parsed.
const DEPTH: usize = 16;
/// A longer key is cut.
const KEY_BYTES: usize = 80;

pub struct Literal {
    pub bytes: Range<usize>,
    pub shape: Shape,
}

pub enum Shape {
    Null,
    Flag(bool),
    /// As it is written.
    Number(String),
    Text(String),
    List(Vec<Literal>),
    Object(Vec<(String, Literal)>),
}

impl Literal {
    /// `None` unless the whole text is one list, tuple or object.
    pub fn parse(text: &str) -> Option<Self> {
        if !text.trim_start().starts_with(['{', '[', '(']) {
            return None;
        }
        let parse_json = |json: &str| Some(read(serde_json::from_str(json).ok()?, json, 0));
        parse_json(text).or_else(|| parse_json(&from_python(text)))
    }

    /// A single value as the model reads it.
    pub fn scalar(&self) -> Option<&str> {
        match &self.shape {
            Shape::Flag(flag) => Some(if *flag { "yes" } else { "no" }),
            Shape::Number(text) | Shape::Text(text) => Some(text),
            Shape::Null | Shape::List(_) | Shape::Object(_) => None,
        }
    }
}

fn read(raw: &RawValue, whole: &str, depth: usize) -> Literal {
    let json = raw.get();
    let start = json.as_ptr().addr() - whole.as_ptr().addr();
    let inner = |raw: &RawValue| read(raw, whole, depth + 1);
    let shape = match json.as_bytes()[0] {
        b'{' if depth < DEPTH => {
            let members: BTreeMap<String, &RawValue> =
                serde_json::from_str(json).unwrap_or_default();
            let members = members.into_iter().map(|(key, raw)| (key, inner(raw)));
            let mut members: Vec<_> = members.collect();
            members.sort_by_key(|(_, member)| member.bytes.start);
            Shape::Object(members)
        }
        b'[' if depth < DEPTH => {
            let items: Vec<&RawValue> = serde_json::from_str(json).unwrap_or_default();
            Shape::List(items.into_iter().map(inner).collect())
        }
        b'n' => Shape::Null,
        b't' | b'f' => Shape::Flag(json == "true"),
        b'-' | b'0'..=b'9' => Shape::Number(json.into()),
        _ => Shape::Text(serde_json::from_str(json).unwrap_or_else(|_| json.into())),
    };
    Literal { bytes: start..start + json.len(), shape }
}

/// Rewrites what Python prints as JSON. Every value keeps its place, so that a quote can be traced
/// back.
fn from_python(source: &str) -> String {
    let token = pattern!(concat!(
        r#""(?:[^"\\]|\\.)*"?|'(?:[^'\\]|\\.)*'?|True|False|None|,? ?\)|\("#,
        r"|Decimal\('[-0-9.]+'\)|datetime\.date(?:time)?\([0-9, ]+\)"
    ));
    let rewrite = |found: &regex::Captures| {
        let token = &found[0];
        let is_number = |part: &&str| !part.is_empty() && *part != ".";
        let numbers = || token.split(|c: char| !"-0123456789.".contains(c)).filter(is_number);
        let json = match token.as_bytes()[0] {
            b'"' => token.into(),
            b'\'' => match token[1..].strip_suffix('\'') {
                Some(text) => format!("\"{}\"", text.replace('"', "'").replace("\\'", " '")),
                None => token.into(),
            },
            b'N' => "null".into(),
            b'T' | b'F' => token.to_ascii_lowercase(),
            // `Decimal('1.5')`
            b'D' => numbers().collect(),
            // `datetime.date(2025, 3, 1)`
            b'd' => {
                let marks = ["", "-", "-", " ", ":"];
                let parts =
                    marks.iter().zip(numbers()).map(|(mark, part)| format!("{mark}{part:0>2}"));
                format!("\"{}\"", parts.collect::<String>())
            }
            b'(' => "[".into(),
            _ => "]".into(),
        };
        let padding = token.len().saturating_sub(json.len());
        json + &" ".repeat(padding)
    };
    token.replace_all(source, rewrite).into()
}

/// A key as words: `openUntil_Monday` is `open until monday`.
pub fn label_words(key: &str) -> String {
    let mut label = String::new();
    let mut small_letters = 0;
    for letter in key[..key.floor_char_boundary(KEY_BYTES)].replace('_', " ").trim().chars() {
        // One small letter does not end a word: `WiFi`, `iPhone`.
        if letter.is_uppercase() && small_letters > 1 {
            label.push(' ');
        }
        small_letters = if letter.is_lowercase() { small_letters + 1 } else { 0 };
        label.extend(letter.to_lowercase());
    }
    label
}
