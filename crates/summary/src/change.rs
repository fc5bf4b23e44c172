//! Compares two runs as two independent samples, so they need share no ids.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;
use veriqueue_model::Rate;

use crate::group::Counts;
use crate::{Group, Summary, setup};

/// A group's rate against the same group's in the other run.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Change {
    pub other_jobs: u64,
    pub other_held_back: Option<Rate>,
    /// This run's rate less the other's; null if either has no done job.
    pub difference: Option<Rate>,
    /// Whether the difference is more than noise: its interval leaves out 0.
    pub significant: bool,
    /// What else differs between the runs, and so could be the cause.
    pub caveats: Vec<String>,
}

impl Change {
    /// Whether more is held back than before, beyond noise.
    pub fn is_higher(&self) -> bool {
        self.difference.is_some_and(|difference| difference.low > 0.0)
    }
}

impl Summary {
    /// Gives each group its change from `other`, and adds the groups that only `other` has. Both
    /// must have been counted [with every column](crate::Counter::with_every_column).
    pub fn compare(&mut self, other: Self) {
        let mut caveats = setup::differences(self, &other);
        let mut in_groups = caveats.clone();
        for (column, caveat) in setup::mixes_that_differ(&self.mixes, &other.mixes) {
            // Within its own groups, a column's mix changes nothing.
            if self.by.as_ref().is_none_or(|by| !by.trim().eq_ignore_ascii_case(&column)) {
                in_groups.push(caveat.clone());
            }
            caveats.push(caveat);
        }
        let mut others =
            BTreeMap::from_iter(other.groups.into_iter().map(|it| (it.group.clone(), it)));
        let pairs = Vec::from_iter(self.groups.iter().map(|it| others.remove(&it.group)));
        // Of twenty groups that have not changed, one would otherwise seem to have.
        let z = quantile(0.05 / pairs.iter().flatten().count().max(1) as f64);
        let lost = others.keys().map(|name| Counts::default().into_group(name.clone()));
        self.groups.extend(lost);
        let pairs = pairs.into_iter().chain(others.into_values().map(Some));
        for (group, other) in self.groups.iter_mut().zip(pairs) {
            group.compare(
                &other.unwrap_or_else(|| Counts::default().into_group(None)),
                z,
                &in_groups,
            );
        }
        self.whole.compare(&other.whole, Rate::Z, &caveats);
        self.compared_with = Some(other.name);
    }
}

impl Group {
    fn compare(&mut self, other: &Self, z: f64, caveats: &[String]) {
        let rate = |it: &Self| it.done.held_back_rate(z);
        let difference = rate(self).zip(rate(other)).map(|(a, b)| Rate::sum([(1.0, a), (-1.0, b)]));
        self.change = Some(Change {
            other_jobs: other.jobs,
            other_held_back: other.held_back,
            difference,
            significant: difference.is_some_and(|it| it.low > 0.0 || it.high < 0.0),
            caveats: caveats.into(),
        });
    }
}

/// The distance from the mean that a normal variable passes, either way, with this chance.
pub(crate) fn quantile(chance: f64) -> f64 {
    let halve = |(near, far): (f64, f64), _| match near.midpoint(far) {
        z if libm::erfc(z / 2_f64.sqrt()) > chance => (z, far),
        z => (near, z),
    };
    (0..40).fold((0.0, 10.0), halve).0
}
