//! Whether a date, a time or a duration follows from others. As in `arithmetic`, a result counts
//! by how much likelier it is than its neighbours.

use chrono::{Datelike, Days, Months, NaiveDate, Weekday};

use super::surroundings::Surroundings;
use super::tally::Tally;
use crate::sources::Fact;
use crate::text::grammar::has_any;
use crate::values::{Amount, Date, Dimension, Time, Value};

const MOST_VALUES: usize = 20;
/// A result is set against so many days, or times five minutes apart, on either side.
const NEIGHBOURS: i64 = 10;
const MINUTES_APART: i64 = 5;
/// Stands in where nothing gives the year.
const ANY_YEAR: i32 = 2001;
const MINUTES_A_DAY: i64 = 1440;
/// "A week before" is a span of time, as is the `+1` after an arrival, where "$5 a month" is a
/// rate.
const SPAN_WORDS: &str = "before after within ahead later earlier";

// Weights, where a value in the statement itself has 1.
const TODAY: f64 = 0.4;
const NOW: f64 = 0.3;
const UNTRIED: f64 = 0.02;
/// Copying a day or a time that the answer lacks is this much likelier than counting from it.
const COPYING: f64 = 4.0;
/// What counting backwards, and counting working days, weigh beside counting forwards.
const BACKWARDS: f64 = 0.4;
const WORKING_DAYS: f64 = 0.5;

/// A value at hand, and how likely the writer is to have had it in mind.
#[derive(Clone, Copy)]
struct Weighted<T> {
    value: T,
    weight: f64,
    /// A source has it, and the answer does not.
    is_unused: bool,
}

impl<T> Weighted<T> {
    fn stated(value: T, weight: f64) -> Self {
        Self { value, weight, is_unused: false }
    }

    fn read_as<U>(self, read: impl FnOnce(T) -> Option<U>) -> Option<Weighted<U>> {
        Some(Weighted { value: read(self.value)?, weight: self.weight, is_unused: self.is_unused })
    }
}

/// The dates, times and durations that a result may have been counted from.
pub struct Calendar<'a> {
    known: Vec<Weighted<&'a Value>>,
    today: Option<NaiveDate>,
}

impl<'a> Calendar<'a> {
    /// Of the answer's values and the sources' facts.
    pub fn at_hand(around: &Surroundings<'a>) -> Self {
        let sources = around.sources;
        let own =
            around.sound().map(|it| Weighted::stated(&it.mention.value, around.weight_of(it)));
        let implied = around.statement().said.values.iter().filter(|it| it.value.is_implied());
        let implied = implied.map(|it| Weighted::stated(&it.value, 1.0));
        let now = sources.now.map(|fact| Weighted::stated(sources.value(fact), NOW));
        let is_no_rate = |fact: Fact| {
            !sources.value(fact).is_implied()
                || sources.spelling(fact).starts_with('+')
                || has_any(&sources.field(fact).value.text, SPAN_WORDS)
        };
        let given = around.facts.iter().filter(|(fact, _)| is_no_rate(*fact));
        let given = given.map(|&(fact, weight)| Weighted {
            value: sources.value(fact),
            weight,
            is_unused: true,
        });
        Self::new(own.chain(implied).chain(now).chain(given), sources.today)
    }

    /// Of the values in the figure's statement, and in the one on either side.
    pub fn beside(around: &Surroundings<'a>) -> Self {
        let own = around.sound().filter(|figure| around.distance(figure) <= 1);
        Self::new(
            own.map(|figure| Weighted::stated(&figure.mention.value, 1.0)),
            around.sources.today,
        )
    }

    /// Keeps the first of each date, time, duration and ordinal.
    fn new(values: impl Iterator<Item = Weighted<&'a Value>>, today: Option<NaiveDate>) -> Self {
        let is_of_time = |it: &Weighted<&Value>| match it.value {
            Value::Amount(amount) => {
                matches!(amount.dimension(), Dimension::Duration | Dimension::Ordinal)
            }
            value => matches!(value, Value::Date(_) | Value::Time(_)),
        };
        let mut known: Vec<Weighted<&Value>> = Vec::new();
        for new in values.filter(is_of_time) {
            let is_same = |old: &Weighted<&Value>| {
                old.value.is_met_by(new.value) && old.value.key() == new.value.key()
            };
            if known.len() < MOST_VALUES && !known.iter().any(is_same) {
                known.push(new);
            }
        }
        Self { known, today }
    }

    pub fn odds_of_day(&self, result: &Date) -> f64 {
        let mut outcomes = Vec::new();
        for start in self.days() {
            if start.is_unused {
                outcomes.push((start.value, COPYING * start.weight));
            }
            for span in self.amounts(Dimension::Duration) {
                for (day, prior) in shifts(start.value, span.value) {
                    outcomes.push((day, prior * span.weight * start.weight));
                }
            }
        }
        // "The 15th" is of this month or the next.
        let next_month = self.today.and_then(|today| today.checked_add_months(Months::new(1)));
        for month in self.today.into_iter().chain(next_month) {
            for ordinal in self.amounts(Dimension::Ordinal) {
                if let Some(day) = month.with_day(ordinal.value.number as u32) {
                    outcomes.push((day, ordinal.weight));
                }
            }
        }
        let is_result = |day: &NaiveDate| result.is_met_by(&Date::of(*day));
        let Some(own) = outcomes.iter().map(|(day, _)| *day).find(is_result) else { return 0.0 };
        let distances = outcomes.iter().map(|(day, weight)| ((*day - own).num_days(), *weight));
        odds_within(distances, NEIGHBOURS)
    }

