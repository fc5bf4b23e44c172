//! Says where a job's values are in any text.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::ops::Range;

use crate::find::{self, ShapeMatch};
use crate::known::{KnownValues, skeleton};
use crate::rule::Rule;
use crate::view::View;

/// One value's place in a text.
pub(crate) struct Occurrence {
    pub bytes: Range<usize>,
    /// The position of the rule that it falls under.
    pub rule: usize,
    /// The same for equal values, however they are spelt.
    pub identity: String,
}

/// The halves of a card number or an IBAN. With one slip in it, it still has one of them.
pub(crate) fn account_parts(skeleton: &str) -> [String; 2] {
    let (first, second) = skeleton.split_at(skeleton.len() / 2);
    [format!("{first}{}", "?".repeat(second.len())), format!("{}{second}", "?".repeat(first.len()))]
}

pub(crate) struct Redactor {
    pub rules: Vec<Rule>,
    pub known: KnownValues,
    /// The halves of the job's card numbers and IBANs.
    pub account_parts: HashSet<String>,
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
        let occurrence = |bytes: Range<usize>, rule: usize, identity: String| {
            let written = &view.text[bytes.clone()];
            // A dot more or less makes another address, and a symbol has no skeleton.
            let is_exact = written.contains('@') || identity.is_empty();
            let identity = if is_exact { written.to_lowercase() } else { identity };
            Occurrence { bytes: view.source_range(&bytes), rule, identity }
        };
        let mut occurrences = Vec::new();
        for (rule, Rule { kind, .. }) in self.rules.iter().enumerate() {
            for found in find::by_shape(kind, &view.text) {
                let own = skeleton(&view.text[found.bytes.clone()]);
                if !found.fails_checksum || self.is_mistyped_account(&own) {
                    let identity = self.identity(&found, own);
                    occurrences.push(occurrence(found.bytes, rule, identity));
                }
            }
        }
        for (bytes, value) in self.known.occurrences(&view.text) {
            occurrences.push(occurrence(bytes, value.rule, value.identity.clone()));
        }
        occurrences
    }

    fn identity(&self, found: &ShapeMatch, skeleton: String) -> String {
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
    all.sort_by_key(|occurrence| (occurrence.bytes.start, Reverse(occurrence.bytes.end)));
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
