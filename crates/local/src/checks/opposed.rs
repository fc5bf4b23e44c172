//! Whether a record says otherwise than a clause of an agent's answer.
//!
//! The model finds conflict between any two texts on different matters, so its log-odds count for
//! little alone. Signs that the two are on one matter are added to them. Their weights were fitted
//! on the labelled pairs.

use veriqueue_nli::Scores;

use super::doubt::sign;
use super::reading::{FIRST_LOOK, Reading};
use super::relevance::{Related, Relevance, failed_call};
use crate::reader::{Bounds, Failure};
use crate::sources::Form;
use crate::text::Statement;
use crate::text::grammar::is_negated;
use crate::trace::{Origin, Trace};

const BOUNDS: Bounds = Bounds { report: -1.5, hold: 0.0 };
/// Lower log-odds of a conflict with one record are not looked into.
const LEAST_CONFLICT: f32 = 1.5;
/// What the reading beside all the nearest records counts for, and the most that it can add.
const SECOND_READING: f32 = 0.5;
const SURE: f32 = 5.0;

// What each sign adds to the log-odds.
const ANY_ROW: f32 = -9.5;
/// For a row that has all the clause's words.
const COVERED: f32 = 4.0;
const NAMES_ITS_STATE: f32 = 4.0;
const ANY_SENTENCE: f32 = -7.0;
const SHARED_WORD: f32 = 1.0;
const HAS_ITS_FIGURE: f32 = -3.0;
const HAS_UNSOUND_VALUE: f32 = 3.0;
/// The model cannot add, so it sets a result against its own parts.
const WORKED_OUT: f32 = -5.0;
const SUPPORTED_ELSEWHERE: f32 = -5.0;
const OUTDATED: f32 = -3.0;
const NEGATED: f32 = -2.0;

/// The clause, and what the model makes of it beside each record that may be on its matter.
pub struct Readings<'a> {
    reading: Reading<'a>,
    clause: &'a Statement,
    traces: &'a [Trace<'a>],
    relevance: &'a Relevance<'a>,
    read: Vec<(Related, Scores)>,
}

impl<'a> Readings<'a> {
    pub fn new(
        reading: Reading<'a>,
        clause: &'a Statement,
        traces: &'a [Trace<'a>],
        relevance: &'a Relevance<'a>,
    ) -> Result<Self, Failure> {
        let mut related = relevance.rows(traces);
        related.extend(relevance.sentences());
        let with_due_value = traces.iter().filter_map(|it| it.origin.due()).map(|due| due.record);
        for record in with_due_value.chain(failed_call(reading.sources, clause)) {
            if related.iter().all(|known| known.record != record) {
                related.push(relevance.related(record));
            }
        }
        let records: Vec<_> = related.iter().map(|it| it.record).collect();
        let scores = reading.read_each(&records, clause)?;
        let read = related.into_iter().zip(scores).collect();
        Ok(Self { reading, clause, traces, relevance, read })
    }

    pub fn best_support(&self) -> f32 {
        self.read.iter().map(|(_, scores)| scores.support).fold(f32::MIN, f32::max)
    }

    /// The record that is likeliest to say otherwise, with the risk that it does.
    pub fn gravest_conflict(&self) -> Result<Option<(usize, f64)>, Failure> {
        let conflicts = self.read.iter().filter(|(_, scores)| scores.conflict > LEAST_CONFLICT);
        let odds =
            conflicts.filter_map(|(it, scores)| Some((it.record, self.odds(it, scores.conflict)?)));
        let Some((record, mut odds)) = odds.max_by(|a, b| a.1.total_cmp(&b.1)) else {
            return Ok(None);
        };
        // Among more of the sources, a conflict that only seemed one goes away.
        if odds + SECOND_READING * SURE >= BOUNDS.report {
            let premise = self.reading.premise(self.clause, self.traces, FIRST_LOOK);
            let scores = self.reading.read(premise.text(), premise.is_foreign, self.clause)?;
            odds += SECOND_READING * scores.conflict.clamp(-3.0, SURE);
        }
        Ok(Some((record, BOUNDS.risk(odds))))
    }

    fn odds(&self, related: &Related, conflict: f32) -> Option<f32> {
        if failed_call(self.reading.sources, self.clause) == Some(related.record) {
            return Some(conflict);
        }
        let is_sentence = self.is_sentence(related);
        let mut odds = if is_sentence {
            self.odds_of_sentence(related, conflict)?
        } else {
            self.odds_of_row(related, conflict)
        };
        // A result has the last word on its own subject. A rule does not, since another may apply.
        let outweighs = |(other, scores): &(Related, Scores)| {
            scores.support > 0.0 && (is_sentence || !self.is_sentence(other))
        };
        odds += sign(self.read.iter().any(outweighs), SUPPORTED_ELSEWHERE);
        odds += sign(self.traces.iter().any(|it| it.origin == Origin::Derived), WORKED_OUT);
        odds += sign(self.relevance.is_outdated(related.record), OUTDATED);
        odds += sign(is_negated(&self.clause.said.text), NEGATED);
        Some(odds)
    }

    fn odds_of_row(&self, row: &Related, conflict: f32) -> f32 {
        // Where two rows fit alike, both must say otherwise.
        let alike =
            self.read.iter().filter(|(it, _)| !self.is_sentence(it) && it.cover == row.cover);
        let mut odds = ANY_ROW + alike.map(|(_, scores)| scores.conflict).fold(conflict, f32::min);
        odds += COVERED * row.cover;
        odds += sign(self.relevance.names_state(row.record), NAMES_ITS_STATE);
        odds
    }

    /// `None` if it is not the sentence on this matter. A field tells of one case, and not of a rule.
    fn odds_of_sentence(&self, sentence: &Related, conflict: f32) -> Option<f32> {
        let fits_better =
            |(it, _): &(Related, Scores)| self.is_sentence(it) && it.cover > sentence.cover;
        if self.clause.is_fragment || sentence.shared < 2 || self.read.iter().any(fits_better) {
            return None;
        }
        let sources = self.reading.sources;
        let is_in_it = |trace: &Trace| {
            let value = &trace.mention.value;
            let mut facts = sources.facts_in(sentence.record);
            !value.is_small() && facts.any(|fact| value.is_met_by(sources.value(fact)))
        };
        let mut odds = ANY_SENTENCE + conflict;
        odds += SHARED_WORD * sentence.shared.min(4) as f32;
        odds += sign(self.traces.iter().any(is_in_it), HAS_ITS_FIGURE);
        odds += sign(self.traces.iter().any(|it| !it.origin.is_sound()), HAS_UNSOUND_VALUE);
        Some(odds)
    }

    fn is_sentence(&self, related: &Related) -> bool {
        self.reading.sources.records[related.record].form == Form::Sentence
    }
}
