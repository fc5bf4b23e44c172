//! What a writer had at hand for one figure: the answer's other values, and the sources' facts.

use std::collections::BTreeMap;

use veriqueue_model::SourceKind;

use super::figure::Figure;
use crate::sources::{Fact, Sources};
use crate::text::Statement;
use crate::text::grammar::has_any;

/// How many of the answer's values on either side a value may be worked out from.
const REACH: usize = 30;
const MOST_FACTS: usize = 96;
/// How many of the latest records and of the first rules are at hand, whatever the statement is
/// about.
const ALWAYS_AT_HAND: usize = 24;

// The weight of a record, where a value in the statement itself has 1.
const NEAREST: f64 = 0.5;
const OF_ANOTHER_FIGURE: f64 = 0.27;
const LATEST: f64 = 0.1;
const RULE: f64 = 0.025;

/// The figure `at`, among the others of its answer.
pub struct Surroundings<'a> {
    pub statements: &'a [Statement],
    pub sources: &'a Sources<'a>,
    /// The facts that the writer may have used, each with its weight, the heaviest first.
    pub facts: Vec<(Fact, f64)>,
    figures: &'a [Figure<'a>],
    at: usize,
}

impl<'a> Surroundings<'a> {
    pub fn new(
        statements: &'a [Statement],
        sources: &'a Sources<'a>,
        figures: &'a [Figure<'a>],
        at: usize,
    ) -> Self {
        let mut around = Self { statements, sources, facts: Vec::new(), figures, at };
        let facts_of = |(record, weight)| sources.facts_in(record).map(move |fact| (fact, weight));
        around.facts = around.records().into_iter().flat_map(facts_of).take(MOST_FACTS).collect();
        around
    }

    pub fn figure(&self) -> &'a Figure<'a> {
        &self.figures[self.at]
    }

    pub fn statement(&self) -> &'a Statement {
        &self.statements[self.figure().statement]
    }

    pub fn says_any(&self, words: &str) -> bool {
        has_any(&self.statement().said.text, words)
    }

    /// The answer's other values that are known to be right, in its order.
    pub fn sound(&self) -> impl Iterator<Item = &'a Figure<'a>> + use<'a> {
        self.sound_before().chain(self.sound_after())
    }

    pub fn sound_before(&self) -> impl Iterator<Item = &'a Figure<'a>> + use<'a> {
        let before = &self.figures[self.at.saturating_sub(REACH)..self.at];
        before.iter().filter(|figure| figure.origin.is_sound())
    }

    pub fn sound_after(&self) -> impl Iterator<Item = &'a Figure<'a>> + use<'a> {
        let after = self.figures[self.at + 1..].iter().take(REACH);
        after.filter(|figure| figure.origin.is_sound())
    }

    /// How many statements away the other figure is.
    pub fn distance(&self, other: &Figure) -> usize {
        other.statement.abs_diff(self.figure().statement)
    }

    pub fn weight_of(&self, other: &Figure) -> f64 {
        1.0 / (1.0 + 1.3 * self.distance(other) as f64)
    }

    /// The records at hand with their weights: the heaviest first, and of equals the latest.
    fn records(&self) -> Vec<(usize, f64)> {
        let sources = self.sources;
        let mut weights: BTreeMap<usize, f64> = BTreeMap::new();
        let mut add = |record: usize, weight: f64| {
            let known = weights.entry(record).or_default();
            *known = known.max(weight);
        };
        for figure in self.sound() {
            if let Some(place) = figure.origin.place() {
                add(place.record, OF_ANOTHER_FIGURE * self.weight_of(figure));
            }
        }
        for (rank, record) in self.figure().lookup.nearest.iter().enumerate() {
            add(*record, NEAREST / (1.0 + rank as f64 / 2.0));
        }
        let all = 0..sources.records.len();
        for record in all.clone().rev().take(ALWAYS_AT_HAND) {
            let is_of_conversation =
                matches!(sources.kind(record), SourceKind::ToolResult | SourceKind::User);
            if is_of_conversation && !sources.source(record).replaced {
                add(record, LATEST);
            }
        }
        for record in all.take(ALWAYS_AT_HAND) {
            if sources.kind(record) == SourceKind::Instructions {
                add(record, RULE);
            }
        }
        let mut records: Vec<_> = weights.into_iter().rev().collect();
        records.sort_by(|(_, a), (_, b)| b.total_cmp(a));
        records
    }
}
