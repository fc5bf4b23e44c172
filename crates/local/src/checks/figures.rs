//! What the traces of a statement's values come to, and whether they leave the model anything to read.

use veriqueue_model::SourceKind;

use super::doubt::{Doubt, LIKELY, SHOWN, SLIGHT};
use crate::lexicon::among;
use crate::sources::{Fact, Field, Form, Sources, is_letter_code};
use crate::text::grammar::{clauses, is_negated};
use crate::text::{Keys, Phrase, Role, Statement};
use crate::trace::{Origin, Trace};
use crate::values::{Dimension, Value};

/// How many records are tried for the one that has a labelled word.
const NEAREST: usize = 12;

/// A fault that code can show by itself. `needs_support` is false where the sources may lack a value.
pub fn fault(
    trace: &Trace,
    statement: &Statement,
    sources: &Sources,
    needs_support: bool,
) -> Option<Doubt> {
    let is_in_fields = |fact: Fact| sources.records[fact.record].form != Form::Sentence;
    let risk = match trace.origin {
        Origin::WrongWeekday(_) | Origin::Stale { .. } => SHOWN,
        Origin::Misplaced { .. } => LIKELY,
        Origin::Absent { .. } if !needs_support => return None,
        Origin::Absent { due: Some(due) } if is_in_fields(due) && !sources.field(due).is_count => {
            SHOWN
        }
        Origin::Absent { .. } if is_unmistakable(&trace.mention.value, statement, sources) => SHOWN,
        _ => return None,
    };
    Some(explained(risk, trace, statement, sources))
}

/// Whether code would have found the value, however the sources put it. Low numbers have too many
/// wordings, and so have dates and durations in a language whose words are not known here.
fn is_unmistakable(value: &Value, statement: &Statement, sources: &Sources) -> bool {
    let is_foreign = statement.language().is_foreign() || sources.has_foreign_part;
    match value {
        Value::Amount(amount) if is_foreign => {
            amount.number > 100.0 || amount.dimension().is_money()
        }
        Value::Amount(amount) => !amount.is_small() && amount.dimension() != Dimension::Ordinal,
        Value::Date(_) | Value::Time(_) => !is_foreign,
        // "COVID-19" and "4K" are words.
        Value::Id(parts) => parts.concat().matches(char::is_numeric).count() > 2 || parts.len() > 2,
        Value::Address(_) => true,
    }
}

/// Says what was found, and what was expected.
pub fn explained(risk: f64, trace: &Trace, statement: &Statement, sources: &Sources) -> Doubt {
    let said = &statement.said.text[trace.mention.bytes.clone()];
    let due = trace.origin.due().map(|fact| {
        let spelling = match sources.value(fact) {
            Value::Amount(amount) if amount.dimension().is_money() && amount.unit.size < 1.0 => {
                amount.to_string()
            }
            _ => sources.spelling(fact).into(),
        };
        match sources.field(fact).label.text.as_str() {
            "" => spelling,
            label => format!("{spelling} as `{label}`"),
        }
    });
    let explanation = match (trace.origin, due, trace.sum) {
        (Origin::WrongWeekday(day), ..) => format!(
            "The text says {said}, but {} is a {}.",
            day.format("%-d %B %Y"),
            day.format("%A")
        ),
        (Origin::Stale { .. }, Some(due), _) => {
            format!("{said} is from a result that has been replaced. The newer one gives {due}.")
        }
        (Origin::Stale { .. }, None, _) => {
            format!("{said} is from a result that has been replaced.")
        }
        (Origin::Misplaced { .. }, Some(due), _) => {
            format!("The evidence has {said} for something else. For this it gives {due}.")
        }
        (_, Some(due), _) => format!("The text says {said}, but the evidence gives {due}."),
        (_, None, Some(sum)) => {
            format!("The total is {said}, but the amounts beside it add up to {sum}.")
        }
        (_, None, None) => format!("{said} is not in the evidence, and does not follow from it."),
    };
    Doubt::new(risk, explanation)
        .against(trace.origin.due().and_then(|due| sources.quote_fact(due)))
}

/// A code of letters alone, such as a booking's, that is nearly one that a source has.
pub fn miscopied_code(statement: &Statement, sources: &Sources) -> Option<Doubt> {
    let Phrase { text, words, .. } = &statement.said;
    let absent = words.iter().filter(|word| !sources.index.holds(&word.key));
    let mut codes = absent.map(|word| &text[word.bytes.clone()]).filter(|it| is_letter_code(it));
    codes.find_map(|code| {
        let is_near = |known: &&String| {
            let differing = known.bytes().zip(code.bytes()).filter(|(a, b)| a != b);
            known.len() == code.len() && differing.count() <= 2
        };
        let known = sources.letter_codes.iter().find(is_near)?;
        Some(Doubt::new(SHOWN, format!("The text says {code}, but the evidence gives {known}.")))
    })
}

