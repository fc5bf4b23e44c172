//! Finds every value in a text.

use std::ops::Range;

use super::amount::{Amount, Hedge};
use super::dates::{Time, date, further_day, time};
use super::ids::{addresses, id, is_code};
use super::numbers::{amount, hours_and_minutes, implied};
use super::tokens::{Class, Cursor, tokens};
use super::units::{Dimension, Unit};
use super::value::Value;
use crate::language::Language;
use crate::lexicon::{among, is_filler};

/// A value, and where it is written.
#[derive(Debug, Clone)]
pub struct Mention {
    pub bytes: Range<usize>,
    pub value: Value,
}

/// The values in the order of the text. None overlaps another.
pub fn scan(text: &str, language: Language) -> Vec<Mention> {
    let mut found = Vec::new();
    let mut from = 0;
    for (bytes, address) in addresses(text) {
        found.extend(between_addresses(text, from..bytes.start, language));
        from = bytes.end;
        found.push(Mention { bytes, value: Value::Address(address) });
    }
    found.extend(between_addresses(text, from..text.len(), language));
    found
}

fn between_addresses(text: &str, part: Range<usize>, language: Language) -> Vec<Mention> {
    let tokens = tokens(&text[part.clone()]);
    let mut cursor = Cursor::new(&tokens, 0);
    let mut found: Vec<Mention> = Vec::new();
    let mut last_end = 0;
    while cursor.peek(0).is_some() {
        let start = cursor.at;
        let is_linked = start == last_end + 1 && among("- to and or through", cursor.behind(1));
        let is_whole_of =
            start == last_end + 2 && cursor.behind(2) == "of" && is_filler(cursor.behind(1));
        let linked =
            found.last_mut().filter(|_| is_linked || is_whole_of).map(|last| &mut last.value);
        let Some(value) = value(&mut cursor, linked.as_deref().filter(|_| is_linked), language)
        else {
            cursor.at += 1;
            continue;
        };
        if let Some(Value::Amount(first)) = linked
            && let Value::Amount(second) = &value
            && first.dimension() == Dimension::Bare
            && second.hedge != Hedge::Implied
            && first.number < second.number
            && !tokens[start].class.eq(&Class::Mark)
        {
            // The 3 of "3 to 5 days" and of "3 of your 5 days" is of days too.
            first.unit = second.unit;
        }
        let bytes = tokens[start].bytes.start..tokens[cursor.at - 1].bytes.end;
        let bytes = part.start + bytes.start..part.start + bytes.end;
        let is_date = matches!(value, Value::Date(_));
        found.push(Mention { bytes, value });
        last_end = cursor.at;
        if is_date && let Some(time) = cursor.attempt(time_of_stamp) {
            let bytes = tokens[last_end].bytes.start..tokens[cursor.at - 1].bytes.end;
            let bytes = part.start + bytes.start..part.start + bytes.end;
            found.push(Mention { bytes, value: Value::Time(time) });
        }
        let is_time = found.last().is_some_and(|last| matches!(last.value, Value::Time(_)));
        let mark = cursor.at;
        // A timetable marks an arrival on the next day as `04:05+1`.
        if is_time
            && let Some(days) =
                cursor.attempt(|it| it.glued("+").and_then(|_| it.integer(1..=2, 1)))
        {
            let bytes =
                part.start + tokens[mark].bytes.start..part.start + tokens[mark + 1].bytes.end;
            let later = Amount::exact(days.into(), Unit::plain(Dimension::Duration));
            found.push(Mention {
                bytes,
                value: Value::Amount(Amount { hedge: Hedge::Implied, ..later }),
            });
        }
    }
    found
}

/// `linked` is the value before, if only a dash or a "to" stands between the two.
fn value(cursor: &mut Cursor, linked: Option<&Value>, language: Language) -> Option<Value> {
    if let Some(date) = cursor.attempt(date) {
        return Some(Value::Date(date));
    }
    if let Some(Value::Date(first)) = linked
        && let Some(date) = cursor.attempt(|it| further_day(it, *first))
    {
        return Some(Value::Date(date));
    }
    if let Some(time) = cursor.attempt(time) {
        return Some(Value::Time(time));
    }
    if let Some(amount) = cursor.attempt(|it| hours_and_minutes(it, language)) {
        return Some(Value::Amount(amount));
    }
    if !is_code(*cursor) {
        let whole =
            |it: &mut Cursor| amount(it, language).filter(|_| !it.runs_on() || is_plural(it));
        if let Some(amount) = cursor.attempt(whole) {
            return Some(Value::Amount(amount));
        }
    }
    if let Some(parts) = cursor.attempt(id) {
        return Some(Value::Id(parts));
    }
    cursor.attempt(implied).filter(|_| !language.is_foreign()).map(Value::Amount)
}

/// "the 1990s", "1.5x", and a number that lacks the space before its word.
fn is_plural(cursor: &Cursor) -> bool {
    let is_word = |text: &str| text == "s" || text == "x" || text.len() > 3;
    let is_last = cursor.peek(1).is_none_or(|next| !next.is_glued || next.class == Class::Mark);
    is_last && cursor.peek(0).is_some_and(|it| !it.is_capitalised && is_word(&it.text))
}

/// The `T14:30:00+01:00` after a date. The offset is no time of day.
fn time_of_stamp(cursor: &mut Cursor) -> Option<Time> {
    cursor.glued("t")?;
    let time = time(cursor)?;
    cursor.glued("z");
    cursor.attempt(|it| it.glued("+ -").and_then(|_| super::dates::time(it)));
    Some(Time { is_ambiguous: false, ..time })
}
