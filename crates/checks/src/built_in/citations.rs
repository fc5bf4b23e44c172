//! Each sentence that cites a source, against the sources that it cites.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::json;
use veriqueue_model::{Check, Evidence, Finding, Severity, Span};
use veriqueue_text::Passage;

use crate::definition::{Begun, Definition, Subject};
use crate::material::{Material, Segment, lack_of_evidence, segments, sources};
use crate::plan::{CheckPlan, Conclusion};
use crate::prompt::wording;
use crate::ratings::{by_finding, conclude};
use crate::scored::{Citing, Scoring};
use crate::survey::survey;
use veriqueue_model::verdict::HOLDING_RISK;

const CITATIONS: Check = Check::named("citations");

/// Code, which cites nothing, or a pair of brackets with the address of a link if one follows.
static BRACKETS: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"(?s)```.*?```|`[^`\n]*`|[\[【]([^\[\]【】\n]{1,200})[\]】](?:\(([^()\s]+)\))?")
});
/// The words that may stand before a source's number or id.
static LEAD: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"^(?:\^|#|(?:source|src|ref|document|doc|passage|context|chunk|cite)s?[ :#_-]*)")
});
static RANGE: LazyLock<Regex> = LazyLock::new(|| regex(r"^([0-9]{1,2}) ?[-–] ?([0-9]{1,2})$"));
/// `2` or `kb-4471`, and not `sic` or `x`.
static ID: LazyLock<Regex> =
    LazyLock::new(|| regex(r"^[\w.:/#-]*[0-9][\w.:/#-]*$|^\w+[_.:/-]\w[\w.:/-]*$"));
/// How one source that holds several passages numbers them.
static NUMBERED: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"(?mi)^\s*(?:\[([^\[\]\n]{1,60})\]|(?:source|document|passage) ([0-9]+):)")
});

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

pub(super) fn definition() -> Definition {
    Definition {
        shape: Some(Check::GROUNDING),
        obstacle: lack_of_evidence,
        begin_scored: Some(begin_scored),
        ..Definition::new(CITATIONS, Some(wording!("citations", "grounding")), begin)
    }
}

