//! Which records a clause of an agent's answer is about.

use veriqueue_model::SourceKind;

use super::actions::only_reads;
use super::evidence_reader::EvidenceReader;
use crate::lexicon::among;
use crate::sources::Sources;
use crate::text::grammar::{is_negated, tokens};
use crate::text::{Keys, Statement};
use crate::trace::ValueTrace;

const NEAREST: usize = 30;
const SENTENCES: usize = 2;
/// What the words of its subject count for, beside its own, in choosing a clause's row.
const SUBJECT_WEIGHT: f32 = 0.15;

/// A record that may be on the clause's subject.
pub struct Related {
    pub record: usize,
    /// The share of the clause's words that it has, each weighed by how rare it is.
    pub cover: f32,
    /// How many of them it has.
    pub shared: usize,
}

pub struct Relevance<'a> {
    reader: EvidenceReader<'a>,
    sources: &'a Sources<'a>,
    /// Those of the clause's keys that any source has.
    keys: Keys,
    /// The keys of what it stands under or goes on from.
    subject: Keys,
    /// The records that share any, nearest first. The user's words can contradict nothing.
    nearest: Vec<usize>,
}

impl<'a> Relevance<'a> {
    /// `sentence` is the statement that the clause is part of.
    pub fn new(reader: EvidenceReader<'a>, clause: &Statement, sentence: &Statement) -> Self {
        let sources = reader.sources;
        let mut keys = clause.said.keys();
        keys.retain(|key| sources.index.holds(key));
        let mut subject = &sentence.said.keys() | &sentence.neighbours;
        subject.extend(sentence.subject.iter().take(2).flat_map(|above| above.keys()));
        subject.retain(|key| sources.index.holds(key) && !keys.contains(key));
        let mut nearest = sources.nearest(&clause.keys(), NEAREST);
        nearest.extend(sources.nearest(&subject, NEAREST / 3));
        nearest.retain(|at| sources.kind(*at) != SourceKind::User);
        Self { reader, sources, keys, subject, nearest }
    }

    /// The row that fits the clause and its subject best, and another if it fits as well.
    pub fn rows(&self, traces: &[ValueTrace]) -> Vec<Related> {
        let sources = self.sources;
        let traced = self.reader.traced_records(traces);
        let is_row = |at: &usize| sources.is_row(*at);
        let mut rows: Vec<_> = self.nearest.iter().chain(&traced).copied().filter(is_row).collect();
        // Of two rows that fit alike, the later is more up to date.
        rows.sort_by(|a, b| b.cmp(a));
        rows.dedup();
        let fit = |row: usize| {
            let shared =
                |keys: &Keys| sources.index.weight(keys.intersection(sources.index.keys(row)));
            shared(&self.keys) + SUBJECT_WEIGHT * shared(&self.subject)
        };
        rows.sort_by(|a, b| fit(*b).total_cmp(&fit(*a)));
        let Some(&best) = rows.first() else { return Vec::new() };
        let is_equal = |row: &usize| {
            fit(*row) == fit(best) && sources.records[*row].source == sources.records[best].source
        };
        rows.into_iter().take_while(is_equal).take(2).map(|row| self.related(row)).collect()
    }

    /// The sentences that have the most of the clause's words.
    pub fn sentences(&self) -> Vec<Related> {
        let sources = self.sources;
        let is_sentence = |at: &usize| {
            // A heading is no rule.
            let is_rule = || {
                sources.children(*at).is_empty() && sources.records[*at].fields[0].value.size() > 2
            };
            sources.is_sentence(*at) && (sources.source(*at).is_retrieved() || is_rule())
        };
        let mut sentences: Vec<Related> = Vec::new();
        for at in self.nearest.iter().copied().filter(is_sentence) {
            if sentences.iter().all(|known| known.record != at) {
                sentences.push(self.related(at));
            }
        }
        sentences.retain(|sentence| sentence.shared > 0);
        sentences.sort_by(|a, b| b.cover.total_cmp(&a.cover));
        sentences.truncate(SENTENCES);
        sentences
    }

    pub fn related(&self, record: usize) -> Related {
        let index = &self.sources.index;
        let shared = &self.keys & index.keys(record);
        let cover = index.weight(&shared) / index.weight(&self.keys).max(0.01);
        Related { record, cover, shared: shared.len() }
    }

    /// Whether a later call may have changed what the record says.
    pub fn is_outdated(&self, record: usize) -> bool {
        let sources = self.sources;
        let changes =
            |call: &usize| !sources.has_failed(*call) && !only_reads(sources.source(*call));
        let last_change = sources.calls().iter().copied().rfind(changes);
        sources.kind(record) == SourceKind::ToolResult
            && last_change.is_some_and(|call| call > record)
    }

    /// Whether the clause names a field of the record that holds a yes, a no or another word.
    pub fn names_state(&self, record: usize) -> bool {
        let mut fields = self.sources.records[record].fields.iter();
        fields.any(|field| field.is_state() && !field.name.is_disjoint(&self.keys))
    }
}

/// After a call has failed, a clause that tells of an outcome is about that call, in whatever
/// words.
pub fn failed_call(sources: &Sources, clause: &Statement) -> Option<usize> {
    let call = *sources.calls().last().filter(|at| sources.has_failed(**at))?;
    let tells_outcome = |[auxiliary, verb]: &[String; 2]| {
        among("was were been", auxiliary) && (verb.ends_with("ed") || verb.starts_with("success"))
    };
    let text = &clause.said.text;
    (tokens(text).array_windows().any(tells_outcome) && !is_negated(text)).then_some(call)
}
