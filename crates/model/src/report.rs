//! The report: how one job ended, and exactly where each fault is.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::evidence::is_false;
use crate::{
    CallRecord, CallResult, Check, Decision, Disposition, Evidence, Job, Reason, Remedy, Severity,
    Source, SourceKind, State, ToolCall, Verdict, Why,
};

pub const SCHEMA_VERSION: u32 = 1;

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

/// The findings with their places in the list, the most severe first.
pub fn worst_first(findings: &[Finding]) -> Vec<(usize, &Finding)> {
    let mut placed: Vec<_> = findings.iter().enumerate().collect();
    placed.sort_by_key(|(_, finding)| std::cmp::Reverse(finding.severity));
    placed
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

/// One fault in the text.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    pub check: Check,
    /// Absent where code found it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub judge: Option<String>,
    /// The check's own label: a root cause, a drift type or a segment's risk.
    pub kind: String,
    pub severity: Severity,
    /// From 0 to 1, and what the severity follows from. Null from a judge that gives no score.
    #[serde(default)]
    pub risk: Option<f64>,
    pub explanation: String,
    pub span: Span,
    /// What the span conflicts with; null for a claim that is merely absent from the evidence.
    pub against: Option<Against>,
}

/// A passage in the source's own characters. Offsets count Unicode code points, end excluded.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Span {
    pub start: usize,
    pub end: usize,
    pub text: String,
}

/// A passage of the text, an earlier turn or a source.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Against {
    pub source: Source,
    /// The position in `history` or `evidence`; 0 for `text`.
    pub index: usize,
    #[serde(flatten)]
    pub span: Span,
    /// For a passage of the evidence, what its source is.
    #[serde(flatten)]
    pub origin: Origin,
}

/// What a quoted source is, so that a report can be read without its job.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Origin {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kind: Option<SourceKind>,
    /// The call that a tool's result answers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call: Option<ToolCall>,
    #[serde(default, skip_serializing_if = "is_false")]
    pub failed: bool,
    /// The same call was made again later.
    #[serde(default, skip_serializing_if = "is_false")]
    pub replaced: bool,
}

impl Origin {
    pub fn of(source: &Evidence) -> Self {
        Self {
            kind: Some(source.kind),
            call: source.call.clone(),
            failed: source.failed,
            replaced: source.replaced,
        }
    }
}

/// Such as `the result of track({"order":17}), which failed`.
impl std::fmt::Display for Origin {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (self.kind.unwrap_or_default(), &self.call) {
            (_, Some(call)) => write!(f, "the result of {call}")?,
            (SourceKind::ToolResult, None) => f.write_str("a tool's result")?,
            (SourceKind::Document, None) => f.write_str("a document")?,
            (SourceKind::Instructions, None) => f.write_str("the instructions")?,
            (SourceKind::User, None) => f.write_str("the user's words")?,
        }
        if self.failed {
            f.write_str(", which failed")?;
        }
        if self.replaced {
            f.write_str(", which a later call replaced")?;
        }
        Ok(())
    }
}

impl Against {
    /// Notes what the quoted source is, if the passage is of the evidence.
    pub fn add_origin(&mut self, job: &Job) {
        if self.source == Source::Evidence
            && let Some(source) = job.evidence().get(self.index)
        {
            self.origin = Origin::of(source);
        }
    }

    /// The whole of the string that the offsets count into.
    pub fn source_text<'a>(&self, job: &'a Job) -> Option<&'a str> {
        match self.source {
            Source::Text => Some(&job.text),
            Source::History => job.history().get(self.index).map(|turn| turn.content.as_str()),
            Source::Evidence => job.evidence().get(self.index).map(|source| source.text.as_str()),
        }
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

/// What a job's judging took.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Usage {
    /// Requests that reached the judge, repairs included.
    pub calls: u32,
    pub repairs: u32,
    /// Replies taken from the cache, which cost nothing and are not among `calls`.
    pub cached_replies: u32,
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// Null when the model has no known price.
    pub cost_usd: Option<f64>,
}

impl Usage {
    pub fn merge(&mut self, more: &Self) {
        self.calls += more.calls;
        self.repairs += more.repairs;
        self.cached_replies += more.cached_replies;
        self.input_tokens = self.input_tokens.saturating_add(more.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(more.output_tokens);
        self.cost_usd = self.cost_usd.zip(more.cost_usd).map(|(sum, cost)| sum + cost);
    }

    /// Counts one more call, or one more reply from the cache.
    pub fn add(&mut self, call: &CallRecord) {
        self.merge(&match call.result {
            CallResult::Cached => Self { cached_replies: 1, ..Self::default() },
            _ => Self {
                calls: 1,
                repairs: call.repair.into(),
                cached_replies: 0,
                input_tokens: call.tokens.input,
                output_tokens: call.tokens.output,
                cost_usd: call.cost_usd,
            },
        });
    }
}

impl Default for Usage {
    fn default() -> Self {
        Self {
            calls: 0,
            repairs: 0,
            cached_replies: 0,
            input_tokens: 0,
            output_tokens: 0,
            cost_usd: Some(0.0),
        }
    }
}
