//! Decides whether a value that the sources lack was worked out from those that they have.

use chrono::{Datelike, Days};

use super::arithmetic;
use super::calendar::Calendar;
use super::counts::is_count;
use super::figure::{Figure, ValueOrigin};
use super::surroundings::Surroundings;
use super::totals::sum_of_parts;
use crate::sources::Fact;
use crate::text::grammar::has_any;
use crate::text::{Statement, stem};
use crate::values::{Amount, Date, Time, Value};

/// With one of these, a statement may give a result that happens to be another record's value.
const CALCULATING: &str = "total subtotal totals sum altogether combined overall minus more less \
    extra additional difference remaining remains left leaving outstanding save saves saving \
    savings change increase decrease net average short";
/// With one of these, it may give a field's value with something added or taken off.
const ADJUSTING: &str = "all both plus balance new after each per times with";
const ZONES: &str = "local eastern central mountain pacific et est edt ct cst cdt mt mst mdt pt \
    pst pdt bst cet cest jst aest";

// The odds that a calculation needs. A rival is another value that a source has for this very
// thing. Where there is one, a calculation that fits is more likely to do so by chance.
const WITH_NO_RIVAL: f64 = 0.3;
const WITH_A_RIVAL: f64 = 0.55;
/// For an amount within a quarter of its rival or of the sum of its parts, or that is another
/// record's.
const AS_IF_MISCOPIED: f64 = 1.2;
const OF_A_DATE: f64 = 0.5;
const OF_A_DATE_WITH_A_FIELD: f64 = 2.0;

/// Whether it is worth gathering the figure's surroundings for `is_derived`.
pub fn may_be_derived(figure: &Figure, statement: &Statement) -> bool {
    let value = &figure.mention.value;
    if figure.origin.is_sound() || value.is_id() || value.is_address() {
        return false;
    }
    !matches!(figure.origin, ValueOrigin::Misplaced { .. })
        || has_any(&statement.said.text, CALCULATING)
}

pub fn is_derived(around: &Surroundings) -> bool {
    let figure = around.figure();
    let is_field = |expected: Fact| !around.sources.is_sentence(expected.record);
    let of_date = if figure.origin.expected().is_some_and(is_field) {
        OF_A_DATE_WITH_A_FIELD
    } else {
        OF_A_DATE
    };
    let calendar = Calendar::at_hand(around);
    match &figure.mention.value {
        Value::Date(date) => calendar.odds_of_day(date) >= of_date || is_plain_day(around, date),
        Value::Time(time) => {
            calendar.odds_of_time(time) >= of_date || is_in_other_zone(around, time)
        }
        Value::Amount(amount) => {
            calendar.gives(amount)
                || is_count(around, amount)
                || arithmetic::odds(around, amount) >= odds_needed(around, amount)
        }
        Value::Id(_) | Value::Address(_) => false,
    }
}

fn odds_needed(around: &Surroundings, amount: &Amount) -> f64 {
    let origin = around.figure().origin;
    let is_near = |other: Option<&Amount>| {
        let other = other.and_then(|other| amount.convert(other));
        other.is_some_and(|other| (amount.number - other).abs() <= other.abs() / 4.0)
    };
    let Some(expected) = origin.expected() else {
        let sum = sum_of_parts(around).filter(|sum| !amount.is_met_by(sum));
        return if is_near(sum.as_ref()) { AS_IF_MISCOPIED } else { WITH_NO_RIVAL };
    };
    let expected_amount = around.sources.value(expected).amount();
    // "$1,999" for 1999 cents has the digits, and not the unit.
    let is_near_miss =
        is_near(expected_amount) || expected_amount.is_some_and(|it| it.number == amount.number);
    let is_field = !around.sources.is_sentence(expected.record);
    if is_near_miss && is_field && !around.says_any(CALCULATING) && !around.says_any(ADJUSTING) {
        // It is the field's value, copied wrongly.
        f64::INFINITY
    } else if is_near_miss || matches!(origin, ValueOrigin::Misplaced { .. }) {
        AS_IF_MISCOPIED
    } else {
        WITH_A_RIVAL
    }
}

/// A day that people name with no source: tomorrow, the end of the month, or "this Friday" where
/// the sources name that weekday.
fn is_plain_day(around: &Surroundings, date: &Date) -> bool {
    let has_rival = around.figure().origin != (ValueOrigin::Absent { expected: None });
    if has_rival || date.day.is_none() {
        return false;
    }
    let Some(today) = around.sources.today else { return false };
    let mut within_a_month = (today - Days::new(31)).iter_days().take(2 * 31 + 1);
    let Some(day) = within_a_month.find(|day| date.is_met_by(&Date::of(*day))) else {
        return false;
    };
    let days_away = (day - today).num_days().abs();
    let weekday = stem(&day.format("%A").to_string().to_lowercase());
    let is_named_weekday = days_away <= 7 && around.sources.names_word(&weekday);
    let is_edge_of_month = day.day() == 1 || day.day() == u32::from(day.num_days_in_month());
    days_away <= 1 || is_named_weekday || is_edge_of_month
}

/// A time in a named zone that is whole hours from one that a source gives in UTC.
fn is_in_other_zone(around: &Surroundings, time: &Time) -> bool {
    let is_same_moment = |(fact, _): &(Fact, f64)| {
        let field = around.sources.field(*fact);
        let is_utc = field.value.text.ends_with('Z')
            || has_any(&field.label.text, "utc")
            || has_any(&field.value.text, "utc");
        is_utc && around.sources.value(*fact).time().is_some_and(|it| it.minute == time.minute)
    };
    around.says_any(ZONES) && around.facts.iter().any(is_same_moment)
}
