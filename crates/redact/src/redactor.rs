//! Learns which values a job holds, and then says where they are in any text.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use serde_json::Value;

use crate::find::{self, Found};
use crate::known::{KnownValue, KnownValues, skeleton, words};
use crate::members::{Key, leaves};
use crate::rule::{Kind, Rule};
use crate::view::View;

/// What a record has in place of a value.
const ABSENT: [&str; 7] = ["null", "none", "nil", "nan", "true", "false", "unknown"];

/// Words that join the parts of a name, and would be replaced all over the text.
const JOINING_WORDS: [&str; 3] = ["the", "of", "and"];
/// A value with no quotes may run on into a sentence. Past this many words, only capitals show a name.
const LONGEST_NAME: usize = 8;

/// One value's place in a text.
pub(crate) struct Occurrence {
    pub bytes: Range<usize>,
    /// The position of the rule that it falls under.
    pub rule: usize,
    /// The same for equal values, however they are spelt.
    pub identity: String,
}

/// The first pass over a job, which collects its values.
pub(crate) struct Survey<'a> {
    rules: &'a [Rule],
    known: BTreeMap<String, KnownValue>,
    account_parts: HashSet<String>,
}

impl<'a> Survey<'a> {
    pub fn new(rules: &'a [Rule]) -> Self {
        Self { rules, known: BTreeMap::new(), account_parts: HashSet::new() }
    }

    pub fn read_json(&mut self, value: &Value) {
        match value {
            Value::String(text) => self.read_text(text),
            Value::Number(number) => self.read_text(&number.to_string()),
            Value::Array(items) => items.iter().for_each(|item| self.read_json(item)),
            Value::Object(members) => {
                for (name, value) in members {
                    self.read_member(name, value);
                    self.read_text(name);
                    self.read_json(value);
                }
            }
            Value::Null | Value::Bool(_) => {}
        }
    }

    pub fn read_member(&mut self, name: &str, value: &Value) {
        for (rule, Rule { kind, .. }) in self.rules.iter().enumerate() {
            match kind {
                Kind::Key(key) if key.is(name) => {
                    for leaf in leaves(value) {
                        self.add_member_value(rule, key, &leaf);
                    }
                }
                // Only its member's name may show that a number is a phone's.
                Kind::Phone if value.is_string() || value.is_number() => {
                    let member = format!("{name}: {value}");
                    if member.len() < 100 {
                        self.add_shapes(rule, &member);
                    }
                }
                _ => {}
            }
        }
    }

    pub fn read_text(&mut self, text: &str) {
        let views = View::all(text);
        for (rule, Rule { kind, .. }) in self.rules.iter().enumerate() {
            let Kind::Key(key) = kind else {
                self.add_shapes(rule, &views[0].text);
                continue;
            };
            for value in views.iter().flat_map(|view| key.values_in_text(&view.text)) {
                self.add_member_value(rule, key, value);
            }
        }
    }

    fn add_shapes(&mut self, rule: usize, text: &str) {
        let kind = &self.rules[rule].kind;
        for found in find::by_shape(kind, text).into_iter().filter(|it| !it.fails_checksum) {
            let written = &text[found.bytes];
            let own = skeleton(written);
            if matches!(kind, Kind::Card | Kind::Iban) {
                self.account_parts.extend(account_parts(&own));
            }
            let identity = found.other_forms.first().unwrap_or(&own).clone();
            let value = KnownValue { rule, identity, words: words(written).count() };
            for form in found.other_forms {
                self.known.insert(form, value.clone());
            }
            self.add(own, value);
        }
    }

    fn add_member_value(&mut self, rule: usize, key: &Key, written: &str) {
        let written = View::new(written, true).text;
        if ABSENT.contains(&skeleton(&written).as_str()) || written.eq_ignore_ascii_case("n/a") {
            return;
        }
        let mut values = vec![written.as_str()];
        if key.is_for_names() {
            // "Ann Lee" becomes two placeholders, so that "Dear Ann" still agrees with it.
            let parts = words_of_name(&written);
            if parts.len() == written.split_whitespace().count() {
                values.clear();
            }
            for part in parts {
                values.push(part);
                // So does each half of "Lee-Smith".
                values.extend(part.split(['-', ',', '/']).filter(|half| is_name(half)));
            }
        }
        for value in values {
            let identity = skeleton(value);
            self.add(identity.clone(), KnownValue { rule, identity, words: words(value).count() });
        }
    }

