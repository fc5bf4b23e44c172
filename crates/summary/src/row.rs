//! The parts of a report that a summary needs. The rest is skipped, to save building it.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use veriqueue_model::{Check, Decision, Failure, Finding, Job, State, Verdict, Why};

use crate::strata::Weighted;

/// The column that holds the day on which a job ended, in UTC, unless the corpus has one of this name.
pub const DAY: &str = "day";

#[derive(Debug, Deserialize)]
pub struct Row {
    pub id: String,
    pub batch: String,
    pub revision: i32,
    pub state: State,
    pub verdict: Verdict,
    pub decision: Option<Decision>,
    pub error: Option<Failure>,
    /// Files of earlier releases have none.
    pub ended_at: Option<DateTime<Utc>>,
    /// For a row of a sample, how much it counts beside the others. The mean is 1.
    pub sample_weight: Option<f64>,
    /// Whether its findings came without their quotes, as from a spreadsheet.
    #[serde(skip)]
    pub lacks_quotes: bool,
    pub(crate) findings: Vec<Finding>,
    results: BTreeMap<Check, IgnoredAny>,
    #[serde(default)]
    checked: Vec<Check>,
    #[serde(default)]
    skipped: Vec<IgnoredAny>,
    #[serde(default)]
    pub text_sha256: String,
    judge: Option<String>,
    #[serde(default)]
    pub(crate) prompts: BTreeMap<Check, String>,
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
    job: Option<Box<RawValue>>,
}

#[derive(Debug, Deserialize)]
pub(crate) struct Cost {
    pub cost_usd: Option<f64>,
}

/// One of a report's stages.
#[derive(Debug, Deserialize)]
struct Opinion {
    why: Why,
    judge: Option<String>,
    verdict: Verdict,
    error: Option<IgnoredAny>,
}

impl Row {
    /// Takes out the values that rows can be grouped by, as a job with no text, for [`Job::column`].
    pub fn take_labels(&mut self) -> Job {
        let mut labels = Job {
            batch: self.batch.clone(),
            profile: self.profile.take(),
            content_type: self.content_type.take(),
            generation_id: self.generation_id.take(),
            metadata: self.metadata.take(),
            ignored: std::mem::take(&mut self.fields),
            ..Job::default()
        };
        if let Some(time) = self.ended_at
            && labels.column(DAY).is_none()
        {
            labels.ignored.insert(DAY.into(), time.date_naive().to_string().into());
        }
        labels
    }

    pub(crate) fn weight(&self) -> Weighted {
        Weighted::of_one(self.sample_weight.unwrap_or(1.0))
    }

    pub(crate) fn stored_job(&self) -> Option<Job> {
        Job::stored(self.job.as_ref()?.get().as_bytes()).ok()
    }

    /// A done job has results unless every check was skipped, so one without them was erased.
    pub(crate) fn is_erased(&self) -> bool {
        let had_results = self.skipped.is_empty() || !self.checked.is_empty();
        let has_lost_them = self.state == State::Done && self.results.is_empty() && had_results;
        has_lost_them || self.error.as_ref().is_some_and(|error| error.message == "erased")
    }

    /// The judges whose opinions make the verdict. Version 0.1 wrote no stages.
    pub(crate) fn judges(&self) -> impl Iterator<Item = &str> {
        let judging = self.stages.iter().filter(|stage| stage.why != Why::Remedy);
        judging.flat_map(|stage| stage.judge.as_deref()).chain(self.judge.as_deref())
    }

    /// The checks that ran to the end. Version 0.1 wrote no `checked`, so its results stand in.
    pub(crate) fn checks(&self) -> impl Iterator<Item = &Check> {
        let fallback = self.checked.is_empty().then(|| self.results.keys());
        self.checked.iter().chain(fallback.into_iter().flatten())
    }

    /// Whether the second judge was asked because of what the first found, and not at random.
    pub(crate) fn was_escalated(&self) -> bool {
        self.stages.iter().any(|stage| stage.why == Why::Escalated)
    }

    pub(crate) fn second_judges(&self) -> impl Iterator<Item = &str> {
        let is_second = |stage: &&Opinion| matches!(stage.why, Why::Escalated | Why::Sample);
        self.stages.iter().filter(is_second).flat_map(|stage| stage.judge.as_deref())
    }

    /// The first judge's verdict and the second's, if both finished.
    pub(crate) fn two_opinions(&self) -> Option<(Verdict, Verdict)> {
        let last = |reasons: [Why; 2]| {
            let stage = self.stages.iter().rfind(|stage| reasons.contains(&stage.why))?;
            stage.error.is_none().then_some(stage.verdict)
        };
        let first = last([Why::First, Why::Fallback])?;
        let second = last([Why::Escalated, Why::Sample])?;
        Some((first, second))
    }
}
