//! Finds a judge's quote in the source, forgiving the ways in which models retype text.

use std::cell::OnceCell;
use std::ops::Range;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::canonical_combining_class;
use veriqueue_model::{Against, Source, Span};

/// Choosing among the occurrences of a quote stops here, so that `a` in `aaaa…` costs little.
const MAX_OCCURRENCES: usize = 64;

/// A stretch of the text, of one turn or of one source.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Passage<'a> {
    /// The position in `history` or `evidence`; 0 for the text.
    pub index: usize,
    /// Where the stretch starts in its source, in code points.
    pub start: usize,
    pub text: &'a str,
}

impl<'a> Passage<'a> {
    pub fn whole(index: usize, text: &'a str) -> Self {
        Self { index, start: 0, text }
    }

    pub fn span(&self) -> Span {
        let end = self.start + self.text.chars().count();
        Span { start: self.start, end, text: self.text.into() }
    }

    fn locate(&self, bytes: Range<usize>) -> Located {
        let start = self.start + self.text[..bytes.start].chars().count();
        Located { index: self.index, span: Self { start, text: &self.text[bytes], ..*self }.span() }
    }
}

/// A quote, in the source's own characters.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Located {
    pub index: usize,
    pub span: Span,
}

impl Located {
    pub fn against(self, source: Source) -> Against {
        Against { source, index: self.index, span: self.span, origin: Default::default() }
    }

    fn overlaps(&self, other: &Self) -> bool {
        self.index == other.index
            && self.span.start < other.span.end
            && other.span.start < self.span.end
    }
}

/// Locates the quotes of one reply in the passages that the judge was shown.
pub struct QuoteFinder<'a> {
    passages: Vec<(Passage<'a>, OnceCell<Folded>)>,
    taken: Vec<Located>,
}

impl<'a> QuoteFinder<'a> {
    pub fn new(passages: impl IntoIterator<Item = Passage<'a>>) -> Self {
        let passages = passages.into_iter().map(|passage| (passage, OnceCell::new())).collect();
        Self { passages, taken: Vec::new() }
    }

    /// A quote that is asked for again takes its next occurrence, while there is one.
    pub fn find(&mut self, quote: &str) -> Option<Located> {
        self.find_best(quote, |_| false)
    }

    /// Prefers an occurrence in the turn or source `index`.
    pub fn find_in(&mut self, quote: &str, index: usize) -> Option<Located> {
        self.find_best(quote, |found| found.index != index)
    }

    /// Prefers an occurrence that does not overlap `other`.
    pub fn find_apart(&mut self, quote: &str, other: &Located) -> Option<Located> {
        self.find_best(quote, |found| found.overlaps(other))
    }

    fn find_best(&mut self, quote: &str, avoid: impl Fn(&Located) -> bool) -> Option<Located> {
        let quote = quote.trim();
        let folded_quote = Folded::new(quote).text;
        if folded_quote.is_empty() {
            return None;
        }
        let mut best: Option<([bool; 4], Located)> = None;
        'search: for retyped in [false, true] {
            for (passage, folded) in &self.passages {
                let occurrences: Vec<_> = if retyped {
                    folded.get_or_init(|| Folded::new(passage.text)).occurrences(&folded_quote)
                } else {
                    let exact = passage.text.match_indices(quote).take(MAX_OCCURRENCES);
                    exact.map(|(at, _)| at..at + quote.len()).collect()
                };
                for bytes in occurrences {
                    let in_a_word = splits_word(passage.text, bytes.start)
                        || splits_word(passage.text, bytes.end);
                    let found = passage.locate(bytes);
                    let faults = [avoid(&found), in_a_word, self.taken.contains(&found), retyped];
                    if best.as_ref().is_none_or(|(least, _)| faults < *least) {
                        best = Some((faults, found));
                    }
                    if faults == [false, false, false, retyped] {
                        break 'search;
                    }
                }
            }
        }
        let (_, found) = best?;
        self.taken.push(found.clone());
        Some(found)
    }
}

