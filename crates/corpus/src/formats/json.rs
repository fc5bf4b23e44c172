//! JSON Lines, and JSON documents: an array of rows, or objects one after another.
//!
//! Rows are cut apart before any is parsed, so that a broken or huge one does not spoil the others.

use std::io;

use serde::de::IgnoredAny;
use veriqueue_input::Object;
use veriqueue_model::Limits;

use crate::Format;
use crate::error::ENCODING_ADVICE;
use crate::place::Position;
use crate::record::Record;
use crate::stream::{Capped, Stream, is_line_end};

/// How much of a file's start decides its layout.
const HEAD: usize = 64 << 10;

/// An object that holds many rows is parsed whole, and may be this large.
const LARGEST_PAGE: usize = 512 << 20;

/// Cuts a stream of JSON into rows.
pub(crate) struct JsonSplitter {
    stream: Stream,
    limits: Limits,
    one_row_a_line: bool,
    /// Inside an array, how many items it has had.
    items: Option<u64>,
}

impl JsonSplitter {
    pub fn open(mut stream: Stream, format: Format, limits: Limits) -> io::Result<Self> {
        stream.skip_while(is_space)?;
        let head =
            stream.peek_until(|head| head.len() >= HEAD || is_one_row_a_line(head).is_some())?;
        let one_row_a_line = is_one_row_a_line(head).unwrap_or(format == Format::JsonLines);
        Ok(Self { stream, limits, one_row_a_line, items: None })
    }

    /// Moves to the start of the next row, and shows its first byte.
    fn advance(&mut self) -> io::Result<Option<u8>> {
        if self.one_row_a_line {
            return self.stream.skip_while(is_space);
        }
        loop {
            match (self.stream.skip_while(|byte| is_space(byte) || byte == b',')?, self.items) {
                (Some(b'['), None) => self.items = Some(0),
                (Some(b']'), Some(_)) => self.items = None,
                (next, _) => return Ok(next),
            }
            self.stream.consume(1);
        }
    }

    /// The next row with no columns yet, and the line that it starts on. One that reaches the limit
    /// of a job's size is read on if `holds_rows` says so of its beginning.
    pub fn next_unparsed(
        &mut self,
        holds_rows: impl Fn(&Object) -> bool,
    ) -> io::Result<Option<(Record, u64)>> {
        let first = self.advance()?;
        let line = self.stream.line();
        let mut raw = Capped::new(self.limits.job_bytes);
        let Some(first) = first else {
            if self.items.take().is_none() {
                return Ok(None);
            }
            let mut record = Record::new(Position::Line(line), raw, &self.limits);
            record.reject("the array is never closed, so the file may have been cut short");
            return Ok(Some((record, line)));
        };
        let is_line = self.one_row_a_line || (self.items.is_none() && first != b'{');
        let mut scanner = ValueScanner::default();
        let mut ends_before =
            |byte| if is_line { is_line_end(byte) } else { scanner.ends_before(byte) };
        let mut room = self.limits.job_bytes;
        let mut is_full = false;
        self.stream.take_until(&mut raw, |byte| {
            is_full = room == 0;
            room = room.saturating_sub(1);
            is_full || ends_before(byte)
        })?;
        if is_full {
            let mut beginning = Object::default();
            if beginning.extend_from(&raw.kept).is_err() && holds_rows(&beginning) {
                raw.raise_limit(LARGEST_PAGE);
            }
            self.stream.take_until(&mut raw, ends_before)?;
        }
        let position = match &mut self.items {
            None => Position::Line(line),
            Some(items) => {
                *items += 1;
                Position::Item { line, item: *items }
            }
        };
        Ok(Some((Record::new(position, raw, &self.limits), line)))
    }

