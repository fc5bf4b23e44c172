//! Finds the values of a named member: in JSON, in Python's literals, after a label such as
//! `Last name:`, in an XML element, or in a table's column.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::find::regex;
use crate::known::skeleton;

/// A quoted string or a number, with the colon that would make it a member's name; or a bracket.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r#"(?sx) (?: "(?<double>(?:\\.|[^"\\])*)" | '(?<single>(?:\\.|[^'\\])*)' | (?<number>[0-9][0-9.]*) )
                 (?<colon>\s*:)?
               | (?<open>[\[{]) | (?<close>[\]}])"#,
    )
});
/// A value without quotes ends with its line, cell or sentence, or where the next member begins.
static END_OF_VALUE: LazyLock<Regex> = LazyLock::new(|| {
    regex(r#"[\r\n|;<})\]"]|\w{3}(?<stop>[.!?])\s|(?:[,&]\s*[\w ]{1,30}|\s\w+)\s?[:=]"#)
});
/// A tool's description has a schema where its calls have a value.
static SCHEMA: LazyLock<Regex> = LazyLock::new(|| {
    regex(r#"["']type["']\s*:\s*\[?["'](?:string|integer|number|array|object)["']"#)
});

#[derive(Debug, Clone)]
pub(crate) struct Key {
    pub label: String,
    /// The name without its case and separators.
    skeleton: String,
    /// The name in any spelling, and all that comes between it and its value.
    lead: Regex,
    /// The name in any spelling, at the end of a longer one.
    ending: Regex,
}

impl Key {
    pub fn new(name: &str) -> Result<Self, String> {
        let letters: Vec<String> =
            name.chars().filter(|it| it.is_alphanumeric()).map(String::from).collect();
        if !(1..=100).contains(&letters.len()) {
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
        let words = name.split(|it: char| !it.is_ascii_alphanumeric()).filter(|it| !it.is_empty());
        let label = words.collect::<Vec<_>>().join("_").to_uppercase();
        Ok(Self {
            label: if label.is_empty() { "VALUE".into() } else { label },
            skeleton: skeleton(name),
            lead: regex(&lead),
            ending: regex(&ending),
        })
    }

    pub fn is(&self, name: &str) -> bool {
        // A flattened record has names such as `customer.last_name`.
        let last_part = name.rsplit('.').next().unwrap_or(name);
        skeleton(name) == self.skeleton
            || skeleton(last_part) == self.skeleton
            || self.ending.is_match(name)
    }

    /// People are also called by one word of their name.
    pub fn is_for_names(&self) -> bool {
        self.skeleton.ends_with("name")
    }

    pub fn values_in_text<'a>(&self, text: &'a str) -> Vec<&'a str> {
        let mut values = self.values_in_tables(text);
        let mut from = 0;
        while let Some(lead) = self.lead.find_at(text, from) {
            let rest = &text[lead.end()..];
            let (found, length) = match rest.starts_with(['"', '\'', '[', '{']) {
                true => literal(rest),
                false => bare(rest),
            };
            values.extend(found);
            from = lead.end() + length;
        }
        values
    }

    /// The cells under a heading of this name, for as long as the lines have its delimiter.
    fn values_in_tables<'a>(&self, text: &'a str) -> Vec<&'a str> {
        let mut values = Vec::new();
        for delimiter in ['|', '\t', ',', ';'] {
            let mut columns = BTreeSet::new();
            let mut width = 0;
            for line in text.lines() {
                let cells = cells(line, delimiter);
                if cells.len() < 2 {
                    columns.clear();
                    continue;
                }
                let headings: Vec<_> =
                    (0..cells.len()).filter(|at| self.is_heading(cells[*at])).collect();
                if cells.len() == width {
                    let under_headings = columns.iter().filter(|at| !headings.contains(at));
                    values.extend(under_headings.map(|at: &usize| cells[*at]));
                }
                if headings.is_empty() {
                    continue;
                }
                // A table may also have a row for each member.
                let filled: Vec<_> = cells.iter().filter(|cell| !cell.is_empty()).collect();
                let is_form = filled.len() == 2 && self.is_heading(filled[0]);
                if is_form && delimiter == '|' && !is_header(text, line) {
                    values.push(*filled[1]);
                    continue;
                }
                if cells.len() != width {
                    columns.clear();
                    width = cells.len();
                }
                columns.extend(headings);
            }
        }
        values
    }

    fn is_heading(&self, cell: &str) -> bool {
        // A sentence may end in the key too.
        let is_short = || cell.split_whitespace().count() <= 4;
        cell.len() <= 200 && self.is(cell) && (is_short() || skeleton(cell) == self.skeleton)
    }
}

/// Whether Markdown's row of dashes follows `line`, which is a slice of `text`.
fn is_header(text: &str, line: &str) -> bool {
    let end = line.as_ptr().addr() - text.as_ptr().addr() + line.len();
    !line.trim_start().starts_with('|')
        || text[end..].lines().nth(1).is_some_and(|next| next.contains("--"))
}

fn cells(line: &str, delimiter: char) -> Vec<&str> {
    let mut is_quoted = false;
    let ends_a_cell = |character: char| {
        is_quoted ^= character == '"';
        character == delimiter && !is_quoted
    };
    line.split(ends_a_cell).map(|cell| cell.trim().trim_matches('"')).collect()
}

/// The strings and numbers of the literal that `text` begins with, and that literal's length.
fn literal(text: &str) -> (Vec<&str>, usize) {
    let mut values = Vec::new();
    let mut depth = 0_usize;
    let mut length = text.len();
    for token in TOKEN.captures_iter(text) {
        let value = token.name("double").or(token.name("single")).or(token.name("number"));
        if depth == 0 && token.get_match().start() > 0 {
            // The text was cut off before the closing quote.
            return bare(text);
        } else if token.name("open").is_some() {
            depth += 1;
        } else if token.name("close").is_some() {
            depth -= 1;
        } else if depth == 0 || token.name("colon").is_none() {
            values.extend(value.map(|value| value.as_str()));
        }
        if depth == 0 {
            length = token.get_match().end();
            break;
        }
    }
    if values.is_empty() && text.starts_with(['"', '\'']) {
        return bare(text);
    } else if text.starts_with('[') && !text[..length].contains(['"', '\'']) {
        // A list without quotes, or the words of a link.
        values = text[1..length].trim_end_matches(']').split([',', '\n']).collect();
    } else if SCHEMA.is_match(&text[..length]) {
        values.clear();
    }
    (values, length)
}

fn bare(text: &str) -> (Vec<&str>, usize) {
    let start = usize::from(text.starts_with(['"', '\'']));
    let end = match END_OF_VALUE.captures_at(text, start) {
        Some(end) => end.name("stop").unwrap_or(end.get_match()).start(),
        None => text.len(),
    };
    let value = &text[start..end];
    // What follows a comma may be more of the value, or the rest of a sentence.
    let before_comma = value.split(',').next().unwrap_or(value);
    (vec![before_comma, value], end)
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
