//! A value of any type, and when a source's value supports it.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::amount::{Amount, Hedge};
use super::dates::Date;
use super::ids::is_digits;
use super::times::Time;
use super::units::Dimension;

#[derive(Debug, Clone, PartialEq)]
pub enum Value {
    Amount(Amount),
    Date(Date),
    Time(Time),
    /// Its runs of letters and of digits, in lower case.
    Id(Vec<String>),
    Address(String),
}

impl Value {
    pub fn amount(&self) -> Option<&Amount> {
        if let Self::Amount(amount) = self { Some(amount) } else { None }
    }

    pub fn date(&self) -> Option<&Date> {
        if let Self::Date(date) = self { Some(date) } else { None }
    }

    pub fn time(&self) -> Option<&Time> {
        if let Self::Time(time) = self { Some(time) } else { None }
    }

    /// `None` unless it is an amount.
    pub fn dimension(&self) -> Option<Dimension> {
        self.amount().map(Amount::dimension)
    }

    pub fn has_unit(&self) -> bool {
        self.dimension().is_some_and(Dimension::has_unit)
    }

    pub fn is_id(&self) -> bool {
        matches!(self, Self::Id(_))
    }

    pub fn is_address(&self) -> bool {
        matches!(self, Self::Address(_))
    }

    pub fn is_implied(&self) -> bool {
        self.amount().is_some_and(|amount| amount.hedge == Hedge::Implied)
    }

    pub fn is_small(&self) -> bool {
        self.amount().is_some_and(Amount::is_small)
    }

    /// The same for the usual ways to write one value, so that it can be searched for like a word.
    pub fn key(&self) -> String {
        match self {
            Self::Amount(amount) if amount.dimension().is_money() => {
                ((amount.in_base_unit().abs() * 1e4).round() / 1e4).to_string()
            }
            Self::Amount(amount) => amount.number.abs().to_string(),
            Self::Date(date) => format!("{}/{}", date.month, date.day.unwrap_or(0)),
            Self::Time(time) => format!("{}:{}", time.hour % 12, time.minute),
            Self::Id(parts) => parts.concat(),
            Self::Address(address) => address.clone(),
        }
    }

    /// Whether the source's value supports this one, however the two are written.
    pub fn is_met_by(&self, source: &Self) -> bool {
        match (self, source) {
            (Self::Amount(own), Self::Amount(source)) => own.is_met_by(source),
            (Self::Date(own), Self::Date(source)) => own.is_met_by(source),
            (Self::Time(own), Self::Time(source)) => own.is_met_by(source),
            (Self::Id(own), Self::Id(source)) => {
                own.concat() == source.concat()
                    || source.windows(own.len()).any(|parts| parts == own)
                    || ends_in(source, &own.concat())
            }
            // A site's address is supported by any of its pages.
            (Self::Address(own), Self::Address(source)) => source
                .strip_prefix(own.as_str())
                .is_some_and(|rest| rest.is_empty() || rest.starts_with(['/', '?'])),
            (Self::Amount(own), _) => is_part_of(own, source),
            (Self::Time(own), Self::Amount(source)) => {
                let is_hour =
                    source.number % 12.0 == f64::from(own.hour % 12) && source.number <= 24.0;
                source.dimension() == Dimension::Bare && own.minute == 0 && is_hour
            }
            (Self::Id(own), Self::Amount(_)) => {
                let number = source.key();
                own.concat() == number || number.len() > 3 && own.last() == Some(&number)
            }
            _ => false,
        }
    }

