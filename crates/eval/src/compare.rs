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

impl Comparison {
    /// `tolerance` is how many percentage points a figure may fall, overall or for one check.
    pub fn new(saved: &[Row], rows: &[Row], tolerance: f64) -> Result<Self, NothingShared> {
        // Another reader makes another job of the same row, so then only the id can tell.
        let has_one_reader =
            saved.iter().all(|row| row.reader_version == veriqueue_model::READER_VERSION);
        let key = |row: &Row| {
            (row.id.clone(), has_one_reader.then(|| row.content_sha256.clone()), row.faulty)
        };
        let known: HashMap<_, _> = saved.iter().map(|row| (key(row), row)).collect();
        let pairs: Vec<_> =
            rows.iter().filter_map(|row| Some([*known.get(&key(row))?, row])).collect();
        if pairs.is_empty() {
            return Err(NothingShared);
        }
        let mut checks: BTreeMap<&str, Vec<_>> = BTreeMap::new();
        pairs.iter().for_each(|pair| checks.entry(&pair[1].check).or_default().push(*pair));
        let mut regressions = falls("all rows", &pairs, tolerance);
        if checks.len() > 1 {
            regressions
                .extend(checks.iter().flat_map(|(check, pairs)| falls(check, pairs, tolerance)));
        }
        let newly = |is: fn(&Row) -> bool| -> Vec<_> {
            let changed = pairs.iter().filter(|[before, now]| is(now) && !is(before));
            changed.map(|[_, now]| now.id.clone()).collect()
        };
        let newly_dead = newly(Row::is_dead).len();
        if newly_dead > 0 {
            regressions
                .push(format!("rows that were judged before and are dead now: {newly_dead}"));
        }
        let [before, now] = measures(&pairs);
        Ok(Self {
            shared: pairs.len(),
            only_saved: saved.len().saturating_sub(pairs.len()),
            only_now: rows.len() - pairs.len(),
            before,
            now,
            newly_missed: newly(Row::is_missed),
            new_false_alarms: newly(Row::is_false_alarm),
            regressions,
        })
    }
}

fn measures(pairs: &[[&Row; 2]]) -> [Measures; 2] {
    [0, 1].map(|run| Measures::of(pairs.iter().map(|pair| pair[run])))
}

/// Recall is held on its own, so that fewer false alarms cannot pay for more missed faults.
fn falls(group: &str, pairs: &[[&Row; 2]], tolerance: f64) -> Vec<String> {
    let [before, now] = measures(pairs);
    let overall = match before.recall {
        Some(_) => ("balanced accuracy", before.balanced_accuracy, now.balanced_accuracy),
        None => ("the share of clean rows passed", before.specificity, now.specificity),
    };
    let fall = |(figure, before, now): (&str, Option<f64>, Option<f64>)| {
        let (before, now) = (100.0 * before?, 100.0 * now?);
        (before - now > tolerance + ROUNDING)
            .then(|| format!("{group}: {figure} fell from {before:.1} to {now:.1}"))
    };
    [("recall", before.recall, now.recall), overall].into_iter().filter_map(fall).collect()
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
        let (mut saved, mut now) = (rows("CM"), rows("MC"));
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
