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
    /// Counts pairs of whether a row is faulty and whether it was flagged.
    fn of(rows: impl Iterator<Item = (bool, Option<bool>)>) -> Self {
        let mut counts = Self::default();
        for row in rows {
            *match row {
                (_, None) => &mut counts.dead,
                (true, Some(true)) => &mut counts.caught,
                (true, Some(false)) => &mut counts.missed,
                (false, Some(true)) => &mut counts.false_alarms,
                (false, Some(false)) => &mut counts.rightly_passed,
            } += 1;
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

    /// Takes each row with whether it is to count as flagged.
    pub(crate) fn if_flagged<'a>(rows: impl Iterator<Item = (&'a Row, Option<bool>)>) -> Self {
        let rows = Vec::from_iter(rows);
        let judged = || rows.iter().filter_map(|(row, flagged)| Some((*row, (*flagged)?)));
        let faulty = judged().filter(|(row, _)| row.faulty);
        let clean = judged().filter(|(row, _)| !row.faulty);
        let flagged = judged().filter(|(_, is_flagged)| *is_flagged);
        let recall = weighted_rate(faulty);
        let specificity = weighted_rate(clean.map(|(row, is_flagged)| (row, !is_flagged)));
        let precision = weighted_rate(flagged.map(|(row, _)| (row, row.faulty)));
        let balanced =
            recall.zip(specificity).map(|(one, other)| Rate::sum([(0.5, one), (0.5, other)]));

        let weight_of = |faulty: bool, is_flagged: bool| -> f64 {
            let alike = judged().filter(|(row, it)| row.faulty == faulty && *it == is_flagged);
            alike.fold(0.0, |sum, (row, _)| sum + row.weight())
        };
        let caught = weight_of(true, true);
        let mistaken = weight_of(true, false) + weight_of(false, true);
        Self {
            rows: rows.len(),
            counts: Counts::of(rows.iter().map(|(row, flagged)| (row.faulty, *flagged))),
            recall: recall.map(|it| it.rate),
            specificity: specificity.map(|it| it.rate),
            precision: precision.map(|it| it.rate),
            f1: recall.map(|_| 2.0 * caught / (2.0 * caught + mistaken)),
            balanced_accuracy: balanced.map(|it| it.rate),
            interval: balanced.map(|it| [it.low, it.high]),
        }
    }
}

/// The share of the rows that are paired with `true`, by weight.
pub(crate) fn weighted_rate<'a>(rows: impl Iterator<Item = (&'a Row, bool)>) -> Option<Rate> {
    let mut part = 0.0;
    let mut whole = 0.0;
    let mut squares = 0.0;
    for (row, is_counted) in rows {
        let weight = row.weight();
        whole += weight;
        squares += weight * weight;
        if is_counted {
            part += weight;
        }
    }
    // Rows of unequal weights tell as much as this many plain ones (Kish's effective sample size).
    let effective_rows = whole * whole / squares;
    (whole > 0.0).then(|| Rate::wilson(part / whole, effective_rows, Rate::Z))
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
        let percentile =
            |p: usize| seconds.get((seconds.len() * p).div_ceil(100).saturating_sub(1)).copied();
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
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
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
