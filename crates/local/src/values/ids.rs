//! Parses ids such as `CLM-88213`, and web and mail addresses.

use std::ops::Range;

use super::tokens::{Class, Cursor};

/// Longer runs of letters and digits are cut, which keeps comparing them cheap.
const MOST_PARTS: usize = 64;

/// The runs of letters and of digits in a word that has digits, and is no amount.
pub fn id(cursor: &mut Cursor) -> Option<Vec<String>> {
    let is_prefix = cursor.peek(0).is_some_and(|it| !it.is_capitalised && it.text.len() > 2);
    let mut parts = vec![cursor.take(|it| (it.class != Class::Mark).then(|| it.text.clone()))?];
    let mut marks = String::new();
    while parts.len() < MOST_PARTS {
        let has_digits = parts.iter().any(|part| is_digits(part));
        let next = cursor.attempt(|it| {
            let mark = it.glued(if has_digits { "- _ ." } else { "- _ /" }).unwrap_or_default();
            let token = it.take(|token| Some(token).filter(|it| it.is_glued))?;
            // "K2-based" goes on as a word, and "K2.It" as a sentence.
            let is_word = mark == "-" && !token.is_capitalised && token.text.len() > 3;
            let joins = match token.class {
                Class::Digits => true,
                Class::Letters => mark != "." && !(has_digits && is_word),
                Class::Mark => false,
            };
            joins.then_some((mark, token))
        });
        let Some((mark, token)) = next else { break };
        marks += mark;
        parts.push(token.text.clone());
    }
    // "under-18" and "mid-2020" are a word and a number.
    let is_compound = is_prefix && marks == "-" && parts.len() == 2 && parts[1].len() <= 4;
    let is_compound = is_compound && !is_digits(&parts[0]);
    (parts.iter().any(|part| is_digits(part)) && !is_compound).then_some(parts)
}

pub fn is_digits(part: &str) -> bool {
    part.starts_with(|c: char| c.is_ascii_digit())
}

/// Whether the digits at the cursor are a code: `0934`, `7702-1185`, `1.2.3` or a card's number.
pub fn is_code(mut cursor: Cursor) -> bool {
    let digits =
        |it: &mut Cursor| it.take(|it| (it.class == Class::Digits).then_some(it.text.len()));
    let Some(first) = cursor.peek(0).filter(|token| token.class == Class::Digits) else {
        return false;
    };
    if first.text.len() > 14 || first.text.len() > 2 && first.text.starts_with('0') {
        return true;
    }
    cursor.at += 1;
    let Some(mark) = cursor.glued("- . _") else { return false };
    let Some(second) = cursor.peek(0).filter(|token| token.is_glued) else { return false };
    if digits(&mut cursor).is_none() {
        return mark != "." && second.is_capitalised && second.text.len() <= 3;
    }
    let has_third = cursor.glued(mark).is_some() && cursor.runs_on();
    let third = has_third.then(|| digits(&mut cursor)).flatten();
    if mark == "." {
        return third.is_some_and(|length| length != 3);
    }
    let number = |text: &str| text.parse::<f64>().unwrap_or_default();
    let (low, high) = (number(&first.text), number(&second.text));
    let is_range = second.text.len() <= 2
        || low < high && high <= 100.0 * low.max(1.0) && !second.text.starts_with('0');
    third.is_some() || !is_range
}

/// Each web or mail address, without what does not tell it from another.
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
