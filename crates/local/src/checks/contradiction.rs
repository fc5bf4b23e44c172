//! The text against itself.

use std::collections::HashSet;

use veriqueue_checks::{Case, Difference, REPORTED_RISK, ScoredFinding};

use super::conflict::{Candidate, LEAST_NEARNESS, odds};
use super::doubt::{UNDECIDED, quote};
use super::grounding::Grounding;
use super::probes;
use crate::classifier::{AssessError, Classifier};
use crate::sources::Sources;
use crate::text::grammar::is_negated;
use crate::text::{Index, Phrase, Role, Statement, statements};

/// How many of the nearest earlier statements each statement may be paired with.
const PARTNERS: usize = 3;
/// A statement's place in its section is counted up to this.
const MOST_PLACES: usize = 20;

/// The positions of two statements, and how much of their words they share.
struct NearPair {
    earlier: usize,
    later: usize,
    nearness: f32,
}

impl NearPair {
    fn candidate<'a>(&self, all: &'a [Statement]) -> Candidate<'a> {
        Candidate { statements: [&all[self.earlier], &all[self.later]], nearness: self.nearness }
    }
}

pub fn check(case: &Case, classifier: Classifier) -> Result<Vec<ScoredFinding>, AssessError> {
    let usual = probes::usual_language(case);
    let mut all = statements(&case.text, usual);
    probes::excuse_courtesies(&mut all, classifier)?;
    let mut pairs = nearest_pairs(&all);
    pairs.retain(|pair| pair.nearness >= LEAST_NEARNESS || !case.has_tools);
    let mut findings = broken_silences(&all, &case.text);
    if pairs.is_empty() {
        return Ok(findings);
    }
    let sources = Sources::new(&case.evidence, 0..case.evidence.len(), usual);
    let grounding = Grounding::new(case, &sources, usual, classifier);
    let traces = grounding.traces(&all);
    // Two statements that the sources both support do not conflict.
    let is_confirmed = |at: usize| grounding.is_confirmed_by_code(&all[at], &traces[at]);
    pairs.retain(|pair| !(is_confirmed(pair.earlier) && is_confirmed(pair.later)));

    let candidates: Vec<_> = pairs.iter().map(|pair| pair.candidate(&all)).collect();
    let bounds = |candidate: &Candidate| classifier.tuning(candidate.is_foreign()).contradiction;
    let lowest = candidates.iter().map(|it| bounds(it).report).fold(f32::MAX, f32::min);
    for (pair, odds) in pairs.iter().zip(odds(&candidates, lowest, classifier)?) {
        let candidate = &pair.candidate(&all);
        let risk = bounds(candidate).risk(odds);
        let supports = |at: usize| grounding.supports(&all[at], &traces[at]);
        if risk >= REPORTED_RISK && supports(pair.earlier)? && supports(pair.later)? {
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
    let mut findings = Vec::new();
    for silence in all.iter().filter(|statement| statement.role == Role::Silence) {
        let topic = &silence.said.keys() - &Phrase::english("text source").keys();
        let Some(&(at, nearness)) = index.nearest(&topic).first() else { continue };
        let nearest = stating[at];
        let is_on_topic = topic.len() > 1 && topic.is_subset(index.keys(at)) && nearness > 0.5;
        let adds_name = nearest.said.names().any(|name| !topic.contains(&name.key));
        let adds_value = nearest.said.stated().any(|it| !topic.contains(&it.value.key()));
        if is_on_topic && (adds_name || adds_value) && nearest.bytes != silence.bytes {
            findings.push(ScoredFinding {
                risk: UNDECIDED,
                difference: Difference::Negation,
                explanation: "One statement says that this is not known, and the other states it."
                    .into(),
                quote: quote(silence, 0, text),
                against: Some(quote(nearest, 0, text)),
            });
        }
    }
    findings
}

/// The pairs likeliest to speak of one thing: about one a statement, and fewer in a long text.
fn nearest_pairs(all: &[Statement]) -> Vec<NearPair> {
    let mut seen = HashSet::new();
    let is_new = |at: &usize| seen.insert((heading(&all[*at]), &all[*at].said.text));
    let stating: Vec<_> = (0..all.len()).filter(|at| all[*at].states()).filter(is_new).collect();
    let index = Index::new(stating.iter().map(|at| all[*at].said.keys()));
    let mut pairs = Vec::new();
    for later in 1..stating.len() {
        for (earlier, nearness) in index.partners(index.keys(later), later, PARTNERS) {
            pairs.push(NearPair { earlier: stating[earlier], later: stating[later], nearness });
        }
    }
    pairs.retain(|pair| may_conflict(pair, all));
    pairs.sort_by(|a, b| b.nearness.total_cmp(&a.nearness));
    pairs.truncate(stating.len().clamp(6, 20 + stating.len() / 10));
    pairs
}

fn may_conflict(pair: &NearPair, all: &[Statement]) -> bool {
    let candidate = pair.candidate(all);
    let [earlier, later] = candidate.statements;
    // Two parts of one sentence or row would have one and the same quote.
    if earlier.bytes == later.bytes {
        return false;
    }
    let is_its_subject = later.is_fragment
        && later.subject.iter().any(|above| above.text.contains(&earlier.said.text));
    let is_variant = candidate.difference() != Difference::Negation
        && are_parallel(all, pair.earlier, pair.later);
    !is_its_subject && !is_variant && candidate.is_comparable()
}

/// Whether the two stand at the same place in two sections and begin alike, as the terms of two
/// plans do.
fn are_parallel(all: &[Statement], a: usize, b: usize) -> bool {
    let place = |at: usize| {
        let before = all[..at].iter().rev().take(MOST_PLACES);
        before.take_while(|other| heading(other) == heading(&all[at])).count()
    };
    let opening = |at: usize| all[at].said.words.first().map(|word| &word.key);
    let (Some(above_a), Some(above_b)) = (heading(&all[a]), heading(&all[b])) else { return false };
    above_a != above_b && place(a) == place(b) && opening(a) == opening(b)
}

fn heading(statement: &Statement) -> Option<&str> {
    statement.subject.first().map(|above| above.text.as_str())
}
