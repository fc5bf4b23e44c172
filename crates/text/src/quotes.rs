//! Finds a judge's quote in the source, forgiving the ways in which models retype text.

use std::cell::OnceCell;
use std::ops::Range;

use veriqueue_model::{Against, Source, Span};

use crate::folding::Folded;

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

/// What speaks against one occurrence of a quote, the gravest first. The least of these wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Drawbacks {
    is_avoided: bool,
    is_in_a_word: bool,
    is_taken: bool,
    is_retyped: bool,
}

/// Locates the quotes of one reply in the passages that the judge was shown.
pub struct QuoteFinder<'a> {
    passages: Vec<(Passage<'a>, OnceCell<Folded>)>,
    /// The occurrences that earlier quotes were given.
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
        let mut best: Option<(Drawbacks, Located)> = None;
        'search: for is_retyped in [false, true] {
            for (passage, folded) in &self.passages {
                let occurrences: Vec<_> = if is_retyped {
                    let folded = folded.get_or_init(|| Folded::new(passage.text));
                    folded.occurrences(&folded_quote, MAX_OCCURRENCES)
                } else {
                    let exact = passage.text.match_indices(quote).take(MAX_OCCURRENCES);
                    exact.map(|(at, _)| at..at + quote.len()).collect()
                };
                for bytes in occurrences {
                    let is_in_a_word = splits_word(passage.text, bytes.start)
                        || splits_word(passage.text, bytes.end);
                    let found = passage.locate(bytes);
                    let is_avoided = avoid(&found);
                    let is_taken = self.taken.contains(&found);
                    let drawbacks = Drawbacks { is_avoided, is_in_a_word, is_taken, is_retyped };
                    if best.as_ref().is_none_or(|(least, _)| drawbacks < *least) {
                        best = Some((drawbacks, found));
                    }
                    // Exact occurrences come first, so no later one could be better than this.
                    if !is_avoided && !is_in_a_word && !is_taken {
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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use unicode_normalization::UnicodeNormalization;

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
