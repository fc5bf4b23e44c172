//! Compares two runs as two independent samples, so they need share no ids.

use std::collections::BTreeMap;

use veriqueue_model::Rate;

use crate::counts::GroupCounts;
use crate::significance::corrected_z;
use crate::{Change, Group, Summary, caveats};

impl Summary {
    /// Gives each group its change from `other`, and adds the groups that only `other` has. Both
    /// must have been counted [with every column](crate::Counter::with_every_column).
    pub fn compare(&mut self, other: Self) {
        let mut caveats_of_whole = caveats::setup_differences(self, &other);
        let mut caveats_of_groups = caveats_of_whole.clone();
        for (column, caveat) in caveats::mixes_that_differ(&self.mixes, &other.mixes) {
            // Within its own groups, a column's mix changes nothing.
            if self.by.as_ref().is_none_or(|by| !by.trim().eq_ignore_ascii_case(&column)) {
                caveats_of_groups.push(caveat.clone());
            }
            caveats_of_whole.push(caveat);
        }
        self.compare_groups(other.groups, &caveats_of_groups);
        self.whole.compare(&other.whole, Rate::Z, &caveats_of_whole);
        self.compared_with = Some(other.name);
    }

    fn compare_groups(&mut self, others: Vec<Group>, caveats: &[String]) {
        let mut unmatched: BTreeMap<_, _> =
            others.into_iter().map(|other| (other.group.clone(), other)).collect();
        let shared = self.groups.iter().filter(|group| unmatched.contains_key(&group.group));
        let z = corrected_z(shared.count());
        for group in &mut self.groups {
            let other = unmatched.remove(&group.group).unwrap_or_else(|| empty_group(None));
            group.compare(&other, z, caveats);
        }
        for (name, other) in unmatched {
            let mut group = empty_group(name);
            group.compare(&other, z, caveats);
            self.groups.push(group);
        }
    }
}

fn empty_group(name: Option<String>) -> Group {
    GroupCounts::default().into_group(name)
}

impl Group {
    fn compare(&mut self, other: &Self, z: f64, caveats: &[String]) {
        let difference = match (self.done.held_back_rate(z), other.done.held_back_rate(z)) {
            (Some(now), Some(before)) => Some(Rate::sum([(1.0, now), (-1.0, before)])),
            _ => None,
        };
        self.change = Some(Change {
            other_jobs: other.jobs,
            other_held_back: other.held_back,
            difference,
            significant: difference.is_some_and(|points| points.low > 0.0 || points.high < 0.0),
            caveats: caveats.into(),
        });
    }
}
