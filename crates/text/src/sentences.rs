//! Splits a text into sentences, in time linear in its length.

use std::ops::{Range, RangeInclusive};

use veriqueue_model::Span;

use crate::abbreviations::{is_short_number, stop_ends_sentence};
use crate::citations::without_citations;

/// One sentence, heading or list item, without the white space around it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Sentence {
    pub bytes: Range<usize>,
    /// The offset in code points.
    pub start: usize,
    /// The offset in code points, excluded.
    pub end: usize,
    /// Counts from 1. Blank lines separate paragraphs.
    pub paragraph: usize,
    /// Counts from 1 in each paragraph.
    pub number: usize,
}

impl Sentence {
    /// `source` is the text that was split.
    pub fn text<'a>(&self, source: &'a str) -> &'a str {
        &source[self.bytes.clone()]
    }

    pub fn span(&self, source: &str) -> Span {
        Span { start: self.start, end: self.end, text: self.text(source).into() }
    }
}

/// Every character of `text` but white space is in exactly one of the sentences.
pub fn sentences(text: &str) -> Vec<Sentence> {
    let mut found: Vec<Sentence> = Vec::new();
    for block in blocks(text) {
        let mut from = block.start;
        while from < block.end {
            let to = from + sentence_length(&text[from..block.end]);
            found.push(numbered(text, from..to, found.last()));
            from = block.end - text[to..block.end].trim_start().len();
        }
    }
    found
}

fn numbered(text: &str, bytes: Range<usize>, previous: Option<&Sentence>) -> Sentence {
    let gap = &text[previous.map_or(0, |previous| previous.bytes.end)..bytes.start];
    let start = previous.map_or(0, |previous| previous.end) + gap.chars().count();
    let (paragraph, number) = match previous {
        None => (1, 1),
        Some(previous) if gap.matches('\n').count() > 1 => (previous.paragraph + 1, 1),
        Some(previous) => (previous.paragraph, previous.number + 1),
    };
    let end = start + text[bytes.clone()].chars().count();
    Sentence { bytes, start, end, paragraph, number }
}

/// The trimmed lines, with those joined that a fixed line width broke apart.
fn blocks(text: &str) -> Vec<Range<usize>> {
    let mut blocks: Vec<Range<usize>> = Vec::new();
    let mut offset = 0;
    let mut previous = "";
    for raw in text.split_inclusive('\n') {
        let line = raw.trim();
        let end = offset + raw.trim_end().len();
        match blocks.last_mut() {
            _ if line.is_empty() => {}
            Some(block) if wraps(previous, line) => block.end = end,
            _ => blocks.push(end - line.len()..end),
        }
        offset += raw.len();
        previous = line;
    }
    blocks
}

/// Whether `next` goes on with the sentence of `line`.
fn wraps(line: &str, next: &str) -> bool {
    /// A shorter line was more likely ended on purpose.
    const LEAST_WIDTH: usize = 40;
    /// The widths at which text is usually wrapped.
    const USUAL_WIDTHS: RangeInclusive<usize> = 60..=100;
    const NEVER_LAST: [&str; 9] = ["a", "an", "and", "by", "from", "of", "or", "the", "with"];
    let stands_alone =
        |line: &str| line.starts_with('#') || line.starts_with("```") || line.contains('|');
    if line.is_empty() || line.ends_with(':') || stands_alone(line) {
        return false;
    }
    if stands_alone(next) || is_list_item(next) {
        return false;
    }
    let last_word = line.rsplit(' ').next().unwrap_or_default();
    let width = line.chars().count();
    line.ends_with(',')
        || NEVER_LAST.contains(&last_word)
        || (width >= LEAST_WIDTH && next.starts_with(char::is_lowercase))
        || (USUAL_WIDTHS.contains(&width) && !is_list_item(line) && !is_labelled(next))
}

fn is_list_item(line: &str) -> bool {
    let marker = line.split(' ').next().unwrap_or_default();
    match marker.strip_suffix(['.', ')']) {
        Some(label) => is_short_number(label) || label.len() == 1,
        None => matches!(marker, "-" | "*" | "+" | "–" | ">") || marker.starts_with('•'),
    }
}

/// `Price: $6` and `**Price** $6` begin something new.
fn is_labelled(line: &str) -> bool {
    line.starts_with("**") || line.split(' ').take(3).any(|word| word.ends_with(':'))
}

/// The length in bytes of the first sentence of a trimmed block.
fn sentence_length(block: &str) -> usize {
    // A table's cells mean nothing apart from their row.
    if block.starts_with('|') {
        return block.len();
    }
    let mut from = 0;
    while let Some(found) = block[from..].find(is_terminator) {
        let (before, rest) = block.split_at(from + found);
        let after_marks = rest.trim_start_matches(is_terminator);
        let marks = &rest[..rest.len() - after_marks.len()];
        let after_closers = without_closers(after_marks);
        let after = without_citations(after_closers);
        from = block.len() - after.len();
        let has_closer = after_closers.len() < after_marks.len();
        let stop = PossibleEnd { before, marks, has_closer, after };
        if stop.ends_sentence() {
            return from;
        }
    }
    block.len()
}

fn without_closers(text: &str) -> &str {
    let rest = text.trim_start_matches(is_closer);
    // French sets a space before a closing quotation mark.
    rest.strip_prefix(" »").or_else(|| rest.strip_prefix("\u{a0}»")).unwrap_or(rest)
}

