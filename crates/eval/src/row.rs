//! One report set beside its label.

use std::collections::BTreeSet;
use std::ops::Range;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use veriqueue_model::{Check, Failure, Job, Report, Severity, Source, Stage, Verdict, Why};

use crate::{FirstOpinion, Grades, Label};

/// All that the figures need. It holds none of the row's text.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Row {
    pub id: String,
    /// Tells a row from another of the same id in a saved run.
    pub content_sha256: String,
    /// The version of the reader whose job has that hash; 0 in a run of an earlier release.
    #[serde(default)]
    pub reader_version: i16,
    pub judge: Option<String>,
    /// Every judge that was asked. A saved run keeps only the last.
    #[serde(skip)]
    pub asked: Vec<String>,
    /// The label speaks of the whole row, so several checks form one group: `contradiction+drift`.
    pub check: String,
    pub content_type: Option<String>,
    pub kind: Option<String>,
    pub faulty: bool,
    /// For a label from a spot check, how many texts it stands for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub weight: Option<f64>,
    /// The report's risk.
    #[serde(default)]
    pub risk: Option<f64>,
    /// Known only if the first judge is local.
    #[serde(skip)]
    pub first_opinion: Option<FirstOpinion>,
    /// Whether the verdict is other than `pass`; null for a dead job, which nobody judged.
    pub flagged: Option<bool>,
    /// Whether the text may be served, as one with a `warn` may; null for a dead job.
    #[serde(default)]
    pub served: Option<bool>,
    pub error: Option<Failure>,
    pub severity: Option<Severity>,
    /// For a caught fault with labelled spans: the code points in both the label and the findings,
    /// over those in either.
    pub span_overlap: Option<f64>,
    /// For a caught fault with a labelled turn: whether a finding names that turn.
    pub right_turn: Option<bool>,
    pub cost_usd: Option<f64>,
    pub seconds: f64,
    pub grades: Option<Grades>,
    /// The first judge with its fallbacks, and the second judge if it was asked.
    #[serde(default)]
    pub stages: [Option<StageResult>; 2],
}

/// How a row stood after one stage, and what that stage cost.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct StageResult {
    /// Null when the judge left a check unfinished.
    pub flagged: Option<bool>,
    pub cost_usd: Option<f64>,
}

impl StageResult {
    fn of(report: &Report, reasons: [Why; 2]) -> Option<Self> {
        let stages = || report.stages.iter().filter(|stage| reasons.contains(&stage.why));
        let Stage { verdict, error, .. } = stages().next_back()?;
        let flagged = error.is_none().then_some(*verdict != Verdict::Pass);
        Some(Self { flagged, cost_usd: stages().map(|stage| stage.usage.cost_usd).sum() })
    }
}

impl Row {
    pub fn new(job: &Job, label: &Label, report: &Report, took: Duration) -> Self {
        let flagged = report.error.is_none().then_some(report.verdict != Verdict::Pass);
        let caught = label.flagged && flagged == Some(true);
        let checks = checks_asked_for(job, report);
        let check_names: Vec<_> = checks.iter().map(|check| check.as_str()).collect();
        Self {
            id: job.id.clone(),
            content_sha256: job.content_sha256(),
            reader_version: veriqueue_model::READER_VERSION,
            judge: report.judge.clone(),
            asked: report.stages.iter().map(|stage| stage.judge.clone()).collect(),
            check: check_names.join("+"),
            content_type: job.content_type.clone(),
            kind: label.kind.clone(),
            faulty: label.flagged,
            weight: label.weight,
            risk: report.risk,
            first_opinion: None,
            flagged,
            served: flagged.map(|_| report.serve),
            error: report.error.clone(),
            severity: report.worst_severity(),
            span_overlap: if caught { span_overlap(label, report) } else { None },
            right_turn: if caught { names_labelled_turn(label, report) } else { None },
            cost_usd: report.usage.cost_usd,
            seconds: took.as_secs_f64(),
            grades: None,
            stages: [
                StageResult::of(report, [Why::First, Why::Fallback]),
                StageResult::of(report, [Why::Escalated, Why::Sample]),
            ],
        }
    }

    pub(crate) fn weight(&self) -> f64 {
        self.weight.unwrap_or(1.0)
    }

    pub fn is_missed(&self) -> bool {
        self.faulty && self.flagged == Some(false)
    }

    pub fn is_false_alarm(&self) -> bool {
        !self.faulty && self.flagged == Some(true)
    }

    pub fn is_fault_served(&self) -> bool {
        self.faulty && self.served == Some(true)
    }

    pub fn is_clean_stopped(&self) -> bool {
        !self.faulty && self.served == Some(false)
    }

    pub fn is_dead(&self) -> bool {
        self.flagged.is_none()
    }
}

/// The checks that were asked for, whether or not they ran to the end.
fn checks_asked_for(job: &Job, report: &Report) -> BTreeSet<Check> {
    let skipped = report.skipped.iter().map(|skipped| &skipped.check);
    let named = job.checks.iter().flatten();
    report.prompts.keys().chain(skipped).chain(named).copied().collect()
}

/// `None` if the label has no spans.
fn span_overlap(label: &Label, report: &Report) -> Option<f64> {
    let labelled: Vec<_> = label.ranges().collect();
    if labelled.is_empty() {
        return None;
    }
    let mut found = Vec::new();
    for finding in &report.findings {
        found.push(finding.span.start..finding.span.end);
        if let Some(against) = &finding.against
            && against.source == Source::Text
        {
            found.push(against.span.start..against.span.end);
        }
    }
    Some(overlap(labelled, found))
}

/// `None` if the label names no turn.
fn names_labelled_turn(label: &Label, report: &Report) -> Option<bool> {
    let turn = label.prior_turn?;
    let mut passages = report.findings.iter().filter_map(|finding| finding.against.as_ref());
    Some(passages.any(|against| against.source == Source::History && against.index == turn))
}

/// The positions in both lists, over those in either.
fn overlap(labelled: Vec<Range<usize>>, found: Vec<Range<usize>>) -> f64 {
    let either = covered([&labelled[..], &found[..]].concat());
    let both = covered(labelled) + covered(found) - either;
    both as f64 / either as f64
}

/// How many positions lie in at least one range.
fn covered(mut ranges: Vec<Range<usize>>) -> usize {
    ranges.sort_by_key(|range| range.start);
    let mut reached = 0;
    let mut count = 0;
    for range in ranges {
        count += range.end.saturating_sub(range.start.max(reached));
        reached = reached.max(range.end);
    }
    count
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlap_counts_each_code_point_once() {
        let ranges = |edges: &[usize]| edges.chunks(2).map(|edge| edge[0]..edge[1]).collect();
        let cases: [(&[usize], &[usize], f64); 5] = [
            (&[0, 10], &[0, 10], 1.0),
            (&[0, 10], &[10, 20], 0.0),
            (&[0, 10], &[], 0.0),
            (&[0, 10], &[5, 20, 5, 20, 6, 7], 0.25),
            (&[30, 40, 0, 10], &[0, 10], 0.5),
        ];
        for (labelled, found, expected) in cases {
            assert_eq!(
                overlap(ranges(labelled), ranges(found)),
                expected,
                "{labelled:?} {found:?}"
            );
        }
    }
}
