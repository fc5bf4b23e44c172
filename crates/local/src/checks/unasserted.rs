//! Headings, questions, citations and abstentions need no support. They are still at fault if the
//! sources conflict with them, or lack a name that they bring in.

use super::doubt::{Doubt, LIKELY, SLIGHT, UNDECIDED};
use super::figures::explained;
use super::reading::{CONFLICT, Reading, unmentioned};
use crate::reader::Failure;
use crate::text::grammar::{asks, has_any, has_verb, is_negated, tokens};
use crate::text::{Phrase, Role, Statement};
use crate::trace::Trace;

/// The least log-odds of a conflict that count, for words that have a predicate.
const CONFLICT_OF_PREDICATE: f32 = 3.0;
/// "Dogs on board" names a topic and "Dogs welcome" asserts one. The model sets both against "Dogs
/// are not allowed", the second by more than this.
const CONFLICT_OF_PHRASE: f32 = 6.5;

pub fn doubts(
    reading: Reading,
    statement: &Statement,
    traces: &[Trace],
) -> Result<Vec<Doubt>, Failure> {
    let mut doubts = Vec::from_iter(broken_silence(reading, statement));
    let mut names = reading.absent(statement);
    names.retain(|word| word.is_name && matches!(statement.role, Role::Topic | Role::Aside));
    if !names.is_empty() && !reading.sources.has_foreign_part {
        let is_title = statement.role == Role::Topic && !statement.said.text.ends_with(':');
        doubts.push(Doubt::new(
            if is_title && has_any(&statement.said.text, "by")
                || statement.said.text.ends_with('?')
                    && !has_any(&statement.said.text, "i me you your")
                    && names.len() < statement.said.words.iter().filter(|it| it.is_name).count()
            {
                UNDECIDED
            } else {
                SLIGHT
            },
            unmentioned(statement, &names),
        ));
    }
    let unsound = traces.iter().find(|trace| !trace.origin.is_sound());
    doubts.extend(unsound.map(|trace| explained(SLIGHT, trace, statement, reading.sources)));
    doubts.extend(conflict(reading, statement)?);
    Ok(doubts)
}

fn conflict(reading: Reading, statement: &Statement) -> Result<Option<Doubt>, Failure> {
    let Phrase { text, words, .. } = &statement.said;
    let keys = statement.said.keys();
    let is_addressed = statement.role == Role::Aside
        && (!text.ends_with('?') || has_any(text, "i me you your") || asks(text));
    let may_assert =
        statement.role != Role::Silence && !is_addressed && !text.ends_with([':', '：']);
    let nearest = reading.sources.nearest(&keys, 1);
    let Some(&record) =
        nearest.first().filter(|_| may_assert && words.len() + usize::from(is_negated(text)) > 1)
    else {
        return Ok(None);
    };
    let has_predicate = has_verb(text)
        || is_negated(text)
        || tokens(text).last().is_some_and(|last| last.ends_with("ed"));
    // "Monthly fee" only repeats "There is no monthly fee".
    if !has_predicate && keys.is_subset(reading.sources.index.keys(record)) {
        return Ok(None);
    }
    let odds = reading.read_record(record, statement)?.conflict;
    let risk = match odds {
        CONFLICT_OF_PREDICATE.. if has_predicate => LIKELY,
        CONFLICT_OF_PHRASE.. => UNDECIDED,
        _ => return Ok(None),
    };
    Ok(Some(Doubt::new(risk, CONFLICT).against(reading.sources.quote_record(record))))
}

/// A record that has every word of what the sources are said to be silent on.
fn broken_silence(reading: Reading, statement: &Statement) -> Option<Doubt> {
    let (sources, text) = (reading.sources, &statement.said.text);
    if statement.role != Role::Silence || has_any(text, "why where which") {
        return None;
    }
    let topic = &statement.said.keys() - &Phrase::english("time price cost").keys();
    let is_whole =
        |at: &usize| topic.is_subset(sources.index.keys(*at)) && sources.source(*at).is_retrieved();
    let record = sources.nearest(&topic, 8).into_iter().find(is_whole)?;
    let values = || sources.records[record].fields.iter().map(|field| &field.value);
    let has_figure = values().any(|it| it.stated().any(|it| !topic.contains(&it.value.key())));
    let has_name =
        values().flat_map(|it| &it.words).any(|it| it.is_name && !topic.contains(&it.key));
    let answers = (has_figure || !has_any(text, "when how time price cost"))
        && (has_name || !has_any(text, "who"));
    answers.then(|| {
        Doubt::new(UNDECIDED, "The evidence does speak of this.")
            .against(sources.quote_record(record))
    })
}