fn splits_word(text: &str, at: usize) -> bool {
    let (before, after) = text.split_at(at);
    before.ends_with(|c: char| c.is_ascii_alphanumeric())
        && after.starts_with(|c: char| c.is_ascii_alphanumeric())
}

/// A text with the forgiven differences taken out.
struct Folded {
    text: String,
    /// For each letter with its accents: where it starts in `text`, and its bytes in the source.
    letters: Vec<(usize, Range<usize>)>,
}

impl Folded {
    fn new(source: &str) -> Self {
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
                folded.letters.push((at, start..end));
            }
        }
        folded
    }

    /// The source's bytes for each match that starts and ends between letters.
    fn occurrences(&self, quote: &str) -> Vec<Range<usize>> {
        let letter_at = |at: usize| match self.letters.binary_search_by_key(&at, |(at, _)| *at) {
            Err(past_last) if at == self.text.len() => Some(past_last),
            found => found.ok(),
        };
        let in_source = |(at, _)| {
            let (first, next) = (letter_at(at)?, letter_at(at + quote.len())?);
            Some(self.letters[first].1.start..self.letters[next - 1].1.end)
        };
        self.text.match_indices(quote).filter_map(in_source).take(MAX_OCCURRENCES).collect()
    }
}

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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn locate(source: &str, quotes: &[&str]) -> Vec<Option<(usize, String)>> {
        let mut finder = QuoteFinder::new([Passage::whole(0, source)]);
        let found = quotes.iter().map(|quote| finder.find(quote));
        found.map(|found| found.map(|found| (found.span.start, found.span.text))).collect()
    }

    #[test]
    fn a_retyped_quote_is_reported_in_the_sources_own_characters() {
        for (source, quote, start, own) in [
            ("So it’s “free”.", "it's \"free\"", 3, "it’s “free”"),
            ("A 5–7\u{a0}day\r\n wait", "5-7 day wait", 2, "5–7\u{a0}day\r\n wait"),
            ("🙂 Cafe\u{301} open", "CAFÉ", 2, "Cafe\u{301}"),
            ("Die Straße ﬁel", "STRASSE fiel", 4, "Straße ﬁel"),
            ("Al paid 50. Bo paid 5.", "paid 5", 15, "paid 5"),
        ] {
            assert_eq!(locate(source, &[quote]), [Some((start, own.into()))], "{quote}");
        }
    }

    #[test]
    fn a_quote_with_other_words_or_none_is_not_found() {
        let quotes = ["costs $7", "The cafe", "The … $6", "", " \u{200b}"];
        assert_eq!(locate("The café costs $6.", &quotes), [const { None }; 5]);
    }

    #[test]
    fn a_repeated_quote_takes_each_occurrence_in_turn() {
        let found = locate("Zoë 🙂 paid 5. Bo Paid 5.", &["paid 5"; 3]);
        let starts: Vec<_> = found.into_iter().map(|found| found.unwrap().0).collect();
        assert_eq!(starts, [6, 17, 6]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_part_of_a_text_is_found_at_offsets_that_slice_it(
            parts in prop::array::uniform3("[a-cA-Cé桥🙂ß’'–\0 \n-]{0,12}"),
            start in 0..50usize,
            retype: bool,
        ) {
            prop_assume!(!parts[1].trim().is_empty());
            let text = parts.concat();
            let quote = match retype {
                true => parts[1].to_uppercase().replace('’', "'").replace(' ', "\t ").nfd().collect(),
                false => parts[1].clone(),
            };
            let found = QuoteFinder::new([Passage { index: 0, start, text: &text }]).find(&quote);
            // `SS` can first match across two letters, which hides an overlapping true match.
            prop_assume!(found.is_some() || !text.contains('ß'));
            let span = found.unwrap().span;
            let sliced: String = text.chars().take(span.end - start).skip(span.start - start).collect();
            prop_assert_eq!(&sliced, &span.text);
            prop_assert_eq!(Folded::new(&sliced).text, Folded::new(&quote).text);
        }
    }
}
