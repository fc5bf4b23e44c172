//! Learns which values a job holds.

use std::collections::{BTreeMap, HashSet};

use serde_json::Value;

use crate::find;
use crate::known::{KnownValue, KnownValues, skeleton, words};
use crate::members::{MemberKey, leaves};
use crate::redactor::{Redactor, account_parts};
use crate::rule::{Rule, RuleKind};
use crate::view::View;

/// What a record has in place of a value.
const ABSENT: [&str; 7] = ["null", "none", "nil", "nan", "true", "false", "unknown"];

/// Words that join the parts of a name, and would be replaced all over the text.
const JOINING_WORDS: [&str; 3] = ["the", "of", "and"];
/// A value with no quotes may run on into a sentence. Past this many words, only capitals show a name.
const LONGEST_NAME: usize = 8;
/// A member that is written in this many bytes or more is more than a phone number and its name.
const PHONE_MEMBER_BYTES: usize = 100;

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
            Value::Array(items) => {
                for item in items {
                    self.read_json(item);
                }
            }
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
                RuleKind::Key(key) if key.matches(name) => {
                    for leaf in leaves(value) {
                        self.add_member_value(rule, key, &leaf);
                    }
                }
                // Only its member's name may show that a number is a phone's.
                RuleKind::Phone if value.is_string() || value.is_number() => {
                    let member = format!("{name}: {value}");
                    if member.len() < PHONE_MEMBER_BYTES {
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
            let RuleKind::Key(key) = kind else {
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
        for found in find::by_shape(kind, text).into_iter().filter(|found| !found.fails_checksum) {
            let written = &text[found.bytes];
            let own = skeleton(written);
            if matches!(kind, RuleKind::Card | RuleKind::Iban) {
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

    fn add_member_value(&mut self, rule: usize, key: &MemberKey, written: &str) {
        let written = View::unescaped(written).text;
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
