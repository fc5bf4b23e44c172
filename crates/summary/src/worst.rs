//! Keeps the worst few texts of any number.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;
use veriqueue_core::{Decision, Finding, Job, Severity, State, Verdict, worst_first};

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

type Rank = (Reverse<(Verdict, [usize; 3])>, String, String);

#[derive(Clone)]
pub(crate) struct Worst {
    most: usize,
    kept: BTreeMap<Rank, Example>,
}

impl Worst {
    pub fn new(most: usize) -> Self {
        Self { most, kept: BTreeMap::new() }
    }

    /// A text that a person approved is no example of a fault.
    pub fn offer(&mut self, row: Row, group: Option<String>) {
        if row.findings.is_empty() || row.decision == Some(Decision::Approve) {
            return;
        }
        let count = |severity| row.findings.iter().filter(|it| it.severity == severity).count();
        let counts = [Severity::Critical, Severity::Major, Severity::Minor].map(count);
        let rank = (Reverse((row.verdict, counts)), row.id.clone(), row.batch.clone());
        if self.kept.len() == self.most && self.kept.keys().next_back().is_none_or(|it| *it < rank)
        {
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
        self.kept.insert(rank, example);
        if self.kept.len() > self.most {
            self.kept.pop_last();
        }
    }

    pub fn into_examples(self) -> Vec<Example> {
        self.kept.into_values().collect()
    }
}
