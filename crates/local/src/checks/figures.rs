//! The faults that code can show in a statement's values, and how they are explained.

use super::doubt::{CONFLICT, Doubt, LIKELY, SHOWN, SLIGHT};
use crate::sources::{Fact, Sources};
use crate::text::{Capitals, Phrase, Role, Statement};
use crate::trace::{ValueOrigin, ValueTrace};
use crate::values::{Dimension, Value};

/// A fault that code can show by itself. `needs_support` is false where the sources may lack a
/// value.
pub fn fault(
    trace: &ValueTrace,
    statement: &Statement,
    sources: &Sources,
    needs_support: bool,
) -> Option<Doubt> {
    let is_in_fields = |fact: Fact| !sources.is_sentence(fact.record);
    let risk = match trace.origin {
        ValueOrigin::WrongWeekday(_) | ValueOrigin::Stale { .. } => SHOWN,
        ValueOrigin::Misplaced { .. } => LIKELY,
        ValueOrigin::Absent { .. } if !needs_support => return None,
        ValueOrigin::Absent { expected: Some(expected) }
            if is_in_fields(expected) && !sources.field(expected).is_count =>
        {
            SHOWN
        }
        ValueOrigin::Absent { .. } if is_unmistakable(&trace.mention.value, statement, sources) => {
            SHOWN
        }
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
pub fn explained(risk: f64, trace: &ValueTrace, statement: &Statement, sources: &Sources) -> Doubt {
    let said = &statement.said.text[trace.mention.bytes.clone()];
    let fact = trace.origin.expected();
    let explanation = match (trace.origin, fact.map(|fact| described(fact, sources))) {
        (ValueOrigin::WrongWeekday(day), _) => format!(
            "The text says {said}, but {} is a {}.",
            day.format("%-d %B %Y"),
            day.format("%A")
        ),
        (ValueOrigin::Stale { .. }, Some(expected)) => {
            format!(
                "{said} is from a result that has been replaced. The newer one gives {expected}."
            )
        }
        (ValueOrigin::Stale { .. }, None) => {
            format!("{said} is from a result that has been replaced.")
        }
        (ValueOrigin::Misplaced { .. }, Some(expected)) => misplaced(said, &expected),
        (_, Some(expected)) => differs(said, &expected),
        (_, None) => match trace.sum {
            Some(sum) => format!("The total is {said}, but the amounts beside it add up to {sum}."),
            None => format!("{said} is not in the evidence, and does not follow from it."),
        },
    };
    Doubt::new(risk, explanation).against(fact.and_then(|fact| sources.quote_fact(fact)))
}

/// A conflict that the model found with a record. A wrong value explains it best, if the statement
/// has one and the right one is known.
pub fn conflict_with(
    record: usize,
    risk: f64,
    unsound: Option<&ValueTrace>,
    statement: &Statement,
    sources: &Sources,
) -> Doubt {
    match unsound {
        Some(trace) if trace.origin.expected().is_some() => {
            explained(risk, trace, statement, sources)
        }
        _ => Doubt::new(risk, CONFLICT).against(sources.quote_record(record)),
    }
}

/// The value as its source writes it, with its label if it has one. Cents are shown as money.
fn described(fact: Fact, sources: &Sources) -> String {
    let spelling = match sources.value(fact) {
        Value::Amount(amount) if amount.is_in_cents() => amount.to_string(),
        _ => sources.spelling(fact).into(),
    };
    match sources.field(fact).label.text.as_str() {
        "" => spelling,
        label => format!("{spelling} as `{label}`"),
    }
}

pub fn misplaced(said: &str, expected: &str) -> String {
    format!("The evidence has {said} for something else. For this it gives {expected}.")
}

fn differs(said: &str, expected: &str) -> String {
    format!("The text says {said}, but the evidence gives {expected}.")
}

/// A code of letters alone, such as a booking's, that is nearly one that a source has.
pub fn miscopied_code(statement: &Statement, sources: &Sources) -> Option<Doubt> {
    let said = &statement.said;
    for word in &said.words {
        let Some(own) = Capitals::of(word, said, "") else { continue };
        let known = sources.capitals();
        // The index has only stems, which are the same for long codes that differ at the end.
        let is_in_sources = if own.letters.len() > word.key.len() {
            known.iter().any(|known| known.letters == own.letters)
        } else {
            sources.index.holds(&word.key)
        };
        if is_in_sources {
            continue;
        }
        if let Some(known) = known.iter().find(|known| own.is_miscopy_of(known)) {
            return Some(Doubt::new(SHOWN, differs(&own.letters, &known.letters)));
        }
    }
    None
}

/// A link to an address that no source has.
pub fn invented_link(statement: &Statement, sources: &Sources) -> Option<Doubt> {
    let is_invented = |target: &&String| {
        let values = Phrase::english(target).values;
        let mut addresses = values.iter().map(|it| &it.value).filter(|it| it.is_address());
        addresses.any(|address| sources.facts_supporting(address, &[]).is_empty())
    };
    let target = statement.links.iter().find(is_invented)?;
    // An application may link its citations itself, to addresses that it kept from the log.
    let risk =
        if statement.role == Role::Citation && !sources.has_addresses { SLIGHT } else { SHOWN };
    Some(Doubt::new(risk, format!("No source has the address {target}.")))
}