    /// Whether the one could stand where the other does.
    pub fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Amount(own), Self::Amount(other)) => {
                let has_other_unit =
                    other.dimension().has_unit() && own.dimension() == Dimension::Count;
                let is_no_share = own.dimension() == Dimension::Share
                    && !other.dimension().has_unit()
                    && other.number > 100.0;
                own.convert(other).is_some()
                    && !is_no_share
                    && !has_other_unit
                    && other.hedge != Hedge::Implied
            }
            (Self::Id(own), Self::Id(other)) => is_digits(&own[0]) == is_digits(&other[0]),
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }

    /// The numbers under which a source's value is filed, so that [`Self::probes`] finds it.
    pub fn positions(&self) -> Vec<f64> {
        match self {
            Self::Amount(amount) => vec![amount.number.abs(), amount.in_base_unit().abs()],
            Self::Date(date) => date_parts(date).into_iter().flatten().collect(),
            Self::Time(time) => [time.hour, time.hour % 12, time.minute].map(f64::from).into(),
            Self::Id(parts) => {
                let whole = parts.concat();
                let start = whole.floor_char_boundary(whole.len().saturating_sub(4));
                let last_four = whole[start..].into();
                parts.iter().chain([&whole, &last_four]).map(|part| position(part)).collect()
            }
            Self::Address(address) => vec![position(host(address))],
        }
    }

    /// The ranges of positions in which any value that meets this one is filed.
    pub fn probes(&self) -> Vec<(f64, f64)> {
        let points = match self {
            Self::Amount(amount) => {
                let (least, greatest) = amount.reach();
                let size = amount.unit.size;
                let mut ranges = vec![(least, greatest), (least * size, greatest * size)];
                if amount.dimension().is_money() {
                    // The source may count in cents.
                    ranges.push((100.0 * least * size, 100.0 * greatest * size));
                }
                return ranges;
            }
            Self::Date(date) => vec![date.day.unwrap_or(date.month).into()],
            Self::Time(time) => {
                // "Just before 7" may stand for a time in the hour before.
                let hour_before = time.is_rough.then_some(time.hour + 11);
                let hours = std::iter::once(time.hour).chain(hour_before);
                hours.flat_map(|hour| [hour % 12, hour % 12 + 12]).map(f64::from).collect()
            }
            Self::Id(parts) => {
                let digits = parts.iter().rfind(|part| is_digits(part));
                digits.into_iter().chain([&parts.concat()]).map(|part| position(part)).collect()
            }
            Self::Address(address) => vec![position(host(address))],
        };
        points.into_iter().map(|point: f64| (point, point)).collect()
    }
}

/// The year of a date, "the 15th", "at nine", or the number in an id.
fn is_part_of(amount: &Amount, source: &Value) -> bool {
    let is = |part: u32| amount.number == f64::from(part);
    match (amount.dimension(), source) {
        (dimension, _) if dimension.has_unit() => false,
        // In another language, dates and times are read as bare numbers.
        (Dimension::Unknown, Value::Date(date)) => date_parts(date).contains(&Some(amount.number)),
        (Dimension::Unknown, Value::Time(time)) => is(time.hour) || is(time.minute),
        (Dimension::Ordinal, Value::Date(date)) => date.day.is_some_and(is),
        (_, Value::Date(date)) => date.year.is_some_and(|year| is(year as u32)),
        (Dimension::Bare, Value::Time(time)) => time.minute == 0 && is((time.hour + 11) % 12 + 1),
        (_, Value::Id(parts)) => {
            let digits = amount.number.to_string();
            parts.contains(&digits) || ends_in(parts, &digits)
        }
        _ => false,
    }
}

fn date_parts(date: &Date) -> [Option<f64>; 3] {
    [date.year.map(f64::from), Some(date.month.into()), date.day.map(f64::from)]
}

/// A card or an account goes by its last four digits.
fn ends_in(id: &[String], digits: &str) -> bool {
    digits.len() == 4 && id.last().is_some_and(|last| last.len() > 7 && last.ends_with(digits))
}

fn host(address: &str) -> &str {
    address.split(['/', '?']).next().unwrap_or_default()
}

/// Digits are filed under their number, and letters under a hash, which is negative to keep it
/// apart from the numbers.
fn position(part: &str) -> f64 {
    if is_digits(part)
        && let Ok(number) = part.parse()
    {
        return number;
    }
    let mut hasher = DefaultHasher::new();
    part.hash(&mut hasher);
    -f64::from(hasher.finish() as u32)
}
