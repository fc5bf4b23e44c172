//! How a run was made, so that a comparison can say what differs beside the texts.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use veriqueue_model::{Check, Job, Rate};

use crate::change::quantile;
use crate::strata::Weighted;
use crate::words::{group_name, percent};
use crate::{Row, Summary};

/// No more judges, profiles or versions than this are noted.
const MOST_NAMES: usize = 50;
/// A share that moved less than this explains no change worth reporting.
const LEAST_SHIFT: f64 = 0.05;

/// For each column, the done jobs that have each value.
pub(crate) type Mixes = BTreeMap<String, BTreeMap<String, Weighted>>;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Setup {
    /// The judges that gave first opinions, and those that gave second ones.
    pub judges: BTreeSet<String>,
    pub second_judges: BTreeSet<String>,
    profiles: BTreeSet<String>,
    prompts: BTreeMap<Check, BTreeSet<String>>,
}

impl Setup {
    pub fn add(&mut self, row: &Row, labels: &Job) {
        note(&mut self.judges, row.judges());
        note(&mut self.second_judges, row.second_judges());
        note(&mut self.profiles, [labels.profile.as_deref().unwrap_or("default")]);
        for (check, version) in &row.prompts {
            note(self.prompts.entry(*check).or_default(), [version]);
        }
    }

    pub fn merge(&mut self, other: &Self) {
        note(&mut self.judges, &other.judges);
        note(&mut self.second_judges, &other.second_judges);
        note(&mut self.profiles, &other.profiles);
        for (check, versions) in &other.prompts {
            note(self.prompts.entry(*check).or_default(), versions);
        }
    }
}

fn note(names: &mut BTreeSet<String>, more: impl IntoIterator<Item = impl AsRef<str>>) {
    for name in more {
        if names.len() < MOST_NAMES && !names.contains(name.as_ref()) {
            names.insert(name.as_ref().into());
        }
    }
}

/// What could move every group's rate, though the texts are no better or worse.
pub(crate) fn differences(new: &Summary, old: &Summary) -> Vec<String> {
    let mut found = Vec::new();
    for run in [new, old].into_iter().filter(|run| run.unfinished > 0) {
        found.push(format!("{} has {} unfinished jobs", run.name, run.unfinished));
    }
    let (now, before) = (&new.setup, &old.setup);
    found.extend(changed("judge", &now.judges, &before.judges));
    found.extend(changed("profile", &now.profiles, &before.profiles));
    for (check, versions) in &now.prompts {
        let Some(earlier) = before.prompts.get(check) else { continue };
        found.extend(changed(&format!("version of {check}"), versions, earlier));
    }
    let (new, old) = (&new.whole, &old.whole);
    for check in BTreeSet::from_iter(new.checked.keys().chain(old.checked.keys())) {
        let ran =
            |run: &crate::Group| Rate::of(run.checked.get(check).copied().unwrap_or(0), run.jobs);
        let shift = shifted(ran(new), ran(old));
        found.extend(shift.map(|shift| format!("{check} ran on {shift}")));
    }
    let unchecked = |run: &crate::Group| Rate::of(run.dead + run.cancelled, run.jobs);
    let shift = shifted(unchecked(new), unchecked(old));
    found.extend(shift.map(|shift| format!("the checks did not finish on {shift}")));
    found
}

/// Each column whose values the runs share in other proportions, and how.
pub(crate) fn mixes_that_differ(new: &Mixes, old: &Mixes) -> Vec<(String, String)> {
    let shared = new.iter().filter_map(|(column, now)| Some((column, now, old.get(column)?)));
    let shared: Vec<_> = shared.collect();
    let values: usize = shared.iter().map(|(_, now, _)| now.len()).sum();
    let z = quantile(0.05 / values.max(1) as f64);
    let differing = shared.into_iter().filter_map(|(column, now, before)| {
        // A column with only new values, such as a model's name or a date, is what is being compared.
        now.keys().find(|value| !value.is_empty() && before.contains_key(*value))?;
        now.keys().chain(before.keys()).find_map(|value| {
            let share = |jobs: &BTreeMap<String, Weighted>| {
                let with_value = jobs.get(value).copied().unwrap_or_default();
                with_value.rate_among(jobs.values().copied().sum(), z)
            };
            let shift = shifted(share(now), share(before))?;
            Some((column.clone(), format!("{column} is {} in {shift}", group_name(value))))
        })
    });
    differing.collect()
}

fn changed(what: &str, now: &BTreeSet<String>, before: &BTreeSet<String>) -> Option<String> {
    let list = |names: &BTreeSet<String>| Vec::from_iter(names.iter().cloned()).join(" and ");
    let is_known = !now.is_empty() && !before.is_empty();
    (is_known && now != before)
        .then(|| format!("the {what} is {}, and was {}", list(now), list(before)))
}

/// Two shares in words, if they differ by more than chance and more than a trifle.
fn shifted(now: Option<Rate>, before: Option<Rate>) -> Option<String> {
    let now = now?;
    let before = before?;
    let shift = Rate::sum([(1.0, now), (-1.0, before)]);
    let is_clear = shift.rate.abs() >= LEAST_SHIFT && (shift.low > 0.0 || shift.high < 0.0);
    is_clear.then(|| format!("{} of the jobs, against {}", percent(now.rate), percent(before.rate)))
}
