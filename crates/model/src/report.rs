//! The report: how one job ended.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{
    Check, Decision, Disposition, Finding, Job, Reason, Remedy, Severity, Source, State, Usage,
    Verdict, Why,
};

const SCHEMA_VERSION: u32 = 1;

/// How one job ended.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Report {
    pub schema_version: u32,
    pub id: String,
    pub batch: String,
    /// Rises with each replay and review decision; the highest wins.
    pub revision: i32,
    pub state: State,
    pub verdict: Verdict,
    /// Whether the text may be shown: it is `pass` or `warn`, or a person approved it.
    pub serve: bool,
    pub disposition: Disposition,
    /// From 0 to 1: the highest risk that a local judge saw in the text, even in a statement that
    /// it let pass. From 0.5 a finding holds the text back. Null if a judge gives no score.
    #[serde(default)]
    pub risk: Option<f64>,
    /// What a person decided, if anybody has.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub decision: Option<Decision>,
    /// Why a dead job died.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<Failure>,
    pub findings: Vec<Finding>,
    /// Each finished check's own report.
    pub results: BTreeMap<Check, Value>,
    /// The checks that ran to the end.
    #[serde(default)]
    pub checked: Vec<Check>,
    pub skipped: Vec<Skipped>,
    /// What a reader should know of how the text was judged, such as rules that the judge ignored.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// The input that did not fit one request and was judged in windows.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub windowed: Vec<Windowed>,
    /// The names of `fields`.
    pub ignored_fields: Vec<String>,
    /// The job's other columns, which no check read.
    #[serde(default)]
    pub fields: Map<String, Value>,
    /// The mended text of a `regenerated` job. All else describes the text that was submitted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub revised_text: Option<String>,
    /// Every attempt to mend the text, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub remedy_rounds: Vec<RemedyRound>,
    /// The sum of the stages' usage.
    pub usage: Usage,
    /// Each judge that was asked, in order.
    #[serde(default)]
    pub stages: Vec<Stage>,
    /// The last judge that answered; null when the job ended before one was chosen.
    pub judge: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub profile: Option<String>,
    /// The version of each prompt that was used.
    pub prompts: BTreeMap<Check, String>,
    pub text_sha256: String,
    pub evidence_sha256: Option<String>,
    pub content_type: Option<String>,
    pub generation_id: Option<String>,
    pub metadata: Value,
}

impl Report {
    /// A report that says nothing was checked yet. Every report starts here, so that one which is
    /// left unfinished cannot read as clean.
    pub fn unchecked(job: &Job) -> Self {
        Self {
            schema_version: SCHEMA_VERSION,
            id: job.id.clone(),
            batch: job.batch.clone(),
            revision: 1,
            state: State::Running,
            verdict: Verdict::Review,
            serve: false,
            disposition: Disposition::Quarantined,
            risk: None,
            decision: None,
            error: None,
            findings: Vec::new(),
            results: BTreeMap::new(),
            checked: Vec::new(),
            skipped: Vec::new(),
            notes: Vec::new(),
            windowed: Vec::new(),
            ignored_fields: job.ignored.keys().cloned().collect(),
            fields: job.ignored.clone(),
            revised_text: None,
            remedy_rounds: Vec::new(),
            usage: Usage::default(),
            stages: Vec::new(),
            judge: None,
            profile: None,
            prompts: BTreeMap::new(),
            text_sha256: job.text_sha256(),
            evidence_sha256: job.evidence_sha256(),
            content_type: job.content_type.clone(),
            generation_id: job.generation_id.clone(),
            metadata: job.metadata.clone().unwrap_or_else(|| Value::Object(Default::default())),
        }
    }

    /// What [`Job::column`] gives for its job, but for `owner` and `stakes`, which no report holds.
    pub fn column(&self, name: &str) -> Option<String> {
        let labels = Job {
            batch: self.batch.clone(),
            profile: self.profile.clone(),
            content_type: self.content_type.clone(),
            generation_id: self.generation_id.clone(),
            metadata: Some(self.metadata.clone()),
            ignored: self.fields.clone(),
            ..Job::default()
        };
        labels.column(name)
    }

    pub fn worst_severity(&self) -> Option<Severity> {
        self.findings.iter().map(|finding| finding.severity).max()
    }
}

/// Why a job or message is dead. The message never quotes the job's text.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Failure {
    pub reason: Reason,
    pub message: String,
}

impl Failure {
    pub fn new(reason: Reason, message: impl Into<String>) -> Self {
        Self { reason, message: message.into() }
    }
}

/// A check that applied to the job and could not run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Skipped {
    pub check: Check,
    pub reason: String,
}

/// Input that one check read in several windows.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Windowed {
    pub check: Check,
    pub source: Source,
    pub windows: usize,
}

/// One judge's part in a run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Stage {
    pub judge: String,
    pub why: Why,
    /// The verdict that the text had after this stage; in a remedy, the mended text.
    pub verdict: Verdict,
    pub usage: Usage,
    /// Why the judge left a check unfinished.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<Reason>,
}

/// One attempt to mend a text, and how the mended text fared.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RemedyRound {
    pub round: u32,
    pub remedy: Remedy,
    /// The text that this round made; the findings' offsets count into it.
    pub text: Option<String>,
    pub verdict: Verdict,
    pub findings: Vec<Finding>,
    /// Why the round made no text, or why its text could not be checked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<Failure>,
}
