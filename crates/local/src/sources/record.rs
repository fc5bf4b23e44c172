//! One sentence, row or object of a source.

use std::ops::Range;

use chrono::{DateTime, Datelike, Timelike};

use crate::language::Language;
use crate::lexicon::{MONTHS, WEEKDAYS, among};
use crate::text::{Capitals, Keys, Phrase, stem};
use crate::values::{Date, Dimension, Mention, Time, Unit, Value};

/// A longer string is read as a text of its own, and not as the value of a field.
pub const VALUE_BYTES: usize = 120;
/// The seconds from 1970 to the years 2001 and 2040.
const EPOCH_SECONDS: Range<f64> = 1e9..2.2e9;

pub struct Record {
    /// The position in the evidence.
    pub source: usize,
    pub bytes: Range<usize>,
    /// The position of the record that it is in or under.
    pub parent: Option<usize>,
    pub form: Form,
    /// The name of the list that it is in.
    pub title: String,
    /// A sentence is one field with no label.
    pub fields: Vec<Field>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Form {
    Sentence,
    Fields,
    /// What a whole source is about: its call, its title or its metadata.
    About,
}

pub struct Field {
    /// The last keys above the value, as words.
    pub label: Phrase,
    /// The words of the last key alone, without its unit.
    pub name: Keys,
    /// Where that key starts in the label.
    pub name_start: usize,
    pub value: Phrase,
    pub bytes: Range<usize>,
    /// It is the length of a list, which the source does not spell out.
    pub is_count: bool,
}

impl Field {
    pub fn sentence(value: Phrase, bytes: Range<usize>) -> Self {
        Self {
            label: Phrase::default(),
            name: Keys::new(),
            name_start: 0,
            value,
            bytes,
            is_count: false,
        }
    }

    /// `path` has the keys above the value, or the header of its column.
    pub fn new(path: &[String], text: &str, language: Language, bytes: Range<usize>) -> Self {
        let mut label = Phrase::english(path[path.len().saturating_sub(2)..].join(" ").trim());
        label.values.retain(|mention| !mention.value.is_implied() && !mention.value.is_small());
        let last = path.last().map_or("", String::as_str);
        let name_words =
            last.split(' ').filter(|word| Unit::named(word).is_none()).collect::<Vec<_>>();
        let name = Phrase::english(&name_words.join(" ")).word_keys();
        let mut value = Phrase::new(text, language);
        // A number that stands alone takes its unit from the label, and may be a timestamp.
        if let [Mention { value: Value::Amount(amount), .. }] = &mut value.values[..]
            && value.words.is_empty()
            && amount.dimension() == Dimension::Bare
        {
            let unit = Unit::of_label(last).or_else(|| Unit::of_label(&label.text));
            amount.unit = unit.unwrap_or(Unit::UNKNOWN);
            let moment = as_moment(amount.number);
            value.values.extend(moment.map(|value| Mention { bytes: 0..text.len(), value }));
        }
        let name_start = label.text.rfind(last.trim()).unwrap_or(0);
        Self { label, name, name_start, value, bytes, is_count: false }
    }

    /// The length of a list of `things`.
    pub fn count(things: &str, length: usize, bytes: Range<usize>) -> Self {
        let label = format!("number of {things}");
        let field = Self::new(&[label], &length.to_string(), Language::English, bytes);
        Self { is_count: true, name: Phrase::english(things).word_keys(), ..field }
    }

    pub fn is_denial(&self) -> bool {
        self.value.text.len() < 6 && among("no false none", &self.value.text.to_lowercase())
    }

    /// Whether it holds a yes, a no or a few words, as a status does.
    pub fn is_state(&self) -> bool {
        self.value.values.is_empty() && !self.value.text.is_empty() && !self.label.text.is_empty()
    }

    pub fn is_flag(&self) -> bool {
        self.is_denial() || among("yes true", &self.value.text.to_lowercase())
    }

    /// A code such as `LHR` may well stand for a name that an answer spells out.
    pub fn is_code(&self) -> bool {
        let text = &self.value.text;
        (2..=4).contains(&text.len())
            && text.chars().all(|c| c.is_ascii_uppercase())
            && !self.label.text.ends_with("currency")
    }

    /// The runs of capitals in its value.
    pub fn capitals(&self) -> impl Iterator<Item = Capitals> {
        self.value.words.iter().filter_map(|word| Capitals::of(word, &self.value, &self.label.text))
    }

    /// What tells its record from others: its words, and its values but for low numbers.
    pub fn identity(&self) -> Keys {
        let mut keys = self.value.word_keys();
        let is_named = !keys.is_empty();
        for mention in self.label.values.iter().chain(self.value.stated()) {
            if is_named || !mention.value.is_small() {
                keys.insert(mention.value.key());
            }
            keys.extend(other_names(&mention.value));
        }
        keys
    }

    pub fn keys(&self) -> Keys {
        let mut keys = self.identity();
        keys.extend(self.label.word_keys());
        keys.extend(self.value.keys());
        keys
    }
}

/// A date also goes by its month and its weekday, and an id or an address by its longer parts.
fn other_names(value: &Value) -> Vec<String> {
    let name = |names: &str, at: u32| names.split(' ').nth(at as usize).map(stem);
    match value {
        Value::Date(date) => {
            let weekday = date.in_calendar(None).map(|day| day.weekday()).or(date.weekday);
            let weekday_name = weekday.and_then(|day| name(WEEKDAYS, day.num_days_from_monday()));
            name(MONTHS, date.month - 1).into_iter().chain(weekday_name).collect()
        }
        Value::Id(parts) => {
            let key = |part: &String| {
                if part.starts_with(char::is_numeric) { part.clone() } else { stem(part) }
            };
            parts.iter().filter(|part| part.len() > 1).map(key).collect()
        }
        Value::Address(address) => address.split(|c: char| !c.is_alphabetic()).map(stem).collect(),
        Value::Amount(_) | Value::Time(_) => Vec::new(),
    }
}

/// The date and the time that a number stands for, if it may count seconds or milliseconds from
/// 1970.
fn as_moment(number: f64) -> impl Iterator<Item = Value> {
    let seconds = [number, number / 1000.0].into_iter().find(|it| EPOCH_SECONDS.contains(it));
    let moment = seconds.and_then(|seconds| DateTime::from_timestamp(seconds as i64, 0));
    moment.into_iter().flat_map(|moment| {
        let time = Time {
            hour: moment.hour(),
            minute: moment.minute(),
            is_ambiguous: false,
            is_rough: false,
        };
        [Value::Date(Date::of(moment.date_naive())), Value::Time(time)]
    })
}

impl Record {
    pub fn is_foreign(&self) -> bool {
        self.fields.iter().any(|field| field.value.language.is_foreign())
    }
}
