//! Quotes a record from its source, for a finding.

use std::ops::Range;

use veriqueue_checks::Quote;

use super::catalogue::{Fact, Sources};

const LONGEST_QUOTE: usize = 600;

impl Sources<'_> {
    pub fn quote_record(&self, record: usize) -> Option<Quote> {
        self.quote(record, self.records[record].bytes.clone())
    }

    /// A short record whole, since it shows whose value it is, and of a long one the field.
    pub fn quote_fact(&self, fact: Fact) -> Option<Quote> {
        let whole = &self.records[fact.record].bytes;
        let bytes = if whole.len() <= LONGEST_QUOTE { whole } else { &self.field(fact).bytes };
        self.quote(fact.record, bytes.clone())
    }

    fn quote(&self, record: usize, bytes: Range<usize>) -> Option<Quote> {
        let text = &self.source(record).text;
        let start = text.floor_char_boundary(bytes.start);
        let end = text.floor_char_boundary(bytes.end.min(start + LONGEST_QUOTE));
        let quote = text.get(start..end).filter(|quote| !quote.trim().is_empty())?;
        Some(Quote { index: self.records[record].source, start, text: quote.into() })
    }
}
