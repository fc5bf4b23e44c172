//! A statement that restates documents must follow from their nearest passages.

use veriqueue_nli::Scores;

use super::doubt::{Doubt, LIKELY};
use super::figures::explained;
use super::reading::{CONFLICT, FIRST_LOOK, Reading, unmentioned};
use crate::reader::Failure;
use crate::sources::{Look, Premise};
use crate::text::grammar::has_any;
use crate::text::{Role, Statement};
use crate::trace::Trace;

/// For a statement that the first look would report.
const NARROW_LOOK: Look = Look { covering: 0, filled: 0 };
const WIDE_LOOK: Look = Look { covering: 1200, filled: 1200 };
/// How many of the best records are tried alone for the one that contradicts a statement.
const WITNESSES: usize = 3;

const UNSUPPORTED: &str = "It does not follow from the nearest passages of the evidence.";

// What each sign adds to the log-odds that a statement is unsupported.
const CONFLICTING: f32 = 0.6;
const ABSENT_WORD: f32 = 0.45;
const ABSENT_VALUE: f32 = 2.5;
const ABSENT_NAME: f32 = 6.0;
const WITNESS: f32 = 2.0;

pub fn doubt(reading: Reading, statement: &Statement, traces: &[Trace]) -> Result<Doubt, Failure> {
    let sources = reading.sources;
    let mut premise = reading.premise(statement, traces, FIRST_LOOK);
    let is_foreign = premise.is_foreign || statement.language().is_foreign();
    let bounds = reading.reader.tuning(is_foreign).grounding;
    // Without a list of function words and endings, an absent word shows nothing.
    let absent = if is_foreign { Vec::new() } else { reading.absent(statement) };
    let names = if is_foreign { Vec::new() } else { reading.absent_names(statement) };
    let unsound = traces.iter().find(|trace| !trace.origin.is_sound());
    let of_words = ABSENT_WORD * absent.len() as f32
        + ABSENT_NAME * f32::from(!names.is_empty())
        + ABSENT_VALUE * f32::from(unsound.is_some());
    let odds_of = |scores: Scores| CONFLICTING * scores.conflict - scores.support + of_words;

    let mut scores = reading.read(premise.text(), is_foreign, statement)?;
    // Too little of the sources hides support, and so does too much.
    for look in [NARROW_LOOK, WIDE_LOOK] {
        if odds_of(scores) < bounds.report {
            break;
        }
        let other = reading.premise(statement, traces, look);
        let again = reading.read(other.text(), other.is_foreign, statement)?;
        let is_whole = look.filled > 0 || again.support > 0.0;
        if is_whole && odds_of(again) < odds_of(scores) {
            premise = other;
            scores = again;
        }
    }
    let mut odds = odds_of(scores);
    // An answer's words are mostly the question's, so their presence shows nothing.
    if matches!(statement.role, Role::Answer { .. }) && scores.support < 0.0 {
        odds = odds.max(bounds.report + 0.01);
    }
    if !is_foreign && is_small_talk(statement, absent.len()) {
        return Ok(Doubt::new(bounds.risk(odds.min(bounds.report + 0.01)), UNSUPPORTED));
    }
    if scores.conflict >= 0.0
        && let Some(record) = witness(reading, &premise, statement)?
    {
        // A wrong "yes" has no other sign of being wrong.
        let least = if matches!(statement.role, Role::Answer { .. }) { LIKELY } else { 0.0 };
        let risk = bounds.risk(odds + WITNESS).max(least);
        return Ok(match unsound.filter(|trace| trace.origin.due().is_some()) {
            Some(trace) => explained(risk, trace, statement, sources),
            None => Doubt::new(risk, CONFLICT).against(sources.quote_record(record)),
        });
    }
    let risk = bounds.risk(odds);
    Ok(match unsound {
        Some(trace) => explained(risk, trace, statement, sources),
        None if names.is_empty() => Doubt::new(risk, UNSUPPORTED),
        None => Doubt::new(risk, unmentioned(statement, &names)),
    })
}

/// The first of the best records that conflicts with the statement alone, as it did among the others.
fn witness(
    reading: Reading,
    premise: &Premise,
    statement: &Statement,
) -> Result<Option<usize>, Failure> {
    for (record, _) in premise.parts.iter().take(WITNESSES) {
        if reading.read_record(*record, statement)?.conflict > 0.0 {
            return Ok(Some(*record));
        }
    }
    Ok(None)
}

/// The model sets small talk such as "Take your time" against any passage at all.
fn is_small_talk(statement: &Statement, absent: usize) -> bool {
    let said = &statement.said;
    let is_plain = statement.role == Role::Assertion && !statement.is_fragment;
    let shares_nothing = absent == said.size() && !said.words.iter().any(|word| word.is_name);
    let is_slight = said.size() == 1 && !has_any(&said.text, "it they");
    is_plain && shares_nothing && (is_slight || has_any(&said.text, "i me you your"))
}
