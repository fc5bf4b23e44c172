//! Finds a member's values in a table that is written as text.

use std::collections::BTreeSet;

use super::MemberKey;
use crate::known::skeleton;

/// A cell with more bytes than this is no heading.
const LONGEST_HEADING: usize = 200;
/// A cell with more words than this is a heading only if it is the key's name and nothing else.
const MOST_HEADING_WORDS: usize = 4;

/// The cells under a heading with the key's name, for as long as the lines have its delimiter.
pub fn values<'a>(key: &MemberKey, text: &'a str) -> Vec<&'a str> {
    let mut values = Vec::new();
    for delimiter in ['|', '\t', ',', ';'] {
        values.extend(values_by_delimiter(key, text, delimiter));
    }
    values
}

fn values_by_delimiter<'a>(key: &MemberKey, text: &'a str, delimiter: char) -> Vec<&'a str> {
    let mut values = Vec::new();
    // The columns that have the key for a heading, and the width of their table.
    let mut columns = BTreeSet::new();
    let mut width = 0;
    for line in text.lines() {
        let cells = cells(line, delimiter);
        if cells.len() < 2 {
            columns.clear();
            continue;
        }
        let headings: Vec<_> = (0..cells.len()).filter(|at| is_heading(key, cells[*at])).collect();
        if cells.len() == width {
            let under_headings = columns.iter().filter(|at| !headings.contains(at));
            values.extend(under_headings.map(|at: &usize| cells[*at]));
        }
        if headings.is_empty() {
            continue;
        }
        // A table may also have a row for each member.
        let filled: Vec<_> = cells.iter().filter(|cell| !cell.is_empty()).collect();
        let is_form = filled.len() == 2 && is_heading(key, filled[0]);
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
    values
}

fn is_heading(key: &MemberKey, cell: &str) -> bool {
    // A sentence may end in the key too.
    let is_short = || cell.split_whitespace().count() <= MOST_HEADING_WORDS;
    cell.len() <= LONGEST_HEADING
        && key.matches(cell)
        && (is_short() || skeleton(cell) == key.skeleton)
}

/// Whether `line`, which is a slice of `text`, may be a table's header. One that begins with a bar
/// is so only if Markdown's row of dashes follows.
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
