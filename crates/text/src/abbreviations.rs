//! Tells a full stop that ends a sentence from one that only shortens a word.

/// Something always follows these.
const LEADING: &[&str] = &[
    "capt", "cf", "col", "dr", "e.g", "gen", "gov", "hon", "i.e", "lt", "messrs", "mr", "mrs",
    "mme", "mt", "mx", "prof", "rep", "rev", "sen", "sgt", "sra", "srta", "v", "viz", "vs",
];

/// These are words of their own too, unless a number follows.
const BEFORE_NUMBER: &[&str] = &[
    "abs", "art", "ca", "ch", "env", "eq", "ext", "mar", "no", "nos", "núm", "p", "pág", "pp",
    "ref", "sat", "sec", "sun",
];

/// These may stand inside a sentence or at its end.
const EITHER: &[&str] = &[
    "al", "approx", "apr", "aprox", "apt", "aug", "ave", "blvd", "bros", "co", "corp", "dec",
    "dept", "ej", "esp", "est", "etc", "evtl", "ex", "feb", "fig", "fri", "ft", "hr", "hrs", "inc",
    "incl", "inkl", "jan", "jr", "jul", "jun", "lb", "lbs", "ltd", "max", "min", "mon", "ms",
    "nov", "oct", "oz", "rd", "sep", "sept", "sq", "sr", "st", "tbsp", "tel", "thu", "thurs",
    "tsp", "tue", "tues", "vol", "wed",
];

/// With a capital, these open sentences far more often than they go on with a name.
const OPENERS: &[&str] = &[
    "A", "After", "All", "Also", "An", "And", "As", "At", "Before", "But", "Each", "For", "He",
    "Her", "His", "However", "I", "If", "In", "It", "Its", "My", "On", "Our", "Please", "She",
    "So", "That", "The", "Their", "Then", "There", "These", "They", "This", "To", "We", "What",
    "When", "While", "You", "Your", "Das", "Der", "Die", "Er", "Es", "Sie", "Wir", "Elle", "Il",
    "Le", "Les", "Nous", "El", "En",
];

/// German writes an ordinal with a full stop, mostly after one of these or before a month.
const BEFORE_ORDINAL: &[&str] = &[
    "ab", "beim", "bis", "das", "dem", "den", "der", "des", "die", "im", "jeden", "seit", "vom",
    "zum", "zur",
];
const MONTHS: &[&str] = &[
    "Januar",
    "Februar",
    "März",
    "April",
    "Mai",
    "Juni",
    "Juli",
    "August",
    "September",
    "Oktober",
    "November",
    "Dezember",
];

/// No abbreviation or opener is longer, and looking no further keeps splitting linear.
const LONGEST_WORD: usize = 12;

/// Whether the full stop between `before` (the sentence so far) and `after` ends the sentence.
pub(crate) fn stop_ends_sentence(before: &str, after: &str) -> bool {
    let (rest, word) = split_last_word(before);
    // The word is too long for an abbreviation, or is only an ending, as in `it’s` or `5 °C`.
    if rest.ends_with(|c: char| c.is_alphabetic() || c == '’' || c == '°') {
        return true;
    }
    let (_, previous) = split_last_word(rest.strip_suffix(' ').unwrap_or(rest));
    if is_short_number(word) {
        let is_list_number = rest.bytes().rev().all(|byte| b"#*_ ".contains(&byte));
        let is_german_am = previous == "am" && !rest.ends_with("I am ");
        let leads_to_ordinal = is_among(BEFORE_ORDINAL, previous) || is_german_am;
        let is_ordinal =
            MONTHS.contains(&first_word(after)) || (leads_to_ordinal && !opens_sentence(after));
        if is_list_number || is_ordinal {
            return false;
        }
    }
    if goes_on_in_lower_case(before, after) || is_among(LEADING, word) {
        return false;
    }
    if is_among(BEFORE_NUMBER, word) {
        return !after.starts_with(|c: char| c.is_ascii_digit());
    }
    let is_unit = previous.starts_with(char::is_numeric);
    if is_initials(word) || is_among(EITHER, word) || (is_contraction(word) && !is_unit) {
        return opens_sentence(after);
    }
    true
}

/// One to three digits, as in a list's item or a day of the month.
pub(crate) fn is_short_number(word: &str) -> bool {
    (1..=3).contains(&word.len()) && word.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_among(words: &[&str], word: &str) -> bool {
    words.contains(&word.to_lowercase().as_str())
}

/// A writer who began this sentence with a capital would begin the next one so too.
fn goes_on_in_lower_case(before: &str, after: &str) -> bool {
    let first_letter = before.chars().take(LONGEST_WORD).find(|c| c.is_alphabetic());
    first_letter.is_some_and(char::is_uppercase)
        && after.starts_with(char::is_lowercase)
        && !first_word(after).contains(char::is_uppercase)
}

fn split_last_word(text: &str) -> (&str, &str) {
    let in_word = |c: &char| c.is_alphanumeric() || matches!(c, '.' | '\'');
    let letters = text.chars().rev().take(LONGEST_WORD).take_while(in_word);
    text.split_at(text.len() - letters.map(char::len_utf8).sum::<usize>())
}

fn first_word(text: &str) -> &str {
    let letters = text.chars().take(LONGEST_WORD).take_while(|c| c.is_alphabetic());
    &text[..letters.map(char::len_utf8).sum()]
}

/// `J`, the `z` of `z. B.`, `U.S`, `p.m`, `Ph.D`, or the `EE` of `EE. UU.`
fn is_initials(word: &str) -> bool {
    let is_short =
        |part: &str| matches!(part.chars().count(), 1 | 2) && !part.contains(char::is_numeric);
    match word.chars().collect::<Vec<_>>()[..] {
        [letter] => letter.is_uppercase() || letter.is_lowercase(),
        [first, second] if first == second => first.is_uppercase() && first != 'I',
        _ => word.contains('.') && word.split('.').all(is_short),
    }
}

/// `Nr`, `bzw` and `vgl` have no vowel, so they are no words.
fn is_contraction(word: &str) -> bool {
    let is_consonant = |c: char| c.is_ascii_alphabetic() && !"aeiouyAEIOUY".contains(c);
    word.chars().all(is_consonant) && word.ends_with(char::is_lowercase)
}

fn opens_sentence(after: &str) -> bool {
    let word = first_word(after);
    OPENERS.contains(&word) && !after[word.len()..].starts_with('.')
}
