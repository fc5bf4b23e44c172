//! Parses dates and times of day.

use chrono::{Datelike, NaiveDate, Weekday};

use super::tokens::{Cursor, Token};
use super::units::Unit;
use crate::lexicon::{MONTHS, WEEKDAYS, among};

const ROUGH_MINUTES: i64 = 15;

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

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Time {
    pub hour: u32,
    pub minute: u32,
    /// `9:15` may be of either half of the day.
    pub is_ambiguous: bool,
    /// "Around 9" and "just before 9" stand for any time near it.
    pub is_rough: bool,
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

impl Time {
    pub fn is_met_by(&self, source: &Self) -> bool {
        let leeway =
            if self.is_rough && self.minute.is_multiple_of(30) { ROUGH_MINUTES } else { 0 };
        self.minutes_from(source) <= leeway
    }

    /// The shorter way round the clock.
    pub fn minutes_from(&self, other: &Self) -> i64 {
        self.minutes_until(other).min(other.minutes_until(self))
    }

    pub fn minutes_until(&self, later: &Self) -> i64 {
        let hours = if self.is_ambiguous || later.is_ambiguous { 12 } else { 24 };
        (later.minutes() - self.minutes()).rem_euclid(60 * hours)
    }

    pub fn later_by(&self, minutes: i64) -> Self {
        let minutes = (self.minutes() + minutes).rem_euclid(24 * 60) as u32;
        Self { hour: minutes / 60, minute: minutes % 60, ..*self }
    }

    fn minutes(&self) -> i64 {
        (self.hour * 60 + self.minute).into()
    }
}

impl std::fmt::Display for Date {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let month = MONTHS.split(' ').nth(self.month as usize - 1).unwrap_or_default();
        self.day.map_or(Ok(()), |day| write!(f, "{day} "))?;
        write!(f, "{}{}", month[..1].to_uppercase(), &month[1..])?;
        self.year.map_or(Ok(()), |year| write!(f, " {year}"))
    }
}

impl std::fmt::Display for Time {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let half = match self.hour {
            _ if self.is_ambiguous => "",
            0..12 => " am",
            _ => " pm",
        };
        write!(f, "{}:{:02}{half}", (self.hour + 11) % 12 + 1, self.minute)
    }
}

pub fn date(cursor: &mut Cursor) -> Option<Date> {
    let weekday = cursor.take(|token| name_in(WEEKDAYS, token));
    if weekday.is_some() {
        while cursor.word(". , the (").is_some() {}
    }
    let forms = [year_first, all_digits, month_first, day_first];
    let date = forms.into_iter().find_map(|form| cursor.attempt(form))?;
    let bracketed = |it: &mut Cursor| {
        it.word("(")?;
        it.take(|token| name_in(WEEKDAYS, token)).filter(|_| it.word(")").is_some())
    };
    let weekday = weekday.or_else(|| cursor.attempt(bracketed));
    Some(Date { weekday: weekday.and_then(|at| Weekday::try_from(at as u8).ok()), ..date })
}

/// The 12 of "May 10-12", which takes its month from the date before it.
pub fn further_day(cursor: &mut Cursor, first: Date) -> Option<Date> {
    let day = day(cursor)?;
    let has_month = { *cursor }.attempt(month).is_some();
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
    let is_month = is_padded && (year + 1) % 100 != month && { *cursor }.glued(mark).is_none();
    (day.is_some() || is_month).then(|| Date::new(Some(year), month, day))
}

/// `5/20/2024` and `20.5.2024`.
fn all_digits(cursor: &mut Cursor) -> Option<Date> {
    let first = cursor.integer(1..=31, 2)?;
    let mark = cursor.glued("/ . -")?;
    let second = cursor.integer(1..=31, 2)?;
    cursor.glued(mark)?;
    let year = cursor.integer(1900..=2199, 4)?;
    let (day, month) = if second > 12 { (second, first) } else { (first, second) };
    let is_ambiguous = mark != "." && day <= 12;
    (month <= 12).then(|| Date { is_ambiguous, ..Date::new(Some(year), month, Some(day)) })
}