/// A run of marks such as `.` or `?!`, with the text around it.
struct PossibleEnd<'a> {
    before: &'a str,
    marks: &'a str,
    /// Whether a closing quotation mark or bracket follows the marks.
    has_closer: bool,
    /// What follows those and any citations.
    after: &'a str,
}

impl PossibleEnd<'_> {
    fn ends_sentence(self) -> bool {
        let Self { before, marks, has_closer, after } = self;
        if marks.contains(needs_no_space) {
            return true;
        }
        let next = after.trim_start();
        if next.len() == after.len() {
            // Chinese and Japanese put no space after a Western mark either.
            return next.starts_with(|c| matches!(c, '\u{3040}'..='\u{9fff}')) && marks != ".";
        }
        let trails_off = marks.contains("..") || marks.contains('…');
        if (has_closer || trails_off) && next.starts_with(char::is_lowercase) {
            return false;
        }
        marks != "." || stop_ends_sentence(before, next)
    }
}

fn is_terminator(c: char) -> bool {
    matches!(c, '.' | '!' | '?' | '…' | '؟' | '۔') || needs_no_space(c)
}

fn needs_no_space(c: char) -> bool {
    matches!(c, '。' | '！' | '？' | '｡' | '।' | '።')
}

fn is_closer(c: char) -> bool {
    "\"'”“’»«)]*_`」』）".contains(c)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn texts_split_at_real_sentence_ends() {
        let cases: &[&[&str]] = &[
            &["Dr. Lee paid $3.50 on Jan. 5. ", "She left at 5 p.m. ", "Then it rained!"],
            &["桥长三百米。", "桥长五百米。"],
            &["他说：“好。”", "真的吗?", "是的"],
            &["a text with no full stop"],
            &["i have two dogs. ", "do you ? ", "no. ", "i don't. ", "ok"],
            &["J. K. Rowling moved to the U.S. in 2001, e.g. to St. Louis. ", "See No. 5."],
            &["\"Why?\" she asked... and left. ", "(It was late.) ", "Yes.[1][2] ", "No."],
            &["Visit example.com/a.b?c=1 for v2.1. ", "It needs vitamin C. ", "It is 5 °C. ", "Go"],
            &["## Steps\n", "Do this:\n", "1. Open it. ", "Wait.\n", "2. Shut it\n", "- done"],
            &["The bridge, which the city opened in the spring of\n1932, is long. ", "It is red."],
            &["A line that is wrapped at a fixed width goes on in\r\nthe next one."],
            &["Opening hours\n", "Monday: 9 to 5\n", "| a | b |\n", "| c | d |"],
            &[
                "| Team | Ten seats. Billed monthly. |\n",
                "Plan | Price, in dollars, for each month\n",
                "a | 1",
            ],
            &[
                "Die Frist beträgt z. B. ca. 30 Tage, d. h. bis zum 4. Mai. ",
                "Danach ist es zu spät.",
            ],
            &[
                "Der 2. Senat tagt lt. Plan in Saal Nr. 4 bzw. online. ",
                "Es sind 12. ",
                "Alle kamen.",
            ],
            &[
                "M. Roy paie env. 30 €, c.-à-d. peu, p. ex. en mai. ",
                "« C'est fini. » ",
                "Il part.",
            ],
            &["La Sra. Gil vive en EE. UU. desde 2001, p. ej. en la pág. 4. ", "¿Y tú?"],
            &["Срок — 30 дней, т. е. до мая. ", "Потом поздно."],
            &["I am 38. ", "Are you? ", "It is 5 km. ", "Buses go there. ", "iPhones work."],
            &[
                "It is $12.【4:0†source】 ",
                "It is red. [doc1] [^2] ",
                "It is old.¹ ",
                "Go.<sup>3</sup>",
            ],
            &[
                "It is $12. ([Board, 2023](https://a.org/b_(c))) ",
                "It is. (Lee et al., 2020) ",
                "Go",
            ],
            &["It is $12. https://a.org/b ", "It is red. (Source: a.pdf). ", "<b>Go.</b> ", "Now"],
            &["It is $12. ", "[The board](https://a.org) sets it. ", "(a) is wrong."],
        ];
        for parts in cases {
            let text = parts.concat();
            let found: Vec<_> = sentences(&text).iter().map(|found| found.text(&text)).collect();
            assert_eq!(found, parts.iter().map(|part| part.trim()).collect::<Vec<_>>());
        }
    }

    #[test]
    fn sentences_are_numbered_within_paragraphs() {
        let found = sentences("\n\nOne. Two.\nThree.\r\n \r\nFour.");
        let places: Vec<_> = found.iter().map(|found| (found.paragraph, found.number)).collect();
        assert_eq!(places, [(1, 1), (1, 2), (1, 3), (2, 1)]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn sentences_cover_all_but_white_space_at_their_offsets(
            text in "([a-cA-C1é🙂桥。.!?\"\\[\\]#:,\0-]|Dr|[ \n\r\u{a0}]){0,80}"
        ) {
            let mut covered = String::new();
            for sentence in sentences(&text) {
                let by_offsets: String = text.chars().take(sentence.end).skip(sentence.start).collect();
                prop_assert_eq!(by_offsets.trim(), sentence.text(&text));
                prop_assert!(!by_offsets.is_empty());
                covered.extend(by_offsets.split_whitespace());
            }
            prop_assert_eq!(covered, text.split_whitespace().collect::<String>());
        }
    }
}
