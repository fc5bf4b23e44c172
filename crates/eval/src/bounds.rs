//! What the first judge would get wrong at each `thresholds.risk`, and the bound that meets a goal.

use serde::Serialize;
use veriqueue_model::Rate;
use veriqueue_model::verdict::HOLDING_RISK;

use crate::Row;
use crate::first_opinion::{BOUNDS, FirstOpinion};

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

/// How many of some rows got a mistaken verdict.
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
    /// The share of `rows` that `is_counted` accepts. `heaviest` is the most that any row weighs.
    fn of(
        rows: &[JudgedRow],
        heaviest: f64,
        is_counted: impl Fn(FirstOpinion) -> bool,
    ) -> Option<Self> {
        if rows.is_empty() {
            return None;
        }
        let mut counted = 0;
        let mut part = 0.0;
        let mut whole = 0.0;
        for row in rows {
            let weight = row.weight / heaviest;
            whole += weight;
            if is_counted(row.opinion) {
                counted += 1;
                part += weight;
            }
        }
        // The rows that were missed by chance may be of the heaviest kind, so the interval is that
        // of a sample in which every row weighs so much.
        let part_rows = f64::ceil(part) as u64;
        let whole_rows = (whole as u64).max(part_rows).max(1);
        let high = Rate::of(part_rows, whole_rows)?.high;
        Some(Self { rows: counted, of: rows.len(), rate: part / whole, high })
    }
}

/// What the table needs of a row that is not dead.
#[derive(Clone, Copy)]
struct JudgedRow {
    is_faulty: bool,
    weight: f64,
    opinion: FirstOpinion,
}

impl Bound {
    /// Empty unless the first judge gave scores. Dead rows are left out.
    pub(crate) fn table(rows: &[Row]) -> Vec<Self> {
        let mut judged = Vec::new();
        for row in rows.iter().filter(|row| !row.is_dead()) {
            let Some(opinion) = row.first_opinion else { return Vec::new() };
            judged.push(JudgedRow { is_faulty: row.faulty, weight: row.weight(), opinion });
        }
        if judged.iter().all(|row| row.opinion.risk.is_none()) {
            return Vec::new();
        }
        let heaviest = judged.iter().map(|row| row.weight).fold(0.0, f64::max);
        let (faulty, clean): (Vec<JudgedRow>, Vec<JudgedRow>) =
            judged.iter().partition(|row| row.is_faulty);
        let line = |risk: f64| {
            let escalated = Share::of(&judged, heaviest, |opinion| opinion.is_escalated_at(risk));
            Self {
                risk,
                faults_served: Share::of(&faulty, heaviest, |opinion| opinion.is_served_at(risk)),
                clean_stopped: Share::of(&clean, heaviest, |opinion| !opinion.is_served_at(risk)),
                escalated: escalated.map(|share| share.rate),
            }
        };
        BOUNDS.map(line).into()
    }
}

/// The largest shares of mistakes that the user accepts.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct Goal {
    pub max_served: Option<f64>,
    pub max_stopped: Option<f64>,
}

/// The bound that is recommended for a goal.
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
        let unproven = match bound {
            Some(_) => None,
            None => self.best(table, |share| share.rate),
        };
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

    /// `count` rows with this label, risk and weight.
    fn rows(count: usize, faulty: bool, risk: f64, weight: f64) -> Vec<Row> {
        let served_from = BOUNDS.into_iter().find(|bound| *bound > risk);
        let first_opinion =
            Some(FirstOpinion { served_from, risk: Some(risk), is_flagged: risk >= 0.3 });
        let row = Row {
            faulty,
            flagged: Some(false),
            weight: Some(weight),
            first_opinion,
            ..Row::default()
        };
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
