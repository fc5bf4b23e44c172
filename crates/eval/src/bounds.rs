//! What the first judge would get wrong at each `thresholds.risk`, and the bound that meets a goal.

use serde::Serialize;
use veriqueue_model::verdict::HOLDING_RISK;
use veriqueue_model::{Rate, Report, Verdict};

use crate::Row;

const BOUNDS: [f64; 22] = [
    0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5, 0.55, 0.6, 0.65, 0.7, 0.75,
    0.8, 0.85, 0.9, 0.95, 1.0,
];

/// How one row stands with the first judge.
#[derive(Debug, Clone, Copy)]
pub struct Doubt {
    /// The lowest bound at which it is served, if there is one.
    served_from: Option<f64>,
    risk: Option<f64>,
    is_flagged: bool,
}

impl Doubt {
    /// `report_at` gives the first judge's report at a bound, and `own_bound` is the profile's.
    pub fn new(own_bound: f64, report_at: impl Fn(f64) -> Option<Report>) -> Option<Self> {
        let own = report_at(own_bound)?;
        // A text that one bound serves is served by every higher one.
        let stops = |bound: &f64| report_at(*bound).is_none_or(|report| !report.serve);
        Some(Self {
            served_from: BOUNDS.get(BOUNDS.partition_point(stops)).copied(),
            risk: own.risk,
            is_flagged: own.verdict != Verdict::Pass,
        })
    }

    fn is_served_at(self, bound: f64) -> bool {
        self.served_from.is_some_and(|lowest| lowest <= bound)
    }

    fn is_escalated_at(self, risk_over: f64) -> bool {
        self.is_flagged || self.risk.is_some_and(|risk| risk > risk_over)
    }
}

/// One line of the table. A share is null if there is no row of its kind.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Bound {
    pub risk: f64,
    /// With this as `thresholds.risk`.
    pub faults_served: Option<Share>,
    pub clean_stopped: Option<Share>,
    /// With this as `escalate.risk_over`, the share of all texts that go to the second judge.
    pub escalated: Option<f64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Share {
    pub rows: usize,
    pub of: usize,
    /// Each row counts with its weight.
    pub rate: f64,
    /// The upper end of its 95% interval.
    pub high: f64,
}

impl Share {
    /// Takes each row's weight, and whether it is counted. `heaviest` is the most that any row weighs.
    fn of(rows: impl Iterator<Item = (f64, bool)> + Clone, heaviest: f64) -> Option<Self> {
        let counted = rows.clone().filter(|(_, is_counted)| *is_counted);
        let whole: f64 = rows.clone().map(|(weight, _)| weight / heaviest).sum();
        let part: f64 = counted.clone().map(|(weight, _)| weight / heaviest).sum();
        // The rows that were missed by chance may be of the heaviest kind, so the interval is that
        // of a sample in which every row weighs so much.
        let whole_rows = (whole as u64).max(part.ceil() as u64).max(1);
        let high = Rate::of(part.ceil() as u64, whole_rows)?.high;
        let of = rows.count();
        (of > 0).then(|| Self { rows: counted.count(), of, rate: part.abs() / whole, high })
    }
}

impl Bound {
    /// Empty unless the first judge gave scores. Dead rows are left out.
    pub(crate) fn table(rows: &[Row]) -> Vec<Self> {
        let judged = rows.iter().filter(|row| !row.is_dead());
        let doubts: Option<Vec<_>> = judged.map(|row| Some((row, row.doubt?))).collect();
        let doubts = doubts.unwrap_or_default();
        if doubts.iter().all(|(_, doubt)| doubt.risk.is_none()) {
            return Vec::new();
        }
        let heaviest = doubts.iter().map(|(row, _)| row.weight()).fold(0.0, f64::max);
        let line = |risk: f64| {
            let labelled =
                |faulty: bool| doubts.iter().filter(move |(row, _)| row.faulty == faulty);
            let served = labelled(true).map(|(row, it)| (row.weight(), it.is_served_at(risk)));
            let stopped = labelled(false).map(|(row, it)| (row.weight(), !it.is_served_at(risk)));
            let escalated = doubts.iter().map(|(row, it)| (row.weight(), it.is_escalated_at(risk)));
            Self {
                risk,
                faults_served: Share::of(served, heaviest),
                clean_stopped: Share::of(stopped, heaviest),
                escalated: Share::of(escalated, heaviest).map(|share| share.rate),
            }
        };
        BOUNDS.map(line).into()
    }
}

