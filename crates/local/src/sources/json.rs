//! Recognises common shapes in the JSON that tools return: lists of columns, maps by id, and
//! escaped text.

use std::ops::Range;

use crate::text::{Literal, Shape, label_words};

/// `columns`, `cols`, `headers` or `fields`, but not `colours`.
pub fn is_column_list(key: &str) -> bool {
    let key = key.to_lowercase();
    ["col", "header", "field"].iter().any(|start| key.starts_with(start))
        && !key.starts_with("colo")
}

/// The texts of a list that holds nothing else, or the first text of each of its objects.
pub fn column_names(list: &Literal) -> Option<Vec<String>> {
    let Shape::List(items) = &list.shape else { return None };
    let name = |item: &Literal| match &item.shape {
        Shape::Text(name) => Some(label_words(name)),
        Shape::Object(members) if members.len() <= 3 && members.first()?.0 == "name" => {
            members[0].1.scalar().map(label_words)
        }
        _ => None,
    };
    items.iter().map(name).collect::<Option<Vec<_>>>().filter(|names| names.len() > 1)
}

/// Whether the members are objects that begin with the same key, as the entries of a map by id or
/// name do.
pub fn is_map_by_id(members: &[(String, Literal)]) -> bool {
    fn first_key(literal: &Literal) -> Option<&String> {
        let Shape::Object(members) = &literal.shape else { return None };
        members.first().map(|(key, _)| key)
    }
    let [(_, first), _, ..] = members else { return false };
    let is_object = |member: &Literal| matches!(member.shape, Shape::Object(_));
    members.iter().all(|(_, member)| is_object(member) && first_key(member) == first_key(first))
}

/// For each byte of a string once its escapes are undone, and for its end, the place in `text`.
pub fn offsets_of_string(text: &str, quoted: Range<usize>) -> Vec<usize> {
    let raw = text.as_bytes();
    let end = quoted.end - 1;
    let mut offsets = Vec::new();
    let mut at = quoted.start + 1;
    while at < end {
        let code = text.get(at + 2..at + 6).and_then(|hex| u32::from_str_radix(hex, 16).ok());
        let (escaped_length, plain_length) = match (raw[at], raw[at + 1], code) {
            // Each half of a surrogate pair makes half of four bytes.
            (b'\\', b'u', Some(code)) => (6, char::from_u32(code).map_or(2, char::len_utf8)),
            (b'\\', b'\'', _) => (2, 2),
            (b'\\', ..) => (2, 1),
            _ => (1, 1),
        };
        offsets.extend(std::iter::repeat_n(at, plain_length));
        at += escaped_length;
    }
    offsets.push(end);
    offsets
}
