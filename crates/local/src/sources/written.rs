//! Writes a record out in words that the model can read.

use super::catalogue::Sources;
use super::record::{Field, Form};
use crate::lexicon::{WEEKDAYS, position};
use crate::text::{Keys, Phrase, Statement};
use crate::values::{Mention, Value};

/// Of a longer record, the model reads only the fields that the statement touches.
const RECORD_BYTES: usize = 260;

impl Sources<'_> {
    /// "product: Wren speaker. The warranty is one year.", or "plan: Team, seats: 10, no trial."
    pub fn written(&self, at: usize, statement: &Statement) -> String {
        self.written_with(at, statement, &|_| true)
    }

    /// A row without the figures that the statement does not touch, which would only distract the
    /// model. Of its flags, those that the statement names hide the others.
    pub fn written_briefly(&self, at: usize, statement: &Statement) -> String {
        let wanted = statement.keys();
        let is_touched = |field: &Field| !field.keys().is_disjoint(&wanted);
        let fields = &self.records[at].fields;
        let names_flag = fields.iter().any(|field| field.is_flag() && is_touched(field));
        let is_shown = |field: &Field| {
            let is_zero = field.value.text == "0";
            is_touched(field)
                || field.label.text.is_empty()
                || (field.is_state() || is_zero) && !(names_flag && (field.is_flag() || is_zero))
        };
        self.written_with(at, statement, &is_shown)
    }

    fn written_with(
        &self,
        at: usize,
        statement: &Statement,
        is_shown: &dyn Fn(&Field) -> bool,
    ) -> String {
        let record = &self.records[at];
        let wanted = statement.keys();
        let own: Keys = record.fields.iter().flat_map(Field::keys).collect();
        let mut parts = Vec::new();
        for above in std::iter::successors(record.parent, |it| self.records[*it].parent).take(4) {
            let names_subject = |field: &&Field| {
                field.identity().iter().any(|key| wanted.contains(key) && !own.contains(key))
            };
            let is_outcome = |field: &&Field| field.label.text == "outcome";
            let fields =
                self.records[above].fields.iter().filter(|it| names_subject(it) || is_outcome(it));
            parts.splice(0..0, fields.take(3).map(|field| written_field(field, statement)));
        }
        let touches = |field: &Field| self.index.weight(field.keys().intersection(&wanted));
        let mut fields: Vec<_> =
            record.fields.iter().map(|field| (touches(field), field)).enumerate().collect();
        fields.retain(|(_, (weight, field))| {
            !field.is_count
                || *weight > 0.0 && statement.said.values.iter().any(|it| it.value.is_small())
                || field.value.text == "0"
        });
        fields.retain(|(_, (_, field))| is_shown(field));
        fields.sort_by(|a, b| b.1.0.total_cmp(&a.1.0));
        let mut chosen = Vec::new();
        let mut bytes = 0;
        for (order, (weight, field)) in fields {
            let text = written_field(field, statement);
            bytes += text.len();
            let is_short = record.fields.len() <= 12;
            if chosen.is_empty()
                || bytes <= RECORD_BYTES && is_short
                || weight > 0.0 && bytes <= 2 * RECORD_BYTES
            {
                chosen.push((order, text));
            }
        }
        if chosen.is_empty() {
            return String::new();
        }
        chosen.sort();
        if record.form == Form::Sentence
            && let Some(last) = parts.last_mut()
        {
            *last = last.trim_end_matches(['.', ':']).to_owned();
        }
        parts.extend(chosen.into_iter().map(|(_, text)| text));
        let title =
            if record.title.is_empty() { String::new() } else { format!("{}: ", record.title) };
        let stop = if parts.last().is_some_and(|it| it.ends_with(['.', '!', '?', '。', '"'])) {
            ""
        } else {
            "."
        };
        format!("{title}{}{stop}", parts.join(", "))
    }
}

