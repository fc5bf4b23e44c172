//! Cuts delimited text into rows of cells.
//!
//! This drives `csv_core` because the `csv` reader holds a row of any size, does not keep its bytes,
//! and lets one stray quote swallow the rows after it without a word.

use std::io;

use csv_core::ReadFieldResult;

use crate::stream::{Capped, Stream, is_line_end};

pub(super) struct Splitter {
    parser: csv_core::Reader,
    /// Whether a space follows each separator, as when a file is typed by hand.
    pub spaced: bool,
}

/// One row of delimited text.
pub(super) struct DelimitedRow {
    pub line: u64,
    pub raw: Capped,
    /// Those that ended within the size limit.
    pub cells: Vec<String>,
    /// A quote was opened and not properly closed. Only the row's first line was taken.
    pub stray_quote: bool,
}

impl DelimitedRow {
    pub fn is_blank(&self) -> bool {
        !self.raw.is_cut()
            && !self.stray_quote
            && self.cells.iter().all(|cell| cell.trim().is_empty())
    }
}

impl Splitter {
    pub fn new(separator: u8) -> Self {
        Self { parser: csv_core::ReaderBuilder::new().delimiter(separator).build(), spaced: false }
    }

    pub fn next(&mut self, stream: &mut Stream, limit: usize) -> io::Result<Option<DelimitedRow>> {
        if stream.skip_while(is_line_end)?.is_none() {
            return Ok(None);
        }
        self.parser.reset();
        let line = stream.line();
        let mut row =
            DelimitedRow { line, raw: Capped::new(limit), cells: Vec::new(), stray_quote: false };
        while !self.read_cell(stream, &mut row)? {
            if row.stray_quote {
                stream.take_until(&mut row.raw, is_line_end)?;
                break;
            }
            if self.spaced {
                stream.take_until(&mut row.raw, |byte| byte != b' ')?;
            }
        }
        if row.stray_quote && !row.raw.is_cut() {
            // The lines that the quote swallowed go back to be read as rows of their own.
            let end = row.raw.kept.iter().position(|&byte| is_line_end(byte));
            let rest = row.raw.kept.split_off(end.unwrap_or(row.raw.size));
            row.raw.size -= rest.len();
            stream.unread(&rest, line);
        }
        Ok(Some(row))
    }

    /// Adds one cell to `row`, and says whether it was the last.
    fn read_cell(&mut self, stream: &mut Stream, row: &mut DelimitedRow) -> io::Result<bool> {
        let start = row.raw.size;
        let mut cell = Vec::new();
        let mut chunk = [0; 1024];
        let is_last = loop {
            let input = stream.peek()?;
            let (result, read, written) = self.parser.read_field(input, &mut chunk);
            let ending = match result {
                ReadFieldResult::Field { record_end } => Some(record_end),
                ReadFieldResult::End => Some(true),
                ReadFieldResult::InputEmpty | ReadFieldResult::OutputFull => None,
            };
            // The line's end is no part of the row, and stays in the stream.
            let read = if ending == Some(true) { read.saturating_sub(1) } else { read };
            row.raw.extend(&input[..read]);
            stream.consume(read);
            if !row.raw.is_cut() {
                cell.extend_from_slice(&chunk[..written]);
            }
            if let Some(is_last) = ending {
                break is_last;
            }
        };
        if row.raw.is_cut() {
            return Ok(is_last);
        }
        let written = &row.raw.kept[start..row.raw.size - usize::from(!is_last)];
        if is_misquoted(written) {
            // `"Stop," she said` was never quoted as a cell, so its quotes are its own.
            let is_balanced = written.iter().filter(|&&byte| byte == b'"').count() % 2 == 0;
            row.stray_quote |= !is_balanced || written.iter().any(|&byte| is_line_end(byte));
            cell = written.to_vec();
        }
        row.cells.push(String::from_utf8_lossy(&cell).into_owned());
        Ok(is_last)
    }
}

/// Whether a cell opens with a quote, yet is not one quoted string with its inner quotes doubled.
fn is_misquoted(written: &[u8]) -> bool {
    let Some(opened) = written.trim_ascii_end().strip_prefix(b"\"") else { return false };
    let Some(inner) = opened.strip_suffix(b"\"") else { return true };
    inner.split(|&byte| byte != b'"').any(|quotes| quotes.len() % 2 == 1)
}
