//! Keeps the worst few texts of any number.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use veriqueue_model::{Decision, Finding, Job, JobKey, Severity, State, Verdict, worst_first};

use crate::Row;

const FINDINGS_SHOWN: usize = 3;

/// One of the worst texts.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Example {
    pub id: String,
    pub batch: String,
    pub group: Option<String>,
    pub state: State,
    pub verdict: Verdict,
    pub finding_count: usize,
    /// The three most severe.
    pub findings: Vec<Finding>,
    /// For the words around the quotes, where it is known.
    #[serde(skip)]
    pub job: Option<Job>,
}

/// The worst text has the lowest rank.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Rank {
    /// The verdict, and the numbers of critical, major and minor findings.
    harm: Reverse<(Verdict, [usize; 3])>,
    id: String,
    batch: String,
}

#[derive(Clone)]
pub(crate) struct Worst {
    pub most: usize,
    /// A rank from a stored part has no example until its report has been read.
    kept: BTreeMap<Rank, Option<Example>>,
}

impl Worst {
    pub fn new(most: usize) -> Self {
        Self { most, kept: BTreeMap::new() }
    }

    /// Keeps the row if it is among the worst. A text that a person approved is no example of a fault.
    pub fn offer(&mut self, row: Row, group: Option<String>) {
        if row.findings.is_empty() || row.lacks_quotes || row.decision == Some(Decision::Approve) {
            return;
        }
        let count =
            |severity| row.findings.iter().filter(|finding| finding.severity == severity).count();
        let counts = [Severity::Critical, Severity::Major, Severity::Minor].map(count);
        let harm = Reverse((row.verdict, counts));
        let rank = Rank { harm, id: row.id.clone(), batch: row.batch.clone() };
        let is_full = self.kept.len() == self.most;
        if is_full && self.kept.keys().next_back().is_none_or(|last| *last < rank) {
            return;
        }
        let findings = worst_first(&row.findings).into_iter().take(FINDINGS_SHOWN);
        let example = Example {
            findings: findings.map(|(_, finding)| finding.clone()).collect(),
            finding_count: row.findings.len(),
            job: row.stored_job(),
            id: row.id,
            batch: row.batch,
            group,
            state: row.state,
            verdict: row.verdict,
        };
        self.keep(rank, Some(example));
    }

    pub fn keep(&mut self, rank: Rank, example: Option<Example>) {
        self.kept.insert(rank, example);
        if self.kept.len() > self.most {
            self.kept.pop_last();
        }
    }

    pub fn unread(&self) -> Vec<JobKey> {
        let unread = self.kept.iter().filter(|(_, example)| example.is_none());
        unread.map(|(rank, _)| JobKey::new(&rank.batch, &rank.id)).collect()
    }

    pub fn into_ranks(self) -> Vec<Rank> {
        self.kept.into_keys().collect()
    }

    pub fn into_examples(self) -> Vec<Example> {
        self.kept.into_values().flatten().collect()
    }
}
