//! Parses dates.

use chrono::{Datelike, NaiveDate, Weekday};

use super::times::half_of_day;
use super::tokens::{Cursor, Token};
use super::units::Unit;
use crate::lexicon::{MONTHS, WEEKDAYS};

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Date {
    pub year: Option<i32>,
    pub month: u32,
    pub day: Option<u32>,
    /// The weekday that is written beside it.
    pub weekday: Option<Weekday>,
    /// `03/04/2025` may be in March or in April.
    pub is_ambiguous: bool,
}

impl Date {
    fn new(year: Option<u32>, month: u32, day: Option<u32>) -> Self {
        let year = year.map(|year| year as i32);
        Self { year, month, day, weekday: None, is_ambiguous: false }
    }

    pub fn of(date: NaiveDate) -> Self {
        Self { year: Some(date.year()), ..Self::new(None, date.month(), Some(date.day())) }
    }

    /// The day in the calendar, taking `year` if it has none of its own.
    pub fn in_calendar(&self, year: Option<i32>) -> Option<NaiveDate> {
        NaiveDate::from_ymd_opt(self.year.or(year)?, self.month, self.day?)
    }

    pub fn is_met_by(&self, source: &Self) -> bool {
        let same_year = self.year.zip(source.year).is_none_or(|(a, b)| a == b);
        let same_day = self.month == source.month && (self.day.is_none() || self.day == source.day);
        let is_swapped = self.day == Some(source.month) && source.day == Some(self.month);
        same_year && (same_day || is_swapped && (self.is_ambiguous || source.is_ambiguous))
    }
}

impl std::fmt::Display for Date {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let month = MONTHS.split(' ').nth(self.month as usize - 1).unwrap_or_default();
        if let Some(day) = self.day {
            write!(f, "{day} ")?;
        }
        write!(f, "{}{}", month[..1].to_uppercase(), &month[1..])?;
        if let Some(year) = self.year {
            write!(f, " {year}")?;
        }
        Ok(())
    }
}

pub fn date(cursor: &mut Cursor) -> Option<Date> {
    let weekday = cursor.take(|token| name_in(WEEKDAYS, token));
    if weekday.is_some() {
        while cursor.word(". , the (").is_some() {}
    }
    let forms = [year_first, all_digits, month_first, day_first];
    let date = forms.into_iter().find_map(|form| cursor.attempt(form))?;
    let weekday = weekday.or_else(|| cursor.attempt(bracketed_weekday));
    Some(Date { weekday: weekday.and_then(|at| Weekday::try_from(at as u8).ok()), ..date })
}

/// The "(Friday)" of "June 19 (Friday)".
fn bracketed_weekday(cursor: &mut Cursor) -> Option<usize> {
    cursor.word("(")?;
    let weekday = cursor.take(|token| name_in(WEEKDAYS, token))?;
    cursor.word(")")?;
    Some(weekday)
}

/// The 12 of "May 10-12", which takes its month from the date before it.
pub fn further_day(cursor: &mut Cursor, first: Date) -> Option<Date> {
    let day = day(cursor)?;
    let has_month = cursor.sees(month);
    let is_later = first.day.is_some_and(|first| first < day) && first.year.is_none();
    (is_later && !has_month).then(|| Date::new(cursor.attempt(year), first.month, Some(day)))
}

/// `2024-05-20` and `2024-05`.
fn year_first(cursor: &mut Cursor) -> Option<Date> {
    let year = cursor.integer(1900..=2199, 4)?;
    let mark = cursor.glued("- /")?;
    let is_padded = cursor.peek(0)?.text.len() == 2;
    let month = cursor.integer(1..=12, 2)?;
    let day = cursor.attempt(|it| it.glued(mark).and_then(|_| it.integer(1..=31, 2)));
    // `2011-12` is more likely a season.
    let is_month = is_padded && (year + 1) % 100 != month && !cursor.sees(|it| it.glued(mark));
    (day.is_some() || is_month).then(|| Date::new(Some(year), month, day))
}

/// `5/20/2024` and `20.5.2024`.
fn all_digits(cursor: &mut Cursor) -> Option<Date> {
    let first = cursor.integer(1..=31, 2)?;
    let mark = cursor.glued("/ . -")?;
    let second = cursor.integer(1..=31, 2)?;
    cursor.glued(mark)?;
    let year = cursor.integer(1900..=2199, 4)?;
    let is_month_first = second > 12;
    let day = if is_month_first { second } else { first };
    let month = if is_month_first { first } else { second };
    let is_ambiguous = mark != "." && day <= 12;
    (month <= 12).then(|| Date { is_ambiguous, ..Date::new(Some(year), month, Some(day)) })
}

/// "May 20th, 2024" and "May 2024".
fn month_first(cursor: &mut Cursor) -> Option<Date> {
    let month = month(cursor)?;
    cursor.glued(".");
    let day = cursor.attempt(day);
    let year = cursor.attempt(year);
    (day.is_some() || year.is_some()).then(|| Date::new(year, month, day))
}

/// "20 May 2024", "the 20th of May", and the 10 of "10-12 May".
fn day_first(cursor: &mut Cursor) -> Option<Date> {
    let first = day(cursor)?;
    let mut ahead = *cursor;
    let is_range = ahead.attempt(|it| it.word("- to and").and_then(|_| day(it))).is_some();
    ahead.word("of .");
    let month = month(&mut ahead)?;
    let year = ahead.attempt(year);
    if !is_range {
        *cursor = ahead;
    }
    Some(Date::new(year, month, Some(first)))
}

fn month(cursor: &mut Cursor) -> Option<u32> {
    let is_verb = |token: &Token| token.text == "may" && !token.is_capitalised;
    let at = cursor.take(|token| name_in(MONTHS, token).filter(|_| !is_verb(token)))?;
    Some(at as u32 + 1)
}

/// A name in full, or cut short to three letters or more.
fn name_in(names: &str, token: &Token) -> Option<usize> {
    let is_short = token.is_capitalised && (3..=5).contains(&token.text.len());
    names
        .split(' ')
        .position(|name| name == token.text || is_short && name.starts_with(&token.text))
}

/// A day of the month, unless what follows makes it an amount, a time or a longer number.
fn day(cursor: &mut Cursor) -> Option<u32> {
    let day = cursor.integer(1..=31, 2)?;
    cursor.glued("st nd rd th");
    let mut ahead = *cursor;
    let has_more_digits =
        ahead.glued(": . ,").is_some() && ahead.runs_on() && year(&mut ahead).is_none();
    let has_unit = |token: &Token| Unit::named(&token.text).is_some();
    let is_other = cursor.peek(0).is_some_and(has_unit) || cursor.sees(half_of_day);
    (!has_more_digits && !is_other && !cursor.runs_on()).then_some(day)
}

fn year(cursor: &mut Cursor) -> Option<u32> {
    cursor.word(",");
    cursor.integer(1000..=2199, 4)
}
