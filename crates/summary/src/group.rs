//! The figures of some rows.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;
use veriqueue_core::{Check, Decision, Rate, State, Verdict};

use crate::audit::{Seen, Strata};
use crate::{Audit, Change, Row};

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Group {
    /// The column's value: `""` for the rows that have none, and null for the whole.
    pub group: Option<String>,
    pub jobs: u64,
    pub dead: u64,
    pub cancelled: u64,
    /// Of the done jobs.
    pub verdicts: Verdicts,
    /// The share of done jobs that are `review` or `block`, with a 95% interval.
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
        let audits = [("people", &self.reviewed), ("the second judge", &self.second_judge)];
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

#[derive(Debug, Clone, Default)]
pub(crate) struct Counts {
    dead: u64,
    cancelled: u64,
    verdicts: Verdicts,
    kinds: BTreeMap<Check, BTreeMap<String, u64>>,
    checked: BTreeMap<Check, u64>,
    cost_usd: f64,
    is_unpriced: bool,
    by_people: Strata,
    by_second_judge: Strata,
}

impl Counts {
    pub fn add(&mut self, row: &Row) {
        *match (row.state, row.verdict) {
            (State::Done, Verdict::Pass) => &mut self.verdicts.pass,
            (State::Done, Verdict::Warn) => &mut self.verdicts.warn,
            (State::Done, Verdict::Review) => &mut self.verdicts.review,
            (State::Done, Verdict::Block) => &mut self.verdicts.block,
            (State::Cancelled, _) => &mut self.cancelled,
            _ => &mut self.dead,
        } += 1;
        for finding in &row.findings {
            let kinds = self.kinds.entry(finding.check).or_default();
            *kinds.entry(finding.kind.clone()).or_default() += 1;
        }
        row.checks().for_each(|check| *self.checked.entry(*check).or_default() += 1);
        self.cost_usd += row.usage.cost_usd.unwrap_or_default();
        self.is_unpriced |= row.usage.cost_usd.is_none();
        if row.state == State::Done {
            self.by_people.add(row.verdict, row.decision.map(|it| it == Decision::Reject));
            let (first, second) = row.two_opinions().unzip();
            self.by_second_judge.add(first.unwrap_or(row.verdict), second.map(|it| !it.serves()));
        }
    }

    pub fn into_group(self, group: Option<String>) -> Group {
        let Self { dead, cancelled, verdicts, kinds, checked, .. } = self;
        Group {
            group,
            jobs: verdicts.total() + dead + cancelled,
            dead,
            cancelled,
            verdicts,
            held_back: Rate::of(verdicts.held_back(), verdicts.total()),
            findings: kinds.iter().map(|(check, kinds)| (*check, kinds.values().sum())).collect(),
            kinds,
            checked,
            // Sums in another order must come out the same.
            cost_usd: (!self.is_unpriced).then(|| (self.cost_usd * 1e9).round() / 1e9),
            reviewed: self.by_people.audit(Seen::Picked),
            second_judge: self.by_second_judge.audit(Seen::AtRandom),
            change: None,
        }
    }
}
