//! The running sums from which a group's figures are worked out.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use veriqueue_model::{Check, Decision, Rate, State, Verdict};

use crate::audit::{Sampling, SecondLooks};
use crate::strata::Strata;
use crate::{Group, Row, Verdicts};

/// Costs are summed in whole billionths of a dollar, so that any order gives the same sum.
pub(crate) const COST_UNITS: f64 = 1e9;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct GroupCounts {
    dead: u64,
    cancelled: u64,
    kinds: BTreeMap<Check, BTreeMap<String, u64>>,
    checked: BTreeMap<Check, u64>,
    /// In [`COST_UNITS`] to the dollar.
    cost: u64,
    is_unpriced: bool,
    by_people: SecondLooks,
    by_second_judge: SecondLooks,
}

impl GroupCounts {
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

        let Some((first, second)) = row.two_opinions() else {
            self.by_second_judge.of_verdict(row.verdict).add(row.weight(), None);
            return;
        };
        let stratum = if first == Verdict::Pass && row.was_escalated() {
            &mut self.by_second_judge.close_passes
        } else {
            self.by_second_judge.of_verdict(first)
        };
        stratum.add(row.weight(), Some(!second.serves()));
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
            reviewed: self.by_people.audit(Sampling::Picked),
            second_judge: self.by_second_judge.audit(Sampling::AtRandom),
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
