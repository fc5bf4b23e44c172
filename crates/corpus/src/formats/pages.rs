//! JSON objects whose rows are in an inner list, such as an export of traces or a page of results.

use std::io;
use std::sync::Arc;

use veriqueue_input::{InnerRow, InnerRows, Reader};

use super::Records;
use super::json::{JsonSplitter, read_columns};
use crate::error::unreadable;
use crate::place::Position;
use crate::record::Record;
use crate::stream::Capped;

/// Gives each inner row as a record, and any other object as it is.
pub(super) struct PagedJson {
    json: JsonSplitter,
    reader: Reader,
    page: Option<OpenPage>,
    has_had_rows: bool,
}

struct OpenPage {
    line: u64,
    path: Arc<str>,
    rows: std::vec::IntoIter<InnerRow>,
    /// How many of its rows have been given out.
    taken: u64,
}

impl PagedJson {
    pub fn new(json: JsonSplitter, reader: Reader) -> Self {
        Self { json, reader, page: None, has_had_rows: false }
    }

    fn next_inner(&mut self) -> Option<Record> {
        let OpenPage { line, path, rows, taken } = self.page.as_mut()?;
        let row = rows.next()?;
        *taken += 1;
        let mut raw = Capped::new(self.reader.limits.job_bytes);
        raw.extend(row.into_json().as_bytes());
        let position = Position::Inner { line: *line, path: path.clone(), item: *taken };
        let mut record = Record::new(position, raw, &self.reader.limits);
        read_columns(&mut record, *line);
        Some(record)
    }
}

impl Records for PagedJson {
    fn next(&mut self) -> io::Result<Option<Record>> {
        loop {
            if let Some(record) = self.next_inner() {
                return Ok(Some(record));
            }
            let reader = &self.reader;
            let next = self.json.next_record(|beginning| reader.may_hold_rows(beginning))?;
            let Some((mut record, line)) = next else { return Ok(None) };
            if record.fault.is_none()
                && let Some(InnerRows { path, rows }) = reader.inner_rows(&record.object)
            {
                self.page =
                    Some(OpenPage { line, path: path.into(), rows: rows.into_iter(), taken: 0 });
                self.has_had_rows = true;
                continue;
            }
            if record.fault.is_none()
                && let Some(path) = &reader.rows
            {
                let fault = format!("there is no list `{}` for --rows", path.escape_debug());
                if !self.has_had_rows {
                    return Err(unreadable(format!("{fault}. {}", record.object.list_columns())));
                }
                record.reject(fault);
            }
            record.keep_within(&reader.limits);
            return Ok(Some(record));
        }
    }

    fn has_arrived(&self) -> bool {
        self.page.as_ref().is_some_and(|page| page.rows.len() > 0) || self.json.has_arrived()
    }
}
