//! Cuts a text at the edges of its findings, so that a template can mark them without any markup
//! being built from the text.

use std::collections::BTreeSet;

use veriqueue_model::{Finding, Job, Source, Span, worst_first};

use super::show::excerpt;

const CONTEXT_CHARS: usize = 70;
/// Each one costs a walk through its text, and nobody reads thousands.
const MAX_FINDINGS: usize = 200;

/// The findings that a page shows, the most severe first, each with its number from 1.
pub fn shown(findings: &[Finding]) -> Vec<(usize, &Finding)> {
    worst_first(findings).into_iter().take(MAX_FINDINGS).map(|(at, it)| (at + 1, it)).collect()
}

#[derive(Debug, PartialEq)]
pub struct Piece<'a> {
    pub text: &'a str,
    /// The worst severity that covers it, `against`, or nothing.
    pub class: &'static str,
    /// The numbers, from 1, of the findings whose span ends here.
    pub ends: Vec<usize>,
}

pub fn pieces<'a>(text: &'a str, findings: &[Finding]) -> Vec<Piece<'a>> {
    let numbered = shown(findings);
    let findings: Vec<_> = numbered.iter().map(|(_, finding)| finding).collect();
    let against = findings.iter().filter_map(|finding| finding.against.as_ref());
    let against: Vec<_> =
        against.filter(|it| it.source == Source::Text).map(|it| &it.span).collect();
    let spans = findings.iter().map(|finding| &finding.span).chain(against.iter().copied());
    let edges: BTreeSet<_> =
        spans.flat_map(|span| [span.start, span.end]).chain([usize::MAX]).collect();

    let (mut rest, mut start, mut pieces) = (text, 0, Vec::new());
    for end in edges.into_iter().filter(|&end| end > 0) {
        let (text, after) = split_at_char(rest, end - start);
        let covers = |span: &Span| span.start <= start && end <= span.end;
        let worst = findings.iter().filter(|it| covers(&it.span)).map(|it| it.severity).max();
        let plain = if against.iter().any(|span| covers(span)) { "against" } else { "" };
        let ends = numbered.iter().filter(|(_, it)| it.span.end == end).map(|(number, _)| *number);
        pieces.push(Piece {
            text,
            class: worst.map_or(plain, |it| it.as_str()),
            ends: ends.collect(),
        });
        (rest, start) = (after, end);
    }
    pieces
}

/// A quote with the words around it.
pub struct Passage {
    pub before: String,
    pub quote: String,
    pub after: String,
}

impl Passage {
    /// With no source, the quote stands alone.
    pub fn new(source: Option<&str>, span: &Span) -> Self {
        let Some(source) = source else {
            return Self { before: String::new(), quote: span.text.clone(), after: String::new() };
        };
        let (skipped, rest) = split_at_char(source, span.start.saturating_sub(CONTEXT_CHARS));
        let (before, rest) = split_at_char(rest, span.start.min(CONTEXT_CHARS));
        let (quote, rest) = split_at_char(rest, span.end - span.start);
        let (after, left) = split_at_char(rest, CONTEXT_CHARS);
        // Where the context is cut, a part of a word goes too.
        let before = match skipped {
            "" => before.into(),
            _ => format!("…{}", before.split_once(' ').map_or(before, |(_, whole)| whole)),
        };
        let after = match left {
            "" => after.into(),
            _ => format!("{}…", after.rsplit_once(' ').map_or(after, |(whole, _)| whole)),
        };
        Self { before, quote: quote.into(), after }
    }
}

/// What a finding's two sides say, and the heading of the second.
pub struct Sides {
    pub claim: Passage,
    pub conflict: Option<(String, Passage)>,
}

pub fn sides(job: Option<&Job>, finding: &Finding) -> Sides {
    let conflict = finding.against.as_ref().map(|against| {
        let name = job.and_then(|job| job.evidence().get(against.index)?.id.as_ref());
        let heading = match (against.source, name) {
            (Source::Text, _) => "The same text says".into(),
            (Source::History, _) => format!("Turn {} said", against.index),
            _ if against.origin.kind.is_some_and(|kind| !kind.is_document()) => {
                format!(
                    "Source {}, {}, says",
                    against.index,
                    excerpt(&against.origin.to_string(), 200)
                )
            }
            (Source::Evidence, Some(id)) => format!("The source {} says", excerpt(id, 60)),
            (Source::Evidence, None) => format!("Source {} says", against.index),
        };
        (heading, Passage::new(job.and_then(|job| against.source_text(job)), &against.span))
    });
    Sides { claim: Passage::new(job.map(|job| &*job.text), &finding.span), conflict }
}

fn split_at_char(text: &str, chars: usize) -> (&str, &str) {
    text.split_at(text.char_indices().nth(chars).map_or(text.len(), |(byte, _)| byte))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use veriqueue_model::{Check, Severity};

    use super::*;

    fn finding((start, length): (usize, usize)) -> Finding {
        let span = Span { start, end: start + length, text: String::new() };
        let (kind, explanation) = Default::default();
        Finding {
            check: Check::DRIFT,
            judge: None,
            kind,
            severity: Severity::Major,
            risk: None,
            explanation,
            span,
            against: None,
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
        })]

        #[test]
        fn the_pieces_are_the_text_and_just_the_spans_are_marked(
            text in "[aé😀<\n]{0,30}",
            spans in prop::collection::vec((0..30_usize, 1..10_usize), 0..4),
        ) {
            let findings: Vec<_> = spans.into_iter().map(finding).collect();
            let pieces = pieces(&text, &findings);
            let shown = pieces.iter().flat_map(|it| it.text.chars().map(|c| (c, it.class == "major")));
            let covered = |at| findings.iter().any(|it| (it.span.start..it.span.end).contains(&at));
            let expected = text.chars().enumerate().map(|(at, c)| (c, covered(at)));
            prop_assert_eq!(shown.collect::<Vec<_>>(), expected.collect::<Vec<_>>());
        }
    }
}
