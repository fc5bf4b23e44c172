//! A statement that restates documents must follow from their nearest passages.

use veriqueue_nli::Scores;

use super::doubt::{Doubt, LIKELY, weight_if};
use super::evidence_reader::{EvidenceReader, USUAL_SIZE, unmentioned};
use super::figures::{conflict_with, explained};
use crate::classifier::AssessError;
use crate::sources::{Premise, PremiseSize};
use crate::text::grammar::has_any;
use crate::text::{Role, Statement};
use crate::trace::ValueTrace;

/// For a statement that the usual premise would report.
const NARROW_SIZE: PremiseSize = PremiseSize { covering: 0, filled: 0 };
const WIDE_SIZE: PremiseSize = PremiseSize { covering: 1200, filled: 1200 };
/// How many of the best records are tried alone for the one that contradicts a statement.
const TRIED_ALONE: usize = 3;
/// Log-odds this far over the bound are reported, with the least risk.
const JUST_OVER: f32 = 0.01;

const UNSUPPORTED: &str = "It does not follow from the nearest passages of the evidence.";

// What each sign adds to the log-odds that a statement is unsupported.
const CONFLICTING: f32 = 0.6;
const ABSENT_WORD: f32 = 0.45;
const ABSENT_VALUE: f32 = 2.5;
const ABSENT_NAME: f32 = 6.0;
const CONFLICTING_RECORD: f32 = 2.0;

pub fn doubt(
    reader: EvidenceReader,
    statement: &Statement,
    traces: &[ValueTrace],
) -> Result<Doubt, AssessError> {
    let sources = reader.sources;
    let mut premise = reader.premise(statement, traces, USUAL_SIZE);
    let is_foreign = premise.is_foreign || statement.language().is_foreign();
    let bounds = reader.classifier.tuning(is_foreign).grounding;
    // Without a list of function words and endings, an absent word shows nothing.
    let absent = if is_foreign { Vec::new() } else { reader.absent(statement) };
    let names = if is_foreign { Vec::new() } else { reader.absent_names(statement) };
    let unsound = traces.iter().find(|trace| !trace.origin.is_sound());
    let of_words = ABSENT_WORD * absent.len() as f32
        + weight_if(!names.is_empty(), ABSENT_NAME)
        + weight_if(unsound.is_some(), ABSENT_VALUE);
    let odds_of = |scores: Scores| CONFLICTING * scores.conflict - scores.support + of_words;

    let mut scores = reader.read(&premise, statement)?;
    // Too little of the sources hides support, and so does too much.
    for size in [NARROW_SIZE, WIDE_SIZE] {
        if odds_of(scores) < bounds.report {
            break;
        }
        let other = reader.premise(statement, traces, size);
        let again = reader.read(&other, statement)?;
        // A narrow premise may only have left out the conflict, so it counts only if it supports.
        let counts = size.filled > 0 || again.support > 0.0;
        if counts && odds_of(again) < odds_of(scores) {
            premise = other;
            scores = again;
        }
    }
    let mut odds = odds_of(scores);
    // An answer's words are mostly the question's, so their presence shows nothing.
    if statement.is_answer() && scores.support < 0.0 {
        odds = odds.max(bounds.report + JUST_OVER);
    }
    if !is_foreign && is_small_talk(statement, absent.len()) {
        return Ok(Doubt::new(bounds.risk(odds.min(bounds.report + JUST_OVER)), UNSUPPORTED));
    }
    if scores.conflict >= 0.0
        && let Some(record) = conflicting_record(reader, &premise, statement)?
    {
        // A wrong "yes" has no other sign of being wrong.
        let least = if statement.is_answer() { LIKELY } else { 0.0 };
        let risk = bounds.risk(odds + CONFLICTING_RECORD).max(least);
        return Ok(conflict_with(record, risk, unsound, statement, sources));
    }
    let risk = bounds.risk(odds);
    Ok(match unsound {
        Some(trace) => explained(risk, trace, statement, sources),
        None if names.is_empty() => Doubt::new(risk, UNSUPPORTED),
        None => Doubt::new(risk, unmentioned(statement, &names)),
    })
}

/// The first of the best records that conflicts with the statement alone, as it did among the
/// others.
fn conflicting_record(
    reader: EvidenceReader,
    premise: &Premise,
    statement: &Statement,
) -> Result<Option<usize>, AssessError> {
    for (record, _) in premise.parts.iter().take(TRIED_ALONE) {
        if reader.read_record(*record, statement)?.conflict > 0.0 {
            return Ok(Some(*record));
        }
    }
    Ok(None)
}

/// The model sets small talk such as "Take your time" against any passage at all.
fn is_small_talk(statement: &Statement, absent: usize) -> bool {
    let said = &statement.said;
    let is_plain = statement.role == Role::Assertion && !statement.is_fragment;
    let shares_nothing = absent == said.size() && said.names().next().is_none();
    let is_slight = said.size() == 1 && !has_any(&said.text, "it they");
    is_plain && shares_nothing && (is_slight || has_any(&said.text, "i me you your"))
}
