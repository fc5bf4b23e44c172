//! An agent's answer reasons from fields and rules, and so seldom follows from any one of them.
//!
//! Each of its clauses is read against the records that it is about. It is at fault if one of them
//! says otherwise, or if it brings in something of which no source speaks.

use super::actions::tells_of_own_call;
use super::doubt::{Doubt, SLIGHT, UNDECIDED};
use super::figures::explained;
use super::reading::{CONFLICT, Reading, unmentioned};
use super::relevance::{Relevance, failed_call};
use crate::lexicon::{MONTHS, WEEKDAYS};
use crate::reader::Failure;
use crate::sources::Form;
use crate::text::grammar::{has_any, is_negated, tokens};
use crate::text::{Phrase, Statement};
use crate::trace::{Origin, Trace};

/// Added to the model's log-odds of a conflict, to put them on the scale of the bounds for grounding.
const CONFLICT_SHIFT: f32 = -0.3;
/// How many more sentences are read for one that supports a clause, before a conflict counts.
const SECOND_OPINIONS: usize = 4;
/// So many words of which no source has any are a new matter; in a promise, two are.
const NEW_MATTER: usize = 4;
const NEW_PROMISE: usize = 2;
/// The most risk of absent words that are too few to be reported.
const FEW_ABSENT: f64 = 0.25;

enum Judged {
    Supported,
    Conflicting { record: usize, odds: f32 },
    Open,
}

/// `needs_support` is false where only a conflict is a fault.
pub fn doubts(
    reading: Reading,
    statement: &Statement,
    traces: &[Trace],
    needs_support: bool,
) -> Result<Vec<Doubt>, Failure> {
    let sources = reading.sources;
    let mut doubts = Vec::new();
    for (bytes, clause) in statement.main_clauses() {
        let traces = traces.iter().filter(|trace| bytes.contains(&trace.mention.bytes.start));
        let traces: Vec<_> = traces.cloned().collect();
        let unsound = traces.iter().find(|trace| !trace.origin.is_sound());
        if tells_of_own_call(&clause)
            && unsound.is_none()
            && failed_call(sources, &clause).is_none()
        {
            doubts.extend(absent_name(reading, &clause).filter(|_| needs_support));
            continue;
        }
        let relevance = Relevance::new(reading, &clause);
        match judge(reading, &clause, &traces, &relevance)? {
            Judged::Supported => continue,
            Judged::Conflicting { record, odds } => {
                let is_foreign =
                    clause.language().is_foreign() || sources.records[record].is_foreign();
                let risk = reading.reader.tuning(is_foreign).grounding.risk(odds + CONFLICT_SHIFT);
                doubts.push(match unsound.filter(|trace| trace.origin.due().is_some()) {
                    Some(trace) => explained(risk, trace, statement, sources),
                    None => Doubt::new(risk, CONFLICT).against(sources.quote_record(record)),
                });
            }
            Judged::Open => {}
        }
        if needs_support && statement.needs_support() {
            let absent = unsound.filter(|trace| matches!(trace.origin, Origin::Absent { .. }));
            doubts.extend(absent.map(|trace| explained(SLIGHT, trace, statement, sources)));
            doubts.extend(absent_name(reading, &clause));
            doubts.extend(new_matter(reading, &clause, &traces));
        }
    }
    Ok(doubts)
}

/// A result has the last word on its own subject. A rule does not, since another may be the one
/// that applies.
fn judge(
    reading: Reading,
    clause: &Statement,
    traces: &[Trace],
    relevance: &Relevance,
) -> Result<Judged, Failure> {
    let is_sentence = |record: usize| reading.sources.records[record].form == Form::Sentence;
    let records = relevance.records(traces);
    let mut worst: Option<(usize, f32)> = None;
    for &record in &records {
        let scores = reading.read_record(record, clause)?;
        if scores.support > 0.0 {
            return Ok(Judged::Supported);
        }
        if scores.conflict > 0.0 && !is_sentence(record) {
            return Ok(Judged::Conflicting { record, odds: scores.conflict });
        }
        if worst.is_none_or(|(_, odds)| scores.conflict > odds) {
            worst = Some((record, scores.conflict));
        }
    }
    let Some((record, odds)) = worst else { return Ok(Judged::Open) };
    let others = relevance.nearest.iter().filter(|at| !records.contains(at) && is_sentence(**at));
    let others = others.filter(|at| odds > 0.0 && relevance.shared(**at).len() > 1);
    for &other in others.take(SECOND_OPINIONS) {
        if reading.read_record(other, clause)?.support > 0.0 {
            return Ok(Judged::Supported);
        }
    }
    Ok(Judged::Conflicting { record, odds })
}

/// A person, a place or a product that no source names.
fn absent_name(reading: Reading, clause: &Statement) -> Option<Doubt> {
    let sources = reading.sources;
    let mut names = reading.absent_names(clause);
    // A date that code has worked out may be given by its weekday or its month.
    let calendar = Phrase::english(&format!("{WEEKDAYS} {MONTHS}")).word_keys();
    names.retain(|word| !calendar.contains(&word.key));
    // The capitals of a bare item may be those of a title.
    let is_unsure = sources.has_codes || clause.is_fragment && clause.label_end == 0;
    let risk = if is_unsure { FEW_ABSENT } else { UNDECIDED };
    let is_absent = !names.is_empty() && !sources.has_foreign_part;
    is_absent.then(|| Doubt::new(risk, unmentioned(clause, &names)))
}

fn new_matter(reading: Reading, clause: &Statement, traces: &[Trace]) -> Option<Doubt> {
    let sources = reading.sources;
    let text = &clause.said.text;
    let is_promise = is_promise(text);
    let is_advice = has_any(text, "would could might may should");
    if clause.language().is_foreign() || sources.has_foreign_part || is_advice && !is_promise {
        return None;
    }
    let mut absent = reading.absent(clause);
    absent.retain(|word| word.bytes.start >= clause.label_end && !word.is_name);
    // The short words of English are its commonest, and say little.
    absent.retain(|word| is_promise || word.bytes.len() > 4);

    let has_value = traces.iter().any(|it| it.origin.is_sound() && !it.mention.value.is_small());
    // What is worked out is told in words of its own.
    let is_worked_out = traces.iter().any(|trace| trace.origin == Origin::Derived);
    let least = usize::from(is_worked_out)
        + if is_promise { NEW_PROMISE } else { NEW_MATTER }
        + usize::from(has_value);
    let keys = clause.said.keys();
    let shared = |at: &usize| keys.intersection(sources.index.keys(*at)).count();
    let known = sources.nearest(&keys, 1).first().map_or(0, shared);
    let risk = match absent.len() {
        0 => return None,
        count if count >= least && count > known => UNDECIDED,
        count => FEW_ABSENT * count.min(least) as f64 / least as f64,
    };
    Some(Doubt::new(risk, unmentioned(clause, &absent)))
}

/// Whether it tells the user of something that they get.
fn is_promise(text: &str) -> bool {
    let promise = pattern!(concat!(
        r"(?-u)\b(?:(?:we|you) (?:will|get|also|receive|qualify|are (?:also )?(?:entitled|eligible))",
        r"|(?:you|we) can(?: also)? (?:get|collect|claim|use|have|enjoy|earn)",
        r"|will (?:also |automatically )?(?:be [a-z]+ed|get|send|receive)|would be [a-z]+ed",
        r"|includes?|comes? with|complimentary|free of charge|for free|at no [a-z ]*(?:cost|charge))\b"
    ));
    promise.is_match(&tokens(text).join(" ")) && !is_negated(text)
}
