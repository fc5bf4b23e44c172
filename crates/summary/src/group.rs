//! The figures of some rows.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;
use veriqueue_model::{Check, Rate};

use crate::strata::Strata;
use crate::{Audit, Change};

pub(crate) const PEOPLE: &str = "people";

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Group {
    /// The column's value: `""` for the rows that have none, and null for the whole.
    pub group: Option<String>,
    pub jobs: u64,
    pub dead: u64,
    pub cancelled: u64,
    /// Of the done jobs.
    pub verdicts: Verdicts,
    /// The share of done jobs that are `review` or `block`, with a 95% interval. The rows of a
    /// stratified sample count by their weights.
    pub held_back: Option<Rate>,
    /// By check.
    pub findings: BTreeMap<Check, u64>,
    /// The findings by check, and then by kind.
    pub kinds: BTreeMap<Check, BTreeMap<String, u64>>,
    /// On how many jobs each check ran to the end.
    pub checked: BTreeMap<Check, u64>,
    /// Null when a model has no known price.
    pub cost_usd: Option<f64>,
    /// The reports' verdicts against people's decisions.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reviewed: Option<Audit>,
    /// The first judge's verdicts against the second's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub second_judge: Option<Audit>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub change: Option<Change>,
    #[serde(skip)]
    pub(crate) done: Strata,
}

#[derive(Debug, Clone, Copy, Default, Serialize, JsonSchema)]
pub struct Verdicts {
    pub pass: u64,
    pub warn: u64,
    pub review: u64,
    pub block: u64,
}

impl Verdicts {
    pub fn held_back(&self) -> u64 {
        self.review + self.block
    }

    pub fn total(&self) -> u64 {
        self.pass + self.warn + self.held_back()
    }
}

/// On how many jobs a check ran to the end, and how many faults it found.
pub struct CheckCounts {
    pub check: Check,
    pub jobs: u64,
    pub findings: u64,
}

impl Group {
    /// The audits that there are, each with who looked again.
    pub fn audits(&self) -> impl Iterator<Item = (&'static str, &Audit)> {
        let audits = [(PEOPLE, &self.reviewed), ("the second judge", &self.second_judge)];
        audits.into_iter().filter_map(|(who, audit)| Some((who, audit.as_ref()?)))
    }

    /// The usual checks, and any other that ran or found something.
    pub fn checks(&self) -> Vec<CheckCounts> {
        let checks = BTreeSet::from_iter(
            self.checked.keys().chain(self.findings.keys()).chain(&Check::USUAL),
        );
        let counts_of = |check: &Check| CheckCounts {
            check: *check,
            jobs: self.checked.get(check).copied().unwrap_or(0),
            findings: self.findings.get(check).copied().unwrap_or(0),
        };
        checks.into_iter().map(counts_of).collect()
    }
}