fn begin(subject: Subject<'_>, room: usize) -> Begun<'_> {
    let room = Material::about(subject).room_left(room)?;
    let markers = markers(subject.text, &Names::of(subject.job.evidence()));
    let citing = by_cited_sources(segments(subject.text, room), &markers);
    let sources: HashMap<_, _> =
        sources(subject.job).into_iter().map(|it| (it.passage.index, it)).collect();
    let parts = citing
        .into_iter()
        .map(|(cited, segments)| (segments, cited.iter().map(|index| sources[index]).collect()));
    survey(subject, room, parts, move |judged| report(subject, &markers, conclude(judged)))
}

fn begin_scored(subject: Subject<'_>) -> Box<dyn CheckPlan + '_> {
    let markers = markers(subject.text, &Names::of(subject.job.evidence()));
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
    scoring
        .begin(move |findings| report(subject, &markers, conclude(by_finding(&segments, findings))))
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
        let within = std::iter::from_fn(|| rest.next_if(|marker| marker.span.start < end));
        let cited: BTreeSet<usize> = within.flat_map(|marker| marker.sources.clone()).collect();
        if !cited.is_empty() {
            citing.entry(cited).or_default().push(segment);
        }
    }
    citing
}

fn report(subject: Subject, markers: &[Marker], ratings: Conclusion) -> Conclusion {
    let unknown = || markers.iter().filter(|marker| marker.is_unknown);
    let unknown_source = |marker: &Marker| Finding {
        check: CITATIONS,
        judge: None,
        kind: "unknown_source".into(),
        severity: Severity::Major,
        risk: None,
        explanation: "The marker names a source that the text was not given.".into(),
        span: marker.span.clone(),
        against: None,
    };
    // The reader is sent to a source for something that it does not say, however small that is.
    let wrong_source = |finding: Finding| {
        let risk = finding.risk.map(|risk| risk.max(HOLDING_RISK));
        let severity = if risk.is_some_and(|risk| risk < subject.holding_risk) {
            Severity::Minor
        } else if finding.against.is_some() {
            finding.severity.max(Severity::Major)
        } else {
            Severity::Major
        };
        Finding { check: CITATIONS, kind: "wrong_source".into(), severity, risk, ..finding }
    };
    let mut findings: Vec<_> = unknown()
        .map(unknown_source)
        .chain(ratings.findings.into_iter().map(wrong_source))
        .collect();
    findings.sort_by_key(|finding| finding.span.start);
    let unknown: Vec<_> = unknown().map(|marker| &marker.span.text).collect();
    let result = json!({"markers": markers.len(), "unknown": unknown, "segments": ratings.result["segments"]});
    Conclusion { findings, result, ..ratings }
}

struct Marker {
    span: Span,
    /// Positions in the evidence.
    sources: Vec<usize>,
    is_unknown: bool,
}

fn markers(text: &str, names: &Names) -> Vec<Marker> {
    let (mut reached, mut start) = (0, 0);
    let marker = |found: regex::Captures| {
        let (whole, inside) = (found.get_match(), found.get(1)?.as_str().to_lowercase());
        let linked = found.get(2).and_then(|address| names.0.get(&address.as_str().to_lowercase()));
        let cited = linked.map_or_else(|| names.cited_by(&inside), |sources| vec![Some(sources)]);
        // The words of a link, such as a file's name, are no marker unless they are a number.
        let is_plain_link = found.get(2).is_some() && inside.parse::<u16>().is_err();
        let is_unknown = cited.contains(&None) && !is_plain_link;
        let sources: Vec<_> = cited.into_iter().flatten().flatten().copied().collect();
        start += text[reached..whole.start()].chars().count();
        reached = whole.start();
        let span = Passage { index: 0, start, text: whole.as_str() }.span();
        (is_unknown || !sources.is_empty()).then_some(Marker { span, sources, is_unknown })
    };
    BRACKETS.captures_iter(text).filter_map(marker).collect()
}

/// All that the sources can be called, in lower case. Parts of one document may share a name.
struct Names(HashMap<String, Vec<usize>>);

impl Names {
    fn of(evidence: &[Evidence]) -> Self {
        let mut names = HashMap::<_, Vec<_>>::new();
        // Nobody numbers the system prompt or the user's turns among the sources.
        let citable = || evidence.iter().enumerate().filter(|(_, it)| it.is_retrieved()).zip(1..);
        let with_text = || citable().filter(|((_, it), _)| !it.text.trim().is_empty());
        for ((index, Evidence { id, title, url, text, .. }), _) in with_text() {
            let labels = [id, title, url].into_iter().flatten().map(String::as_str);
            let numbered = NUMBERED.captures_iter(text).map(|found| found.extract::<1>().1[0]);
            for name in labels.chain(numbered) {
                names.entry(name.trim().to_lowercase()).or_default().push(index);
            }
        }
        // Where the sources are numbered from 0 or 1 already, a position could name the wrong one.
        if !["0", "1"].iter().any(|first| names.contains_key(*first)) {
            for ((index, _), place) in with_text() {
                names.entry(usize::to_string(&place)).or_insert(vec![index]);
            }
        }
        Self(names)
    }

    /// For each name within a pair of brackets, its sources, or `None` if it has none.
    fn cited_by(&self, inside: &str) -> Vec<Option<&Vec<usize>>> {
        if let Some(sources) = self.0.get(inside.trim()) {
            return vec![Some(sources)];
        }
        let mut cited = Vec::new();
        for part in inside.split([',', ';']).map(str::trim) {
            let name = LEAD.replace(part, "");
            let is_year = name.parse().is_ok_and(|number: u16| (1500..2100).contains(&number));
            if let Some(sources) = self.0.get(part).or(self.0.get(&*name)) {
                cited.push(Some(sources));
            } else if let Some((_, ends)) = RANGE.captures(&name).map(|found| found.extract()) {
                let [first, last] = ends.map(|end| end.parse::<u8>().unwrap_or_default());
                cited.extend((first..=last).map(|number| self.0.get(&number.to_string())));
            } else if ID.is_match(&name) && !is_year {
                cited.push(None);
            }
        }
        cited
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn read(text: &str, evidence: serde_json::Value) -> Vec<Marker> {
        let source = |source: &serde_json::Value| match source.as_str() {
            Some(text) => Evidence::document(text),
            None => serde_json::from_value(source.clone()).unwrap(),
        };
        markers(text, &Names::of(&Vec::from_iter(evidence.as_array().unwrap().iter().map(source))))
    }

    #[test]
    fn a_marker_names_a_source_by_position_id_title_or_address() {
        let named = json!([{"text": "a", "id": "KB-4471", "url": "https://x.example/a"}, {"text": "b", "title": "Fares, 2026"}, "c"]);
        let (numbered, joined) =
            (json!([{"text": "a", "id": "0"}, {"text": "b", "id": "1"}]), json!(["[1] a\n[2] b"]));
        let cases = [
            ("[2] [^3] 【1】 [Source 2] [doc3] [[1]]", &named, "1 2 0 1 2 0"),
            (
                "[kb-4471] [source: kb-4471] [Fares, 2026] [see](https://x.example/a)",
                &named,
                "0 0 1 0",
            ),
            ("[1, 3] [1-3] [1][2]", &named, "02 012 0 1"),
            ("[4] [0] [kb-4472] [kb-fares] [2, 9] [7](https://y.example)", &named, "? ? ? ? 1? ?"),
            ("[sic] [x] [ ] [1998] [a.pdf](https://y.example) `a[9]` ```\nb[9]\n```", &named, ""),
            ("[0] [1] [2]", &numbered, "0 1 ?"),
            ("[1] [2] [3]", &joined, "0 0 ?"),
            ("[1] [2] [3]", &json!([{"kind": "instructions", "text": "a"}, "b", "c"]), "1 2 ?"),
        ];
        for (text, evidence, expected) in cases {
            let show = |it: Marker| {
                String::from_iter(it.sources.iter().map(usize::to_string))
                    + if it.is_unknown { "?" } else { "" }
            };
            assert_eq!(
                Vec::from_iter(read(text, evidence.clone()).into_iter().map(show)).join(" "),
                expected,
                "{text}"
            );
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_markers_span_is_its_place_in_the_text(text in "[é🙂 `,(\\[\\]【】1-3-]{0,40}") {
            for Marker { span, .. } in read(&text, json!(["a", "b"])) {
                prop_assert_eq!(String::from_iter(text.chars().take(span.end).skip(span.start)), span.text);
            }
        }
    }
}
