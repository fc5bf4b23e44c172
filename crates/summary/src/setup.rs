//! How a run was made, so that a comparison can say what differs beside the texts.

use std::collections::{BTreeMap, BTreeSet};

use veriqueue_core::{Check, Job, Rate};

use crate::change::quantile;
use crate::words::{group_name, percent};
use crate::{Row, Summary};

/// No more columns than this are followed, and none with more values.
const MOST_COLUMNS: usize = 20;
const MOST_VALUES: usize = 50;
/// A share that moved less than this explains no change worth reporting.
const LEAST_SHIFT: f64 = 0.05;

/// How many jobs have each value.
type Tally = BTreeMap<String, u64>;

#[derive(Debug, Clone, Default)]
pub struct Setup {
    /// The judges that gave first opinions, and those that gave second ones.
    pub judges: BTreeSet<String>,
    profiles: BTreeSet<String>,
    prompts: BTreeMap<Check, BTreeSet<String>>,
    /// `None` for a column with too many values.
    mixes: BTreeMap<String, Option<Tally>>,
}

impl Setup {
    pub(crate) fn add(&mut self, row: &Row, labels: &Job) {
        row.judges().for_each(|judge| note(&mut self.judges, judge));
        note(&mut self.profiles, labels.profile.as_deref().unwrap_or("default"));
        for (check, version) in &row.prompts {
            note(self.prompts.entry(*check).or_default(), version);
        }
        // `expected` says which texts are faulty, which is the very thing that may have changed.
        let is_label = |name: &String| !["batch", "profile", "expected"].contains(&name.as_str());
        for column in labels.columns().filter(is_label).take(MOST_COLUMNS) {
            let has_room = self.mixes.len() < MOST_COLUMNS;
            let mix = match self.mixes.get_mut(&column) {
                Some(mix) => mix,
                None if has_room => self.mixes.entry(column.clone()).or_insert(Some(Tally::new())),
                None => continue,
            };
            let Some(tally) = mix else { continue };
            *tally.entry(labels.column(&column).unwrap_or_default()).or_default() += 1;
            mix.take_if(|tally| tally.len() > MOST_VALUES);
        }
    }
}

fn note(names: &mut BTreeSet<String>, name: &str) {
    if names.len() < MOST_VALUES && !names.contains(name) {
        names.insert(name.into());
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
        let ran = |run: &crate::Group| (run.checked.get(check).copied().unwrap_or(0), run.jobs);
        let shift = shifted(ran(new), ran(old), Rate::Z);
        found.extend(shift.map(|shift| format!("{check} ran on {shift}")));
    }
    let unchecked = |run: &crate::Group| (run.dead + run.cancelled, run.jobs);
    let shift = shifted(unchecked(new), unchecked(old), Rate::Z);
    found.extend(shift.map(|shift| format!("the checks did not finish on {shift}")));
    found
}

/// Each column whose values the runs share in other proportions, and how.
pub(crate) fn mixes_that_differ(new: &Setup, old: &Setup) -> Vec<(String, String)> {
    let tallies = new.mixes.iter().filter_map(|(column, now)| {
        Some((column, now.as_ref()?, old.mixes.get(column)?.as_ref()?))
    });
    let tallies: Vec<_> = tallies.collect();
    let values: usize = tallies.iter().map(|(_, now, _)| now.len()).sum();
    let z = quantile(0.05 / values.max(1) as f64);
    let differing = tallies.into_iter().filter_map(|(column, now, before)| {
        // A column with only new values, such as a model's name or a date, is what is being compared.
        now.keys().find(|value| before.contains_key(*value))?;
        let (jobs, earlier_jobs) = (now.values().sum(), before.values().sum());
        now.keys().chain(before.keys()).find_map(|value| {
            let count = |tally: &Tally| tally.get(value).copied().unwrap_or(0);
            let shift = shifted((count(now), jobs), (count(before), earlier_jobs), z)?;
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
fn shifted(now: (u64, u64), before: (u64, u64), z: f64) -> Option<String> {
    let now = Rate::at_quantile(now.0, now.1, z)?;
    let before = Rate::at_quantile(before.0, before.1, z)?;
    let shift = Rate::sum([(1.0, now), (-1.0, before)]);
    let is_clear = shift.rate.abs() >= LEAST_SHIFT && (shift.low > 0.0 || shift.high < 0.0);
    is_clear.then(|| format!("{} of the jobs, against {}", percent(now.rate), percent(before.rate)))
}
