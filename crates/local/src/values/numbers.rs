//! Parses an amount: its digits or words, its scale and its unit.

use super::amount::{Amount, Hedge};
use super::tokens::{Class, Cursor, Token};
use super::units::{Dimension, Unit};
use crate::language::Language;
use crate::lexicon::{among, is_filler, position};

const SMALL: &str = "zero one two three four five six seven eight nine ten eleven twelve thirteen \
    fourteen fifteen sixteen seventeen eighteen nineteen";
const TENS: &str = "twenty thirty forty fifty sixty seventy eighty ninety";
const ORDINALS: &str = "first second third fourth fifth sixth seventh eighth ninth tenth";
/// These may stand between a number and its unit.
const QUALIFIERS: &str = "business working calendar full more extra additional consecutive us per";

pub fn amount(cursor: &mut Cursor, language: Language) -> Option<Amount> {
    let hedge = hedge(cursor);
    let is_negative = take_minus(cursor);
    let currency = cursor.attempt(currency);
    let mut amount = match cursor.attempt(|it| digits(it, language)) {
        Some(amount) => amount,
        None if currency.is_none() && !is_negative && !language.is_foreign() => spelled(cursor)?,
        None => return None,
    };
    if let Some(scale) = cursor.take(|token| scale(token, currency.is_some(), amount.step)) {
        amount.number *= scale;
        amount.step *= scale;
    }
    let suffix = cursor.attempt(|it| unit(it, currency.is_some()));
    if let Some(unit) = currency.or(suffix) {
        amount.unit = unit;
    } else if cursor.glued("st nd rd th").is_some() {
        amount.unit = Unit::plain(Dimension::Ordinal);
    } else if language.is_foreign() {
        amount.unit = Unit::UNKNOWN;
    } else if cursor.peek(0).is_some_and(|it| it.class == Class::Letters && !is_filler(&it.text)) {
        amount.unit = Unit::plain(Dimension::Count);
    }
    if amount.hedge == Hedge::Exact {
        amount.hedge = hedge;
    }
    if is_negative {
        amount.number = -amount.number;
    }
    amount.number.is_finite().then_some(amount)
}

/// "2 hours 35 minutes" and "an hour and 20 minutes", as one amount of minutes.
pub fn hours_and_minutes(cursor: &mut Cursor, language: Language) -> Option<Amount> {
    let hours = cursor.attempt(|it| amount(it, language)).or_else(|| implied(cursor))?;
    if Some(hours.unit) != Unit::named("hours") || hours.step != 1.0 {
        return None;
    }
    cursor.word("and");
    let minutes = amount(cursor, language).filter(|it| Some(it.unit) == Unit::named("minutes"))?;
    let hedge = if hours.hedge == Hedge::Implied { Hedge::Exact } else { hours.hedge };
    Some(Amount { number: 60.0 * hours.number + minutes.number, hedge, ..minutes })
}

/// An amount that words only imply, such as "a month", "twice" or "third".
pub fn implied(cursor: &mut Cursor) -> Option<Amount> {
    let count = Unit::plain(Dimension::Count);
    let word = cursor.take(|token| Some(token.text.as_str()))?;
    let (number, unit) = match word {
        "a" | "an" | "per" | "each" | "next" | "following" => {
            let unit = cursor.take(|token| Unit::named(&token.text))?;
            (1.0, Some(unit).filter(|unit| unit.dimension == Dimension::Duration)?)
        }
        "once" | "single" => (1.0, count),
        "twice" | "both" | "double" => (2.0, count),
        "dozen" => (12.0, count),
        "half" => {
            let is_duration = |whole: &Amount| whole.dimension() == Dimension::Duration;
            match cursor.attempt(|it| implied(it).filter(is_duration)) {
                Some(whole) => (0.5, whole.unit),
                None => (50.0, Unit::named("%")?),
            }
        }
        "fortnight" => (2.0, Unit::named("week")?),
        _ => (position(ORDINALS, word)? as f64 + 1.0, Unit::plain(Dimension::Ordinal)),
    };
    Some(Amount { hedge: Hedge::Implied, ..Amount::exact(number, unit) })
}

fn hedge(cursor: &Cursor) -> Hedge {
    match (cursor.behind(2), cursor.behind(1)) {
        (_, word) if among("about around roughly approximately nearly almost ~ ≈", word) => {
            Hedge::About
        }
        (_, "over") | ("more", "than") => Hedge::Over,
        (_, "under") | ("less" | "fewer", "than") => Hedge::Under,
        _ => Hedge::Exact,
    }
}

/// A dash is a minus only if it has a space before it and none after.
fn take_minus(cursor: &mut Cursor) -> bool {
    let has_space_before = cursor.peek(0).is_some_and(|token| !token.is_glued);
    let has_none_after = cursor.peek(1).is_some_and(|token| token.is_glued);
    has_space_before && has_none_after && cursor.word("-").is_some()
}

/// A currency's sign or three-letter code before a number.
fn currency(cursor: &mut Cursor) -> Option<Unit> {
    let is_code = |token: &Token| token.class == Class::Mark || token.text.len() == 3;
    let unit = cursor.take(|token| Unit::named(&token.text).filter(|_| is_code(token)))?;
    let is_written_after = among("円 元 ¢", cursor.behind(1));
    (unit.dimension.is_money() && !is_written_after).then_some(unit)
}