/// A link to an address that no source has.
pub fn invented_link(statement: &Statement, sources: &Sources) -> Option<Doubt> {
    let is_invented = |target: &&String| {
        let values = Phrase::english(target).values;
        let mut addresses =
            values.iter().map(|it| &it.value).filter(|it| matches!(it, Value::Address(_)));
        addresses.any(|address| sources.bearing_out(address, &[]).is_empty())
    };
    let target = statement.links.iter().find(is_invented)?;
    // An application may link its citations itself, to addresses that it kept from the log.
    let risk =
        if statement.role == Role::Citation && !sources.has_addresses { SLIGHT } else { SHOWN };
    Some(Doubt::new(risk, format!("No source has the address {target}.")))
}

/// Whether the statement says nothing but what code has found in fields, or worked out.
pub fn is_settled(statement: &Statement, traces: &[Trace], sources: &Sources) -> bool {
    if statement.role != Role::Assertion || !traces.iter().all(|trace| trace.origin.is_sound()) {
        return false;
    }
    let found: Vec<_> = traces.iter().filter_map(|trace| trace.origin.place()).collect();
    let is_in_prose = |fact: &Fact| {
        sources.records[fact.record].form == Form::Sentence
            && sources.kind(fact.record) != SourceKind::User
    };
    let is_self_evident =
        |fact: &Fact| matches!(sources.value(*fact), Value::Id(_) | Value::Address(_));
    if found.iter().any(|fact| is_in_prose(fact) && !is_self_evident(fact)) {
        return false;
    }
    let body = &statement.said.text[statement.label_end..];
    let words: Keys = statement.body().map(|word| word.key.clone()).collect();
    if traces.iter().all(|trace| trace.mention.bytes.end <= statement.label_end) {
        return (statement.label_end > 0 || statement.is_fragment)
            && !is_negated(body)
            && are_values_of_fields(statement, sources)
            || is_same_flag(statement, sources);
    }
    let is_in_record = |key: &String| {
        found.iter().any(|fact| {
            let fields = &sources.records[fact.record].fields;
            let is_denied = fields.iter().any(|it| it.is_denial() && it.label.keys().contains(key));
            !is_in_prose(fact) && sources.index.keys(fact.record).contains(key) && !is_denied
        })
    };
    !is_negated(body) && words.iter().all(is_in_record)
}

/// "Status: shipped" and "Guests: Ann Lee, Bo Roy", where fields have those words and no other row
/// of their table fits the subject better.
fn are_values_of_fields(statement: &Statement, sources: &Sources) -> bool {
    let Phrase { text, .. } = &statement.said;
    let label = statement.label();
    let mut about: Keys = statement.subject.iter().flat_map(|above| above.keys()).collect();
    about.extend(label.iter().chain(statement.neighbours.iter()).cloned());
    about.retain(|key| key.len() > 1);
    let has_item = |words: Keys| {
        let about = &about - &words;
        let is_named =
            |field: &&Field| !field.name.is_disjoint(&label) && !field.value.words.is_empty();
        let has_words = |at: &usize| {
            let fields = &sources.records[*at].fields;
            let is_any_named = fields.iter().any(|it| is_named(&it));
            let fields = fields.iter().filter(|it| !is_any_named || is_named(it));
            sources.records[*at].form != Form::Sentence
                && words.is_subset(&fields.flat_map(|it| it.value.word_keys()).collect())
        };
        let fit = |at: usize| {
            about
                .intersection(sources.identity(at))
                .filter(|key| {
                    !statement.neighbours.contains(*key) || key.contains(char::is_numeric)
                })
                .count()
        };
        let mut holders = sources
            .nearest(&(&about | &words), NEAREST)
            .into_iter()
            .chain(sources.nearest(&words, NEAREST))
            .filter(has_words);
        holders.any(|holder| {
            sources.siblings(holder).take(200).all(|sibling| fit(sibling) <= fit(holder))
        })
    };
    let items = clauses(text).into_iter().map(|it| it.start.max(statement.label_end)..it.end);
    let items: Vec<_> =
        items.map(|bytes| statement.said.keys_in(bytes)).filter(|it| !it.is_empty()).collect();
    !items.is_empty() && items.into_iter().all(has_item)
}

/// "Trial: No", where the nearest record with that field says so too.
fn is_same_flag(statement: &Statement, sources: &Sources) -> bool {
    let label = statement.label();
    let body = statement.said.text[statement.label_end..].trim_matches([' ', '.']).to_lowercase();
    let about = &statement.keys() | &statement.neighbours;
    let named = sources.nearest(&about, NEAREST).into_iter().find_map(|record| {
        let mut fields = sources.records[record].fields.iter();
        fields.find(|field| {
            !field.name.is_empty()
                && field.name.is_subset(&label)
                && among("yes no", &field.value.text.to_lowercase())
        })
    });
    named.is_some_and(|field| field.value.text.to_lowercase() == body)
}
