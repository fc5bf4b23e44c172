//! Phone numbers. One with a country's code is checked against that country's numbering plan.
//! Without the code the country is unknown, so only the number's shape can tell.

use std::ops::Range;
use std::sync::LazyLock;

use phonenumber::PhoneNumber;
use regex::Regex;

use super::{ShapeMatch, compact, groups};
use crate::pattern::regex;

const INTERNATIONAL_DIGITS: Range<usize> = 8..16;
const NATIONAL_DIGITS: Range<usize> = 9..13;
const NAMED_DIGITS: Range<usize> = 7..16;

/// Digits with the spaces, dashes, dots, slashes and brackets that people put among them.
const GROUPS: &str = r"(?:[ ./()-]{0,3}[0-9])";

static INTERNATIONAL: LazyLock<Regex> =
    LazyLock::new(|| regex(&format!(r"(?:\+ ?|(?-u:\b)00 ?)(?<digits>[1-9]{GROUPS}{{7,22}})")));
static NORTH_AMERICAN: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"(?:\([2-9][0-9]{2}\) ?|(?-u:\b)[2-9][0-9]{2}[ .-])[0-9]{3}[ .-][0-9]{4}(?-u:\b)")
});
/// Most other countries begin a number with 0.
static NATIONAL: LazyLock<Regex> =
    LazyLock::new(|| regex(&format!(r"(?:\(|(?-u:\b))0[1-9]{GROUPS}{{7,16}}")));
/// A number that follows a word for a phone, as in `"mobile": "612345678"`.
static NAMED: LazyLock<Regex> = LazyLock::new(|| {
    let word = r"(?i-u:phone|telefon|mobil|\btel\b|\bcell\b|\bfax\b|whatsapp|\bcall\b)";
    let link = r"(?i-u:[a-z_]{0,8}(?: (?:number|no|is|me|us|on|at)\b){0,3})[ .:=#'\x22*]{0,6}";
    regex(&format!(r"{word}{link}(?<digits>\(?[0-9]{GROUPS}{{6,18}})"))
});
static DATE_OR_DECIMAL: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?x)^(?: [0-9]{1,2}[./-][0-9]{1,2}[./-][0-9]{4}(?:\ |$)
                 | [0-9]{4}-[0-9]{2}-[0-9]{2}(?:\ |$)
                 | [0-9]+\.[0-9]+$ )",
    )
});

pub fn numbers(text: &str) -> Vec<ShapeMatch> {
    let mut found = Vec::new();
    for captures in INTERNATIONAL.captures_iter(text) {
        let digits = captures.name("digits").expect("the pattern has it");
        found.extend(international(text, captures.get_match().start(), digits.range()));
    }
    let with_code: Vec<_> = found.iter().map(|number| number.bytes.clone()).collect();
    let named = NAMED
        .captures_iter(text)
        .filter_map(|captures| captures.name("digits"))
        .filter_map(|digits| longest(text, digits.range(), NAMED_DIGITS));
    let national = NATIONAL
        .find_iter(text)
        .filter(|number| !continues_a_number(text, number.start()))
        .filter_map(|number| longest(text, number.range(), NATIONAL_DIGITS));
    let north_american = NORTH_AMERICAN.find_iter(text).map(|number| number.range());
    for bytes in named.chain(national).chain(north_american) {
        // One that overlaps a number with a country's code is a part of that.
        let next = with_code.partition_point(|number| number.end <= bytes.start);
        if with_code.get(next).is_none_or(|number| number.start >= bytes.end) {
            found.push(ShapeMatch::at(bytes));
        }
    }
    found
}

/// Ends the number where its country's plan does. One that fits no plan may only be mistyped, so it
/// is taken too.
fn international(text: &str, start: usize, digits: Range<usize>) -> Option<ShapeMatch> {
    for end in ends(text, digits.clone(), INTERNATIONAL_DIGITS).into_iter().rev() {
        let written = format!("+{}", compact(&text[digits.start..end]));
        let number = phonenumber::parse(None, written).ok().filter(PhoneNumber::is_valid);
        if let Some(number) = number {
            return Some(ShapeMatch { other_forms: forms(&number), ..ShapeMatch::at(start..end) });
        }
    }
    let bytes = longest(text, digits, INTERNATIONAL_DIGITS)?;
    text[start..].starts_with('+').then(|| ShapeMatch::at(start..bytes.end))
}

/// The digits of each way to write the number. The first is its identity.
fn forms(number: &PhoneNumber) -> Vec<String> {
    let code = number.code().value();
    let national = number.national();
    vec![
        format!("{code}{national}"),
        format!("00{code}{national}"),
        format!("{code}0{national}"),
        format!("0{national}"),
        national.to_string(),
    ]
}

/// The end of each group after which the number would have so many digits.
fn ends(text: &str, bytes: Range<usize>, digits: Range<usize>) -> Vec<usize> {
    let mut ends = Vec::new();
    let mut count = 0;
    for group in groups(text, bytes) {
        count += group.len();
        if digits.contains(&count) && !text[group.end..].starts_with(char::is_numeric) {
            ends.push(group.end);
        }
    }
    ends
}

/// The longest beginning of `bytes` that has so many digits, unless it is a date or a decimal.
fn longest(text: &str, bytes: Range<usize>, digits: Range<usize>) -> Option<Range<usize>> {
    let number = bytes.start..ends(text, bytes, digits).pop()?;
    (!DATE_OR_DECIMAL.is_match(&text[number.clone()])).then_some(number)
}

/// Whether digits go on from an earlier number, like the `05` of `2030-05-17` or an IBAN's `0532`.
fn continues_a_number(text: &str, start: usize) -> bool {
    let before = &text[..start];
    let digits_before = |rest: &str| rest.chars().rev().take_while(char::is_ascii_digit).count();
    match before.strip_suffix(' ') {
        Some(rest) => digits_before(rest) == 4,
        None => {
            before.strip_suffix(['-', '.', '/', ':']).is_some_and(|rest| digits_before(rest) > 0)
        }
    }
}
