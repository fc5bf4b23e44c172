//! A finding: one fault, and exactly where it is.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Check, Evidence, Job, Severity, Source, SourceKind, ToolCall};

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

/// The findings with their places in the list, the most severe first.
pub fn worst_first(findings: &[Finding]) -> Vec<(usize, &Finding)> {
    let mut placed: Vec<_> = findings.iter().enumerate().collect();
    placed.sort_by_key(|(_, finding)| std::cmp::Reverse(finding.severity));
    placed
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

/// What a quoted source is, so that a report can be read without its job.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Origin {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kind: Option<SourceKind>,
    /// The call that a tool's result answers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call: Option<ToolCall>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub failed: bool,
    /// The same call was made again later.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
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
