//! One report set beside its label.

use std::collections::BTreeSet;
use std::ops::Range;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use veriqueue_checks::rubric::{ExplanationGrade, Grade, SeverityGrade};
use veriqueue_model::{Check, Failure, Job, Report, Severity, Source, Stage, Verdict, Why};

use crate::{Doubt, Label};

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
    /// The report's.
    #[serde(default)]
    pub risk: Option<f64>,
    /// Where the first judge is local.
    #[serde(skip)]
    pub doubt: Option<Doubt>,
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
    fn of(report: &Report, whys: [Why; 2]) -> Option<Self> {
        let stages = || report.stages.iter().filter(|stage| whys.contains(&stage.why));
        let Stage { verdict, error, .. } = stages().next_back()?;
        let flagged = error.is_none().then_some(*verdict != Verdict::Pass);
        Some(Self { flagged, cost_usd: stages().map(|stage| stage.usage.cost_usd).sum() })
    }
}

/// How many findings a second model gave each grade.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Grades {
    pub sound: usize,
    pub partly: usize,
    pub wrong: usize,
    pub severity_right: usize,
    pub too_high: usize,
    pub too_low: usize,
    /// Findings for which the second model gave no valid reply.
    pub ungraded: usize,
    pub cost_usd: Option<f64>,
}

impl Grades {
    pub fn new(grades: &[Grade], findings: usize, cost_usd: Option<f64>) -> Self {
        let explained = |is| grades.iter().filter(|grade| grade.explanation == is).count();
        let rated = |is| grades.iter().filter(|grade| grade.severity == is).count();
        Self {
            sound: explained(ExplanationGrade::Sound),
            partly: explained(ExplanationGrade::Partly),
            wrong: explained(ExplanationGrade::Wrong),
            severity_right: rated(SeverityGrade::Right),
            too_high: rated(SeverityGrade::TooHigh),
            too_low: rated(SeverityGrade::TooLow),
            ungraded: findings - grades.len(),
            cost_usd,
        }
    }

    pub(crate) fn plus(self, other: Self) -> Self {
        Self {
            sound: self.sound + other.sound,
            partly: self.partly + other.partly,
            wrong: self.wrong + other.wrong,
            severity_right: self.severity_right + other.severity_right,
            too_high: self.too_high + other.too_high,
            too_low: self.too_low + other.too_low,
            ungraded: self.ungraded + other.ungraded,
            cost_usd: self.cost_usd.zip(other.cost_usd).map(|(a, b)| a + b),
        }
    }
}

impl Row {
    pub fn new(job: &Job, label: &Label, report: &Report, took: Duration) -> Self {
        let flagged = report.error.is_none().then_some(report.verdict != Verdict::Pass);
        let caught = label.flagged && flagged == Some(true);
        let against = |source| {
            let passages = report.findings.iter().filter_map(|finding| finding.against.as_ref());
            passages.filter(move |against| against.source == source)
        };
        let spans = report.findings.iter().map(|finding| &finding.span);
        let spans = spans.chain(against(Source::Text).map(|against| &against.span));
        let has_spans = label.ranges().next().is_some();
        Self {
            id: job.id.clone(),
            content_sha256: job.content_sha256(),
            reader_version: veriqueue_model::READER_VERSION,
            judge: report.judge.clone(),
            asked: report.stages.iter().map(|stage| stage.judge.clone()).collect(),
            check: checks(job, report)
                .iter()
                .map(|check| check.as_str())
                .collect::<Vec<_>>()
                .join("+"),
            content_type: job.content_type.clone(),
            kind: label.kind.clone(),
            faulty: label.flagged,
            weight: label.weight,
            risk: report.risk,
            doubt: None,
            flagged,
            served: flagged.map(|_| report.serve),
            error: report.error.clone(),
            severity: report.worst_severity(),
            span_overlap: (caught && has_spans).then(|| {
                overlap(label.ranges().collect(), spans.map(|span| span.start..span.end).collect())
            }),
            right_turn: (label.prior_turn.filter(|_| caught))
                .map(|turn| against(Source::History).any(|against| against.index == turn)),
            cost_usd: report.usage.cost_usd,
            seconds: took.as_secs_f64(),
            grades: None,
            stages: [[Why::First, Why::Fallback], [Why::Escalated, Why::Sample]]
                .map(|whys| StageResult::of(report, whys)),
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
fn checks(job: &Job, report: &Report) -> BTreeSet<Check> {
    let skipped = report.skipped.iter().map(|skipped| &skipped.check);
    let named = job.checks.iter().flatten();
    report.prompts.keys().chain(skipped).chain(named).copied().collect()
}

fn overlap(labelled: Vec<Range<usize>>, found: Vec<Range<usize>>) -> f64 {
    let either = covered([&labelled[..], &found[..]].concat());
    (covered(labelled) + covered(found) - either) as f64 / either as f64
}

/// How many positions lie in at least one range.
fn covered(mut ranges: Vec<Range<usize>>) -> usize {
    ranges.sort_by_key(|range| range.start);
    let (mut reached, mut count) = (0, 0);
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
