//! The parts of a report that a summary needs. The rest is skipped, to save building it.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use veriqueue_core::{Check, Decision, Failure, Finding, Job, State, Verdict, Why};

#[derive(Debug, Deserialize)]
pub struct Row {
    pub id: String,
    pub batch: String,
    pub revision: i32,
    pub(crate) state: State,
    pub(crate) verdict: Verdict,
    pub decision: Option<Decision>,
    pub error: Option<Failure>,
    pub(crate) findings: Vec<Finding>,
    results: BTreeMap<Check, IgnoredAny>,
    #[serde(default)]
    checked: Vec<Check>,
    #[serde(default)]
    pub(crate) notes: Vec<String>,
    pub(crate) usage: Cost,
    #[serde(default)]
    stages: Vec<Opinion>,
    #[serde(default)]
    pub fields: Map<String, Value>,
    profile: Option<String>,
    content_type: Option<String>,
    generation_id: Option<String>,
    metadata: Option<Value>,
    /// In a line of `export --with-jobs`.
    pub(crate) job: Option<Box<RawValue>>,
}

#[derive(Debug, Deserialize)]
pub(crate) struct Cost {
    pub cost_usd: Option<f64>,
}

#[derive(Debug, Deserialize)]
struct Opinion {
    why: Why,
    verdict: Verdict,
    error: Option<IgnoredAny>,
}

impl Row {
    /// Takes out the labels, as a job that has nothing else.
    pub fn take_labels(&mut self) -> Job {
        Job {
            batch: self.batch.clone(),
            profile: self.profile.take(),
            content_type: self.content_type.take(),
            generation_id: self.generation_id.take(),
            metadata: self.metadata.take(),
            ignored: std::mem::take(&mut self.fields),
            ..Job::default()
        }
    }

    /// Version 0.1 wrote no `checked`.
    pub(crate) fn checks(&self) -> impl Iterator<Item = &Check> {
        self.checked.iter().chain(self.results.keys().filter(|_| self.checked.is_empty()))
    }

    /// The first judge's verdict and the second's, if both finished.
    pub(crate) fn two_opinions(&self) -> Option<(Verdict, Verdict)> {
        let last = |reasons: [Why; 2]| {
            let stage = self.stages.iter().rfind(|stage| reasons.contains(&stage.why))?;
            stage.error.is_none().then_some(stage.verdict)
        };
        last([Why::First, Why::Fallback]).zip(last([Why::Escalated, Why::Sample]))
    }
}
