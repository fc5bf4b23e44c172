//! Whether code has confirmed all that a statement says, so that the model need not read it.

use veriqueue_model::SourceKind;

use crate::lexicon::among;
use crate::sources::{Fact, Field, Sources};
use crate::text::grammar::{clauses, is_negated};
use crate::text::{Keys, Role, Statement};
use crate::trace::ValueTrace;

/// How many records are tried for the one that has a labelled word.
const NEAREST: usize = 12;
/// How many rows of its table that record is compared with.
const MOST_ROWS: usize = 200;

/// Whether the statement says nothing but what code has found in fields, or worked out.
pub fn is_settled(statement: &Statement, traces: &[ValueTrace], sources: &Sources) -> bool {
    if statement.role != Role::Assertion || !traces.iter().all(|trace| trace.origin.is_sound()) {
        return false;
    }
    let found: Vec<_> = traces.iter().filter_map(|trace| trace.origin.place()).collect();
    // Only the model can tell what a sentence says of a figure.
    let needs_reading = |fact: &Fact| {
        let value = sources.value(*fact);
        is_in_prose(*fact, sources) && !value.is_id() && !value.is_address()
    };
    if found.iter().any(needs_reading) {
        return false;
    }
    let is_denial = is_negated(&statement.said.text[statement.label_end..]);
    let has_value_in_body =
        traces.iter().any(|trace| trace.mention.bytes.end > statement.label_end);
    if has_value_in_body {
        let is_confirmed = |key: &String| found.iter().any(|fact| is_beside(*fact, key, sources));
        return !is_denial && statement.body().all(|word| is_confirmed(&word.key));
    }
    let is_field = statement.label_end > 0 || statement.is_fragment;
    is_field && !is_denial && are_values_of_fields(statement, sources)
        || is_same_flag(statement, sources)
}

fn is_in_prose(fact: Fact, sources: &Sources) -> bool {
    sources.is_sentence(fact.record) && sources.kind(fact.record) != SourceKind::User
}

/// Whether the fact's record has the key too, and not as the label of a "no".
fn is_beside(fact: Fact, key: &String, sources: &Sources) -> bool {
    let denies = |field: &Field| field.is_denial() && field.label.keys().contains(key);
    !is_in_prose(fact, sources)
        && sources.index.keys(fact.record).contains(key)
        && !sources.records[fact.record].fields.iter().any(denies)
}

/// "Status: shipped" and "Guests: Ann Lee, Bo Roy", where fields have the words of each item.
fn are_values_of_fields(statement: &Statement, sources: &Sources) -> bool {
    let mut items = Vec::new();
    for clause in clauses(&statement.said.text) {
        let words = statement.said.keys_in(clause.start.max(statement.label_end)..clause.end);
        if !words.is_empty() {
            items.push(words);
        }
    }
    !items.is_empty() && items.iter().all(|words| is_value_of_field(words, statement, sources))
}

/// Whether a row has these words, and no other row of its table fits the subject better.
fn is_value_of_field(words: &Keys, statement: &Statement, sources: &Sources) -> bool {
    let label = statement.label();
    let mut subject = statement.subject_keys();
    subject.extend(label.iter().chain(statement.neighbours.iter()).cloned());
    subject.retain(|key| key.len() > 1 && !words.contains(key));
    // Of the neighbours' keys, only ids tell one row from another.
    let tells_row =
        |key: &&String| !statement.neighbours.contains(*key) || key.contains(char::is_numeric);
    let fit = |row: usize| subject.intersection(sources.identity(row)).filter(tells_row).count();
    let fits_best =
        |row: usize| sources.siblings(row).take(MOST_ROWS).all(|other| fit(other) <= fit(row));

    let mut rows = sources.nearest(&(&subject | words), NEAREST);
    rows.extend(sources.nearest(words, NEAREST));
    rows.into_iter().any(|row| has_words(row, words, &label, sources) && fits_best(row))
}

/// Whether the fields that the label names have these words. If it names none, any field may.
fn has_words(record: usize, words: &Keys, label: &Keys, sources: &Sources) -> bool {
    if sources.is_sentence(record) {
        return false;
    }
    let fields = &sources.records[record].fields;
    let is_named = |field: &Field| !field.name.is_disjoint(label) && !field.value.words.is_empty();
    let is_any_named = fields.iter().any(is_named);
    let searched = fields.iter().filter(|field| !is_any_named || is_named(field));
    words.is_subset(&searched.flat_map(|field| field.value.word_keys()).collect())
}

/// "Trial: No", where the nearest record with that field says so too.
fn is_same_flag(statement: &Statement, sources: &Sources) -> bool {
    let label = statement.label();
    let is_named_flag = |field: &&Field| {
        !field.name.is_empty()
            && field.name.is_subset(&label)
            && among("yes no", &field.value.text.to_lowercase())
    };
    let nearest = sources.nearest(&(&statement.keys() | &statement.neighbours), NEAREST);
    let mut fields = nearest.into_iter().flat_map(|record| &sources.records[record].fields);
    let body = statement.said.text[statement.label_end..].trim_matches([' ', '.']).to_lowercase();
    fields.find(is_named_flag).is_some_and(|field| field.value.text.to_lowercase() == body)
}
