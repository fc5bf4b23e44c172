//! Picks the few records that a statement is about.

use std::collections::BTreeSet;

use veriqueue_model::SourceKind;

use super::catalogue::Sources;
use super::record::Form;
use crate::text::grammar::has_any;
use crate::text::{Keys, Statement};

/// How many of the nearest records are considered.
const SHORTLIST: usize = 40;

/// How many bytes of the sources a statement is read against. Time goes with length.
#[derive(Clone, Copy)]
pub struct Look {
    /// The most for records that hold the statement's words.
    pub covering: usize,
    /// The sentences around them fill the premise up to this.
    pub filled: usize,
}

/// Records as the model reads them, the most telling first.
pub struct Premise {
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
    pub fn premise(&self, statement: &Statement, known: &[usize], look: Look) -> Premise {
        let mut premise = Premise { parts: Vec::new(), is_foreign: false };
        let mut wanted = statement.keys();
        let shortlist = self.nearest(&wanted, SHORTLIST);
        let add = |premise: &mut Premise, record: usize, room: usize| {
            let text = self.written(record, statement);
            let fits = premise.parts.is_empty() || premise.bytes() + text.len() <= room;
            let is_added = fits && !text.is_empty() && !premise.has(record);
            if is_added {
                premise.is_foreign |= self.records[record].is_foreign();
                premise.parts.push((record, text));
            }
            is_added
        };
        // A cell or a short answer is about the row that its subject names, whatever row has its words.
        let subject: Keys =
            statement.context().flat_map(|it| it.keys()).chain(statement.label()).collect();
        let subject =
            if statement.is_fragment { subject } else { Keys::clone(&statement.neighbours) };
        let named = self.nearest(&subject, 1).into_iter().filter(|at| {
            self.records[*at].form == Form::Fields
                && self.siblings(*at).nth(1).is_some()
                && !self.index.keys(*at).is_disjoint(&wanted)
        });
        let named: Vec<_> = named.filter(|_| known.is_empty()).collect();
        for &record in known.iter().chain(&named) {
            if add(&mut premise, record, look.covering) {
                wanted.retain(|key| !self.index.keys(record).contains(key));
            }
        }
        // The user's words come last, and only for what no other source speaks of.
        let (of_user, mut others): (Vec<_>, Vec<_>) =
            shortlist.iter().partition(|at| self.kind(**at) == SourceKind::User);
        let mut of_user = if statement.is_personal() { of_user } else { Vec::new() };
        for candidates in [&mut others, &mut of_user] {
            while let Some(best) = self.most_telling(candidates, &wanted) {
                candidates.retain(|at| *at != best);
                if !self.is_rival(best, &premise, statement)
                    && add(&mut premise, best, look.covering)
                {
                    wanted.retain(|key| !self.index.keys(best).contains(key));
                }
            }
        }
        for record in self.surroundings(&premise, &shortlist) {
            add(&mut premise, record, look.filled);
        }
        premise
    }

    /// A short record wins over a long one that adds as much.
    fn most_telling(&self, candidates: &[usize], wanted: &Keys) -> Option<usize> {
        let gain = |at: usize| {
            let bytes = self.records[at]
                .bytes
                .len()
                .clamp(20, 500)
                .min(if self.records[at].form == Form::Sentence { 500 } else { 150 });
            self.index.weight(wanted.intersection(self.index.keys(at))) / (bytes as f32).powf(0.25)
        };
        let gains =
            candidates.iter().rev().map(|at| (*at, gain(*at))).filter(|(_, gain)| *gain > 0.0);
        gains.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(at, _)| at)
    }

    /// The model mixes up the rows of a table, so it sees two only if the statement may speak of two.
    fn is_rival(&self, record: usize, premise: &Premise, statement: &Statement) -> bool {
        let own = &self.records[record];
        let is_sibling = |(at, _): &(usize, String)| {
            let other = &self.records[*at];
            other.form == Form::Fields && other.parent == own.parent && other.title == own.title
        };
        own.form == Form::Fields
            && premise.parts.iter().any(is_sibling)
            && !has_any(&statement.said.text, "and but or while whereas than both")
    }

    /// The neighbours of the best sentence, the next nearest, the other neighbours, and the opening
    /// of the sources, which is where a subject is named.
    fn surroundings(&self, premise: &Premise, shortlist: &[usize]) -> Vec<usize> {
        let picked: Vec<_> = premise.parts.iter().map(|(at, _)| *at).collect();
        let is_retrieved =
            |at: &usize| self.source(*at).is_retrieved() && !self.source(*at).replaced;
        if picked.first().is_some_and(|best| self.records[*best].form != Form::Sentence) {
            return Vec::new();
        }
        let around = |at: &usize| {
            let source = self.records[*at].source;
            [at.saturating_sub(1), at + 1]
                .into_iter()
                .filter(move |it| self.records.get(*it).is_some_and(|it| it.source == source))
        };
        let mut extras: Vec<_> = picked.iter().take(1).flat_map(around).collect();
        extras.extend(shortlist.iter().take(6).filter(|at| is_retrieved(at)));
        extras.extend(picked.iter().flat_map(around));
        extras.extend((0..self.records.len().min(SHORTLIST)).filter(is_retrieved));
        extras.retain(|at| self.records[*at].form == Form::Sentence || picked.is_empty());
        extras
    }
}
