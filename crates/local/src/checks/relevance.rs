//! Which records a clause of an agent's answer is about. The model finds conflict between any two
//! texts on different matters, so it is shown only records that have enough of the clause's words.

use veriqueue_core::SourceKind;

use super::reading::Reading;
use crate::lexicon::among;
use crate::sources::{Field, Form, Sources};
use crate::text::grammar::{is_negated, tokens};
use crate::text::{Keys, Statement};
use crate::trace::{Origin, Trace};
use crate::values::Dimension;

const NEAREST: usize = 30;
/// The share of what a clause speaks of that a record must have.
const LEAST_COVER: f32 = 0.55;
/// How many of its words a row or a retrieved sentence must have, and how many an instruction.
const LEAST_SHARED: usize = 2;
const LEAST_SHARED_WITH_RULE: usize = 3;
const SENTENCES: usize = 2;

pub struct Relevance<'a> {
    reading: Reading<'a>,
    sources: &'a Sources<'a>,
    clause: &'a Statement,
    /// Those of the clause's keys that any source has.
    keys: Keys,
    /// The records that share any, nearest first. The user's words can contradict nothing.
    pub nearest: Vec<usize>,
}

impl<'a> Relevance<'a> {
    pub fn new(reading: Reading<'a>, clause: &'a Statement) -> Self {
        let sources = reading.sources;
        let mut keys = clause.said.keys();
        keys.retain(|key| sources.index.holds(key));
        let mut nearest = sources.nearest(&clause.keys(), NEAREST);
        nearest.retain(|at| sources.kind(*at) != SourceKind::User);
        Self { reading, sources, clause, keys, nearest }
    }

    /// The records that could contradict the clause: results first, then sentences.
    pub fn records(&self, traces: &[Trace]) -> Vec<usize> {
        // The model cannot add, so it would set a result against its own parts.
        if traces.iter().any(|trace| trace.origin == Origin::Derived) {
            return Vec::new();
        }
        let mut records = Vec::from_iter(failed_call(self.sources, self.clause));
        records.extend(self.row(traces));
        records.extend(self.nearest.iter().filter(|at| self.is_its_sentence(**at)).take(SENTENCES));
        let is_bare = |trace: &&Trace| {
            let amount = trace.mention.value.amount();
            amount.is_some_and(|it| it.is_small() && it.dimension() == Dimension::Bare)
        };
        for due in traces.iter().filter(|it| !is_bare(it)).filter_map(|it| it.origin.due()) {
            if !records.contains(&due.record) {
                records.push(due.record);
            }
        }
        records
    }

    fn row(&self, traces: &[Trace]) -> Option<usize> {
        // Its values tell which row it is about, and of two the later is the truer.
        let traced = self.reading.traced_records(traces).into_iter().max();
        let is_row = |at: &usize| self.sources.records[*at].form != Form::Sentence;
        let rows = self.nearest.iter().copied().filter(is_row);
        let rows = rows.filter(|row| traced.is_none_or(|traced| traced == *row));
        let row = rows.rev().max_by(|a, b| self.cover(*a).total_cmp(&self.cover(*b)))?;

        let absent = self.reading.absent(self.clause);
        let has_other_name = absent.iter().any(|word| word.is_name);
        let is_at_odds = |field: &Field| {
            let is_named = !field.name.is_empty() && field.name.is_subset(&self.keys);
            is_named && (field.is_denial() || has_other_name && !field.is_code())
        };
        let is_about_it = self.shared(row).len() >= LEAST_SHARED
            || self.sources.records[row].fields.iter().any(is_at_odds);
        let is_read = is_about_it && self.cover(row) >= LEAST_COVER && self.clause.needs_support();
        (is_read && !self.denies_other()).then_some(row)
    }

    fn is_its_sentence(&self, at: usize) -> bool {
        let record = &self.sources.records[at];
        if record.form != Form::Sentence || self.cover(at) < LEAST_COVER {
            return false;
        }
        let shared = self.shared(at).len();
        let size = record.fields[0].value.size();
        if self.sources.source(at).is_retrieved() {
            return shared >= LEAST_SHARED && 4 * shared >= size;
        }
        // A heading is no rule, and a field tells of one case and not of the rule.
        let is_rule =
            size >= LEAST_SHARED_WITH_RULE && !self.clause.is_fragment && !self.denies_other();
        is_rule && shared >= LEAST_SHARED_WITH_RULE && 4 * shared >= size
    }

    /// No record can gainsay the denial of something that none of them speaks of.
    fn denies_other(&self) -> bool {
        is_negated(&self.clause.said.text) && !self.reading.absent(self.clause).is_empty()
    }

    pub fn shared(&self, record: usize) -> Keys {
        &self.keys & self.sources.index.keys(record)
    }

    fn cover(&self, record: usize) -> f32 {
        let index = &self.sources.index;
        index.weight(&self.shared(record)) / index.weight(&self.keys).max(0.01)
    }
}

/// After a call has failed, a clause that tells of an outcome is about that call, in whatever words.
pub fn failed_call(sources: &Sources, clause: &Statement) -> Option<usize> {
    let call = *sources.calls().last().filter(|at| sources.has_failed(**at))?;
    let tells_outcome = |[helper, verb]: &[String; 2]| {
        among("was were been", helper) && (verb.ends_with("ed") || verb.starts_with("success"))
    };
    let text = &clause.said.text;
    (tokens(text).array_windows().any(tells_outcome) && !is_negated(text)).then_some(call)
}
