//! Whether an amount sums up a table, or counts its rows.

use std::collections::{HashMap, HashSet};

use super::arithmetic::{as_term, is_result};
use crate::sources::{Fact, Sources};
use crate::text::Keys;
use crate::values::Amount;

/// A longer table is neither added up nor counted.
const MOST_ROWS: usize = 200;

/// Tries the column of each of these facts once.
pub fn sums_a_column(facts: &[Fact], result: &Amount, sources: &Sources) -> bool {
    let mut tried = HashSet::new();
    let column =
        |fact: &Fact| (sources.records[fact.record].parent, &sources.field(*fact).label.text);
    facts.iter().any(|fact| tried.insert(column(fact)) && sums_column(*fact, result, sources))
}

/// Whether it is the sum or the mean of the column that `fact` is in, or of the rows of it that
/// share some word, such as their status.
fn sums_column(fact: Fact, result: &Amount, sources: &Sources) -> bool {
    let label = &sources.field(fact).label.text;
    let mut sums: HashMap<&str, (f64, f64)> = HashMap::new();
    for row in sources.siblings(fact.record).take(MOST_ROWS) {
        let mut cells = sources.facts_in(row).filter(|it| sources.field(*it).label.text == *label);
        let Some(term) = cells.find_map(|it| as_term(sources.value(it).amount()?, result)) else {
            continue;
        };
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
