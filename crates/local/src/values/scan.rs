//! Finds every value in a text.

use std::ops::Range;

use super::amount::{Amount, Hedge};
use super::dates::{date, further_day};
use super::ids::{addresses, id, is_code};
use super::numbers::{amount, hours_and_minutes, implied};
use super::times::{Time, time};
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
    // The value was read from the tokens `start..end`.
    let mention = |value: Value, start: usize, end: usize| {
        let bytes = part.start + tokens[start].bytes.start..part.start + tokens[end - 1].bytes.end;
        Mention { bytes, value }
    };
    let mut cursor = Cursor::new(&tokens);
    let mut found: Vec<Mention> = Vec::new();
    let mut last_end = 0;
    while let Some(first_token) = cursor.peek(0) {
        let start = cursor.at;
        // The 5 of "3 to 5" ends a range, and that of "3 of your 5" is a whole.
        let ends_range = start == last_end + 1 && among("- to and or through", cursor.behind(1));
        let is_whole =
            start == last_end + 2 && cursor.behind(2) == "of" && is_filler(cursor.behind(1));
        let range_start = if ends_range { found.last().map(|last| &last.value) } else { None };
        let Some(value) = value(&mut cursor, range_start, language) else {
            cursor.at += 1;
            continue;
        };
        if (ends_range || is_whole)
            && first_token.class != Class::Mark
            && let Some(last) = found.last_mut()
        {
            share_unit(&mut last.value, &value);
        }
        let is_date = value.date().is_some();
        found.push(mention(value, start, cursor.at));
        last_end = cursor.at;

        if is_date && let Some(time) = cursor.attempt(time_of_stamp) {
            found.push(mention(Value::Time(time), last_end, cursor.at));
        }
        let is_time = found.last().is_some_and(|last| last.value.time().is_some());
        let time_end = cursor.at;
        if is_time && let Some(days) = cursor.attempt(days_later) {
            found.push(mention(Value::Amount(days), time_end, cursor.at));
        }
    }
    found
}

/// The 3 of "3 to 5 days" and of "3 of your 5 days" is of days too.
fn share_unit(first: &mut Value, second: &Value) {
    if let Value::Amount(first) = first
        && let Value::Amount(second) = second
        && first.dimension() == Dimension::Bare
        && second.hedge != Hedge::Implied
        && first.number < second.number
    {
        first.unit = second.unit;
    }
}

/// A timetable marks an arrival on the next day as `04:05+1`.
fn days_later(cursor: &mut Cursor) -> Option<Amount> {
    cursor.glued("+")?;
    let days = cursor.integer(1..=2, 1)?;
    let amount = Amount::exact(days.into(), Unit::plain(Dimension::Duration));
    Some(Amount { hedge: Hedge::Implied, ..amount })
}

/// `range_start` is the value before, if only a dash or a "to" stands between the two.
fn value(cursor: &mut Cursor, range_start: Option<&Value>, language: Language) -> Option<Value> {
    if let Some(date) = cursor.attempt(date) {
        return Some(Value::Date(date));
    }
    if let Some(Value::Date(first)) = range_start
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
        let whole = |it: &mut Cursor| {
            amount(it, language).filter(|_| !it.runs_on() || is_harmless_suffix(it))
        };
        if let Some(amount) = cursor.attempt(whole) {
            return Some(Value::Amount(amount));
        }
    }
    if let Some(parts) = cursor.attempt(id) {
        return Some(Value::Id(parts));
    }
    cursor.attempt(implied).filter(|_| !language.is_foreign()).map(Value::Amount)
}

/// Whether the letters after a number leave it an amount, and make no id: "the 1990s", "1.5x", or a
/// word that lacks the space before it.
fn is_harmless_suffix(cursor: &Cursor) -> bool {
    let is_word = |text: &str| text == "s" || text == "x" || text.len() > 3;
    let is_last = cursor.peek(1).is_none_or(|next| !next.is_glued || next.class == Class::Mark);
    is_last && cursor.peek(0).is_some_and(|it| !it.is_capitalised && is_word(&it.text))
}

/// The `T14:30:00+01:00` after a date. The offset is no time of day.
fn time_of_stamp(cursor: &mut Cursor) -> Option<Time> {
    cursor.glued("t")?;
    let local = time(cursor)?;
    cursor.glued("z");
    cursor.attempt(|it| it.glued("+ -").and_then(|_| time(it)));
    Some(Time { is_ambiguous: false, ..local })
}
