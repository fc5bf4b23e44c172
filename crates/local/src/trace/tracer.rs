//! Decides where each value of an answer comes from: a source, a calculation, or nowhere.

use chrono::{Datelike, NaiveDate};
use veriqueue_model::SourceKind;

use super::derivation::is_derived;
use super::figure::{Figure, Origin, Trace};
use super::lookup::{Lookup, look_up};
use super::surroundings::Surroundings;
use super::totals::sum_of_parts;
use crate::sources::{Fact, Form, Sources};
use crate::text::grammar::has_any;
use crate::text::{Role, Statement};
use crate::values::{Dimension, Mention, Value};

/// A result may rest on one that comes after it, which rests on another in turn.
const ROUNDS: usize = 4;
/// A date without a year is taken to be within this many days of today.
const NEAR_DAYS: i64 = 240;

/// For each statement, where each of its values comes from.
pub fn trace<'a>(statements: &'a [Statement], sources: &Sources) -> Vec<Vec<Trace<'a>>> {
    let mut figures = looked_up(statements, sources);
    for _ in 0..ROUNDS {
        let mut has_derived = false;
        for at in 0..figures.len() {
            let is_open = !figures[at].origin.is_sound();
            if is_open && is_derived(&Surroundings::new(statements, sources, &figures, at)) {
                figures[at].origin = Origin::Derived;
                has_derived = true;
            }
        }
        if !has_derived {
            break;
        }
    }
    let mut traces = vec![Vec::new(); statements.len()];
    for (at, figure) in figures.iter().enumerate() {
        let origin = wrong_weekday(figure, sources).map_or(figure.origin, Origin::WrongWeekday);
        let sum = match origin {
            Origin::Absent { .. } => {
                sum_of_parts(&Surroundings::new(statements, sources, &figures, at))
            }
            _ => None,
        };
        traces[figure.statement].push(Trace { mention: figure.mention, origin, sum });
    }
    traces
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

/// "Option 2", "3 tips" and "in 80 words" count parts of the text itself.
fn is_traced(mention: &Mention, statement: &Statement) -> bool {
    let text = &statement.said.text;
    let after = text[mention.bytes.end..].trim_start_matches([' ', '-']);
    let next = after.split(|c: char| !c.is_alphabetic()).next().unwrap_or_default();
    let counts_text =
        has_any(next, "word words sentence sentences points steps tips ways things reasons");
    // The 401 of "401(k)" is part of a name.
    let is_name = text[mention.bytes.end..].starts_with('(')
        && mention.value.amount().is_some_and(|it| it.dimension() == Dimension::Bare);
    let is_in_label = statement.role == Role::Topic || mention.bytes.end <= statement.label_end;
    let is_numbering = mention.value.is_small()
        && mention.value.amount().is_some_and(|it| it.dimension() == Dimension::Bare)
        && is_in_label;
    match statement.role {
        Role::Citation => matches!(mention.value, Value::Address(_)),
        // A true abstention is bound to name what the sources lack, but has no call to state a price.
        Role::Silence => {
            mention.value.amount().is_some_and(|it| it.dimension().is_money())
                && !has_any(text, "whether if any")
        }
        _ => !counts_text && !is_numbering && !is_name,
    }
}

fn first_origin(
    mention: &Mention,
    lookup: &Lookup,
    statement: &Statement,
    sources: &Sources,
) -> Origin {
    let speaks_of_past =
        || has_any(&statement.said.text, "was were from previously earlier before had");
    let is_cell =
        |due: Fact| statement.is_fragment && sources.records[due.record].form != Form::Sentence;
    let is_id = matches!(mention.value, Value::Id(_));
    match (lookup.places.first(), lookup.due, lookup.stale) {
        _ if lookup.is_chance => Origin::Absent { due: lookup.due },
        (Some(place), Some(due), _) if sources.kind(place.record) == SourceKind::User => {
            // The user is free to ask for another day, or for more seats.
            let has_unit = mention.value.amount().is_some_and(|it| it.dimension().has_unit());
            if has_unit { Origin::Disputed { due } } else { Origin::Found(*place) }
        }
        // A low number in running text is too often another count than the one that it seems.
        (Some(_), Some(due), _) if mention.value.is_small() && !is_cell(due) => {
            Origin::Disputed { due }
        }
        // What the assistant asks about or will do next may be any of the things that have an id.
        (Some(place), Some(_), _) if statement.role == Role::Aside && is_id => {
            Origin::Found(*place)
        }
        (Some(_), Some(due), _) => Origin::Misplaced { due },
        (Some(place), None, _) => Origin::Found(*place),
        (None, _, Some(place)) if speaks_of_past() => Origin::Found(place),
        (None, due, Some(_)) => Origin::Stale { due },
        (None, due, None) => Origin::Absent { due },
    }
}

/// The day that a date is, if it is written with another weekday than that day's.
fn wrong_weekday(figure: &Figure, sources: &Sources) -> Option<NaiveDate> {
    let date = figure.mention.value.date()?;
    let weekday = date.weekday.filter(|_| figure.origin.is_sound())?;
    let day_in = |fact: &Fact| date.in_calendar(sources.value(*fact).date()?.year);
    let mut days: Vec<_> = figure.lookup.places.iter().filter_map(day_in).collect();
    days.extend(date.in_calendar(None));
    if let Some(today) = sources.today.filter(|_| days.is_empty()) {
        let around = (-1..=1).filter_map(|shift| date.in_calendar(Some(today.year() + shift)));
        days.extend(around.filter(|day| (*day - today).num_days().abs() < NEAR_DAYS));
    }
    days.first().copied().filter(|_| days.iter().all(|day| day.weekday() != weekday))
}
