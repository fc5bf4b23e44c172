//! Parses ids such as `CLM-88213`, and web and mail addresses.

use std::ops::Range;

use super::tokens::{Class, Cursor, Token};

/// Longer runs of letters and digits are cut, which keeps comparing them cheap.
const MOST_PARTS: usize = 64;
/// A longer run of digits is the number of a card or an account.
const LONGEST_NUMBER: usize = 14;

/// The runs of letters and of digits in a word that has digits, and is no amount.
pub fn id(cursor: &mut Cursor) -> Option<Vec<String>> {
    let first = cursor.take(|token| (token.class != Class::Mark).then_some(token))?;
    let mut parts = vec![first.text.clone()];
    let mut marks = String::new();
    while parts.len() < MOST_PARTS {
        let has_digits = parts.iter().any(|part| is_digits(part));
        let Some((mark, token)) = cursor.attempt(|it| next_part(it, has_digits)) else { break };
        marks += mark;
        parts.push(token.text.clone());
    }
    // "under-18" and "mid-2020" are a word and a number.
    let opens_with_word = !first.is_capitalised && first.text.len() > 2 && !is_digits(&first.text);
    let is_compound = opens_with_word && marks == "-" && parts.len() == 2 && parts[1].len() <= 4;
    let has_digits = parts.iter().any(|part| is_digits(part));
    (has_digits && !is_compound).then_some(parts)
}

/// The next run of an id, with the mark that joins it on, which may be empty.
fn next_part<'a>(cursor: &mut Cursor<'a>, has_digits: bool) -> Option<(&'a str, &'a Token)> {
    let marks = if has_digits { "- _ ." } else { "- _ /" };
    let mark = cursor.glued(marks).unwrap_or_default();
    let token = cursor.take(|token| token.is_glued.then_some(token))?;
    // "K2-based" goes on as a word, and "K2.It" as a sentence.
    let is_word = mark == "-" && !token.is_capitalised && token.text.len() > 3;
    let joins = match token.class {
        Class::Digits => true,
        Class::Letters => mark != "." && !(has_digits && is_word),
        Class::Mark => false,
    };
    joins.then_some((mark, token))
}

pub fn is_digits(part: &str) -> bool {
    part.starts_with(|c: char| c.is_ascii_digit())
}

/// Whether the digits at the cursor are a code: `0934`, `7702-1185`, `1.2.3` or a card's number.
pub fn is_code(mut cursor: Cursor) -> bool {
    let Some(first) = cursor.take(Token::digits) else { return false };
    let is_padded = first.len() > 2 && first.starts_with('0');
    if is_padded || first.len() > LONGEST_NUMBER {
        return true;
    }
    let Some(mark) = cursor.glued("- . _") else { return false };
    let Some(next) = cursor.peek(0).filter(|token| token.is_glued) else { return false };
    let Some(second) = cursor.take(Token::digits) else {
        // `12-AB` is a code, and `12-month` is not.
        return mark != "." && next.is_capitalised && next.text.len() <= 3;
    };
    let goes_on = cursor.glued(mark).is_some() && cursor.runs_on();
    let third = if goes_on { cursor.take(Token::digits) } else { None };
    if mark == "." {
        // In `1.200.000` the dots group thousands.
        return third.is_some_and(|digits| digits.len() != 3);
    }
    third.is_some() || !is_range(first, second)
}

/// Whether two runs of digits with a dash between them are a range, as `100-250` and `2011-12` are.
fn is_range(first: &str, second: &str) -> bool {
    let low: f64 = first.parse().unwrap_or_default();
    let high: f64 = second.parse().unwrap_or_default();
    let rises = low < high && high <= 100.0 * low.max(1.0);
    second.len() <= 2 || rises && !second.starts_with('0')
}

/// Each web or mail address, without its scheme, `www.`, fragment and last slash.
pub fn addresses(text: &str) -> Vec<(Range<usize>, String)> {
    if !text.contains("://") && !text.contains('@') && !text.contains("www.") {
        return Vec::new();
    }
    let address = pattern!(concat!(
        r#"(?:https?://|www\.)[!#-&(*-;=?-Z_a-z~]*[0-9A-Za-z/=_]"#,
        r"|[0-9A-Za-z._+-]{1,64}@[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)+"
    ));
    let plain = |found: regex::Match| {
        let address = found.as_str().to_lowercase();
        let address = address.split_once("://").map_or(&*address, |(_, rest)| rest);
        let address = address.split('#').next().unwrap_or_default();
        (found.range(), address.trim_start_matches("www.").trim_end_matches('/').to_owned())
    };
    address.find_iter(text).map(plain).collect()
}