/// "May 20th, 2024" and "May 2024".
fn month_first(cursor: &mut Cursor) -> Option<Date> {
    let month = month(cursor)?;
    cursor.glued(".");
    let day = cursor.attempt(day);
    let year = cursor.attempt(year);
    day.or(year).map(|_| Date::new(year, month, day))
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
    cursor.take(|token| name_in(MONTHS, token).filter(|_| !is_verb(token))).map(|at| at as u32 + 1)
}

/// A name in full, or cut short to three letters or more.
fn name_in(names: &str, token: &Token) -> Option<usize> {
    let is_short = token.is_capitalised && (3..=5).contains(&token.text.len());
    names
        .split(' ')
        .position(|name| name == token.text || is_short && name.starts_with(&token.text))
}

fn day(cursor: &mut Cursor) -> Option<u32> {
    let day = cursor.integer(1..=31, 2)?;
    cursor.glued("st nd rd th");
    let mut ahead = *cursor;
    let has_more_digits =
        ahead.glued(": . ,").is_some() && ahead.runs_on() && year(&mut ahead).is_none();
    let has_unit = |token: &Token| Unit::named(&token.text).is_some();
    let is_other = cursor.peek(0).is_some_and(has_unit) || { *cursor }.attempt(half).is_some();
    (!has_more_digits && !is_other && !cursor.runs_on()).then_some(day)
}

fn year(cursor: &mut Cursor) -> Option<u32> {
    cursor.word(",");
    cursor.integer(1000..=2199, 4)
}

/// `17:00:00`, `5 pm`, `noon`, and the 6 of `6-10 pm`.
pub fn time(cursor: &mut Cursor) -> Option<Time> {
    let is_rough = among("about around roughly", cursor.behind(1))
        || among("just shortly little", cursor.behind(2));
    if let Some(word) = cursor.word("noon midday midnight") {
        let hour = if word == "midnight" { 0 } else { 12 };
        return Some(Time { hour, minute: 0, is_ambiguous: false, is_rough });
    }
    let is_padded = cursor.peek(0)?.text.starts_with('0');
    let hour = cursor.integer(0..=24, 2)? % 24;
    let sixtieths = |mark| {
        move |it: &mut Cursor| {
            it.glued(mark)?;
            it.runs_on().then(|| it.integer(0..=59, 2))?
        }
    };
    let minute = cursor.attempt(sixtieths(":"));
    let has_seconds = minute.and_then(|_| cursor.attempt(sixtieths(":"))).is_some();
    if has_seconds {
        cursor.attempt(|it| it.glued(".").and_then(|_| it.integer(0..=u32::MAX, 9)));
    }
    let dotted =
        cursor.attempt(|it| sixtieths(".")(it).filter(|_| { *it }.attempt(half).is_some()));
    let minute = minute.or(dotted);
    if let Some(is_pm) = cursor.attempt(half) {
        let hour = if hour > 12 { hour } else { hour % 12 + 12 * u32::from(is_pm) };
        return Some(Time { hour, minute: minute.unwrap_or(0), is_ambiguous: false, is_rough });
    }
    let mut ahead = *cursor;
    let opens_range = ahead.word("- to and").is_some() && ahead.integer(1..=12, 2).is_some() && {
        ahead.attempt(sixtieths(":"));
        half(&mut ahead).is_some()
    };
    let is_ambiguous = (1..=12).contains(&hour) && !is_padded && !has_seconds;
    let minute = minute.or((opens_range && is_ambiguous).then_some(0))?;
    Some(Time { hour, minute, is_ambiguous, is_rough })
}

/// Whether `am`, `p.m.` and the like mean the afternoon.
fn half(cursor: &mut Cursor) -> Option<bool> {
    let word = cursor.word("am pm a p")?;
    if word.len() == 1 {
        cursor.glued(".").and(cursor.word("m"))?;
    }
    Some(word.starts_with('p'))
}
