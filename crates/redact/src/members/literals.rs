//! Reads the value that follows a member's name, in quotes, in brackets or bare.

use std::sync::LazyLock;

use regex::Regex;

use crate::pattern::regex;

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

/// The values that `text` begins with, and how many bytes they take.
pub fn values_at_start(text: &str) -> (Vec<&str>, usize) {
    if text.starts_with(['"', '\'', '[', '{']) { literal(text) } else { bare(text) }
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

/// A value with no quotes, or with no closing quote, and where it ends.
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
