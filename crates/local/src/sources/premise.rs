//! Picks the few records that a statement is about.

use std::collections::BTreeSet;

use veriqueue_model::SourceKind;

use super::catalogue::Sources;
use crate::text::grammar::has_any;
use crate::text::{Keys, Statement};

/// How many of the nearest records are considered.
const SHORTLIST: usize = 40;
/// How many of them may fill a premise without adding any of the statement's words.
const FILLERS: usize = 6;

/// How many bytes of the sources a statement is read against. The model's time grows with them.
#[derive(Clone, Copy)]
pub struct PremiseSize {
    /// The most for records that hold the statement's words.
    pub covering: usize,
    /// The sentences around them fill the premise up to this.
    pub filled: usize,
}

/// Records as the model reads them, the most relevant first.
pub struct Premise {
    /// The position of each record, and its text.
    pub parts: Vec<(usize, String)>,
    pub is_foreign: bool,
}

impl Premise {
    /// The records as one text, in the order of their sources.
    pub fn text(&self) -> String {
        let in_order: BTreeSet<_> = self.parts.iter().collect();
        let mut texts: Vec<_> = in_order.into_iter().map(|(_, text)| text.as_str()).collect();
        texts.dedup();
        texts.join(" ")
    }

    fn bytes(&self) -> usize {
        self.parts.iter().map(|(_, text)| text.len()).sum()
    }

    fn has(&self, record: usize) -> bool {
        self.parts.iter().any(|(at, _)| *at == record)
    }
}

impl Sources<'_> {
    /// `known` are the records in which code has found the statement's values, or other ones.
    pub fn premise(&self, statement: &Statement, known: &[usize], size: PremiseSize) -> Premise {
        let mut premise = Premise { parts: Vec::new(), is_foreign: false };
        // The statement's keys that no record of the premise has yet.
        let mut wanted = statement.keys();
        let shortlist = self.nearest(&wanted, SHORTLIST);

        let named = if known.is_empty() { self.row_of_subject(statement, &wanted) } else { None };
        for &record in known.iter().chain(&named) {
            if self.add_if_it_fits(&mut premise, record, statement, size.covering) {
                wanted.retain(|key| !self.index.keys(record).contains(key));
            }
        }
        // The user's words come last, and only for what no other source speaks of.
        let (mut of_user, others): (Vec<usize>, Vec<usize>) =
            shortlist.iter().partition(|at| self.kind(**at) == SourceKind::User);
        if !statement.is_personal() {
            of_user.clear();
        }
        for mut candidates in [others, of_user] {
            while let Some(best) = self.most_useful(&candidates, &wanted) {
                candidates.retain(|at| *at != best);
                if !self.is_second_row(best, &premise, statement)
                    && self.add_if_it_fits(&mut premise, best, statement, size.covering)
                {
                    wanted.retain(|key| !self.index.keys(best).contains(key));
                }
            }
        }
        for record in self.fillers(&premise, &shortlist) {
            self.add_if_it_fits(&mut premise, record, statement, size.filled);
        }
        premise
    }

    /// Says whether the record was added. The first always fits.
    fn add_if_it_fits(
        &self,
        premise: &mut Premise,
        record: usize,
        statement: &Statement,
        most_bytes: usize,
    ) -> bool {
        let text = self.written(record, statement);
        let fits = premise.parts.is_empty() || premise.bytes() + text.len() <= most_bytes;
        if !fits || text.is_empty() || premise.has(record) {
            return false;
        }
        premise.is_foreign |= self.records[record].is_foreign();
        premise.parts.push((record, text));
        true
    }

    /// A cell or a short answer is about the row that its subject names, whatever row has its
    /// words.
    fn row_of_subject(&self, statement: &Statement, wanted: &Keys) -> Option<usize> {
        let subject: Keys = if statement.is_fragment {
            statement.context().flat_map(|above| above.keys()).chain(statement.label()).collect()
        } else {
            Keys::clone(&statement.neighbours)
        };
        let row = *self.nearest(&subject, 1).first()?;
        (self.has_siblings(row) && !self.index.keys(row).is_disjoint(wanted)).then_some(row)
    }

    /// The record that adds the most of the wanted keys. A short one wins over a long one that adds
    /// as much.
    fn most_useful(&self, candidates: &[usize], wanted: &Keys) -> Option<usize> {
        let gain = |at: usize| {
            // Only a part of a long row is written out.
            let most_bytes = if self.is_sentence(at) { 500 } else { 150 };
            let bytes = self.records[at].bytes.len().clamp(20, most_bytes);
            self.index.weight(wanted.intersection(self.index.keys(at))) / (bytes as f32).powf(0.25)
        };
        let gains =
            candidates.iter().rev().map(|at| (*at, gain(*at))).filter(|(_, gain)| *gain > 0.0);
        gains.max_by(|(_, a), (_, b)| a.total_cmp(b)).map(|(at, _)| at)
    }

    /// The model mixes up the rows of a table, so it sees two only if the statement may speak of
    /// two.
    fn is_second_row(&self, record: usize, premise: &Premise, statement: &Statement) -> bool {
        let own = &self.records[record];
        let is_sibling = |(at, _): &(usize, String)| {
            let other = &self.records[*at];
            self.is_row(*at) && other.parent == own.parent && other.title == own.title
        };
        self.is_row(record)
            && premise.parts.iter().any(is_sibling)
            && !has_any(&statement.said.text, "and but or while whereas than both")
    }

    /// The neighbours of the best sentence, the next nearest, the other neighbours, and the opening
    /// of the sources, which is where a subject is named.
    fn fillers(&self, premise: &Premise, shortlist: &[usize]) -> Vec<usize> {
        let picked: Vec<_> = premise.parts.iter().map(|(at, _)| *at).collect();
        let is_retrieved =
            |at: &usize| self.source(*at).is_retrieved() && !self.source(*at).replaced;
        if picked.first().is_some_and(|best| !self.is_sentence(*best)) {
            return Vec::new();
        }
        let around = |at: &usize| {
            let source = self.records[*at].source;
            let is_of_same_source = move |beside: &usize| {
                self.records.get(*beside).is_some_and(|record| record.source == source)
            };
            [at.saturating_sub(1), at + 1].into_iter().filter(is_of_same_source)
        };
        let mut extras: Vec<_> = picked.iter().take(1).flat_map(around).collect();
        extras.extend(shortlist.iter().take(FILLERS).filter(|at| is_retrieved(at)));
        extras.extend(picked.iter().flat_map(around));
        extras.extend((0..self.records.len().min(SHORTLIST)).filter(is_retrieved));
        extras.retain(|at| self.is_sentence(*at) || picked.is_empty());
        extras
    }
}
