//! Each sentence that cites a source, against the sources that it cites.

mod markers;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::json;
use veriqueue_model::verdict::HOLDING_RISK;
use veriqueue_model::{Check, Finding, Severity};

use self::markers::{Marker, find_markers};
use crate::definition::{Definition, PlanResult, Subject, lack_of_evidence};
use crate::material::Material;
use crate::pairing::{Claims, plan_ratings};
use crate::plan::{CheckPlan, Conclusion};
use crate::ratings::{by_finding, conclude};
use crate::scored::{Citing, Scoring};
use crate::segments::{Segment, segments};
use crate::windowing::sources;
use crate::wording::wording;

const CITATIONS: Check = Check::named("citations");

pub(super) fn definition() -> Definition {
    Definition {
        shape: Some(Check::GROUNDING),
        obstacle: lack_of_evidence,
        begin_scored: Some(begin_scored),
        ..Definition::new(CITATIONS, Some(wording!("citations", "grounding")), begin)
    }
}

fn begin(subject: Subject<'_>, room: usize) -> PlanResult<'_> {
    let room = Material::about(subject).room_left(room)?;
    let markers = find_markers(subject.text, subject.job.evidence());
    let citing = by_cited_sources(segments(subject.text, room), &markers);
    let sources: HashMap<_, _> =
        sources(subject.job).into_iter().map(|source| (source.passage.index, source)).collect();
    let parts = citing.into_iter().map(|(cited, segments)| Claims {
        segments,
        sources: cited.iter().map(|index| sources[index]).collect(),
    });
    plan_ratings(subject, room, parts, move |judged| report(subject, &markers, conclude(judged)))
}

fn begin_scored(subject: Subject<'_>) -> Box<dyn CheckPlan + '_> {
    let markers = find_markers(subject.text, subject.job.evidence());
    let groups = by_cited_sources(segments(subject.text, usize::MAX), &markers);
    let bytes = |segment: &Segment| {
        // A segment is a slice of the text.
        let start = segment.passage.text.as_ptr().addr() - subject.text.as_ptr().addr();
        start..start + segment.passage.text.len()
    };
    let citing = groups.iter().map(|(cited, segments)| Citing {
        sentences: segments.iter().map(bytes).collect(),
        sources: cited.iter().copied().collect(),
    });
    let scoring = Scoring { subject, shape: Check::GROUNDING, citing: Some(citing.collect()) };
    let mut segments: Vec<_> = groups.into_values().flatten().collect();
    segments.sort_by_key(|segment| segment.index);
    scoring.into_plan(move |findings| {
        report(subject, &markers, conclude(by_finding(&segments, findings)))
    })
}

/// The segments that cite anything, grouped by the positions of the sources that they cite.
fn by_cited_sources<'a>(
    segments: Vec<Segment<'a>>,
    markers: &[Marker],
) -> BTreeMap<BTreeSet<usize>, Vec<Segment<'a>>> {
    let mut citing = BTreeMap::<_, Vec<_>>::new();
    let mut rest = markers.iter().peekable();
    for segment in segments {
        let end = segment.passage.span().end;
        let mut cited = BTreeSet::new();
        while let Some(marker) = rest.next_if(|marker| marker.span.start < end) {
            cited.extend(marker.sources.iter().copied());
        }
        if !cited.is_empty() {
            citing.entry(cited).or_default().push(segment);
        }
    }
    citing
}

/// Adds the markers that name no source to what the ratings of the citing segments show.
fn report(subject: Subject, markers: &[Marker], ratings: Conclusion) -> Conclusion {
    let mut findings = Vec::new();
    let mut unknown = Vec::new();
    for marker in markers.iter().filter(|marker| marker.is_unknown) {
        findings.push(unknown_source(marker));
        unknown.push(&marker.span.text);
    }
    for finding in ratings.findings {
        findings.push(wrong_source(finding, subject.holding_risk));
    }
    findings.sort_by_key(|finding| finding.span.start);
    let result = json!({
        "markers": markers.len(),
        "unknown": unknown,
        "segments": ratings.result["segments"],
    });
    Conclusion { findings, result, ..ratings }
}

fn unknown_source(marker: &Marker) -> Finding {
    Finding {
        check: CITATIONS,
        judge: None,
        kind: "unknown_source".into(),
        severity: Severity::Major,
        risk: None,
        explanation: "The marker names a source that the text was not given.".into(),
        span: marker.span.clone(),
        against: None,
    }
}

/// Even a small claim is a major fault here, since the reader is sent to a source that lacks it.
fn wrong_source(finding: Finding, holding_risk: f64) -> Finding {
    let risk = finding.risk.map(|risk| risk.max(HOLDING_RISK));
    let severity = if risk.is_some_and(|risk| risk < holding_risk) {
        Severity::Minor
    } else if finding.against.is_some() {
        finding.severity.max(Severity::Major)
    } else {
        Severity::Major
    };
    Finding { check: CITATIONS, kind: "wrong_source".into(), severity, risk, ..finding }
}
