//! One text with its values replaced, and the way between its offsets and the original's.

use std::ops::Range;

use veriqueue_model::Span;

/// A long text has thousands of spans, so none is found by counting from the start.
const CHARACTERS_PER_MARK: usize = 256;

/// A text with placeholders for its values.
#[derive(Debug, Clone, Default)]
pub struct RedactedText {
    pub text: String,
    original: String,
    /// The byte at which each stretch of [`CHARACTERS_PER_MARK`] begins in the original.
    marks: Vec<usize>,
    replacements: Vec<Replacement>,
}

/// Where a value was, and where its placeholder is, in code points.
#[derive(Debug, Clone)]
struct Replacement {
    name: String,
    value: String,
    original: Range<usize>,
    redacted: Range<usize>,
}

/// Picks one of a replacement's two ranges.
type RangeOf = fn(&Replacement) -> &Range<usize>;

const ORIGINAL: RangeOf = |replacement| &replacement.original;
const REDACTED: RangeOf = |replacement| &replacement.redacted;

impl RedactedText {
    /// Takes the bytes of each value, in order, with the name of its placeholder.
    pub(crate) fn new(original: &str, values: Vec<(Range<usize>, String)>) -> Self {
        let mut text = String::new();
        let mut replacements = Vec::new();
        let mut copied_bytes = 0;
        let mut in_original = 0..0;
        let mut in_redacted = 0..0;
        for (bytes, name) in values {
            let kept = &original[copied_bytes..bytes.start];
            let value = &original[bytes.clone()];
            let placeholder = format!("<{name}>");
            let kept_length = kept.chars().count();
            let after = |last: Range<usize>, words: &str| {
                let start = last.end + kept_length;
                start..start + words.chars().count()
            };
            in_original = after(in_original, value);
            in_redacted = after(in_redacted, &placeholder);
            text.extend([kept, &placeholder]);
            copied_bytes = bytes.end;
            replacements.push(Replacement {
                name,
                value: value.into(),
                original: in_original.clone(),
                redacted: in_redacted.clone(),
            });
        }
        text.push_str(&original[copied_bytes..]);
        let marks = original.char_indices().step_by(CHARACTERS_PER_MARK).map(|(byte, _)| byte);
        Self { text, original: original.into(), marks: marks.collect(), replacements }
    }

    /// The original's passage for one of the redacted text.
    pub(crate) fn restore_span(&self, span: &Span) -> Span {
        let Range { start, end } = self.translate(span, REDACTED, ORIGINAL);
        let mark = self.marks.get(start / CHARACTERS_PER_MARK);
        let from_mark = mark.map_or("", |byte| &self.original[*byte..]);
        let text = from_mark.chars().skip(start % CHARACTERS_PER_MARK).take(end - start).collect();
        Span { start, end, text }
    }

    pub(crate) fn redact_span(&self, span: &Span) -> Span {
        let Range { start, end } = self.translate(span, ORIGINAL, REDACTED);
        Span { start, end, text: self.text.chars().take(end).skip(start).collect() }
    }

    /// A span that takes a part of a value grows to take all of it.
    fn translate(&self, span: &Span, from: RangeOf, to: RangeOf) -> Range<usize> {
        let last_before = |offset: usize| {
            let count =
                self.replacements.partition_point(|replacement| from(replacement).start < offset);
            self.replacements[..count].last()
        };
        let start = match last_before(span.start) {
            None => span.start,
            Some(last) if span.start < from(last).end => to(last).start,
            Some(last) => to(last).end + span.start - from(last).end,
        };
        let end = match last_before(span.end) {
            None => span.end,
            Some(last) => to(last).end + span.end.saturating_sub(from(last).end),
        };
        start..end
    }

    /// How the original spells a placeholder's value, each time that it has it.
    pub(crate) fn spellings(&self, name: &str) -> Vec<&str> {
        let of_name = self.replacements.iter().filter(|replacement| replacement.name == name);
        of_name.map(|replacement| replacement.value.as_str()).collect()
    }
}
