//! Whether a number counts the rows of a table, or the items that the answer lists under it.

use super::surroundings::Surroundings;
use crate::values::Amount;

/// How many of the nearest records' tables may be what a number counts.
const TABLES: usize = 3;
const MOST_COUNTED: usize = 200;

pub fn is_count(around: &Surroundings, count: &Amount) -> bool {
    // "The last three months" may be three rows.
    let is_countable = !count.dimension().has_unit()
        || count.unit.size > 1.0 && around.says_any("last past previous");
    if !is_countable || count.number == 0.0 {
        return false;
    }
    let figure = around.figure();
    let tables = figure.lookup.nearest.iter().take(TABLES);
    let mut counts: Vec<_> = tables.flat_map(|record| rows_beside(*record, around)).collect();
    if figure.origin.expected().is_none() {
        counts.push(items_listed(around));
    }
    counts.into_iter().any(|counted| counted as f64 == count.number)
}

/// How many rows the record's table has, and how many of them have each of the statement's words.
fn rows_beside(record: usize, around: &Surroundings) -> Vec<usize> {
    let sources = around.sources;
    let rows: Vec<_> = sources.siblings(record).take(MOST_COUNTED).collect();
    let rows_with =
        |word: &String| rows.iter().filter(|row| sources.identity(**row).contains(word)).count();
    around.statement().said.word_keys().iter().map(rows_with).chain([rows.len()]).collect()
}

/// How many items stand directly under the statement.
fn items_listed(around: &Surroundings) -> usize {
    let depth = around.statement().subject.len();
    let after = around.statements[around.figure().statement + 1..].iter().take(MOST_COUNTED);
    let under = after.take_while(|it| it.subject.len() > depth);
    let items = under.filter(|it| it.subject.len() == depth + 1);
    let mut starts: Vec<_> = items.map(|item| item.bytes.start).collect();
    starts.dedup();
    starts.len()
}
