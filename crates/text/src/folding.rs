//! Takes out of a text the differences that a retyped quote may have: white space, letter case,
//! quotation marks, dashes and Unicode form.

use std::ops::Range;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::canonical_combining_class;

/// A folded text, which knows where each of its letters came from.
pub(crate) struct Folded {
    pub text: String,
    letters: Vec<Letter>,
}

/// A character with its accents.
struct Letter {
    /// Where it starts in the folded text.
    at: usize,
    source_bytes: Range<usize>,
}

impl Folded {
    pub fn new(source: &str) -> Self {
        let mut folded = Self { text: String::with_capacity(source.len()), letters: Vec::new() };
        let mut chars = source.char_indices().peekable();
        while let Some((start, _)) = chars.next() {
            while chars.next_if(|&(_, c)| canonical_combining_class(c) != 0).is_some() {}
            let end = chars.peek().map_or(source.len(), |&(next, _)| next);
            let at = folded.text.len();
            // Going through upper case makes `ß` match `SS`, and `ς` match `σ`.
            let cased = source[start..end].nfkd().flat_map(char::to_uppercase);
            folded.text.extend(cased.flat_map(char::to_lowercase).filter_map(plain));
            if folded.text.len() > at {
                folded.letters.push(Letter { at, source_bytes: start..end });
            }
        }
        folded
    }

    /// The source's bytes for up to `most` matches that start and end between letters.
    pub fn occurrences(&self, quote: &str, most: usize) -> Vec<Range<usize>> {
        let in_source = |(at, _)| {
            let first = self.letter_at(at)?;
            let last = self.letter_at(at + quote.len())? - 1;
            Some(self.letters[first].source_bytes.start..self.letters[last].source_bytes.end)
        };
        self.text.match_indices(quote).filter_map(in_source).take(most).collect()
    }

    /// The position of the letter that starts at this byte. The text's end counts as one more.
    fn letter_at(&self, at: usize) -> Option<usize> {
        match self.letters.binary_search_by_key(&at, |letter| letter.at) {
            Err(past_last) if at == self.text.len() => Some(past_last),
            found => found.ok(),
        }
    }
}

/// The plainest form of a character; `None` for white space and invisible marks.
fn plain(c: char) -> Option<char> {
    match c {
        '"' | '`' | '‘'..='‟' | '′' | 'ʼ' | '«' | '»' | '‹' | '›' | '「'..='』' => {
            Some('\'')
        }
        '‐'..='―' | '−' => Some('-'),
        '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{fe0f}' | '\u{feff}' => None,
        _ if c.is_whitespace() => None,
        _ => Some(c),
    }
}
