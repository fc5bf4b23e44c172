//! Cuts a text at the edges of its findings, so that a template can mark them without any markup
//! being built from the text.

use std::collections::BTreeSet;

use veriqueue_model::{Against, Finding, Job, Source, Span, worst_first};

use super::show::excerpt;

const CONTEXT_CHARS: usize = 70;
// How much of a source's origin or id a heading shows.
const ORIGIN_CHARS: usize = 200;
const ID_CHARS: usize = 60;
/// Each one costs a walk through its text, and nobody reads thousands.
const MAX_FINDINGS: usize = 200;

/// The findings that a page shows, the most severe first, each with its number from 1.
pub fn shown(findings: &[Finding]) -> Vec<(usize, &Finding)> {
    let worst = worst_first(findings).into_iter().take(MAX_FINDINGS);
    worst.map(|(index, finding)| (index + 1, finding)).collect()
}

#[derive(Debug, PartialEq)]
pub struct MarkedPiece<'a> {
    pub text: &'a str,
    /// The worst severity that covers it, `against`, or nothing.
    pub class: &'static str,
    /// The numbers, from 1, of the findings whose span ends here.
    pub ends: Vec<usize>,
}

pub fn pieces<'a>(text: &'a str, findings: &[Finding]) -> Vec<MarkedPiece<'a>> {
    let numbered = shown(findings);
    // The parts of this same text that the findings conflict with.
    let mut conflicts = Vec::new();
    // The last edge takes in the rest of the text.
    let mut edges = BTreeSet::from([usize::MAX]);
    for (_, finding) in &numbered {
        edges.extend([finding.span.start, finding.span.end]);
        if let Some(against) = &finding.against
            && against.source == Source::Text
        {
            edges.extend([against.span.start, against.span.end]);
            conflicts.push(&against.span);
        }
    }
    edges.remove(&0);

    let mut pieces = Vec::new();
    let mut rest = text;
    let mut start = 0;
    for end in edges {
        let (piece, after) = split_at_char(rest, end - start);
        let covers = |span: &Span| span.start <= start && end <= span.end;
        let covering = numbered.iter().filter(|(_, finding)| covers(&finding.span));
        let class = match covering.map(|(_, finding)| finding.severity).max() {
            Some(worst) => worst.as_str(),
            None if conflicts.iter().any(|span| covers(span)) => "against",
            None => "",
        };
        let ending = numbered.iter().filter(|(_, finding)| finding.span.end == end);
        let ends = ending.map(|(number, _)| *number).collect();
        pieces.push(MarkedPiece { text: piece, class, ends });
        rest = after;
        start = end;
    }
    pieces
}

/// A quote with the words around it.
pub struct QuoteInContext {
    pub before: String,
    pub quote: String,
    pub after: String,
}

impl QuoteInContext {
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
    pub claim: QuoteInContext,
    pub conflict: Option<(String, QuoteInContext)>,
}

pub fn sides(job: Option<&Job>, finding: &Finding) -> Sides {
    let conflict = finding.against.as_ref().map(|against| {
        let source = job.and_then(|job| against.source_text(job));
        (conflict_heading(job, against), QuoteInContext::new(source, &against.span))
    });
    Sides { claim: QuoteInContext::new(job.map(|job| &*job.text), &finding.span), conflict }
}

fn conflict_heading(job: Option<&Job>, against: &Against) -> String {
    let index = against.index;
    match against.source {
        Source::Text => "The same text says".into(),
        Source::History => format!("Turn {index} said"),
        Source::Evidence if against.origin.kind.is_some_and(|kind| !kind.is_document()) => {
            format!("Source {index}, {}, says", excerpt(&against.origin.to_string(), ORIGIN_CHARS))
        }
        Source::Evidence => match job.and_then(|job| job.evidence().get(index)?.id.as_ref()) {
            Some(id) => format!("The source {} says", excerpt(id, ID_CHARS)),
            None => format!("Source {index} says"),
        },
    }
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
        Finding {
            check: Check::DRIFT,
            judge: None,
            kind: String::new(),
            severity: Severity::Major,
            risk: None,
            explanation: String::new(),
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
            let shown = pieces.iter().flat_map(|piece| piece.text.chars().map(|c| (c, piece.class == "major")));
            let covered = |at| findings.iter().any(|finding| (finding.span.start..finding.span.end).contains(&at));
            let expected = text.chars().enumerate().map(|(at, c)| (c, covered(at)));
            prop_assert_eq!(shown.collect::<Vec<_>>(), expected.collect::<Vec<_>>());
        }
    }
}
