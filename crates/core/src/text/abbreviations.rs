//! Tells a full stop that ends a sentence from one that only shortens a word.

/// Something always follows these.
const LEADING: &[&str] = &[
    "capt", "cf", "col", "dr", "e.g", "gen", "gov", "hon", "i.e", "lt", "messrs", "mr", "mrs",
    "mt", "mx", "prof", "rep", "rev", "sen", "sgt", "v", "viz", "vs",
];

/// These are words of their own too, unless a number follows.
const BEFORE_NUMBER: &[&str] =
    &["art", "ca", "ch", "eq", "ext", "mar", "no", "nos", "p", "pp", "ref", "sat", "sec", "sun"];

/// These may stand inside a sentence or at its end.
const EITHER: &[&str] = &[
    "al", "approx", "apr", "apt", "aug", "ave", "blvd", "bros", "co", "corp", "dec", "dept", "esp",
    "est", "etc", "feb", "fig", "fri", "ft", "hr", "hrs", "inc", "incl", "jan", "jr", "jul", "jun",
    "lb", "lbs", "ltd", "max", "min", "mon", "ms", "nov", "oct", "oz", "rd", "sep", "sept", "sq",
    "sr", "st", "tbsp", "tel", "thu", "thurs", "tsp", "tue", "tues", "vol", "wed",
];

/// With a capital, these open sentences far more often than they go on with a name.
const OPENERS: &[&str] = &[
    "A", "After", "All", "Also", "An", "And", "As", "At", "Before", "But", "Each", "For", "He",
    "Her", "His", "However", "I", "If", "In", "It", "Its", "My", "On", "Our", "Please", "She",
    "So", "That", "The", "Their", "Then", "There", "These", "They", "This", "To", "We", "What",
    "When", "While", "You", "Your",
];

/// No abbreviation or opener is longer, and looking no further keeps splitting linear.
const LONGEST_WORD: usize = 12;

/// Whether the full stop between `before` (the sentence so far) and `after` ends the sentence.
pub(super) fn stop_ends_sentence(before: &str, after: &str) -> bool {
    let in_word = |c: &char| c.is_ascii_alphanumeric() || matches!(c, '.' | '\'');
    let length = before.chars().rev().take(LONGEST_WORD).take_while(in_word).count();
    let (rest, word) = before.split_at(before.len() - length);
    if rest.ends_with(|c: char| c.is_alphabetic() || c == '’' || c == '°') {
        return true;
    }
    let among = |words: &[&str]| words.iter().any(|known| known.eq_ignore_ascii_case(word));
    let is_list_number = (1..=3).contains(&length)
        && word.bytes().all(|byte| byte.is_ascii_digit())
        && rest.bytes().rev().all(|byte| b"#*_ ".contains(&byte));
    if is_list_number || among(LEADING) {
        return false;
    }
    if among(BEFORE_NUMBER) {
        return !after.starts_with(|c: char| c.is_ascii_digit());
    }
    if is_initials(word) || among(EITHER) {
        return opens_sentence(after);
    }
    true
}

/// `J`, `U.S`, `p.m` or `Ph.D`.
fn is_initials(word: &str) -> bool {
    let is_short = |part: &str| matches!(part.len(), 1 | 2) && !part.contains(char::is_numeric);
    match word.as_bytes() {
        [letter] => letter.is_ascii_uppercase(),
        _ => word.contains('.') && word.split('.').all(is_short),
    }
}

fn opens_sentence(after: &str) -> bool {
    let length = after.bytes().take(LONGEST_WORD).take_while(u8::is_ascii_alphabetic).count();
    let (word, rest) = after.split_at(length);
    OPENERS.contains(&word) && !rest.starts_with('.')
}
