//! Takes rows one at a time, in any order.

use std::collections::{BTreeMap, BTreeSet};

use veriqueue_core::State;

use crate::group::Counts;
use crate::spot_check::Drawing;
use crate::worst::Worst;
use crate::{Group, Plan, Row, Setup, SpotCheck, Summary};

const MOST_GROUPS: usize = 10_000;
const ROWS_FOR_COLUMNS: u64 = 1000;
const MOST_COLUMNS: usize = 100;

/// Why a column makes no groups.
#[derive(Debug, thiserror::Error)]
pub enum Ungroupable {
    #[error("no report has a value for {by:?}; they can be grouped by {columns:?}")]
    Unknown { by: String, columns: Vec<String> },
    #[error("{by:?} has over {MOST_GROUPS} values; group by a column with fewer")]
    TooMany { by: String },
}

#[derive(Clone)]
pub struct Counter {
    by: Option<String>,
    rows: u64,
    notes: BTreeMap<String, u64>,
    whole: Counts,
    groups: BTreeMap<String, Counts>,
    worst: Worst,
    columns: BTreeSet<String>,
    has_column: bool,
    erased: u64,
    setup: Setup,
    drawing: Option<Drawing>,
}

impl Counter {
    /// `by` is a name that [`veriqueue_core::Job::column`] takes.
    pub fn new(by: Option<&str>, worst: usize) -> Self {
        Self {
            by: by.map(Into::into),
            rows: 0,
            notes: BTreeMap::new(),
            whole: Counts::default(),
            groups: BTreeMap::new(),
            worst: Worst::new(worst),
            columns: BTreeSet::new(),
            has_column: false,
            erased: 0,
            setup: Setup::default(),
            drawing: None,
        }
    }

    /// Also draws texts for a spot check.
    pub fn drawing(self, plan: Option<Plan>) -> Self {
        Self { drawing: plan.map(Drawing::new), ..self }
    }

    pub fn add(&mut self, mut row: Row) -> Result<(), Ungroupable> {
        let labels = row.take_labels();
        self.rows += 1;
        if self.rows <= ROWS_FOR_COLUMNS {
            self.columns.extend(labels.columns().take(MOST_COLUMNS - self.columns.len()));
        }
        for note in row.notes.drain(..) {
            *self.notes.entry(note).or_default() += 1;
        }
        self.whole.add(&row);
        self.erased += u64::from(row.is_erased());
        if row.state == State::Done {
            self.setup.add(&row, &labels);
            self.drawing.iter_mut().for_each(|drawing| drawing.offer(&row));
        }
        let mut group = None;
        if let Some(by) = &self.by {
            let value = labels.column(by);
            self.has_column |= value.is_some();
            group = value.or_else(|| (!row.is_erased()).then(String::new));
            if let Some(value) = &group {
                self.groups.entry(value.clone()).or_default().add(&row);
            }
            if self.groups.len() > MOST_GROUPS {
                return Err(Ungroupable::TooMany { by: by.clone() });
            }
        }
        self.worst.offer(row, group);
        Ok(())
    }

    pub fn finish(self, name: &str) -> Result<Summary, Ungroupable> {
        let columns = Vec::from_iter(self.columns);
        if let Some(by) = self.by.clone().filter(|_| self.rows > 0 && !self.has_column) {
            return Err(Ungroupable::Unknown { by, columns });
        }
        let groups = self.groups.into_iter().map(|(name, counts)| counts.into_group(Some(name)));
        let mut groups: Vec<_> = groups.collect();
        // By the rate itself, one flagged row of one would head the list.
        let least = |group: &Group| group.held_back.map_or(-1.0, |it| it.low);
        groups.sort_by(|a, b| least(b).total_cmp(&least(a)));
        Ok(Summary {
            name: name.into(),
            by: self.by,
            compared_with: None,
            unfinished: 0,
            notes: self.notes,
            whole: self.whole.into_group(None),
            groups,
            worst: self.worst.into_examples(),
            columns,
            erased: self.erased,
            spot_check: SpotCheck::default(),
            setup: self.setup,
            draw: self.drawing.map(Drawing::finish),
        })
    }
}
