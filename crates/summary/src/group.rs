//! The figures of some rows.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use veriqueue_model::{Check, Decision, Rate, State, Verdict};

use crate::audit::{SecondLooks, Seen};
use crate::strata::Strata;
use crate::{Audit, Change, Row};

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

impl Group {
    /// The audits that there are, each with who looked again.
    pub fn audits(&self) -> impl Iterator<Item = (&'static str, &Audit)> {
        let audits = [(PEOPLE, &self.reviewed), ("the second judge", &self.second_judge)];
        audits.into_iter().filter_map(|(who, audit)| Some((who, audit.as_ref()?)))
    }

    /// The usual checks, and any other that ran or found something.
    pub fn checks(&self) -> impl Iterator<Item = (Check, u64, u64)> {
        let names = self.checked.keys().chain(self.findings.keys()).chain(&Check::USUAL);
        let count = |counts: &BTreeMap<Check, u64>, check| counts.get(check).copied().unwrap_or(0);
        let names = std::collections::BTreeSet::from_iter(names).into_iter();
        names.map(move |check| (*check, count(&self.checked, check), count(&self.findings, check)))
    }
}

/// Costs are summed in whole billionths of a dollar, so that any order gives the same sum.
const COST_UNITS: f64 = 1e9;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Counts {
    dead: u64,
    cancelled: u64,
    kinds: BTreeMap<Check, BTreeMap<String, u64>>,
    checked: BTreeMap<Check, u64>,
    cost: u64,
    is_unpriced: bool,
    by_people: SecondLooks,
    by_second_judge: SecondLooks,
}

impl Counts {
    pub fn add(&mut self, row: &Row) {
        match row.state {
            State::Done => self.add_verdict(row),
            State::Cancelled => self.cancelled += 1,
            _ => self.dead += 1,
        }
        for finding in &row.findings {
            let kinds = self.kinds.entry(finding.check).or_default();
            *kinds.entry(finding.kind.clone()).or_default() += 1;
        }
        for check in row.checks() {
            *self.checked.entry(*check).or_default() += 1;
        }
        let cost = row.usage.cost_usd.unwrap_or_default() * COST_UNITS;
        self.cost = self.cost.saturating_add(cost.round() as u64);
        self.is_unpriced |= row.usage.cost_usd.is_none();
    }

    fn add_verdict(&mut self, row: &Row) {
        let is_rejected = row.decision.map(|decision| decision == Decision::Reject);
        self.by_people.of_verdict(row.verdict).add(row.weight(), is_rejected);

        let (first, second) = row.two_opinions().unzip();
        let first = first.unwrap_or(row.verdict);
        let stratum = if second.is_some() && first == Verdict::Pass && row.was_escalated() {
            &mut self.by_second_judge.close_passes
        } else {
            self.by_second_judge.of_verdict(first)
        };
        stratum.add(row.weight(), second.map(|verdict| !verdict.serves()));
    }

    pub fn merge(&mut self, other: &Self) {
        self.dead += other.dead;
        self.cancelled += other.cancelled;
        for (check, kinds) in &other.kinds {
            add_counts(self.kinds.entry(*check).or_default(), kinds);
        }
        add_counts(&mut self.checked, &other.checked);
        self.cost = self.cost.saturating_add(other.cost);
        self.is_unpriced |= other.is_unpriced;
        self.by_people.merge(&other.by_people);
        self.by_second_judge.merge(&other.by_second_judge);
    }

    /// The done jobs, with no label yet.
    pub fn done(&self) -> Strata {
        let mut strata = Strata::default();
        for verdict in Verdict::ALL {
            strata.of_mut(!verdict.serves()).all += self.by_people.all_of(*verdict);
        }
        strata
    }

    pub fn jobs(&self) -> u64 {
        self.done().all().count + self.dead + self.cancelled
    }

    pub fn into_group(self, group: Option<String>) -> Group {
        let count = |verdict| self.by_people.all_of(verdict).count;
        let verdicts = Verdicts {
            pass: count(Verdict::Pass),
            warn: count(Verdict::Warn),
            review: count(Verdict::Review),
            block: count(Verdict::Block),
        };
        let findings = self.kinds.iter().map(|(check, kinds)| (*check, kinds.values().sum()));
        let done = self.done();
        Group {
            group,
            jobs: self.jobs(),
            dead: self.dead,
            cancelled: self.cancelled,
            verdicts,
            held_back: done.held_back_rate(Rate::Z),
            findings: findings.collect(),
            kinds: self.kinds,
            checked: self.checked,
            cost_usd: (!self.is_unpriced).then(|| self.cost as f64 / COST_UNITS),
            reviewed: self.by_people.audit(Seen::Picked),
            second_judge: self.by_second_judge.audit(Seen::AtRandom),
            change: None,
            done,
        }
    }
}

pub(crate) fn add_counts<Key: Ord + Clone>(
    sums: &mut BTreeMap<Key, u64>,
    more: &BTreeMap<Key, u64>,
) {
    for (key, count) in more {
        *sums.entry(key.clone()).or_default() += count;
    }
}