/// The largest shares that can be borne.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct Goal {
    pub max_served: Option<f64>,
    pub max_stopped: Option<f64>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Advice {
    #[serde(flatten)]
    pub goal: Goal,
    /// The bound whose upper limits meet the goal; null if none does.
    pub bound: Option<Bound>,
    /// Failing that, one that meets it on these rows, which are too few to show that it will on others.
    pub unproven: Option<Bound>,
}

impl Goal {
    pub fn advice(self, table: &[Bound]) -> Advice {
        let bound = self.best(table, |share| share.high);
        let unproven = self.best(table, |share| share.rate).filter(|_| bound.is_none());
        Advice { goal: self, bound, unproven }
    }

    /// Of the bounds that meet the goal, the one that makes fewest of the other kind of mistake.
    fn best(self, table: &[Bound], figure: fn(Share) -> f64) -> Option<Bound> {
        let is_within = |share: Option<Share>, most: Option<f64>| {
            most.is_none_or(|most| share.is_some_and(|share| figure(share) <= most))
        };
        let meeting = table.iter().copied().filter(|bound| {
            is_within(bound.faults_served, self.max_served)
                && is_within(bound.clean_stopped, self.max_stopped)
        });
        meeting.min_by_key(|bound| {
            let served = bound.faults_served.map(|share| share.rows);
            let stopped = bound.clean_stopped.map(|share| share.rows);
            let mistakes =
                if self.max_stopped.is_some() { [served, stopped] } else { [stopped, served] };
            // Among equals, the rows give no reason to move further from the default.
            let hundredths_from_default =
                ((bound.risk - HOLDING_RISK).abs() * 100.0).round() as u32;
            (mistakes, hundredths_from_default)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// So many rows with this label, risk and weight.
    fn rows(count: usize, faulty: bool, risk: f64, weight: f64) -> Vec<Row> {
        let served_from = BOUNDS.into_iter().find(|bound| *bound > risk);
        let doubt = Some(Doubt { served_from, risk: Some(risk), is_flagged: risk >= 0.3 });
        let row =
            Row { faulty, flagged: Some(false), weight: Some(weight), doubt, ..Row::default() };
        vec![row; count]
    }

    #[test]
    fn a_goal_is_met_by_an_upper_limit_and_at_the_least_cost_in_the_other_mistake() {
        let rows = [
            rows(90, true, 0.9, 1.0),
            rows(10, true, 0.22, 1.0),
            rows(10, false, 0.55, 1.0),
            rows(90, false, 0.12, 1.0),
        ];
        let table = Bound::table(&rows.concat());
        let chosen = |max_served, max_stopped| {
            let advice = Goal { max_served, max_stopped }.advice(&table);
            [advice.bound, advice.unproven].map(|bound| bound.map(|bound| bound.risk))
        };
        assert_eq!(chosen(Some(0.2), None), [Some(0.6), None]);
        assert_eq!(chosen(Some(0.12), None), [Some(0.2), None]);
        assert_eq!(chosen(None, Some(0.05)), [Some(0.6), None]);
        assert_eq!(chosen(Some(0.01), None), [None, Some(0.2)]);
        assert_eq!(chosen(Some(0.05), Some(0.05)), [None, None]);
    }

    #[test]
    fn a_row_counts_with_its_weight_and_a_heavy_one_widens_the_limit() {
        let at_half = |served: usize, weight: f64| {
            let rows = [
                rows(30, true, 0.9, 1.0),
                rows(served, true, 0.1, weight),
                rows(50, false, 0.0, weight),
            ];
            let table = Bound::table(&rows.concat());
            table.iter().find(|bound| bound.risk == 0.5).unwrap().faults_served.unwrap()
        };
        assert!((at_half(10, 1.0).rate - 0.25).abs() < 1e-9);
        assert!((at_half(10, 3.0).rate - 0.5).abs() < 1e-9);
        assert!(at_half(0, 1.0).high < 0.12 && at_half(0, 3.0).high > 0.25);
    }
}