    fn add(&mut self, skeleton: String, value: KnownValue) {
        // One letter or digit tells nothing about a person, and would be replaced all over the text.
        if skeleton.len() > 1 {
            let words = value.words;
            let known = self.known.entry(skeleton).or_insert(value);
            known.words = known.words.max(words);
        }
    }

    pub fn finish(self) -> Redactor {
        Redactor {
            rules: self.rules.to_vec(),
            known: KnownValues::new(self.known),
            account_parts: self.account_parts,
        }
    }
}

fn is_name(word: &str) -> bool {
    let letters = skeleton(word);
    letters.len() > 1 && letters.contains(char::is_alphabetic) && !JOINING_WORDS.contains(&word)
}

/// The words by which a person may be called, in whatever case they are written.
fn words_of_name(value: &str) -> Vec<&str> {
    let mut found = Vec::new();
    for (position, word) in value.split_whitespace().enumerate() {
        if is_name(word) && (position < LONGEST_NAME || word.starts_with(char::is_uppercase)) {
            found.push(word);
        }
    }
    found
}

/// The halves of a card number or an IBAN. With one slip in it, it still has one of them.
fn account_parts(skeleton: &str) -> [String; 2] {
    let (first, second) = skeleton.split_at(skeleton.len() / 2);
    [format!("{first}{}", "?".repeat(second.len())), format!("{}{second}", "?".repeat(first.len()))]
}

pub(crate) struct Redactor {
    pub rules: Vec<Rule>,
    known: KnownValues,
    account_parts: HashSet<String>,
}

impl Redactor {
    /// In order, and with none overlapping another.
    pub fn occurrences(&self, text: &str) -> Vec<Occurrence> {
        let mut found: Vec<Occurrence> = Vec::new();
        for view in View::all(text) {
            let mut more = self.occurrences_in(&view);
            // Where both views find something, the one with the escapes read is right.
            more.retain(|new| {
                let next = found.partition_point(|old| old.bytes.end <= new.bytes.start);
                found.get(next).is_none_or(|old| old.bytes.start >= new.bytes.end)
            });
            found.extend(more);
            found = merged(found);
        }
        found
    }

    fn occurrences_in(&self, view: &View) -> Vec<Occurrence> {
        let mut places = Vec::new();
        for (rule, Rule { kind, .. }) in self.rules.iter().enumerate() {
            for found in find::by_shape(kind, &view.text) {
                let own = skeleton(&view.text[found.bytes.clone()]);
                if !found.fails_checksum || self.is_mistyped_account(&own) {
                    let identity = self.identity(&found, own);
                    places.push((found.bytes, rule, identity));
                }
            }
        }
        for (bytes, value) in self.known.occurrences(&view.text) {
            places.push((bytes, value.rule, value.identity.clone()));
        }
        let occurrence = |(bytes, rule, identity): (Range<usize>, usize, String)| {
            let written = &view.text[bytes.clone()];
            // A dot more or less makes another address, and a symbol has no skeleton.
            let is_exact = written.contains('@') || identity.is_empty();
            let identity = if is_exact { written.to_lowercase() } else { identity };
            Occurrence { bytes: view.source_range(&bytes), rule, identity }
        };
        places.into_iter().map(occurrence).collect()
    }

    fn identity(&self, found: &Found, skeleton: String) -> String {
        let known = self.known.get(&skeleton).map(|known| &known.identity);
        found.other_forms.first().or(known).cloned().unwrap_or(skeleton)
    }

    /// A wrong number in an answer would give most of the right one away.
    fn is_mistyped_account(&self, skeleton: &str) -> bool {
        account_parts(skeleton).iter().any(|part| self.account_parts.contains(part))
    }
}

/// Drops what lies inside another value, and joins two values that overlap.
fn merged(mut all: Vec<Occurrence>) -> Vec<Occurrence> {
    all.sort_by_key(|it| (it.bytes.start, Reverse(it.bytes.end)));
    let mut merged: Vec<Occurrence> = Vec::new();
    for next in all {
        match merged.last_mut() {
            Some(last) if next.bytes.end <= last.bytes.end => {}
            Some(last) if next.bytes.start < last.bytes.end => {
                last.bytes.end = next.bytes.end;
                last.identity += &next.identity;
            }
            _ => merged.push(next),
        }
    }
    merged
}