/// The model overlooks the denial in `trial: no`, so that is written `no trial`.
fn written_field(field: &Field, statement: &Statement) -> String {
    let is_needed = |key: &String| {
        !field.name.contains(key) && statement.said.words.iter().any(|word| word.key == *key)
    };
    // `attributes outdoor seating` says no more than `outdoor seating`.
    let is_whole = field.name.len() < 2 || field.label.word_keys().iter().any(is_needed);
    let label = if is_whole { &field.label.text } else { &field.label.text[field.name_start..] };
    let value = respelled(&field.value, &statement.said);
    if label.is_empty() {
        with_weekdays_listed(&value)
    } else if field.is_denial() {
        let is_quality =
            ["ed", "en", "ble", "ive", "ant", "paid", "sent"].iter().any(|it| label.ends_with(it));
        match label.rsplit_once(' ') {
            Some((thing, quality)) if is_quality => format!("{thing} is not {quality}"),
            None if is_quality => format!("not {label}"),
            _ => format!("no {label}"),
        }
    } else {
        format!("{label}: {}", value.replace('_', " "))
    }
}

/// The text with each value that the statement has too as the statement writes it, so that the
/// model need not know that `1999` cents are $19.99. Other dates and times are put in words.
fn respelled(source: &Phrase, said: &Phrase) -> String {
    let own_spelling = |mention: &Mention| {
        let is_same = |own: &&Mention| {
            own.value.is_like(&mention.value) && own.value.is_met_by(&mention.value)
        };
        let own = said.stated().find(is_same)?;
        let is_coincidence =
            own.value.amount().zip(mention.value.amount()).is_some_and(|(own, its)| {
                own.dimension().has_unit()
                    && !its.dimension().has_unit()
                    && !own.dimension().is_money()
            });
        // "4 beds" would lose the source's unit.
        let drops_unit = own
            .value
            .amount()
            .zip(mention.value.amount())
            .is_some_and(|(a, b)| !a.dimension().has_unit() && b.dimension().has_unit());
        (!drops_unit && !is_coincidence && !own.value.is_small()
            || own.value.is_small() && !drops_unit && !source.words.is_empty())
        .then(|| said.text[own.bytes.clone()].to_owned())
    };
    let mut text = String::new();
    let mut from = 0;
    for readings in source.values.chunk_by(|a, b| a.bytes == b.bytes) {
        let Mention { bytes, value } = &readings[0];
        let original = &source.text[bytes.clone()];
        let spelling = readings.iter().find_map(own_spelling).unwrap_or_else(|| match value {
            _ if source.language.is_foreign() => original.into(),
            Value::Date(date) if !original.contains(char::is_alphabetic) => date.to_string(),
            Value::Time(time) if !time.is_ambiguous && original.contains(':') => time.to_string(),
            Value::Amount(amount) if amount.unit.size < 1.0 && amount.dimension().is_money() => {
                amount.to_string()
            }
            _ => original.into(),
        });
        if !bytes.is_empty() && bytes.start >= from {
            text += &source.text[from..bytes.start];
            text += if from == bytes.start && from > 0 { " at " } else { "" };
            text += &spelling;
            from = bytes.end;
        }
    }
    text + &source.text[from..]
}

/// The model does not know that Wednesday lies between Monday and Friday.
fn with_weekdays_listed(text: &str) -> String {
    let range = pattern!(r"([A-Z][a-z]+day) ?(?:to|through|-|–) ?([A-Z][a-z]+day)");
    let listed = |found: &regex::Captures| {
        let (whole, ends) = found.extract();
        let [Some(first), Some(last)] = ends.map(|day| position(WEEKDAYS, &day.to_lowercase()))
        else {
            return whole.to_owned();
        };
        let days = WEEKDAYS.split(' ').cycle().skip(first).take((last + 7 - first) % 7 + 1);
        let days: Vec<_> = days.map(|day| day[..1].to_uppercase() + &day[1..]).collect();
        format!("{whole} ({})", days.join(", "))
    };
    if text.contains("day") { range.replace_all(text, listed).into() } else { text.into() }
}
