//! A text's words, in a form under which rewordings of a name, number or term compare equal.

use std::collections::BTreeSet;
use std::ops::Range;

use super::lexicon::{is_filler, spelled_number};

/// Words that agree this far are taken for forms of one word.
const STEM_LETTERS: usize = 6;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    Term,
    Name,
    Number,
}

#[derive(Debug)]
pub struct Word {
    pub bytes: Range<usize>,
    pub key: String,
    pub kind: Kind,
}

/// The words that carry content, in order.
pub fn words(text: &str) -> Vec<Word> {
    let mut words = Vec::new();
    let mut from = 0;
    while let Some(bytes) = next_token(text, from) {
        let (gap, token) = (&text[from..bytes.start], &text[bytes.clone()]);
        let opens = from == 0 || gap.contains([':', ';', '.', '!', '?', '"', '“', '—', '\n']);
        // A long word in capitals is more often shouted than abbreviated.
        let is_shouted = token.len() > 4 && !token.contains(char::is_lowercase);
        from = bytes.end;
        let lower = token.to_lowercase();
        let (key, kind) = if token.starts_with(|c: char| c.is_ascii_digit()) {
            (number(token), Kind::Number)
        } else if is_filler(&lower) || matches!(lower.as_bytes(), [_] | b"pm") {
            continue;
        } else if let Some(value) = spelled_number(&lower) {
            (value.to_string(), Kind::Number)
        } else if token.starts_with(char::is_uppercase) && !opens && !is_shouted {
            (stem(&lower), Kind::Name)
        } else {
            (stem(&lower), Kind::Term)
        };
        words.push(Word { bytes, key, kind });
    }
    words
}

pub fn keys(text: &str) -> BTreeSet<String> {
    words(text).into_iter().map(|word| word.key).collect()
}

/// A run of letters, a number with its separators, or one Chinese or Japanese character.
fn next_token(text: &str, from: usize) -> Option<Range<usize>> {
    let unspaced = |c: char| matches!(c, '\u{3040}'..='\u{9fff}');
    let (offset, first) = text[from..].char_indices().find(|(_, c)| c.is_alphanumeric())?;
    let start = from + offset;
    let rest = &text[start + first.len_utf8()..];
    let digit_at = |at: usize| rest.as_bytes().get(at).is_some_and(u8::is_ascii_digit);
    let continues = |&(at, c): &(usize, char)| match c {
        _ if !first.is_ascii_digit() => c.is_alphabetic() && !unspaced(c) && !unspaced(first),
        '.' | ':' => digit_at(at + 1),
        ',' => (1..=3).all(|ahead| digit_at(at + ahead)),
        _ => c.is_ascii_digit(),
    };
    let length = rest.char_indices().find(|next| !continues(next)).map_or(rest.len(), |(at, _)| at);
    Some(start..text.len() - rest.len() + length)
}

/// `1,200.50` is `1200.5`. Times go by the twelve-hour clock, so `17:00` is `5`, as in `5 pm`.
fn number(token: &str) -> String {
    let mut clock = token.split(':').map(str::parse::<u32>);
    if let (Some(Ok(hour @ 0..=24)), Some(Ok(minute))) = (clock.next(), clock.next()) {
        let hour = (hour + 11) % 12 + 1;
        return if minute == 0 { hour.to_string() } else { format!("{hour}:{minute}") };
    }
    let digits = token.replace(',', "");
    digits.parse::<f64>().map_or(digits, |value| value.to_string())
}

fn stem(word: &str) -> String {
    let suffixes = ["ies", "ied", "ing", "ed", "es", "ic", "ly", "s", "e", "y"];
    let stems = suffixes.iter().filter_map(|suffix| word.strip_suffix(suffix));
    let mut letters: Vec<_> =
        stems.into_iter().find(|stem| stem.len() >= 3).unwrap_or(word).chars().collect();
    letters.dedup();
    letters.into_iter().take(STEM_LETTERS).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rewordings_have_the_same_keys() {
        let cases = [
            ("$1,200.50", "1200.5"),
            ("fourteen days", "14 day"),
            ("17:00 to 21:30", "5 p.m. to 9:30 PM"),
            ("She stopped the deliveries", "stops delivery"),
            ("Colombian", "Colombia"),
            ("allergic", "allergies"),
        ];
        for (a, b) in cases {
            assert_eq!(keys(a), keys(b), "{a}");
        }
        assert_ne!(keys("£26.40"), keys("£24.60"));
    }

    #[test]
    fn a_capital_marks_a_name_except_at_an_opening() {
        let kinds: Vec<_> =
            words("Ferries leave Oban at 9: Tickets").iter().map(|word| word.kind).collect();
        assert_eq!(kinds, [Kind::Term, Kind::Term, Kind::Name, Kind::Number, Kind::Term]);
    }
}
