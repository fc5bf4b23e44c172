//! Decides where each value of an answer comes from: a source, a calculation, or nowhere.

use chrono::{Datelike, NaiveDate};
use veriqueue_model::SourceKind;

use super::derivation::{is_derived, may_be_derived};
use super::figure::{Figure, ValueOrigin, ValueTrace};
use super::lookup::{Lookup, look_up};
use super::surroundings::Surroundings;
use super::totals::sum_of_parts;
use crate::sources::{Fact, Sources};
use crate::text::grammar::has_any;
use crate::text::{Role, Statement};
use crate::values::{Dimension, Mention};

/// A result may rest on one that comes after it, which rests on another in turn.
const ROUNDS: usize = 4;
/// A date without a year is taken to be within this many days of today.
const NEAR_DAYS: i64 = 240;

/// For each statement, where each of its values comes from.
pub fn trace<'a>(statements: &'a [Statement], sources: &Sources) -> Vec<Vec<ValueTrace<'a>>> {
    let mut figures = looked_up(statements, sources);
    mark_derived(&mut figures, statements, sources);
    let mut traces = vec![Vec::new(); statements.len()];
    for (at, figure) in figures.iter().enumerate() {
        let origin =
            wrong_weekday(figure, sources).map_or(figure.origin, ValueOrigin::WrongWeekday);
        let is_absent = matches!(origin, ValueOrigin::Absent { .. });
        let sum = if is_absent && figure.mention.value.amount().is_some() {
            sum_of_parts(&Surroundings::new(statements, sources, &figures, at))
        } else {
            None
        };
        traces[figure.statement].push(ValueTrace { mention: figure.mention, origin, sum });
    }
    traces
}

fn mark_derived(figures: &mut [Figure], statements: &[Statement], sources: &Sources) {
    for _ in 0..ROUNDS {
        let mut has_changed = false;
        for at in 0..figures.len() {
            let figure = &figures[at];
            if may_be_derived(figure, &statements[figure.statement])
                && is_derived(&Surroundings::new(statements, sources, figures, at))
            {
                figures[at].origin = ValueOrigin::Derived;
                has_changed = true;
            }
        }
        if !has_changed {
            break;
        }
    }
}

fn looked_up<'a>(statements: &'a [Statement], sources: &Sources) -> Vec<Figure<'a>> {
    let mut figures = Vec::new();
    for (at, statement) in statements.iter().enumerate() {
        for mention in statement.said.stated().filter(|it| is_traced(it, statement)) {
            let lookup = look_up(mention, statement, sources);
            let origin = first_origin(mention, &lookup, statement, sources);
            figures.push(Figure { statement: at, mention, lookup, origin });
        }
    }
    figures
}

/// Whether the value is a claim that the sources should support.
fn is_traced(mention: &Mention, statement: &Statement) -> bool {
    match statement.role {
        Role::Citation => mention.value.is_address(),
        // Saying that the sources are silent names what they lack, but is no reason to give a
        // price.
        Role::Silence => {
            mention.value.dimension().is_some_and(Dimension::is_money)
                && !has_any(&statement.said.text, "whether if any")
        }
        _ => !is_wording(mention, statement),
    }
}

/// Whether the number is a part of a name, or counts parts of the text itself.
fn is_wording(mention: &Mention, statement: &Statement) -> bool {
    let after = &statement.said.text[mention.bytes.end..];
    let mut words_after = after.trim_start_matches([' ', '-']).split(|c: char| !c.is_alphabetic());
    let next_word = words_after.next().unwrap_or_default();
    // "3 tips" and "in 80 words".
    let counts_text =
        has_any(next_word, "word words sentence sentences points steps tips ways things reasons");
    let is_bare = mention.value.dimension() == Some(Dimension::Bare);
    // The 401 of "401(k)".
    let is_name = is_bare && after.starts_with('(');
    // "Option 2:".
    let is_in_label = statement.role == Role::Topic || mention.bytes.end <= statement.label_end;
    let is_numbering = is_bare && is_in_label && mention.value.is_small();
    counts_text || is_name || is_numbering
}

/// The value's origin as far as the lookup shows it, before any calculation is tried.
fn first_origin(
    mention: &Mention,
    lookup: &Lookup,
    statement: &Statement,
    sources: &Sources,
) -> ValueOrigin {
    if lookup.is_chance {
        return ValueOrigin::Absent { expected: lookup.expected };
    }
    let Some(&place) = lookup.places.first() else {
        let Some(stale) = lookup.stale else {
            return ValueOrigin::Absent { expected: lookup.expected };
        };
        let speaks_of_past =
            has_any(&statement.said.text, "was were from previously earlier before had");
        return if speaks_of_past {
            ValueOrigin::Found(stale)
        } else {
            ValueOrigin::Stale { expected: lookup.expected }
        };
    };
    let Some(expected) = lookup.expected else { return ValueOrigin::Found(place) };
    if sources.kind(place.record) == SourceKind::User {
        // The user is free to ask for another day, or for more seats.
        return if mention.value.has_unit() {
            ValueOrigin::Disputed { expected }
        } else {
            ValueOrigin::Found(place)
        };
    }
    let is_cell = statement.is_fragment && !sources.is_sentence(expected.record);
    // A low number in running text is too often another count than the one that it seems.
    if mention.value.is_small() && !is_cell {
        ValueOrigin::Disputed { expected }
    } else {
        ValueOrigin::Misplaced { expected }
    }
}

/// The day that a date is, if it is written with another weekday than that day's.
fn wrong_weekday(figure: &Figure, sources: &Sources) -> Option<NaiveDate> {
    let date = figure.mention.value.date()?;
    let weekday = date.weekday?;
    if !figure.origin.is_sound() {
        return None;
    }
    let day_in = |fact: &Fact| date.in_calendar(sources.value(*fact).date()?.year);
    let mut days: Vec<_> = figure.lookup.places.iter().filter_map(day_in).collect();
    days.extend(date.in_calendar(None));
    if days.is_empty()
        && let Some(today) = sources.today
    {
        let around = (-1..=1).filter_map(|shift| date.in_calendar(Some(today.year() + shift)));
        days.extend(around.filter(|day| (*day - today).num_days().abs() < NEAR_DAYS));
    }
    if days.iter().any(|day| day.weekday() == weekday) {
        return None;
    }
    days.first().copied()
}
