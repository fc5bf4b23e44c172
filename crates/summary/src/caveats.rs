//! What differs between two runs beside their texts, and so could be the cause of a change.

use std::collections::{BTreeMap, BTreeSet};

use veriqueue_model::Rate;

use crate::columns::Mixes;
use crate::significance::corrected_z;
use crate::strata::Weighted;
use crate::words::{group_name, percent};
use crate::{Group, Summary};

/// A share that moved less than this explains no change worth reporting.
const LEAST_SHIFT: f64 = 0.05;

/// What could move every group's rate, though the texts are no better or worse.
pub(crate) fn setup_differences(new: &Summary, old: &Summary) -> Vec<String> {
    let mut found = Vec::new();
    for run in [new, old] {
        if run.unfinished > 0 {
            found.push(format!("{} has {} unfinished jobs", run.name, run.unfinished));
        }
    }
    found.extend(describe_change("judge", &new.setup.judges, &old.setup.judges));
    found.extend(describe_change("profile", &new.setup.profiles, &old.setup.profiles));
    for (check, versions) in &new.setup.prompts {
        let Some(earlier) = old.setup.prompts.get(check) else { continue };
        found.extend(describe_change(&format!("version of {check}"), versions, earlier));
    }
    found.extend(coverage_differences(&new.whole, &old.whole));
    found
}

/// The checks that ran on another share of the jobs, and a change in the share left unchecked.
fn coverage_differences(new: &Group, old: &Group) -> Vec<String> {
    let mut found = Vec::new();
    let checks = BTreeSet::from_iter(new.checked.keys().chain(old.checked.keys()));
    for check in checks {
        let ran_on = |run: &Group| Rate::of(run.checked.get(check).copied().unwrap_or(0), run.jobs);
        if let Some(shift) = describe_shift(ran_on(new), ran_on(old)) {
            found.push(format!("{check} ran on {shift}"));
        }
    }
    let unchecked = |run: &Group| Rate::of(run.dead + run.cancelled, run.jobs);
    if let Some(shift) = describe_shift(unchecked(new), unchecked(old)) {
        found.push(format!("the checks did not finish on {shift}"));
    }
    found
}

/// Each column whose values the runs share in other proportions, with a sentence that says how.
pub(crate) fn mixes_that_differ(new: &Mixes, old: &Mixes) -> Vec<(String, String)> {
    let shared_columns = new.iter().filter(|(column, _)| old.contains_key(*column));
    let z = corrected_z(shared_columns.map(|(_, values)| values.len()).sum());
    let mut found = Vec::new();
    for (column, now) in new {
        let Some(before) = old.get(column) else { continue };
        // A column with only new values, such as a model's name or a date, is what is being compared.
        if !now.keys().any(|value| !value.is_empty() && before.contains_key(value)) {
            continue;
        }
        for value in now.keys().chain(before.keys()) {
            if let Some(shift) = describe_shift(share_of(value, now, z), share_of(value, before, z))
            {
                found.push((
                    column.clone(),
                    format!("{column} is {} in {shift}", group_name(value)),
                ));
                break;
            }
        }
    }
    found
}

fn share_of(value: &str, jobs_by_value: &BTreeMap<String, Weighted>, z: f64) -> Option<Rate> {
    let with_value = jobs_by_value.get(value).copied().unwrap_or_default();
    with_value.rate_among(jobs_by_value.values().copied().sum(), z)
}

/// Two sets of names in words, if both are known and they differ.
fn describe_change(
    what: &str,
    now: &BTreeSet<String>,
    before: &BTreeSet<String>,
) -> Option<String> {
    if now.is_empty() || before.is_empty() || now == before {
        return None;
    }
    let list = |names: &BTreeSet<String>| Vec::from_iter(names.iter().cloned()).join(" and ");
    Some(format!("the {what} is {}, and was {}", list(now), list(before)))
}

/// Two shares in words, if they differ by more than chance and by at least [`LEAST_SHIFT`].
fn describe_shift(now: Option<Rate>, before: Option<Rate>) -> Option<String> {
    let now = now?;
    let before = before?;
    let shift = Rate::sum([(1.0, now), (-1.0, before)]);
    let is_clear = shift.rate.abs() >= LEAST_SHIFT && (shift.low > 0.0 || shift.high < 0.0);
    is_clear.then(|| format!("{} of the jobs, against {}", percent(now.rate), percent(before.rate)))
}
