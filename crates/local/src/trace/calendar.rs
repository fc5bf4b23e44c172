//! Whether a date, a time or a duration follows from others.

use chrono::{Datelike, Days, Months, NaiveDate, Weekday};

use crate::values::{Amount, Date, Dimension, Time, Value};

/// The values to reckon with.
pub struct Calendar<'a> {
    pub values: Vec<&'a Value>,
    pub today: Option<NaiveDate>,
}

impl Calendar<'_> {
    pub fn yields(&self, result: &Value) -> bool {
        match result {
            Value::Date(date) => self.day_of(date).is_some(),
            Value::Time(time) => self.yields_time(time),
            Value::Amount(amount) if amount.dimension() == Dimension::Duration => {
                self.yields_span(amount)
            }
            _ => false,
        }
    }

    /// The day that is some known duration from a known day, or is the next "15th".
    pub fn day_of(&self, result: &Date) -> Option<NaiveDate> {
        let shifted = self
            .days()
            .flat_map(|day| self.amounts(Dimension::Duration).flat_map(move |it| shifts(day, it)));
        let monthly = self.amounts(Dimension::Ordinal).flat_map(|ordinal| {
            let months =
                [self.today, self.today.and_then(|it| it.checked_add_months(Months::new(1)))];
            months.map(|month| month?.with_day(ordinal.number as u32)).into_iter().flatten()
        });
        shifted.chain(monthly).find(|day| result.is_met_by(&Date::of(*day)))
    }

    fn yields_time(&self, result: &Time) -> bool {
        let spans: Vec<_> =
            self.amounts(Dimension::Duration).filter(|it| it.in_base_unit() < 1.0).collect();
        let spans = || spans.iter().map(|span| (span.in_base_unit() * 1440.0).round() as i64);
        self.times().any(|time| {
            spans().flat_map(|span| [span, -span]).any(|span| {
                let minutes = (time.minutes() + span).rem_euclid(1440) as u32;
                result.is_met_by(&Time { hour: minutes / 60, minute: minutes % 60, ..*time })
            })
        })
    }

    fn yields_span(&self, result: &Amount) -> bool {
        // An age counts the years that are complete.
        let is_age = |from: NaiveDate| {
            self.days().any(|to| to.years_since(from) == Some(result.number as u32))
        };
        self.spans().any(|days| result.states(days / result.unit.size))
            || result.unit.size == 365.0 && self.days().any(is_age)
    }

    /// In days, from each time to each other, and from each day to each later one.
    pub fn spans(&self) -> impl Iterator<Item = f64> {
        let of_times = self.times().flat_map(|from| {
            self.times().map(move |to| {
                let day = if from.is_ambiguous || to.is_ambiguous { 720 } else { 1440 };
                (to.minutes() - from.minutes()).rem_euclid(day) as f64 / 1440.0
            })
        });
        let of_days =
            self.days().flat_map(|from| self.days().map(move |to| (to - from).num_days() as f64));
        of_times.chain(of_days).filter(|days| *days > 0.0)
    }

    fn days(&self) -> impl Iterator<Item = NaiveDate> {
        let dates = || self.values.iter().filter_map(|value| value.date());
        let year = self.today.map(|today| today.year()).or_else(|| dates().find_map(|it| it.year));
        dates().filter_map(move |date| date.in_calendar(year.or(Some(2001)))).chain(self.today)
    }

    fn times(&self) -> impl Iterator<Item = &Time> {
        self.values
            .iter()
            .filter_map(|it| if let Value::Time(time) = it { Some(time) } else { None })
    }

    fn amounts(&self, dimension: Dimension) -> impl Iterator<Item = &Amount> {
        self.values
            .iter()
            .filter_map(|it| it.amount())
            .filter(move |it| it.dimension() == dimension)
    }
}

/// The days that are this long before and after, and as many working days after.
fn shifts(day: NaiveDate, span: &Amount) -> impl Iterator<Item = NaiveDate> + use<> {
    let days = span.in_base_unit().abs().round();
    let months = Months::new((days * 12.0 / 365.0).round() as u32);
    let is_working = |day: &NaiveDate| !matches!(day.weekday(), Weekday::Sat | Weekday::Sun);
    let shifted = if span.unit.size > 28.0 {
        [day.checked_add_months(months), day.checked_sub_months(months), None]
    } else if (1.0..1000.0).contains(&days) {
        let working = day.iter_days().skip(1).filter(is_working).nth(days as usize - 1);
        let days = Days::new(days as u64);
        [
            day.checked_add_days(days),
            day.checked_sub_days(days),
            working.filter(|_| span.unit.size == 1.0 && span.number <= 15.0),
        ]
    } else {
        [None; 3]
    };
    shifted.into_iter().flatten()
}
