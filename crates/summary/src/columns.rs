//! Counts for each value of a column.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use veriqueue_model::Job;

use crate::group::Counts;
use crate::setup::Mixes;
use crate::{DAY, Part, Row, Totals};

/// No more columns than this are followed unasked, and none with more or longer values.
const MOST_COLUMNS: usize = 20;
const MOST_VALUES: usize = 100;
const LONGEST: usize = 200;

/// The name under which a column is followed. As in [`Job::column`], only a path's case counts.
pub fn column_key(name: &str) -> String {
    if name.contains('.') { name.into() } else { name.trim().to_lowercase() }
}

/// By value. Rows that have none are under `""`, unless erasing took it away.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Groups {
    pub(crate) counts: BTreeMap<String, Counts>,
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

    pub(crate) fn merge(&mut self, other: &Self) {
        self.has_values |= other.has_values;
        for (value, counts) in &other.counts {
            self.counts.entry(value.clone()).or_default().merge(counts);
        }
    }
}

pub(crate) fn group_of(row: &Row, value: Option<String>) -> Option<String> {
    value.or_else(|| (!row.is_erased()).then(String::new))
}

/// The groups of every column that has few values. One that turned out to have many is `None`.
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
            let is_long = value.as_ref().is_some_and(|value| value.len() > LONGEST);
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

    fn follow(&mut self, column: String, before: &Totals) {
        let has_room = self.0.len() < MOST_COLUMNS || column == DAY;
        // The name is a key in the database.
        let is_storable = (1..=LONGEST).contains(&column.len()) && !column.contains('\0');
        if has_room && is_storable && !self.0.contains_key(&column) {
            let is_new = !before.may_have(&column);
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
                let jobs = groups.counts.into_iter().map(|(value, it)| (value, it.done().all()));
                mixes.insert(column, jobs.collect());
            }
        }
        mixes
    }
}
