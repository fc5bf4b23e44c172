//! The figures of a group of rows. A figure with nothing to go on is null, not 0.

use serde::Serialize;
use veriqueue_model::Rate;

use crate::Row;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct Counts {
    pub missed: usize,
    pub caught: usize,
    pub false_alarms: usize,
    pub rightly_passed: usize,
    /// These are in no other count.
    pub dead: usize,
}

impl Counts {
    fn of(rows: &[(&Row, Option<bool>)]) -> Self {
        let mut counts = Self::default();
        for (row, flagged) in rows {
            match (row.faulty, flagged) {
                (_, None) => counts.dead += 1,
                (true, Some(true)) => counts.caught += 1,
                (true, Some(false)) => counts.missed += 1,
                (false, Some(true)) => counts.false_alarms += 1,
                (false, Some(false)) => counts.rightly_passed += 1,
            }
        }
        counts
    }
}

/// The counts are of rows. In the rates, each row counts with its weight.
#[derive(Debug, Clone, Serialize)]
pub struct Measures {
    pub rows: usize,
    #[serde(flatten)]
    pub counts: Counts,
    pub recall: Option<f64>,
    /// The share of clean rows that passed.
    pub specificity: Option<f64>,
    pub precision: Option<f64>,
    pub f1: Option<f64>,
    pub balanced_accuracy: Option<f64>,
    /// The 95% interval of the balanced accuracy.
    pub interval: Option<[f64; 2]>,
}

impl Measures {
    pub(crate) fn of<'a>(rows: impl IntoIterator<Item = &'a Row>) -> Self {
        Self::if_flagged(rows.into_iter().map(|row| (row, row.flagged)))
    }

    /// Takes each row with whether it is to count as flagged, or `None` if it is to count as dead.
    pub(crate) fn if_flagged<'a>(rows: impl Iterator<Item = (&'a Row, Option<bool>)>) -> Self {
        let rows = Vec::from_iter(rows);
        let mut recall = WeightedShare::default();
        let mut specificity = WeightedShare::default();
        let mut precision = WeightedShare::default();
        let mut missed = 0.0;
        let mut false_alarms = 0.0;
        for &(row, flagged) in &rows {
            let Some(is_flagged) = flagged else { continue };
            if row.faulty {
                recall.add(row, is_flagged);
            } else {
                specificity.add(row, !is_flagged);
            }
            if is_flagged {
                precision.add(row, row.faulty);
            }
            match (row.faulty, is_flagged) {
                (true, false) => missed += row.weight(),
                (false, true) => false_alarms += row.weight(),
                _ => {}
            }
        }
        let caught = recall.part;
        let mistaken = missed + false_alarms;
        let balanced = match (recall.with_interval(), specificity.with_interval()) {
            (Some(of_faulty), Some(of_clean)) => {
                Some(Rate::sum([(0.5, of_faulty), (0.5, of_clean)]))
            }
            _ => None,
        };
        let has_faults = recall.share().is_some();
        Self {
            rows: rows.len(),
            counts: Counts::of(&rows),
            recall: recall.share(),
            specificity: specificity.share(),
            precision: precision.share(),
            f1: has_faults.then(|| 2.0 * caught / (2.0 * caught + mistaken)),
            balanced_accuracy: balanced.map(|accuracy| accuracy.rate),
            interval: balanced.map(|accuracy| [accuracy.low, accuracy.high]),
        }
    }
}

/// A share of rows, in which each row counts with its weight.
#[derive(Default)]
pub(crate) struct WeightedShare {
    part: f64,
    whole: f64,
    squares: f64,
}

impl WeightedShare {
    pub fn add(&mut self, row: &Row, is_counted: bool) {
        let weight = row.weight();
        self.whole += weight;
        self.squares += weight * weight;
        if is_counted {
            self.part += weight;
        }
    }

    pub fn share(&self) -> Option<f64> {
        Some(self.with_interval()?.rate)
    }

    fn with_interval(&self) -> Option<Rate> {
        // Rows of unequal weights tell as much as this many plain ones (Kish's effective sample size).
        let effective_rows = self.whole * self.whole / self.squares;
        (self.whole > 0.0).then(|| Rate::wilson(self.part / self.whole, effective_rows, Rate::Z))
    }
}

/// What the findings and the calls of a group of rows were like.
#[derive(Debug, Clone, Serialize)]
pub struct Detail {
    /// The mean over the caught faults that have labelled spans.
    pub span_overlap: Option<f64>,
    /// The share of those with any overlap.
    pub span_hit: Option<f64>,
    pub right_turn: Option<f64>,
    /// Null when a model has no known price.
    pub cost_usd: Option<f64>,
    pub median_seconds: Option<f64>,
    pub p95_seconds: Option<f64>,
}

impl Detail {
    pub(crate) fn of(rows: &[&Row]) -> Self {
        let overlaps = || rows.iter().filter_map(|row| row.span_overlap);
        let mut seconds: Vec<_> = rows.iter().map(|row| row.seconds).collect();
        seconds.sort_by(f64::total_cmp);
        let percentile = |percent: usize| {
            let rank = (seconds.len() * percent).div_ceil(100);
            seconds.get(rank.saturating_sub(1)).copied()
        };
        Self {
            span_overlap: mean(overlaps()),
            span_hit: mean(overlaps().map(|overlap| f64::from(overlap > 0.0))),
            right_turn: mean(rows.iter().filter_map(|row| row.right_turn).map(f64::from)),
            cost_usd: rows.iter().map(|row| row.cost_usd).sum(),
            median_seconds: percentile(50),
            p95_seconds: percentile(95),
        }
    }
}

fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let mut sum = 0.0;
    let mut count = 0.0;
    for value in values {
        sum += value;
        count += 1.0;
    }
    (count > 0.0).then(|| sum / count)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn measures(
        caught: usize,
        missed: usize,
        false_alarms: usize,
        rightly_passed: usize,
    ) -> Measures {
        let rows = |count, faulty, flagged| vec![Row { faulty, flagged, ..Row::default() }; count];
        let all = [
            rows(caught, true, Some(true)),
            rows(missed, true, Some(false)),
            rows(false_alarms, false, Some(true)),
            rows(rightly_passed, false, Some(false)),
            rows(3, true, None),
        ];
        Measures::of(&all.concat())
    }

    #[test]
    fn the_figures_follow_their_definitions_and_leave_out_the_dead() {
        let found = measures(30, 10, 20, 140);
        assert_eq!(found.rows, 203);
        assert_eq!((found.recall, found.precision), (Some(0.75), Some(0.6)));
        assert_eq!((found.f1, found.balanced_accuracy), (Some(2.0 / 3.0), Some(0.8125)));
    }

    #[test]
    fn a_perfect_score_on_few_rows_has_a_wide_interval() {
        // Wilson's lower bound for 10 of 10 is 0.7225.
        let [low, high] = measures(10, 0, 0, 10).interval.unwrap();
        assert!((low - (1.0 - 0.2775 / 2_f64.sqrt())).abs() < 1e-4, "{low}");
        assert!((high - 1.0).abs() < 1e-9, "{high}");
    }

    #[test]
    fn rows_of_one_label_have_no_balanced_accuracy() {
        let found = measures(0, 0, 1, 3);
        assert_eq!((found.recall, found.f1, found.balanced_accuracy), (None, None, None));
        assert_eq!(found.specificity, Some(0.75));
    }
}
