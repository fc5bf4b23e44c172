//! Whether a clause of an agent's answer brings in something of which no source speaks.
//!
//! Right answers are full of words of their own, above all in advice. An invention shows itself as
//! a new thing that is stated or promised. The weights of the signs were fitted on the labelled
//! pairs.

use super::doubt::{Doubt, UNDECIDED, weight_if};
use super::evidence_reader::{EvidenceReader, unmentioned};
use crate::lexicon::{MONTHS, WEEKDAYS, among};
use crate::text::grammar::{has_any, is_negated, opens_with, opens_with_gerund, tokens};
use crate::text::{Phrase, Statement, Word};
use crate::trace::ValueTrace;
use crate::tuning::Bounds;

/// The risk of a new name that may be a title's word, or stand for a code. It is not reported.
const UNSURE: f64 = 0.25;
const ADVISING: &str = "would could might may should try worth wise best idea probably likely sure \
    consider help helps recommend suggest avoid sensible expect ask need if unless once whether";
const DETERMINERS: &str = "a an the your our his her two free with";

const BOUNDS: Bounds = Bounds { report: 7.1, hold: 7.6 };
/// The log-odds of support at which a record is on quite another subject.
const LEAST_SUPPORT: f32 = -7.0;

// What each sign adds to the log-odds of an invention.
const NO_SUPPORT: f32 = 0.6;
const ABSENT_WORD: f32 = 0.9;
const ABSENT_THING: f32 = 0.5;
const NEW_THING: f32 = 0.7;
const PROMISE: f32 = 0.9;
const FUTURE: f32 = 0.8;
const GIFT: f32 = 1.5;
const ADDITION: f32 = 0.9;
const ADVICE: f32 = -2.2;
const POSSIBILITY: f32 = -0.4;
const COMPARISON: f32 = -0.7;
const REMARK: f32 = -0.6;
const DENIAL: f32 = -0.4;
const FIGURE: f32 = -1.0;

/// A person, a place or a product that no source names.
pub fn name(reader: EvidenceReader, clause: &Statement) -> Option<Doubt> {
    let sources = reader.sources;
    let mut names = reader.absent_names(clause);
    // A date that code has worked out may be given by its weekday or its month.
    let calendar = Phrase::english(&format!("{WEEKDAYS} {MONTHS}")).word_keys();
    // What follows a figure is its unit or its time zone.
    let follows_value =
        |word: &Word| clause.said.values.iter().any(|it| it.bytes.end + 1 == word.bytes.start);
    names.retain(|word| !calendar.contains(&word.key) && !follows_value(word));
    if names.is_empty() || sources.has_foreign_part {
        return None;
    }
    let is_bare_item = clause.is_fragment && clause.label_end == 0;
    let is_unsure = sources.has_codes || is_bare_item || is_advice(&clause.said.text);
    Some(Doubt::new(if is_unsure { UNSURE } else { UNDECIDED }, unmentioned(clause, &names)))
}

/// A thing or a promise that no source speaks of. `support` is the best that any record gave the
/// clause, in log-odds.
pub fn claim(
    reader: EvidenceReader,
    clause: &Statement,
    traces: &[ValueTrace],
    support: f32,
) -> Option<Doubt> {
    let text = &clause.said.text;
    let mut absent = reader.absent(clause);
    absent.retain(|word| word.bytes.start >= clause.label_end && !word.is_name);
    if absent.is_empty() || clause.language().is_foreign() || reader.sources.has_foreign_part {
        return None;
    }
    // A word shortly after a determiner names a thing.
    let absent_after = |determiners: &str| {
        let follows_one = |word: &&&Word| {
            let mut before = text[..word.bytes.start].split_whitespace().rev().take(2);
            before.any(|it| among(determiners, &it.to_lowercase()))
        };
        absent.iter().filter(follows_one).count()
    };
    let is_remark = opens_with(text, "it that this");

    let mut odds = NO_SUPPORT * -support.max(LEAST_SUPPORT);
    odds += ABSENT_WORD * absent.len().min(3) as f32;
    odds += ABSENT_THING * absent_after(DETERMINERS).min(2) as f32;
    odds += weight_if(absent_after("a an") > 0, NEW_THING);
    odds += weight_if(is_promise(text), PROMISE);
    odds += weight_if(has_any(text, "will"), FUTURE);
    odds += weight_if(has_any(text, "free complimentary"), GIFT);
    odds += weight_if(has_any(text, "also too"), ADDITION);
    odds += weight_if(is_advice(text), ADVICE);
    odds += weight_if(has_any(text, "can"), POSSIBILITY);
    odds += weight_if(compares(text), COMPARISON);
    odds += weight_if(is_remark, REMARK);
    odds += weight_if(is_negated(text), DENIAL);
    odds += weight_if(traces.iter().any(|trace| !trace.mention.value.is_small()), FIGURE);
    Some(Doubt::new(BOUNDS.risk(odds).min(UNDECIDED), unmentioned(clause, &absent)))
}

/// Whether it weighs one thing against another, and so reasons from what it knows.
fn compares(text: &str) -> bool {
    let is_superlative = |word: &String| {
        word.len() > 5 && word.ends_with("est") && !among("request interest invest", word)
    };
    has_any(text, "than more less most least together longer")
        || tokens(text).iter().any(is_superlative)
}

/// Whether it advises, supposes or wishes well, as "Taking a photo is a good idea" does.
fn is_advice(text: &str) -> bool {
    has_any(text, ADVISING) || opens_with_gerund(text) || text.ends_with('!')
}

/// Whether it tells the user of something that they get.
fn is_promise(text: &str) -> bool {
    let promise = pattern!(concat!(
        r"(?-u)\b(?:(?:we|you) (?:will|get|also|receive|qualify|are (?:also )?(?:entitled|eligible))",
        r"|(?:you|we) can(?: also)? (?:get|collect|claim|use|have|enjoy|earn)",
        r"|will (?:also |automatically )?(?:be [a-z]+ed|get|send|receive)|would be [a-z]+ed",
        r"|includes?|comes? with|complimentary|free of charge|for free|at no [a-z ]*(?:cost|charge))\b"
    ));
    promise.is_match(&tokens(text).join(" ")) && !is_negated(text)
}
