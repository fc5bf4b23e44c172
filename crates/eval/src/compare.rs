//! A run against a saved one, on the rows that both have.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;

use crate::{Measures, Row};

/// Keeps a fall of exactly the tolerance from failing by a rounding error.
const ROUNDING: f64 = 1e-9;

#[derive(Debug, Clone, Serialize)]
pub struct Comparison {
    /// Rows with the same id, content and label in both runs.
    pub shared: usize,
    pub only_saved: usize,
    pub only_now: usize,
    pub before: Measures,
    pub now: Measures,
    pub newly_missed: Vec<String>,
    pub new_false_alarms: Vec<String>,
    pub regressions: Vec<String>,
}

#[derive(Debug, Clone, thiserror::Error)]
#[error("it has no row with the same id, content and label as this run")]
pub struct NothingShared;

/// One row as each run judged it.
#[derive(Clone, Copy)]
struct RowPair<'a> {
    before: &'a Row,
    now: &'a Row,
}

impl Comparison {
    /// `tolerance` is how many percentage points a figure may fall, overall or for one check.
    pub fn new(saved: &[Row], rows: &[Row], tolerance: f64) -> Result<Self, NothingShared> {
        let pairs = shared_rows(saved, rows);
        if pairs.is_empty() {
            return Err(NothingShared);
        }
        Ok(Self {
            shared: pairs.len(),
            only_saved: saved.len().saturating_sub(pairs.len()),
            only_now: rows.len() - pairs.len(),
            before: Measures::of(pairs.iter().map(|pair| pair.before)),
            now: Measures::of(pairs.iter().map(|pair| pair.now)),
            newly_missed: ids_that_became(&pairs, Row::is_missed),
            new_false_alarms: ids_that_became(&pairs, Row::is_false_alarm),
            regressions: regressions(&pairs, tolerance),
        })
    }
}

fn shared_rows<'a>(saved: &'a [Row], rows: &'a [Row]) -> Vec<RowPair<'a>> {
    // Another version of the reader gives the same row another hash, so then the hash is left out.
    let has_one_reader =
        saved.iter().all(|row| row.reader_version == veriqueue_model::READER_VERSION);
    let key = |row: &Row| {
        let content = has_one_reader.then(|| row.content_sha256.clone());
        (row.id.clone(), content, row.faulty)
    };
    let saved_by_key: HashMap<_, _> = saved.iter().map(|row| (key(row), row)).collect();
    let mut pairs = Vec::new();
    for now in rows {
        if let Some(before) = saved_by_key.get(&key(now)) {
            pairs.push(RowPair { before, now });
        }
    }
    pairs
}

/// The ids of the rows that meet `condition` now, and did not before.
fn ids_that_became(pairs: &[RowPair], condition: fn(&Row) -> bool) -> Vec<String> {
    let changed = pairs.iter().filter(|pair| condition(pair.now) && !condition(pair.before));
    changed.map(|pair| pair.now.id.clone()).collect()
}

fn regressions(pairs: &[RowPair], tolerance: f64) -> Vec<String> {
    let mut found = falls("all rows", pairs, tolerance);
    let mut by_check: BTreeMap<&str, Vec<RowPair>> = BTreeMap::new();
    for pair in pairs {
        by_check.entry(&pair.now.check).or_default().push(*pair);
    }
    if by_check.len() > 1 {
        for (check, of_check) in &by_check {
            found.extend(falls(check, of_check, tolerance));
        }
    }
    let newly_dead = ids_that_became(pairs, Row::is_dead).len();
    if newly_dead > 0 {
        found.push(format!("rows that were judged before and are dead now: {newly_dead}"));
    }
    found
}

/// A sentence for each figure of the group that fell by more than `tolerance`.
fn falls(group: &str, pairs: &[RowPair], tolerance: f64) -> Vec<String> {
    let before = Measures::of(pairs.iter().map(|pair| pair.before));
    let now = Measures::of(pairs.iter().map(|pair| pair.now));
    let mut found = Vec::new();
    let mut compare = |figure: &str, old_share: Option<f64>, new_share: Option<f64>| {
        let Some(old_share) = old_share else { return };
        let Some(new_share) = new_share else { return };
        let from = 100.0 * old_share;
        let to = 100.0 * new_share;
        if from - to > tolerance + ROUNDING {
            found.push(format!("{group}: {figure} fell from {from:.1} to {to:.1}"));
        }
    };
    // Recall is compared on its own, so that fewer false alarms cannot pay for more missed faults.
    compare("recall", before.recall, now.recall);
    if before.recall.is_some() {
        compare("balanced accuracy", before.balanced_accuracy, now.balanced_accuracy);
    } else {
        compare("the share of clean rows passed", before.specificity, now.specificity);
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A letter a row: Caught, Missed, False alarm, Passed, or Dead and faulty.
    fn rows(letters: &str) -> Vec<Row> {
        let row = |(id, letter): (usize, char)| Row {
            id: id.to_string(),
            faulty: "CMD".contains(letter),
            flagged: (letter != 'D').then_some("CF".contains(letter)),
            ..Row::default()
        };
        letters.chars().enumerate().map(row).collect()
    }

    #[test]
    fn a_regression_is_a_fall_past_the_tolerance_or_a_new_death() {
        let cases = [
            ("CMFP", "CMFP", 0.0, 0),
            ("CMFP", "CCPP", 0.0, 0),
            ("CMFP", "MCPF", 0.0, 0),
            ("CCPP", "CMPP", 0.0, 2),
            ("CCPP", "CMPP", 25.0, 1),
            ("CCPP", "CMPP", 50.0, 0),
            ("CCFF", "CMPP", 0.0, 1),
            ("CMPP", "CDPP", 100.0, 1),
            ("PP", "PF", 0.0, 1),
            ("CP", "CPMM", 0.0, 0),
        ];
        for (saved, now, tolerance, expected) in cases {
            let found = Comparison::new(&rows(saved), &rows(now), tolerance).unwrap().regressions;
            assert_eq!(found.len(), expected, "{saved} to {now} within {tolerance}: {found:?}");
        }
    }

    #[test]
    fn a_fall_in_one_check_is_not_hidden_by_a_rise_in_another() {
        let mut saved = rows("CM");
        let mut now = rows("MC");
        for rows in [&mut saved, &mut now] {
            rows[0].check = "drift".into();
        }
        let found = Comparison::new(&saved, &now, 0.0).unwrap();
        assert_eq!(found.regressions, ["drift: recall fell from 100.0 to 0.0"]);
        assert_eq!(found.newly_missed, ["0"]);
    }

    #[test]
    fn runs_with_no_row_in_common_cannot_be_compared() {
        assert!(Comparison::new(&rows("C"), &rows("P"), 0.0).is_err());
    }
}
