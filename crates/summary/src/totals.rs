//! What some reports add up to, in no groups.
//!
//! The database keeps these, and `Groups`, as JSON. A change to either's shape
//! needs a migration that marks every stored part as stale.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use veriqueue_model::{Job, State};

use crate::counts::{GroupCounts, add_counts};
use crate::setup::RunSetup;
use crate::worst::Rank;
use crate::{Period, Row};

/// No more names of columns than this are kept.
const MOST_COLUMNS: usize = 200;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Totals {
    /// The jobs that still have their findings and columns.
    pub(crate) kept: GroupCounts,
    pub(crate) erased: GroupCounts,
    pub(crate) sampled: u64,
    pub(crate) notes: BTreeMap<String, u64>,
    pub(crate) columns: BTreeSet<String>,
    pub(crate) setup: RunSetup,
    pub(crate) period: Option<Period>,
    /// Only a stored part has these.
    pub(crate) worst: Vec<Rank>,
}

impl Totals {
    pub(crate) fn add(&mut self, row: &Row, labels: &Job) {
        let counts = if row.is_erased() { &mut self.erased } else { &mut self.kept };
        counts.add(row);
        self.sampled += u64::from(row.sample_weight.is_some());
        for note in &row.notes {
            *self.notes.entry(note.clone()).or_default() += 1;
        }
        self.note_columns(labels.columns());
        if row.state == State::Done {
            self.setup.add(row, labels);
        }
        self.period = Period::spanning([self.period, row.ended_at.map(Period::at)]);
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        self.kept.merge(&other.kept);
        self.erased.merge(&other.erased);
        self.sampled += other.sampled;
        add_counts(&mut self.notes, &other.notes);
        self.note_columns(other.columns.iter().cloned());
        self.setup.merge(&other.setup);
        self.period = Period::spanning([self.period, other.period]);
    }

    fn note_columns(&mut self, names: impl Iterator<Item = String>) {
        for name in names {
            if self.columns.len() < MOST_COLUMNS {
                self.columns.insert(name);
            }
        }
    }

    pub(crate) fn whole(&self) -> GroupCounts {
        let mut whole = self.kept.clone();
        whole.merge(&self.erased);
        whole
    }

    /// False only if none of the reports has a value for this column, or path into one.
    pub(crate) fn may_have(&self, column: &str) -> bool {
        let column = column.trim().to_lowercase();
        let is_inside = |path: &str, outer: &str| {
            path.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        let is_related = |name: &String| {
            let name = name.trim().to_lowercase();
            is_inside(&column, &name) || is_inside(&name, &column)
        };
        // The list may be incomplete: it is cut short, and metadata that is no object is not in it.
        let is_listed = self.columns.len() < MOST_COLUMNS && column != "metadata";
        !is_listed || self.columns.iter().any(is_related)
    }
}
