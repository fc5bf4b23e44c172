//! Headings, questions, citations and abstentions need no support. They are still at fault if the
//! sources conflict with them, or lack a name that they bring in.

use super::doubt::{CONFLICT, Doubt, LIKELY, SLIGHT, UNDECIDED};
use super::evidence_reader::{EvidenceReader, unmentioned};
use super::figures::explained;
use crate::classifier::AssessError;
use crate::text::grammar::{asks, has_any, has_verb, is_negated, tokens};
use crate::text::{Phrase, Role, Statement};
use crate::trace::ValueTrace;

/// The least log-odds of a conflict that count, for words that have a predicate.
const CONFLICT_OF_PREDICATE: f32 = 3.0;
/// "Dogs on board" names a topic and "Dogs welcome" asserts one. The model sets both against "Dogs
/// are not allowed", the second by more than this.
const CONFLICT_OF_PHRASE: f32 = 6.5;
/// How many records are searched for one that speaks of what is said to be unknown.
const NEAREST: usize = 8;
const PERSONAL_PRONOUNS: &str = "i me you your";

pub fn doubts(
    reader: EvidenceReader,
    statement: &Statement,
    traces: &[ValueTrace],
) -> Result<Vec<Doubt>, AssessError> {
    let mut doubts = Vec::new();
    doubts.extend(broken_silence(reader, statement));
    doubts.extend(new_name(reader, statement));
    if let Some(trace) = traces.iter().find(|trace| !trace.origin.is_sound()) {
        doubts.push(explained(SLIGHT, trace, statement, reader.sources));
    }
    doubts.extend(conflict(reader, statement)?);
    Ok(doubts)
}

/// A name in a heading or an aside that no source has.
fn new_name(reader: EvidenceReader, statement: &Statement) -> Option<Doubt> {
    if !matches!(statement.role, Role::Topic | Role::Aside) || reader.sources.has_foreign_part {
        return None;
    }
    let mut names = reader.absent(statement);
    names.retain(|word| word.is_name);
    if names.is_empty() {
        return None;
    }
    let text = &statement.said.text;
    // "A Report by Ann Lee" says who wrote it.
    let is_byline = statement.role == Role::Topic && !text.ends_with(':') && has_any(text, "by");
    // "Why did Ann Lee leave Oban?" ties the new name to one that the sources have.
    let has_known_name = names.len() < statement.said.names().count();
    let is_leading_question =
        text.ends_with('?') && !has_any(text, PERSONAL_PRONOUNS) && has_known_name;
    let risk = if is_byline || is_leading_question { UNDECIDED } else { SLIGHT };
    Some(Doubt::new(risk, unmentioned(statement, &names)))
}

fn conflict(reader: EvidenceReader, statement: &Statement) -> Result<Option<Doubt>, AssessError> {
    let Phrase { text, words, .. } = &statement.said;
    let keys = statement.said.keys();
    let is_addressed = statement.role == Role::Aside
        && (!text.ends_with('?') || has_any(text, PERSONAL_PRONOUNS) || asks(text));
    let may_assert =
        statement.role != Role::Silence && !is_addressed && !text.ends_with([':', '：']);
    let says_enough = words.len() + usize::from(is_negated(text)) > 1;
    if !may_assert || !says_enough {
        return Ok(None);
    }
    let Some(&record) = reader.sources.nearest(&keys, 1).first() else { return Ok(None) };
    let has_predicate = has_verb(text)
        || is_negated(text)
        || tokens(text).last().is_some_and(|last| last.ends_with("ed"));
    // "Monthly fee" only repeats "There is no monthly fee".
    if !has_predicate && keys.is_subset(reader.sources.index.keys(record)) {
        return Ok(None);
    }
    let odds = reader.read_record(record, statement)?.conflict;
    let risk = match odds {
        CONFLICT_OF_PREDICATE.. if has_predicate => LIKELY,
        CONFLICT_OF_PHRASE.. => UNDECIDED,
        _ => return Ok(None),
    };
    Ok(Some(Doubt::new(risk, CONFLICT).against(reader.sources.quote_record(record))))
}

/// A record that has every word of what the sources are said to be silent on.
fn broken_silence(reader: EvidenceReader, statement: &Statement) -> Option<Doubt> {
    let sources = reader.sources;
    let text = &statement.said.text;
    if statement.role != Role::Silence || has_any(text, "why where which") {
        return None;
    }
    let topic = &statement.said.keys() - &Phrase::english("time price cost").keys();
    let covers_topic =
        |at: &usize| topic.is_subset(sources.index.keys(*at)) && sources.source(*at).is_retrieved();
    let record = sources.nearest(&topic, NEAREST).into_iter().find(covers_topic)?;
    let values = || sources.records[record].fields.iter().map(|field| &field.value);
    let has_figure =
        values().flat_map(Phrase::stated).any(|mention| !topic.contains(&mention.value.key()));
    let has_name = values().flat_map(Phrase::names).any(|name| !topic.contains(&name.key));
    let answers = (has_figure || !has_any(text, "when how time price cost"))
        && (has_name || !has_any(text, "who"));
    answers.then(|| {
        Doubt::new(UNDECIDED, "The evidence does speak of this.")
            .against(sources.quote_record(record))
    })
}
