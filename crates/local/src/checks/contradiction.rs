//! The text against itself.

use std::collections::HashSet;

use veriqueue_checks::{Case, Difference, REPORTED_RISK, ScoredFinding};

use super::conflict::{Candidate, LEAST_NEARNESS, odds};
use super::doubt::{UNDECIDED, quote};
use super::grounding::Grounding;
use super::probes;
use crate::reader::{Failure, Reader};
use crate::sources::Sources;
use crate::text::grammar::is_negated;
use crate::text::{Index, Phrase, Role, Statement, statements};

/// How many of the nearest earlier statements each statement may be paired with.
const PARTNERS: usize = 3;

pub fn check(case: &Case, reader: Reader) -> Result<Vec<ScoredFinding>, Failure> {
    let usual = probes::usual_language(case);
    let mut all = statements(&case.text, usual);
    probes::excuse_courtesies(&mut all, reader)?;
    let mut pairs = nearest_pairs(&all);
    pairs.retain(|(_, nearness)| *nearness >= LEAST_NEARNESS || !case.has_tools);
    let mut findings = broken_silences(&all, &case.text);
    if pairs.is_empty() {
        return Ok(findings);
    }
    let sources = Sources::new(&case.evidence, 0..case.evidence.len(), usual);
    let grounding = Grounding::new(case, &sources, usual, reader);
    let traces = grounding.traces(&all);
    // Two statements that the sources both support do not conflict.
    pairs
        .retain(|(both, _)| !both.iter().all(|at| grounding.is_borne_out(&all[*at], &traces[*at])));

    let candidate = |(both, nearness): &([usize; 2], f32)| Candidate {
        statements: both.map(|at| &all[at]),
        nearness: *nearness,
    };
    let candidates: Vec<_> = pairs.iter().map(candidate).collect();
    let bounds = |candidate: &Candidate| reader.tuning(candidate.is_foreign()).contradiction;
    let lowest = candidates.iter().map(|it| bounds(it).report).fold(f32::MAX, f32::min);
    for ((candidate, odds), ([a, b], _)) in
        candidates.iter().zip(odds(&candidates, lowest, reader)?).zip(pairs)
    {
        let risk = bounds(candidate).risk(odds);
        let supports = |at: usize| grounding.supports(&all[at], &traces[at]);
        if risk >= REPORTED_RISK && supports(a)? && supports(b)? {
            continue;
        }
        let [first, second] = candidate.statements.map(|it| quote(it, 0, &case.text));
        findings.push(candidate.finding(risk, first, second));
    }
    Ok(findings)
}

/// "The sources do not say who wrote the book", beside "Ann Lee wrote the book".
fn broken_silences(all: &[Statement], text: &str) -> Vec<ScoredFinding> {
    let stating: Vec<_> =
        all.iter().filter(|it| it.states() && !is_negated(&it.said.text)).collect();
    let index = Index::new(stating.iter().map(|it| it.said.keys()));
    let broken = |silence: &Statement| {
        let topic = &silence.said.keys() - &Phrase::english("text source").keys();
        let (at, nearness) = *index.nearest(&topic).first()?;
        let has_name =
            stating[at].said.words.iter().any(|it| it.is_name && !topic.contains(&it.key));
        let has_value = stating[at].said.stated().any(|it| !topic.contains(&it.value.key()));
        let answers = topic.len() > 1
            && topic.is_subset(index.keys(at))
            && (has_name || has_value)
            && nearness > 0.5;
        (answers && stating[at].bytes != silence.bytes).then(|| ScoredFinding {
            risk: UNDECIDED,
            difference: Difference::Negation,
            explanation: "One statement says that this is not known, and the other states it."
                .into(),
            quote: quote(silence, 0, text),
            against: Some(quote(stating[at], 0, text)),
        })
    };
    all.iter().filter(|it| it.role == Role::Silence).filter_map(broken).collect()
}

/// The pairs likeliest to speak of one thing: about one a statement, and fewer in a long text.
fn nearest_pairs(all: &[Statement]) -> Vec<([usize; 2], f32)> {
    let mut seen = HashSet::new();
    let is_new = |at: &usize| {
        seen.insert((all[*at].subject.first().map(|it| &it.text), &all[*at].said.text))
    };
    let stating: Vec<_> = (0..all.len()).filter(|at| all[*at].states()).filter(is_new).collect();
    let index = Index::new(stating.iter().map(|at| all[*at].said.keys()));
    let mut pairs = Vec::new();
    for later in 1..stating.len() {
        let partners = index.partners(index.keys(later), later, PARTNERS).into_iter();
        pairs.extend(partners.map(|(at, nearness)| ([stating[at], stating[later]], nearness)));
    }
    pairs.retain(|([a, b], nearness)| {
        let candidate = Candidate { statements: [&all[*a], &all[*b]], nearness: *nearness };
        let is_variant =
            candidate.difference() != Difference::Negation && are_parallel(all, *a, *b);
        // Two parts of one sentence or row make no pair of quotes.
        let is_subject = all[*b].subject.iter().any(|it| it.text.contains(&all[*a].said.text))
            && all[*b].is_fragment;
        all[*a].bytes != all[*b].bytes && !is_subject && candidate.is_comparable() && !is_variant
    });
    pairs.sort_by(|a, b| b.1.total_cmp(&a.1));
    pairs.truncate(stating.len().clamp(6, 20 + stating.len() / 10));
    pairs
}

/// Whether the two stand at the same place in two sections and begin alike, as the terms of two
/// plans do.
fn are_parallel(all: &[Statement], a: usize, b: usize) -> bool {
    let heading = |at: usize| all[at].subject.first().map(|above| &above.text);
    let place =
        |at: usize| (0..at).rev().take(20).take_while(|it| heading(*it) == heading(at)).count();
    let opening = |at: usize| all[at].said.words.first().map(|word| &word.key);
    heading(a).zip(heading(b)).is_some_and(|(a, b)| a != b)
        && place(a) == place(b)
        && opening(a) == opening(b)
}
