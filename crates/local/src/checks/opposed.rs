//! Whether a record says otherwise than a clause of an agent's answer.
//!
//! The model finds conflict between any two texts on different subjects, so its log-odds count for
//! little alone. Signs that the two are on one subject are added to them. Their weights were fitted
//! on the labelled pairs.

use veriqueue_nli::Scores;

use super::doubt::weight_if;
use super::evidence_reader::{EvidenceReader, USUAL_SIZE};
use super::relevance::{Related, Relevance, failed_call};
use crate::classifier::AssessError;
use crate::text::Statement;
use crate::text::grammar::is_negated;
use crate::trace::{ValueOrigin, ValueTrace};
use crate::tuning::Bounds;

const BOUNDS: Bounds = Bounds { report: -1.5, hold: 0.0 };
/// Lower log-odds of a conflict with one record are not looked into.
const LEAST_CONFLICT: f32 = 1.5;
/// What a second reading, against all the nearest records together, counts for.
const SECOND_READING: f32 = 0.5;
/// The log-odds of that reading are cut to lie between these.
const LEAST_SECOND: f32 = -3.0;
const MOST_SECOND: f32 = 5.0;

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

/// The clause, and what the model makes of it beside each record that may be on its subject.
pub struct RecordScores<'a> {
    reader: EvidenceReader<'a>,
    clause: &'a Statement,
    traces: &'a [ValueTrace<'a>],
    relevance: &'a Relevance<'a>,
    scored: Vec<(Related, Scores)>,
}

impl<'a> RecordScores<'a> {
    pub fn new(
        reader: EvidenceReader<'a>,
        clause: &'a Statement,
        traces: &'a [ValueTrace<'a>],
        relevance: &'a Relevance<'a>,
    ) -> Result<Self, AssessError> {
        let mut related = relevance.rows(traces);
        related.extend(relevance.sentences());
        let with_expected_value =
            traces.iter().filter_map(|it| it.origin.expected()).map(|expected| expected.record);
        for record in with_expected_value.chain(failed_call(reader.sources, clause)) {
            if related.iter().all(|known| known.record != record) {
                related.push(relevance.related(record));
            }
        }
        let records: Vec<_> = related.iter().map(|it| it.record).collect();
        let scores = reader.read_each(&records, clause)?;
        let scored = related.into_iter().zip(scores).collect();
        Ok(Self { reader, clause, traces, relevance, scored })
    }

    pub fn best_support(&self) -> f32 {
        self.scored.iter().map(|(_, scores)| scores.support).fold(f32::MIN, f32::max)
    }

    /// The record that is likeliest to say otherwise, with the risk that it does.
    pub fn gravest_conflict(&self) -> Result<Option<(usize, f64)>, AssessError> {
        let mut conflicts = Vec::new();
        for (related, scores) in &self.scored {
            if scores.conflict > LEAST_CONFLICT
                && let Some(odds) = self.odds(related, scores.conflict)
            {
                conflicts.push((related.record, odds));
            }
        }
        let Some((record, mut odds)) =
            conflicts.into_iter().max_by(|(_, a), (_, b)| a.total_cmp(b))
        else {
            return Ok(None);
        };
        // Among more of the sources, a conflict that only seemed one goes away.
        if odds + SECOND_READING * MOST_SECOND >= BOUNDS.report {
            let premise = self.reader.premise(self.clause, self.traces, USUAL_SIZE);
            let scores = self.reader.read(&premise, self.clause)?;
            odds += SECOND_READING * scores.conflict.clamp(LEAST_SECOND, MOST_SECOND);
        }
        Ok(Some((record, BOUNDS.risk(odds))))
    }

    fn odds(&self, related: &Related, conflict: f32) -> Option<f32> {
        if failed_call(self.reader.sources, self.clause) == Some(related.record) {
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
        odds += weight_if(self.scored.iter().any(outweighs), SUPPORTED_ELSEWHERE);
        odds +=
            weight_if(self.traces.iter().any(|it| it.origin == ValueOrigin::Derived), WORKED_OUT);
        odds += weight_if(self.relevance.is_outdated(related.record), OUTDATED);
        odds += weight_if(is_negated(&self.clause.said.text), NEGATED);
        Some(odds)
    }

    fn odds_of_row(&self, row: &Related, conflict: f32) -> f32 {
        // Where two rows fit alike, both must say otherwise.
        let alike =
            self.scored.iter().filter(|(it, _)| !self.is_sentence(it) && it.cover == row.cover);
        let mut odds = ANY_ROW + alike.map(|(_, scores)| scores.conflict).fold(conflict, f32::min);
        odds += COVERED * row.cover;
        odds += weight_if(self.relevance.names_state(row.record), NAMES_ITS_STATE);
        odds
    }

    /// `None` if it is not the sentence on this subject. A field tells of one case, and not of a
    /// rule.
    fn odds_of_sentence(&self, sentence: &Related, conflict: f32) -> Option<f32> {
        let fits_better =
            |(it, _): &(Related, Scores)| self.is_sentence(it) && it.cover > sentence.cover;
        if self.clause.is_fragment || sentence.shared < 2 || self.scored.iter().any(fits_better) {
            return None;
        }
        let sources = self.reader.sources;
        let is_in_it = |trace: &ValueTrace| {
            let value = &trace.mention.value;
            let mut facts = sources.facts_in(sentence.record);
            !value.is_small() && facts.any(|fact| value.is_met_by(sources.value(fact)))
        };
        let mut odds = ANY_SENTENCE + conflict;
        odds += SHARED_WORD * sentence.shared.min(4) as f32;
        odds += weight_if(self.traces.iter().any(is_in_it), HAS_ITS_FIGURE);
        odds += weight_if(self.traces.iter().any(|it| !it.origin.is_sound()), HAS_UNSOUND_VALUE);
        Some(odds)
    }

    fn is_sentence(&self, related: &Related) -> bool {
        self.reader.sources.is_sentence(related.record)
    }
}
