//! Counts for each value of a column.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use veriqueue_model::Job;

use crate::counts::GroupCounts;
use crate::strata::Weighted;
use crate::{DAY, Group, Row, Totals};

/// Beside the column that was asked for, at most this many are counted, and none that has more or
/// longer values than the limits below.
const MOST_COLUMNS: usize = 20;
const MOST_VALUES: usize = 100;
const LONGEST_VALUE: usize = 200;

/// For each column, the done jobs that have each value.
pub(crate) type Mixes = BTreeMap<String, BTreeMap<String, Weighted>>;

/// The name under which a column is counted. As in [`Job::column`], letter case matters only in a path.
pub fn column_key(name: &str) -> String {
    if name.contains('.') { name.into() } else { name.trim().to_lowercase() }
}

/// The counts for each value of one column. Rows that have no value are under `""`, except erased ones.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Groups {
    pub(crate) counts: BTreeMap<String, GroupCounts>,
    /// Whether any row has a value.
    pub(crate) has_values: bool,
}

impl Groups {
    /// The groups of reports that all lack the column.
    pub(crate) fn without_values(totals: &Totals) -> Self {
        let mut groups = Self::default();
        if totals.kept.jobs() > 0 {
            groups.counts.insert(String::new(), totals.kept.clone());
        }
        groups
    }

    pub(crate) fn add(&mut self, row: &Row, value: Option<String>) {
        self.has_values |= value.is_some();
        if let Some(group) = group_of(row, value) {
            self.counts.entry(group).or_default().add(row);
        }
    }

    /// In the order of their values.
    pub(crate) fn into_figures(self) -> Vec<Group> {
        self.counts.into_iter().map(|(value, counts)| counts.into_group(Some(value))).collect()
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        self.has_values |= other.has_values;
        for (value, counts) in &other.counts {
            self.counts.entry(value.clone()).or_default().merge(counts);
        }
    }
}

/// The group of a row that has this value. An erased row has lost its value, and is in no group.
pub(crate) fn group_of(row: &Row, value: Option<String>) -> Option<String> {
    match value {
        Some(value) => Some(value),
        None if row.is_erased() => None,
        None => Some(String::new()),
    }
}

/// Some reports, counted once for all later questions. It quotes no text.
#[derive(Debug, Default)]
pub struct Part {
    pub totals: Totals,
    /// By [`column_key`]. Columns with many values are left out.
    pub columns: BTreeMap<String, Groups>,
}

impl Part {
    pub fn is_empty(&self) -> bool {
        self.totals.whole().jobs() == 0
    }

    /// `None` if only the reports can tell.
    pub(crate) fn groups(&self, column: &str) -> Option<Cow<'_, Groups>> {
        match self.columns.get(&column_key(column)) {
            Some(groups) => Some(Cow::Borrowed(groups)),
            None if self.totals.may_have(column) => None,
            None => Some(Cow::Owned(Groups::without_values(&self.totals))),
        }
    }
}

/// The groups of every column that has few values. A column that turned out to have many is `None`.
#[derive(Clone, Default)]
pub(crate) struct EveryColumn(BTreeMap<String, Option<Groups>>);

impl EveryColumn {
    /// `before` are the totals of the earlier rows.
    pub fn add(&mut self, row: &Row, labels: &Job, before: &Totals) {
        for name in labels.columns().filter(|name| !before.columns.contains(name)) {
            self.follow(column_key(&name), before);
        }
        for (column, followed) in &mut self.0 {
            let Some(groups) = followed else { continue };
            let value = labels.column(column);
            let is_long = value.as_ref().is_some_and(|value| value.len() > LONGEST_VALUE);
            groups.add(row, value);
            if is_long || groups.counts.len() > MOST_VALUES {
                *followed = None;
            }
        }
    }

    pub fn merge(&mut self, part: &Part, before: &Totals) {
        for column in part.columns.keys() {
            self.follow(column.clone(), before);
        }
        for (column, followed) in &mut self.0 {
            let Some(groups) = followed else { continue };
            let of_part = part.groups(column);
            if let Some(of_part) = &of_part {
                groups.merge(of_part);
            }
            if of_part.is_none() || groups.counts.len() > MOST_VALUES {
                *followed = None;
            }
        }
    }

    /// Starts to count a column, if there is room. Earlier rows count as having no value for it.
    fn follow(&mut self, column: String, before: &Totals) {
        let has_room = self.0.len() < MOST_COLUMNS || column == DAY;
        // The name is a key in the database.
        let is_storable = (1..=LONGEST_VALUE).contains(&column.len()) && !column.contains('\0');
        if has_room && is_storable && !self.0.contains_key(&column) {
            let is_new = !before.may_have(&column);
            // If earlier rows had values, those were not counted, so the column must be given up.
            self.0.insert(column, is_new.then(|| Groups::without_values(before)));
        }
    }

    pub fn into_groups(self) -> BTreeMap<String, Groups> {
        self.0.into_iter().filter_map(|(column, groups)| Some((column, groups?))).collect()
    }

    pub fn into_mixes(self) -> Mixes {
        let mut mixes = Mixes::new();
        for (column, groups) in self.into_groups() {
            // `expected` says which texts are faulty, which is the very thing that may have changed.
            if !["batch", "profile", "expected", DAY].contains(&column.as_str()) {
                let jobs =
                    groups.counts.into_iter().map(|(value, counts)| (value, counts.done().all()));
                mixes.insert(column, jobs.collect());
            }
        }
        mixes
    }
}
