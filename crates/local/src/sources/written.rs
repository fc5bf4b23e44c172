//! Writes a record out in words that the model can read.

use super::catalogue::Sources;
use super::record::{Field, Record};
use crate::lexicon::{WEEKDAYS, position};
use crate::text::{Keys, Phrase, Statement};
use crate::values::{Dimension, Mention, Value};

/// Of a longer record, the model reads only the fields that the statement touches.
const RECORD_BYTES: usize = 260;
/// The same holds for a record with more fields than this.
const RECORD_FIELDS: usize = 12;
/// How many of the records above one may name its subject, and with how many fields each.
const SUBJECT_RECORDS: usize = 4;
const SUBJECT_FIELDS: usize = 3;

/// A field that may be written out.
struct RankedField<'a> {
    field: &'a Field,
    /// Its position in the record.
    position: usize,
    /// The weight of the keys that it shares with the statement.
    weight: f32,
}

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
            let is_hidden_flag = names_flag && (field.is_flag() || is_zero);
            is_touched(field)
                || field.label.text.is_empty()
                || (field.is_state() || is_zero) && !is_hidden_flag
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
        let fields = self.written_fields(record, statement, &wanted, is_shown);
        if fields.is_empty() {
            return String::new();
        }
        let mut parts = self.written_subject(record, statement, &wanted);
        if self.is_sentence(at)
            && let Some(last) = parts.last_mut()
        {
            *last = last.trim_end_matches(['.', ':']).to_owned();
        }
        parts.extend(fields);
        let title =
            if record.title.is_empty() { String::new() } else { format!("{}: ", record.title) };
        let has_stop = parts.last().is_some_and(|last| last.ends_with(['.', '!', '?', '。', '"']));
        let stop = if has_stop { "" } else { "." };
        format!("{title}{}{stop}", parts.join(", "))
    }

    /// The fields above the record that have a wanted key which it lacks, or say that its call
    /// failed.
    fn written_subject(
        &self,
        record: &Record,
        statement: &Statement,
        wanted: &Keys,
    ) -> Vec<String> {
        let own: Keys = record.fields.iter().flat_map(Field::keys).collect();
        let is_needed = |field: &&Field| {
            field.identity().iter().any(|key| wanted.contains(key) && !own.contains(key))
                || field.label.text == "outcome"
        };
        let ancestors = std::iter::successors(record.parent, |at| self.records[*at].parent);
        let mut parts = Vec::new();
        for above in ancestors.take(SUBJECT_RECORDS) {
            let fields = self.records[above].fields.iter().filter(is_needed).take(SUBJECT_FIELDS);
            parts.splice(0..0, fields.map(|field| written_field(field, statement)));
        }
        parts
    }

    /// As many fields as fit, chosen by what they share with the statement, in the record's order.
    fn written_fields(
        &self,
        record: &Record,
        statement: &Statement,
        wanted: &Keys,
        is_shown: &dyn Fn(&Field) -> bool,
    ) -> Vec<String> {
        let may_count = statement.said.values.iter().any(|mention| mention.value.is_small());
        let mut ranked = Vec::new();
        for (position, field) in record.fields.iter().enumerate() {
            let weight = self.index.weight(field.keys().intersection(wanted));
            // The length of a list matters only if the statement counts it, or the list is empty.
            let matters = !field.is_count || weight > 0.0 && may_count || field.value.text == "0";
            if matters && is_shown(field) {
                ranked.push(RankedField { field, position, weight });
            }
        }
        ranked.sort_by(|a, b| b.weight.total_cmp(&a.weight));

        let has_few_fields = record.fields.len() <= RECORD_FIELDS;
        let mut chosen = Vec::new();
        let mut bytes = 0;
        for RankedField { field, position, weight } in ranked {
            let text = written_field(field, statement);
            bytes += text.len();
            let fits = has_few_fields && bytes <= RECORD_BYTES
                || weight > 0.0 && bytes <= 2 * RECORD_BYTES;
            if fits || chosen.is_empty() {
                chosen.push((position, text));
            }
        }
        chosen.sort();
        chosen.into_iter().map(|(_, text)| text).collect()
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
    let mut text = String::new();
    let mut from = 0;
    // A timestamp is a number, a date and a time, all at one place.
    for meanings in source.values.chunk_by(|a, b| a.bytes == b.bytes) {
        let bytes = &meanings[0].bytes;
        if bytes.is_empty() || bytes.start < from {
            continue;
        }
        text += &source.text[from..bytes.start];
        // Nothing stands between the date and the time of `2026-03-10T14:30`.
        if from == bytes.start && from > 0 {
            text += " at ";
        }
        match meanings.iter().find_map(|mention| spelling_in(said, mention, source)) {
            Some(spelling) => text += spelling,
            None => text += &plain_spelling(&meanings[0], source),
        }
        from = bytes.end;
    }
    text + &source.text[from..]
}

/// How `said` writes this value of `source`, unless that would change what the source says.
fn spelling_in<'a>(said: &'a Phrase, mention: &Mention, source: &Phrase) -> Option<&'a str> {
    let value = &mention.value;
    let own = said.stated().find(|own| own.value.is_like(value) && own.value.is_met_by(value))?;
    let lacks_unit = |value: &Value| value.amount().is_some() && !value.has_unit();
    // "4 beds" would lose the source's unit.
    let drops_unit = lacks_unit(&own.value) && value.has_unit();
    // "4 days" would add a unit to what may be another 4.
    let is_money = own.value.dimension().is_some_and(Dimension::is_money);
    let adds_unit = own.value.has_unit() && !is_money && lacks_unit(value);
    let is_lone_low_number = own.value.is_small() && source.words.is_empty();
    (!drops_unit && !adds_unit && !is_lone_low_number).then(|| &said.text[own.bytes.clone()])
}

fn plain_spelling(mention: &Mention, source: &Phrase) -> String {
    let original = &source.text[mention.bytes.clone()];
    match &mention.value {
        _ if source.language.is_foreign() => original.into(),
        Value::Date(date) if !original.contains(char::is_alphabetic) => date.to_string(),
        Value::Time(time) if !time.is_ambiguous && original.contains(':') => time.to_string(),
        Value::Amount(amount) if amount.is_in_cents() => amount.to_string(),
        _ => original.into(),
    }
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
