//! Whether an amount sums up a table, or counts its rows.

use std::collections::{HashMap, HashSet};

use super::arithmetic::{as_term, is_result};
use crate::sources::{Fact, Form, Sources};
use crate::text::Keys;
use crate::values::Amount;

/// A longer table is neither added up nor counted.
const MOST_ROWS: usize = 200;
/// In a longer column, some difference would fit by chance.
const FEW_ROWS: usize = 5;

/// Tries the column of each of these facts once.
pub fn sums_a_column(facts: &[Fact], result: &Amount, sources: &Sources) -> bool {
    let mut tried = HashSet::new();
    let column = |fact: &Fact| (sources.records[fact.record].parent, column_of(*fact, sources));
    facts.iter().any(|fact| tried.insert(column(fact)) && sums_column(*fact, result, sources))
}

/// A column is known by its header, or in a tuple by its position.
fn column_of<'a>(fact: Fact, sources: &'a Sources) -> (&'a str, Option<usize>) {
    let header = sources.field(fact).label.text.as_str();
    (header, header.is_empty().then_some(fact.field))
}

/// The amounts in the column that `fact` is in, each with its row.
fn cells<'a>(fact: Fact, sources: &'a Sources) -> impl Iterator<Item = (usize, &'a Amount)> {
    sources.siblings(fact.record).take(MOST_ROWS).filter_map(move |row| {
        let is_in_column = |cell: &Fact| column_of(*cell, sources) == column_of(fact, sources);
        let mut cells = sources.facts_in(row).filter(is_in_column);
        Some((row, cells.find_map(|cell| sources.value(cell).amount())?))
    })
}

/// Whether it is how far the cell `fact` lies from another of a short column, as a change is.
pub fn is_change_in_column(fact: Fact, result: &Amount, sources: &Sources) -> bool {
    let column: Vec<_> = cells(fact, sources).collect();
    let is_short = column.len() <= FEW_ROWS && sources.records[fact.record].form == Form::Fields;
    let Some(own) = sources.value(fact).amount().filter(|_| is_short) else { return false };
    let mut others = column.iter().filter(|(row, _)| *row != fact.record);
    others.any(|(_, other)| is_result(result, own.number - other.number))
}

/// Whether it is the sum or the mean of the column that `fact` is in, or of the rows of it that
/// share some word, such as their status.
fn sums_column(fact: Fact, result: &Amount, sources: &Sources) -> bool {
    let mut sums: HashMap<&str, (f64, f64)> = HashMap::new();
    let mut above = None;
    for (row, amount) in cells(fact, sources) {
        let Some(term) = as_term(amount, result) else { continue };
        // Two rows of a kind, such as two tolls on a bill, usually stand together.
        let is_pair = above.replace(term).is_some_and(|above| is_result(result, above + term));
        if is_pair && result.step < 1.0 {
            return true;
        }
        let words = sources.records[row].fields.iter().filter(|it| it.value.values.is_empty());
        let words = words.map(|field| field.value.text.as_str()).filter(|it| !it.is_empty());
        for group in words.chain([""]) {
            let (sum, rows) = sums.entry(group).or_default();
            *sum += term;
            *rows += 1.0;
        }
    }
    let sums_up =
        |(sum, rows): &(f64, f64)| is_result(result, *sum) || is_result(result, sum / rows);
    sums.values().filter(|(_, rows)| *rows > 1.0).any(sums_up)
}

/// Whether it is the number of rows in the table of `record`, or of those that have one of `words`.
pub fn counts_rows(record: usize, count: &Amount, words: &Keys, sources: &Sources) -> bool {
    let rows: Vec<_> = sources.siblings(record).take(MOST_ROWS).collect();
    let with =
        |word: &String| rows.iter().filter(|row| sources.identity(**row).contains(word)).count();
    words.iter().map(with).chain([rows.len()]).any(|rows| rows > 0 && rows as f64 == count.number)
}
