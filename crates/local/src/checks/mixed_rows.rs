//! Finds a name that was taken from the wrong row of a table, as when a booking is given the
//! driver of the next one.

use super::doubt::{Doubt, LIKELY};
use super::figures::misplaced;
use crate::sources::{Field, Sources};
use crate::text::grammar::{has_any, is_negated};
use crate::text::{Keys, Role, Statement};

const NEAREST: usize = 8;
/// How many fields of a row a statement must have, to be about that row.
const OWN_FIELDS: usize = 2;
/// With one of these, a statement may well speak of two rows.
const COMPARING: &str = "than but while whereas unlike instead or both other";

pub fn fault(statement: &Statement, sources: &Sources) -> Option<Doubt> {
    let text = &statement.said.text;
    if statement.role != Role::Assertion || is_negated(text) || has_any(text, COMPARING) {
        return None;
    }
    let said = statement.said.keys_in(statement.label_end..text.len());
    let mut about = &statement.keys() | &statement.neighbours;
    about.extend(statement.subject.iter().take(1).flat_map(|above| above.keys()));
    let mut rows = sources.nearest(&about, NEAREST);
    rows.retain(|row| sources.is_row(*row));

    for &own in &rows {
        for other in sources.siblings(own).filter(|row| *row != own && rows.contains(row)) {
            // The statement has just one field of the other row, and that is a name.
            let [borrowed] = distinguishing_fields(other, own, &about, sources)[..] else {
                continue;
            };
            if !is_name(borrowed) || !borrowed.value.word_keys().is_subset(&said) {
                continue;
            }
            let Some(expected) = unsaid_counterpart(borrowed, own, &about, sources) else {
                continue;
            };
            if distinguishing_fields(own, other, &about, sources).len() >= OWN_FIELDS {
                let described = format!("{} as `{}`", expected.value.text, expected.label.text);
                let doubt = Doubt::new(LIKELY, misplaced(&borrowed.value.text, &described));
                return Some(doubt.against(sources.quote_record(own)));
            }
        }
    }
    None
}

fn is_name(field: &Field) -> bool {
    field.is_state() && field.value.text.starts_with(char::is_uppercase)
}

/// What `row` has in the column of `borrowed`, unless that is a flag or has any of the keys.
fn unsaid_counterpart<'a>(
    borrowed: &Field,
    row: usize,
    keys: &Keys,
    sources: &'a Sources,
) -> Option<&'a Field> {
    let fields = &sources.records[row].fields;
    let is_in_column = |field: &&Field| field.label.text == borrowed.label.text;
    let first = fields.iter().find(is_in_column)?;
    let is_unsaid =
        fields.iter().filter(is_in_column).all(|field| field.value.word_keys().is_disjoint(keys));
    (is_unsaid && !first.is_flag()).then_some(first)
}

/// The fields of `row` that have one of the keys which `other` lacks.
fn distinguishing_fields<'a>(
    row: usize,
    other: usize,
    keys: &Keys,
    sources: &'a Sources,
) -> Vec<&'a Field> {
    let distinguishes = |field: &&Field| {
        let shared = &field.identity() & keys;
        !shared.is_subset(sources.index.keys(other))
    };
    sources.records[row].fields.iter().filter(distinguishes).collect()
}