    pub fn odds_of_time(&self, result: &Time) -> f64 {
        let spans = self.amounts(Dimension::Duration).filter(|it| it.value.in_base_unit() < 1.0);
        let spans: Vec<_> = spans.collect();
        let mut outcomes = Vec::new();
        for start in self.times() {
            let mut add = |minutes: i64, weight: f64| {
                let time = start.value.later_by(minutes);
                let distance = if result.is_met_by(&time) { 0 } else { result.minutes_from(&time) };
                outcomes.push((distance, weight * start.weight));
            };
            if start.is_unused {
                add(0, COPYING);
            }
            for span in &spans {
                let minutes = (span.value.in_base_unit() * MINUTES_A_DAY as f64).round() as i64;
                add(minutes, span.weight);
                add(-minutes, span.weight);
            }
        }
        odds_within(outcomes.into_iter(), MINUTES_APART * NEIGHBOURS)
    }

    /// Whether it is the time between two known values, an age, or a year next to this one.
    pub fn gives(&self, result: &Amount) -> bool {
        let is_age = |from: Weighted<NaiveDate>| {
            self.days().any(|to| to.value.years_since(from.value) == Some(result.number as u32))
        };
        let is_near_year =
            |today: NaiveDate| (f64::from(today.year()) - result.number).abs() <= 1.0;
        match result.dimension() {
            Dimension::Duration => {
                self.spans().any(|days| result.states(days / result.unit.size))
                    || result.unit.size == 365.0 && self.days().any(is_age)
            }
            Dimension::Bare => self.today.is_some_and(is_near_year),
            _ => false,
        }
    }

    /// The spans in days from each time to each other, and from each day to each later one.
    pub fn spans(&self) -> impl Iterator<Item = f64> {
        let of_times = self.times().flat_map(|from| {
            let minutes = self.times().map(move |to| from.value.minutes_until(to.value));
            minutes.map(|minutes| minutes as f64 / MINUTES_A_DAY as f64)
        });
        let of_days = self
            .days()
            .flat_map(|from| self.days().map(move |to| (to.value - from.value).num_days() as f64));
        of_times.chain(of_days).filter(|days| *days > 0.0)
    }

    /// The known days, and today.
    fn days(&self) -> impl Iterator<Item = Weighted<NaiveDate>> {
        let dates = || self.known.iter().filter_map(|it| it.read_as(Value::date));
        let year =
            self.today.map(|today| today.year()).or_else(|| dates().find_map(|it| it.value.year));
        let days = dates()
            .filter_map(move |it| it.read_as(|date| date.in_calendar(year.or(Some(ANY_YEAR)))));
        let days = days.filter(|day| !day.is_unused || Some(day.value) != self.today);
        days.chain(self.today.map(|today| Weighted::stated(today, TODAY)))
    }

    fn times(&self) -> impl Iterator<Item = Weighted<&'a Time>> {
        self.known.iter().filter_map(|it| it.read_as(Value::time))
    }

    fn amounts(&self, dimension: Dimension) -> impl Iterator<Item = Weighted<&'a Amount>> {
        let amounts = self.known.iter().filter_map(|it| it.read_as(Value::amount));
        amounts.filter(move |amount| amount.value.dimension() == dimension)
    }
}

/// The odds of a result among the values within `reach` of it. Each outcome is its distance from
/// the result, with its weight.
fn odds_within(outcomes: impl Iterator<Item = (i64, f64)>, reach: i64) -> f64 {
    let mut tally = Tally::new(UNTRIED);
    for (distance, weight) in outcomes.filter(|(distance, _)| distance.abs() <= reach) {
        tally.add(distance as f64, weight);
    }
    tally.odds_among((2 * NEIGHBOURS + 1) as f64)
}

/// The days that are this long after and before, and as many working days after, with their
/// weights.
fn shifts(day: NaiveDate, span: &Amount) -> impl Iterator<Item = (NaiveDate, f64)> + use<> {
    let days = span.in_base_unit().abs().round();
    let mut after = None;
    let mut before = None;
    let mut after_working_days = None;
    let is_in_months_or_years = span.unit.size > 28.0;
    if is_in_months_or_years {
        let months = Months::new((days * 12.0 / 365.0).round() as u32);
        after = day.checked_add_months(months);
        before = day.checked_sub_months(months);
    } else if (1.0..1000.0).contains(&days) {
        after = day.checked_add_days(Days::new(days as u64));
        before = day.checked_sub_days(Days::new(days as u64));
        if span.unit.size == 1.0 && span.number <= 15.0 {
            let is_working =
                |day: &NaiveDate| !matches!(day.weekday(), Weekday::Sat | Weekday::Sun);
            after_working_days = day.iter_days().skip(1).filter(is_working).nth(days as usize - 1);
        }
    }
    let shifted = [(after, 1.0), (before, BACKWARDS), (after_working_days, WORKING_DAYS)];
    shifted.into_iter().filter_map(|(day, weight)| Some((day?, weight)))
}
