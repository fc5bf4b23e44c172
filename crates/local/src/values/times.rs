//! Parses times of day.

use super::tokens::Cursor;
use crate::lexicon::among;

/// How far a rough time may be from the true one.
const ROUGH_MINUTES: i64 = 15;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Time {
    pub hour: u32,
    pub minute: u32,
    /// `9:15` may be of either half of the day.
    pub is_ambiguous: bool,
    /// "Around 9" and "just before 9" stand for any time near it.
    pub is_rough: bool,
}

#[derive(Clone, Copy)]
pub enum HalfOfDay {
    Morning,
    Afternoon,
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
    let minute = cursor.attempt(|it| minutes_after(it, ":"));
    let has_seconds = minute.is_some() && cursor.attempt(seconds).is_some();
    let minute = minute.or(cursor.attempt(dotted_minutes));

    if let Some(half) = cursor.attempt(half_of_day) {
        let hour = match half {
            _ if hour > 12 => hour,
            HalfOfDay::Morning => hour % 12,
            HalfOfDay::Afternoon => hour % 12 + 12,
        };
        return Some(Time { hour, minute: minute.unwrap_or(0), is_ambiguous: false, is_rough });
    }
    let is_ambiguous = (1..=12).contains(&hour) && !is_padded && !has_seconds;
    let minute = match minute {
        Some(minute) => minute,
        None if is_ambiguous && cursor.sees(end_of_range) => 0,
        None => return None,
    };
    Some(Time { hour, minute, is_ambiguous, is_rough })
}

/// The mark and a number up to 59, with no space around the mark.
fn minutes_after(cursor: &mut Cursor, mark: &str) -> Option<u32> {
    cursor.glued(mark)?;
    if !cursor.runs_on() {
        return None;
    }
    cursor.integer(0..=59, 2)
}

/// Also takes any fraction of a second.
fn seconds(cursor: &mut Cursor) -> Option<u32> {
    let seconds = minutes_after(cursor, ":")?;
    cursor.attempt(|it| {
        it.glued(".")?;
        it.integer(0..=u32::MAX, 9)
    });
    Some(seconds)
}

/// The `.30` of `7.30 pm`. Without the "pm" it would be a decimal.
fn dotted_minutes(cursor: &mut Cursor) -> Option<u32> {
    let minutes = minutes_after(cursor, ".")?;
    cursor.sees(half_of_day).then_some(minutes)
}

/// The `-10 pm` of `6-10 pm`.
fn end_of_range(cursor: &mut Cursor) -> Option<HalfOfDay> {
    cursor.word("- to and")?;
    cursor.integer(1..=12, 2)?;
    cursor.attempt(|it| minutes_after(it, ":"));
    half_of_day(cursor)
}

/// `am`, `p.m.` and the like.
pub fn half_of_day(cursor: &mut Cursor) -> Option<HalfOfDay> {
    let word = cursor.word("am pm a p")?;
    if word.len() == 1 {
        cursor.glued(".")?;
        cursor.word("m")?;
    }
    Some(if word.starts_with('p') { HalfOfDay::Afternoon } else { HalfOfDay::Morning })
}