    /// Like [`Self::next_unparsed`], but the record has its columns.
    pub fn next_record(
        &mut self,
        holds_rows: impl Fn(&Object) -> bool,
    ) -> io::Result<Option<(Record, u64)>> {
        let Some((mut record, line)) = self.next_unparsed(holds_rows)? else { return Ok(None) };
        read_columns(&mut record, line);
        if record.fault.is_some() && self.items.is_some() && self.stream.peek()?.is_empty() {
            // This row's fault already shows that the file is cut short.
            self.items = None;
        }
        Ok(Some((record, line)))
    }

    /// Whether another whole line has arrived.
    pub fn has_arrived(&self) -> bool {
        self.stream.arrived().trim_ascii_start().iter().any(|&byte| is_line_end(byte))
    }
}

fn is_space(byte: u8) -> bool {
    byte.is_ascii_whitespace()
}

/// Extensions mislead (pandas writes lines to `.json`, and jq writes documents to `.jsonl`), so the
/// first lines decide where they can.
fn is_one_row_a_line(head: &[u8]) -> Option<bool> {
    let (first, rest) = head.split_first()?;
    match first {
        b'[' => matches!(rest.trim_ascii_start().first()?, b'{' | b']').then_some(false),
        b'{' => {
            let line_end = head.iter().position(|&byte| is_line_end(byte))?;
            let (line, later) = head.split_at(line_end);
            if serde_json::from_slice::<IgnoredAny>(line).is_ok() {
                return Some(true);
            }
            let next_line_start = later.iter().find(|&&byte| !is_line_end(byte))?;
            Some(*next_line_start == b'{')
        }
        _ => None,
    }
}

/// Finds where a JSON value ends, without judging what is in it.
#[derive(Default)]
struct ValueScanner {
    depth: usize,
    in_string: bool,
    escaped: bool,
    closed: bool,
    /// The last byte outside strings that was not white space.
    last: Option<u8>,
    in_object: bool,
}

impl ValueScanner {
    /// Takes the next byte, and says whether the value ended before it.
    fn ends_before(&mut self, byte: u8) -> bool {
        if self.in_string {
            // No string spans lines, so a lost quote spoils no more than its line.
            self.in_string = !is_line_end(byte) && (self.escaped || byte != b'"');
            self.escaped = !self.escaped && byte == b'\\';
            return false;
        }
        match byte {
            _ if self.closed => return true,
            b',' | b']' | b'{' if self.depth == 0 && self.last.is_some() => return true,
            // An object that is no member's value is the next row: this one lost its brace.
            b'{' if self.in_object && self.depth == 1 && self.last != Some(b':') => return true,
            b'{' | b'[' => self.depth += 1,
            b'}' | b']' => {
                self.depth = self.depth.saturating_sub(1);
                self.closed = self.depth == 0;
            }
            b'"' => self.in_string = true,
            _ if is_space(byte) => return false,
            _ => {}
        }
        self.in_object |= self.last.is_none() && byte == b'{';
        self.last = Some(byte);
        false
    }
}

/// Parses a record's bytes into its columns, or rejects it with the likeliest cause.
pub(super) fn read_columns(record: &mut Record, first_line: u64) {
    // Files joined by `cat` have a byte-order mark in the middle.
    let json = record.raw.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&record.raw);
    let Err(error) = record.object.extend_from(json) else { return };
    let cause = if json.iter().take(2).any(|&byte| byte == 0) {
        ENCODING_ADVICE.into()
    } else if json.starts_with(b"```") {
        "a Markdown code fence, not a JSON object".into()
    } else if json.starts_with(b"//") || json.starts_with(b"#") {
        "a comment, which JSON does not allow".into()
    } else if !json.starts_with(b"{") {
        "not a JSON object".into()
    } else {
        // The parser counts lines from the row's start, and the user from the file's.
        let error_text = error.to_string();
        let cause = error_text.rsplit_once(" at line ").map_or(&*error_text, |(cause, _)| cause);
        match error.line() as u64 {
            ..=1 => format!("not JSON: {cause} at byte {} of the row", error.column()),
            line => format!("not JSON: {cause} on line {}", first_line + line - 1),
        }
    };
    record.reject(cause);
}
