//! A whole evaluation, as `--json` prints it and `--save` keeps it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use veriqueue_model::Severity;

use crate::measures::{Detail, WeightedShare};
use crate::{Advice, Bound, Comparison, Grades, Measures, Row};

#[derive(Debug, Serialize)]
pub struct Evaluation {
    /// The ids of the faulty rows that passed.
    pub missed: Vec<String>,
    pub judges: BTreeSet<String>,
    pub overall: RowGroup,
    pub by_check: BTreeMap<String, RowGroup>,
    pub by_content_type: BTreeMap<String, RowGroup>,
    /// The figures if only findings of at least this severity flagged a row.
    pub thresholds: BTreeMap<Severity, Measures>,
    /// The first judge alone at each bound on its risk. Empty if it gives no score.
    pub bounds: Vec<Bound>,
    /// The answer to `--max-served` and `--max-stopped`.
    pub advice: Option<Advice>,
    /// Under a profile that escalates: the first judge alone, the second on the rows that reached
    /// it, and both together.
    pub by_stage: Vec<StageGroup>,
    pub rubric: Option<Grades>,
    pub comparison: Option<Comparison>,
    /// The place and fault of each line that is no labelled job.
    pub unusable: Vec<String>,
    pub rows: Vec<Row>,
}

/// What a comparison reads back from a saved [`Evaluation`].
#[derive(Debug, Deserialize)]
pub struct Saved {
    pub rows: Vec<Row>,
}

/// The figures of some rows, such as those of one check.
#[derive(Debug, Serialize)]
pub struct RowGroup {
    /// What a gate on `serve` would get wrong. A `warn` counts as caught, but is served.
    pub faults_served: usize,
    pub clean_stopped: usize,
    /// The same as shares, in which each row counts with its weight.
    pub faults_served_rate: Option<f64>,
    pub clean_stopped_rate: Option<f64>,
    #[serde(flatten)]
    pub measures: Measures,
    #[serde(flatten)]
    pub detail: Detail,
}

/// The figures of the first judge, of the second, or of both.
#[derive(Debug, Serialize)]
pub struct StageGroup {
    pub stage: &'static str,
    #[serde(flatten)]
    pub measures: Measures,
    pub cost_usd: Option<f64>,
}

impl StageGroup {
    fn all(rows: &[Row]) -> Vec<Self> {
        let of_stage = |stage, index: usize| {
            let reached = || rows.iter().filter_map(|row| Some((row, row.stages[index].as_ref()?)));
            let measures =
                Measures::if_flagged(reached().map(|(row, result)| (row, result.flagged)));
            Self { stage, measures, cost_usd: reached().map(|(_, result)| result.cost_usd).sum() }
        };
        let cost_usd = rows.iter().map(|row| row.cost_usd).sum();
        let both = Self { stage: "both", measures: Measures::of(rows), cost_usd };
        vec![of_stage("first", 0), of_stage("second", 1), both]
    }
}

impl RowGroup {
    fn of(rows: &[&Row]) -> Self {
        let mut faults_served = WeightedShare::default();
        let mut clean_stopped = WeightedShare::default();
        for row in rows.iter().filter(|row| !row.is_dead()) {
            if row.faulty {
                faults_served.add(row, row.is_fault_served());
            } else {
                clean_stopped.add(row, row.is_clean_stopped());
            }
        }
        Self {
            faults_served_rate: faults_served.share(),
            clean_stopped_rate: clean_stopped.share(),
            faults_served: rows.iter().filter(|row| row.is_fault_served()).count(),
            clean_stopped: rows.iter().filter(|row| row.is_clean_stopped()).count(),
            measures: Measures::of(rows.iter().copied()),
            detail: Detail::of(rows),
        }
    }

    fn by(rows: &[Row], name: impl Fn(&Row) -> &str) -> BTreeMap<String, Self> {
        let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for row in rows {
            groups.entry(name(row)).or_default().push(row);
        }
        groups.into_iter().map(|(name, rows)| (name.into(), Self::of(&rows))).collect()
    }
}

impl Evaluation {
    pub fn new(rows: Vec<Row>, unusable: Vec<String>, escalates: bool) -> Self {
        let mut thresholds = BTreeMap::new();
        for &least in Severity::ALL {
            let flagged = |row: &Row| row.flagged.map(|_| row.severity >= Some(least));
            thresholds
                .insert(least, Measures::if_flagged(rows.iter().map(|row| (row, flagged(row)))));
        }
        let mut judges = BTreeSet::new();
        for row in &rows {
            judges.extend(row.asked.iter().cloned());
            judges.extend(row.judge.clone());
        }
        Self {
            missed: rows.iter().filter(|row| row.is_missed()).map(|row| row.id.clone()).collect(),
            judges,
            overall: RowGroup::of(&rows.iter().collect::<Vec<_>>()),
            by_check: RowGroup::by(&rows, |row| &row.check),
            by_content_type: RowGroup::by(&rows, |row| {
                row.content_type.as_deref().unwrap_or("(none)")
            }),
            thresholds,
            bounds: Bound::table(&rows),
            advice: None,
            by_stage: if escalates { StageGroup::all(&rows) } else { Vec::new() },
            rubric: rows.iter().filter_map(|row| row.grades).reduce(Grades::plus),
            comparison: None,
            unusable,
            rows,
        }
    }

    /// Whether every line was judged, and every finding graded that was to be.
    pub fn is_complete(&self) -> bool {
        let ungraded = self.rubric.map_or(0, |grades| grades.ungraded);
        self.overall.measures.counts.dead + self.unusable.len() + ungraded == 0
    }

    /// Whether the first judge passed none of the rows.
    pub fn has_only_flagged_rows(&self) -> bool {
        let first_stages = self.rows.iter().filter_map(|row| row.stages[0].as_ref());
        let flags: Vec<bool> = first_stages.filter_map(|stage| stage.flagged).collect();
        !flags.is_empty() && !flags.contains(&false)
    }

    pub fn has_regressed(&self) -> bool {
        self.comparison.as_ref().is_some_and(|comparison| !comparison.regressions.is_empty())
    }
}
