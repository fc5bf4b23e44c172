//! Finds a name that was taken from the wrong row of a table, as when a booking is given the
//! driver of the next one.

use super::doubt::{Doubt, LIKELY};
use crate::sources::{Field, Form, Sources};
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
    rows.retain(|row| sources.records[*row].form == Form::Fields);

    for &own in &rows {
        for other in sources.siblings(own).filter(|row| *row != own && rows.contains(row)) {
            let of_other = telling(other, own, &about, sources);
            let [borrowed] = of_other[..] else { continue };
            let is_name =
                borrowed.is_state() && borrowed.value.text.starts_with(char::is_uppercase);
            let is_said = is_name && borrowed.value.word_keys().is_subset(&said);
            let is_in_column = |field: &&Field| field.label.text == borrowed.label.text;
            let mut column = sources.records[own].fields.iter().filter(is_in_column);
            let Some(due) = column.clone().next().filter(|_| is_said) else { continue };
            let is_due_unsaid = column.all(|it| it.value.word_keys().is_disjoint(&about));
            let is_own_row = telling(own, other, &about, sources).len() >= OWN_FIELDS;
            if is_own_row && is_due_unsaid && !due.is_flag() {
                let explanation = format!(
                    "The evidence has {} for something else. For this it gives {} as `{}`.",
                    borrowed.value.text, due.value.text, due.label.text
                );
                return Some(Doubt::new(LIKELY, explanation).against(sources.quote_record(own)));
            }
        }
    }
    None
}

/// The fields of `row` that have one of the keys which `other` lacks.
fn telling<'a>(row: usize, other: usize, keys: &Keys, sources: &'a Sources) -> Vec<&'a Field> {
    let tells = |field: &&Field| {
        let shared = &field.identity() & keys;
        !shared.is_subset(sources.index.keys(other))
    };
    sources.records[row].fields.iter().filter(tells).collect()
}
