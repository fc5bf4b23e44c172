//! Turns byte ranges into spans, whose offsets count code points.

use std::ops::Range;

use veriqueue_model::Span;

use crate::Passage;

/// Goes through a text from start to end, so that each character is counted only once.
pub struct SpanCursor<'a> {
    text: &'a str,
    bytes_passed: usize,
    chars_passed: usize,
}

impl<'a> SpanCursor<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, bytes_passed: 0, chars_passed: 0 }
    }

    /// `bytes` must not start before the range that was given last.
    pub fn span(&mut self, bytes: Range<usize>) -> Span {
        self.chars_passed += self.text[self.bytes_passed..bytes.start].chars().count();
        self.bytes_passed = bytes.start;
        Passage { index: 0, start: self.chars_passed, text: &self.text[bytes] }.span()
    }
}
