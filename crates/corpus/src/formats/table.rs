//! CSV and TSV: rows of cells under a header.

use std::collections::HashSet;
use std::io;

use veriqueue_input::Content;
use veriqueue_model::Limits;

use super::delimited::{DelimitedRow, Splitter};
use super::{Records, header};
use crate::Options;
use crate::error::{ENCODING_ADVICE, unreadable};
use crate::place::Position;
use crate::record::Record;
use crate::stream::Stream;

pub(super) struct Table {
    stream: Stream,
    splitter: Splitter,
    limits: Limits,
    /// One for each cell up to the last that has a name; `None` for pandas' index.
    names: Vec<Option<String>>,
    header_line: u64,
}

impl Table {
    pub fn open(mut stream: Stream, usual_separator: u8, options: &Options) -> io::Result<Self> {
        let header::Layout { separator, header_line } =
            header::find(&mut stream, usual_separator, &options.reader())?;
        let mut splitter = Splitter::new(separator);
        splitter.spaced = true;
        let header = loop {
            match splitter.next(&mut stream, options.limits.job_bytes)? {
                Some(row) if row.line < header_line => {}
                Some(row) if !row.is_blank() => break row,
                _ => return Err(unreadable("the file is empty")),
            }
        };
        let written = &header.raw.kept;
        if written.contains(&0) || (!header.raw.is_cut() && str::from_utf8(written).is_err()) {
            return Err(unreadable(format!("line {header_line}: {ENCODING_ADVICE}")));
        }
        splitter.spaced = written.windows(2).any(|pair| pair == [separator, b' ']);
        let names = names(header.cells, options);
        Ok(Self { stream, splitter, limits: options.limits, names, header_line })
    }

    fn record(&self, row: DelimitedRow) -> Record {
        let DelimitedRow { line, raw, cells, stray_quote } = row;
        let is_cut = raw.is_cut();
        let mut record = Record::new(Position::Line(line), raw, &self.limits);
        let wanted = self.names.len();
        let found = cells.len();
        if stray_quote {
            record.reject(
                "a quote opens a cell and is not rightly closed; write a cell's own quotes twice",
            );
        } else if found < wanted {
            record.reject(format!("the row has {found} of the header's {wanted} cells"));
        } else if cells[wanted..].iter().any(|cell| !cell.trim().is_empty()) {
            record.reject(format!(
                "the row has {found} cells and the header {wanted}; quote a cell that holds the separator"
            ));
        }
        if is_cut
            && self.stream.line() > line
            && let Some(fault) = &mut record.fault
        {
            fault.message += &format!("; the row runs to line {}", self.stream.line());
        }
        for (name, cell) in self.names.iter().zip(cells) {
            if let Some(name) = name {
                record.object.0.push((name.clone(), Content::Cell(cell)));
            }
        }
        record
    }
}

/// The columns' names, from a header's cells. `None` stands for pandas' index, which is not read.
pub(super) fn names(mut cells: Vec<String>, options: &Options) -> Vec<Option<String>> {
    while cells.pop_if(|cell| cell.trim().is_empty()).is_some() {}
    let mut seen = HashSet::new();
    let name = |(at, cell): (usize, &String)| match cell.trim() {
        "" if at == 0 => None,
        // What the index is called once pandas has read it back and saved it again.
        name if name.starts_with("Unnamed: 0") => None,
        "" => Some(format!("column {}", at + 1)),
        name if seen.insert(name.to_owned()) || options.reader().knows_name(name) => {
            Some(name.into())
        }
        name => Some(format!("{name} (column {})", at + 1)),
    };
    cells.iter().enumerate().map(name).collect()
}

impl Records for Table {
    fn next(&mut self) -> io::Result<Option<Record>> {
        while let Some(row) = self.splitter.next(&mut self.stream, self.limits.job_bytes)? {
            if !row.is_blank() {
                return Ok(Some(self.record(row)));
            }
        }
        Ok(None)
    }

    fn has_header(&self) -> bool {
        true
    }

    fn notes(&self) -> Vec<String> {
        if self.header_line <= 1 {
            return Vec::new();
        }
        vec![format!("the header is line {}; what is above it is not read", self.header_line)]
    }
}
