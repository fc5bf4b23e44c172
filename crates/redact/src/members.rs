//! Finds the values of a named member: in JSON, in Python's literals, after a label such as
//! `Last name:`, in an XML element, or in a table's column.

mod literals;
mod tables;

use regex::Regex;
use serde_json::Value;

use crate::known::skeleton;
use crate::pattern::regex;

/// A key's name has at most this many letters and digits.
const LONGEST_KEY: usize = 100;

/// The name of a member whose values are to be replaced.
#[derive(Debug, Clone)]
pub(crate) struct MemberKey {
    pub label: String,
    /// The name without its case and separators.
    skeleton: String,
    /// The name in any spelling, and all that comes between it and its value.
    lead: Regex,
    /// The name in any spelling, at the end of a longer one.
    ending: Regex,
}

impl MemberKey {
    pub fn new(name: &str) -> Result<Self, String> {
        let letters: Vec<String> = name
            .chars()
            .filter(|character| character.is_alphanumeric())
            .map(String::from)
            .collect();
        if !(1..=LONGEST_KEY).contains(&letters.len()) {
            return Err("`redact` has a key that is no name; give one such as \"last_name\"".into());
        }
        let first = &letters[0];
        let capital = first.to_uppercase();
        let rest: String = letters[1..].iter().map(|letter| format!("[ _.-]?{letter}")).collect();
        // The key may be the last word of a longer name, such as `first_name` or `customerName`.
        let last_word = format!(r"(?:(?:^|[\W_]){first}|(?-i:[\p{{Ll}}\d]{capital})){rest}");
        let element = format!(r"<(?:{first}{rest}|(?:\w[\w:.-]*)?{last_word})>");
        let lead = format!(r#"(?i){last_word}["'*`]*[ \t]*[:=]\**\s*|{element}\s*"#);
        let ending = format!(r"(?i){last_word}[\W_]*$");
        let words =
            name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let label = words.collect::<Vec<_>>().join("_").to_uppercase();
        Ok(Self {
            label: if label.is_empty() { "VALUE".into() } else { label },
            skeleton: skeleton(name),
            lead: regex(&lead),
            ending: regex(&ending),
        })
    }

    pub fn matches(&self, name: &str) -> bool {
        // A flattened record has names such as `customer.last_name`.
        let last_part = name.rsplit('.').next().unwrap_or(name);
        skeleton(name) == self.skeleton
            || skeleton(last_part) == self.skeleton
            || self.ending.is_match(name)
    }

    /// Whether its values are people's names, whose words are also used one by one.
    pub fn is_for_names(&self) -> bool {
        self.skeleton.ends_with("name")
    }

    pub fn values_in_text<'a>(&self, text: &'a str) -> Vec<&'a str> {
        let mut values = tables::values(self, text);
        let mut from = 0;
        while let Some(lead) = self.lead.find_at(text, from) {
            let (found, length) = literals::values_at_start(&text[lead.end()..]);
            values.extend(found);
            from = lead.end() + length;
        }
        values
    }
}

/// Every string and number within a JSON value.
pub(crate) fn leaves(value: &Value) -> Vec<String> {
    match value {
        Value::String(text) => vec![text.clone()],
        Value::Number(number) => vec![number.to_string()],
        Value::Array(items) => items.iter().flat_map(leaves).collect(),
        Value::Object(members) => members.values().flat_map(leaves).collect(),
        Value::Null | Value::Bool(_) => Vec::new(),
    }
}
