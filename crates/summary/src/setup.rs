//! How a run was made, so that a comparison can say what differs beside the texts.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use veriqueue_model::{Check, Job};

use crate::Row;

/// No more judges, profiles or versions than this are noted.
const MOST_NAMES: usize = 50;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct RunSetup {
    /// Every judge whose opinion made a verdict, second judges included.
    pub judges: BTreeSet<String>,
    pub second_judges: BTreeSet<String>,
    pub profiles: BTreeSet<String>,
    /// The versions of each check's prompt.
    pub prompts: BTreeMap<Check, BTreeSet<String>>,
}

impl RunSetup {
    pub fn add(&mut self, row: &Row, labels: &Job) {
        add_names(&mut self.judges, row.judges());
        add_names(&mut self.second_judges, row.second_judges());
        add_names(&mut self.profiles, [labels.profile.as_deref().unwrap_or("default")]);
        for (check, version) in &row.prompts {
            add_names(self.prompts.entry(*check).or_default(), [version]);
        }
    }

    pub fn merge(&mut self, other: &Self) {
        add_names(&mut self.judges, &other.judges);
        add_names(&mut self.second_judges, &other.second_judges);
        add_names(&mut self.profiles, &other.profiles);
        for (check, versions) in &other.prompts {
            add_names(self.prompts.entry(*check).or_default(), versions);
        }
    }
}

fn add_names(names: &mut BTreeSet<String>, more: impl IntoIterator<Item = impl AsRef<str>>) {
    for name in more {
        if names.len() < MOST_NAMES && !names.contains(name.as_ref()) {
            names.insert(name.as_ref().into());
        }
    }
}