/// A mark before three digits groups them, unless it is the language's decimal mark. A mark before
/// any other number of digits is a decimal mark in every language.
fn digits(cursor: &mut Cursor, language: Language) -> Option<Amount> {
    let mut whole = cursor.take(Token::digits)?.to_owned();
    if whole.len() <= 3 && whole != "0" {
        while let Some(digits) = cursor.attempt(|it| thousands_group(it, language)) {
            whole += digits;
        }
    }
    let fraction = cursor.attempt(fraction).unwrap_or_default();
    let number = format!("{whole}.{fraction}0").parse().ok()?;
    let step = 0.1_f64.powi(fraction.len().min(20) as i32);
    Some(Amount { step, ..Amount::exact(number, Unit::plain(Dimension::Bare)) })
}

/// Three digits after a grouping mark. Languages with a decimal comma also group with a space.
fn thousands_group<'a>(cursor: &mut Cursor<'a>, language: Language) -> Option<&'a str> {
    let marks = if language.has_decimal_comma() { ". ' ’" } else { ", ' ’" };
    let has_mark = cursor.glued(marks).is_some();
    if !has_mark && !language.has_decimal_comma() {
        return None;
    }
    let is_glued = cursor.peek(0)?.is_glued;
    let digits = cursor.take(Token::digits)?;
    (is_glued == has_mark && digits.len() == 3).then_some(digits)
}

/// The digits after a decimal mark. The commas of a list such as `1,2,3` are none.
fn fraction<'a>(cursor: &mut Cursor<'a>) -> Option<&'a str> {
    let is_in_list = cursor.behind(2) == "," && cursor.behind(3).starts_with(char::is_numeric);
    let mark = cursor.glued(". ,")?;
    if !cursor.runs_on() {
        return None;
    }
    let digits = cursor.take(Token::digits)?;
    let goes_on = cursor.peek(1).is_some_and(|it| it.is_glued && it.class == Class::Digits);
    (mark == "." || digits.len() <= 3 && !goes_on && !is_in_list).then_some(digits)
}

/// "twenty-five", "a hundred and six", "two million", "three and a half".
fn spelled(cursor: &mut Cursor) -> Option<Amount> {
    let mut number = below_thousand(cursor)?;
    let mut step = 1.0;
    let mut total = 0.0;
    let mut last_scale = f64::MAX;
    while let Some(scale) = cursor.take(|it| scale(it, false, 1.0).filter(|it| *it < last_scale)) {
        total += number * scale;
        last_scale = scale;
        number = cursor.attempt(below_thousand).unwrap_or(0.0);
        step = if number == 0.0 { scale } else { 1.0 };
    }
    if cursor.attempt(|it| it.word("and").and(it.word("a")).and(it.word("half"))).is_some() {
        number += 0.5;
        step = 0.1;
    }
    let has_unit = cursor.sees(|it| unit(it, false));
    let hedge = if total + number == 1.0 && !has_unit { Hedge::Implied } else { Hedge::Exact };
    Some(Amount { number: total + number, step, unit: Unit::plain(Dimension::Bare), hedge })
}

fn below_thousand(cursor: &mut Cursor) -> Option<f64> {
    let is_scale = |it: &Token| among("hundred thousand million billion", &it.text);
    let opens_scale = cursor.peek(1).is_some_and(is_scale) && cursor.word("a").is_some();
    let first = if opens_scale { 1.0 } else { below_hundred(cursor)? };
    if cursor.word("hundred").is_none() {
        return Some(first);
    }
    let rest = cursor.attempt(|it| {
        it.word("and");
        below_hundred(it).filter(|_| it.word("hundred").is_none())
    });
    Some(first * 100.0 + rest.unwrap_or(0.0))
}

fn below_hundred(cursor: &mut Cursor) -> Option<f64> {
    let Some(tens) = cursor.take(|token| position(TENS, &token.text)) else {
        return cursor.take(|token| position(SMALL, &token.text)).map(|small| small as f64);
    };
    let ones = cursor.attempt(|it| {
        it.glued("-");
        it.take(|token| position(SMALL, &token.text).filter(|ones| (1..10).contains(ones)))
    });
    Some((20 + 10 * tens + ones.unwrap_or(0)) as f64)
}

/// Without a currency, `5m` may be metres and `12B` a seat.
fn scale(token: &Token, is_money: bool, step: f64) -> Option<f64> {
    match token.text.as_str() {
        "thousand" => Some(1e3),
        "k" if token.is_glued => Some(1e3),
        "万" => Some(1e4),
        "million" | "mn" | "mio" | "millions" | "millionen" | "millones" => Some(1e6),
        "m" if token.is_glued && (is_money || token.is_capitalised) => Some(1e6),
        "billion" | "bn" => Some(1e9),
        "b" if token.is_glued && (is_money || step < 1.0) => Some(1e9),
        "trillion" => Some(1e12),
        _ => None,
    }
}

fn unit(cursor: &mut Cursor, is_money: bool) -> Option<Unit> {
    cursor.glued("-");
    let qualifier = cursor.word(QUALIFIERS);
    if qualifier == Some("per") {
        return cursor.word("cent").and(Unit::named("%"));
    }
    // A capital after digits makes a code, such as the flat 4C.
    let is_code = |token: &Token| token.is_capitalised && token.text.len() == 1;
    let unit = cursor.take(|token| Unit::named(&token.text).filter(|_| !is_code(token)))?;
    // "32 night hours" are hours.
    let plural_of_same_kind = |token: &Token| {
        let other = Unit::named(&token.text)?;
        let is_plural = token.text.len() > 3 && token.text.ends_with('s');
        let is_alike = other.dimension == unit.dimension && !unit.dimension.is_money();
        (is_plural && is_alike).then_some(other)
    };
    let unit = cursor.take(plural_of_same_kind).unwrap_or(unit);
    // In "row 4 $20", the sign belongs to what follows.
    let opens_amount = unit.dimension.is_money() && cursor.runs_on();
    (!opens_amount && (!is_money || unit.dimension.is_money())).then_some(unit)
}
