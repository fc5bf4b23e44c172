//! Card numbers and IBANs, which carry a checksum.

use std::ops::Range;
use std::sync::LazyLock;

use iban::Iban;
use regex::Regex;

use super::{ShapeMatch, compact, groups};
use crate::pattern::regex;

const CARD_DIGITS: Range<usize> = 13..20;
const IBAN_CHARACTERS: Range<usize> = 15..35;

static DIGIT_GROUPS: LazyLock<Regex> =
    LazyLock::new(|| regex(r"[0-9]+(?:(?:[ \t\r\n]{1,2}| ?- ?|\.)[0-9]+)*"));
static IBAN_START: LazyLock<Regex> = LazyLock::new(|| regex("[A-Za-z]{2} ?[0-9]{2}"));
static IBAN_SHAPE: LazyLock<Regex> =
    LazyLock::new(|| regex(r"^[A-Za-z]{2} ?[0-9]{2}(?:[ \t\r\n.-]{0,2}[[:alnum:]]){11,31}"));

/// A number may have others beside it, such as its expiry date, so each stretch of groups is tried.
pub fn cards(text: &str) -> Vec<ShapeMatch> {
    let mut found = Vec::new();
    for run in DIGIT_GROUPS.find_iter(text).filter(|run| run.len() >= CARD_DIGITS.start) {
        let groups = groups(text, run.range());
        for first in 0..groups.len() {
            let mut stretches = Vec::new();
            for last in first..groups.len().min(first + CARD_DIGITS.end) {
                let is_whole_run = first == 0 && last + 1 == groups.len();
                if is_card_shaped(text, &groups[first..=last], is_whole_run) {
                    stretches.push(groups[first].start..groups[last].end);
                }
            }
            found.extend(first_valid(stretches, |bytes| luhn::valid(&text[bytes.clone()])));
        }
    }
    found
}

fn is_card_shaped(text: &str, groups: &[Range<usize>], is_whole_run: bool) -> bool {
    let digits: usize = groups.iter().map(Range::len).sum();
    let Some((last, earlier)) = groups.split_last() else { return false };
    // A time in milliseconds begins with 1, and no bank's card does.
    let has_issuer = text[groups[0].clone()].starts_with(['2', '3', '4', '5', '6', '8', '9']);
    let is_in_fours = earlier.iter().all(|group| group.len() >= 4);
    let is_read_out = is_whole_run && earlier.iter().all(|group| group.len() == groups[0].len());
    let before_last = text[..last.start].strip_suffix('.');
    let is_decimal =
        groups.len() <= 2 && before_last.is_some_and(|before| before.ends_with(char::is_numeric));
    CARD_DIGITS.contains(&digits) && has_issuer && (is_in_fours || is_read_out) && !is_decimal
}

/// The words after an IBAN look like more of it, so each place where it could end is tried.
pub fn ibans(text: &str) -> Vec<ShapeMatch> {
    let mut found = Vec::new();
    for start in IBAN_START.find_iter(text).map(|start| start.start()) {
        let Some(shape) = IBAN_SHAPE.find(&text[start..]) else { continue };
        let mut stretches = Vec::new();
        let mut characters = 0;
        for group in groups(text, start..start + shape.end()) {
            characters += group.len();
            if IBAN_CHARACTERS.contains(&characters) {
                stretches.push(start..group.end);
            }
        }
        let is_valid = |bytes: &Range<usize>| {
            compact(&text[bytes.clone()]).to_uppercase().parse::<Iban>().is_ok()
        };
        found.extend(first_valid(stretches, is_valid));
    }
    found
}

/// The first stretch that has its checksum. Without one, any of them may be a mistyped number.
fn first_valid(
    stretches: Vec<Range<usize>>,
    is_valid: impl Fn(&Range<usize>) -> bool,
) -> Vec<ShapeMatch> {
    if let Some(bytes) = stretches.iter().find(|bytes| is_valid(bytes)) {
        return vec![ShapeMatch::at(bytes.clone())];
    }
    stretches
        .into_iter()
        .map(|bytes| ShapeMatch { fails_checksum: true, ..ShapeMatch::at(bytes) })
        .collect()
}
