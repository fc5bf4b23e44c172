//! An answer that is JSON is read as a list of fields, each under the first text of its object.

use super::literal::{Literal, Shape, label_words};
use super::outline::{Line, LineKind, outline};
use crate::language::Language;

/// A longer text is prose, which its key adds nothing to.
const VALUE_BYTES: usize = 60;

pub fn fields_as_lines(literal: &Literal, usual: Language) -> Vec<Line> {
    let mut lines = Vec::new();
    add(literal, "", None, usual, &mut lines);
    lines
}

fn add(
    literal: &Literal,
    label: &str,
    parent: Option<usize>,
    usual: Language,
    lines: &mut Vec<Line>,
) {
    let line = |text, language, links| Line {
        bytes: literal.bytes.clone(),
        text,
        kind: LineKind::Item,
        parent,
        language,
        links,
    };
    match &literal.shape {
        Shape::Null => {}
        Shape::Flag(flag) => {
            lines.push(line(flag_as_words(label, *flag), Language::English, Vec::new()))
        }
        Shape::Number(number) => {
            lines.push(line(labelled(label, number), Language::English, Vec::new()))
        }
        Shape::Text(text) => {
            let label = if text.len() <= VALUE_BYTES { label } else { "" };
            for sentence in outline(text, usual) {
                lines.push(line(
                    labelled(label, &sentence.text),
                    sentence.language,
                    sentence.links,
                ));
            }
        }
        Shape::List(items) => {
            for item in items {
                add(item, label, parent, usual, lines);
            }
        }
        Shape::Object(members) => {
            let mut parent = parent;
            for (at, (key, member)) in members.iter().enumerate() {
                let next = lines.len();
                add(member, &label_words(key), parent, usual, lines);
                let is_name =
                    matches!(&member.shape, Shape::Text(text) if text.len() <= VALUE_BYTES);
                if at == 0 && is_name && next < lines.len() {
                    parent = Some(next);
                }
            }
        }
    }
}

fn labelled(label: &str, value: &str) -> String {
    if label.is_empty() { value.into() } else { format!("{label}: {value}") }
}

/// The model overlooks the value in `refundable: no`, and reads `is not refundable` well.
fn flag_as_words(label: &str, flag: bool) -> String {
    if let Some(thing) = label.strip_prefix("has ") {
        return if flag { format!("has {thing}") } else { format!("has no {thing}") };
    }
    match label.trim_start_matches("is ") {
        "" if flag => "yes".into(),
        "" => "no".into(),
        quality if flag => format!("is {quality}"),
        quality => format!("is not {quality}"),
    }
}
