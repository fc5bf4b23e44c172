//! Parquet, a few rows at a time.
//!
//! A tiny file can unpack to gigabytes, so each row group is measured before it is read.

mod cells;
mod deltas;
mod footer;
mod pages;
#[cfg(test)]
mod tests;
mod thrift;

use std::fs::File;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};

use parquet::file::reader::{FileReader, RowGroupReader, SerializedFileReader};
use parquet::record::reader::{ReaderIter, TreeBuilder};
use parquet::record::{Field, Row};
use serde_json::{Map, Value};
use veriqueue_input::Content;
use veriqueue_model::Limits;

use super::Records;
use crate::error::unreadable;
use crate::place::Position;
use crate::record::Record;
use crate::stream::Capped;

const ROWS_AT_ONCE: u64 = 32;
const PANDAS_INDEX: &str = "__index_level_";
/// About what the library spends on a value, beside its text.
const VALUE_BYTES: u64 = 32;
/// A row that is a little too large is one dead job. At this many times a job's size, it is not read.
const JOBS_IN_A_ROW: u64 = 16;
/// Writers put up to 1,024 values in a page, however long they are.
const JOBS_IN_PAGES: u64 = 64;

pub(super) struct Parquet {
    file: File,
    reader: SerializedFileReader<File>,
    groups_begun: usize,
    rows: Option<ReaderIter>,
    limits: Limits,
    /// The number of the row that is being read, from 1.
    count: u64,
}

impl Parquet {
    pub fn open(file: File, limits: Limits) -> io::Result<Self> {
        footer::check(&file)?;
        let copy = file.try_clone()?;
        let reader =
            catch_unwind(|| SerializedFileReader::new(copy)).map_err(|_| thrift::damaged())??;
        Ok(Self { file, reader, groups_begun: 0, rows: None, limits, count: 0 })
    }

    fn next_row(&mut self) -> io::Result<Option<Row>> {
        loop {
            if let Some(row) = self.rows.as_mut().and_then(Iterator::next) {
                return Ok(Some(row?));
            }
            if self.groups_begun == self.reader.num_row_groups() {
                return Ok(None);
            }
            self.rows = None;
            let group = self.reader.get_row_group(self.groups_begun)?;
            self.groups_begun += 1;
            self.check_pages(&*group)?;
            let builder = TreeBuilder::new().with_batch_size(self.rows_at_once(&*group)?);
            let schema = self.reader.metadata().file_metadata().schema_descr_ptr();
            self.rows = Some(builder.as_iter(schema, &*group)?);
        }
    }

    fn size_of_jobs(&self, jobs: u64) -> u64 {
        let job_bytes = self.limits.job_bytes.max(Limits::default().job_bytes);
        jobs.saturating_mul(job_bytes as u64)
    }

    fn check_pages(&self, group: &dyn RowGroupReader) -> io::Result<()> {
        let limit = self.size_of_jobs(JOBS_IN_PAGES);
        let mut total = 0;
        for column in group.metadata().columns() {
            total += pages::memory(&self.file, column, limit)?;
            if total > limit {
                return Err(unreadable(format!(
                    "from row {}, column {}: the pages unpack to more than {} MiB; shorten its \
                     cells, save the file with smaller pages, or raise `job_bytes`",
                    self.count,
                    column.column_path(),
                    limit >> 20,
                )));
            }
        }
        Ok(())
    }

    /// How many of the group's rows fit in memory together. It is an error if one may not.
    fn rows_at_once(&self, group: &dyn RowGroupReader) -> io::Result<usize> {
        let limit = self.size_of_jobs(JOBS_IN_A_ROW);
        let mut total: u64 = 1;
        for (at, column) in group.metadata().columns().iter().enumerate() {
            deltas::check(group, at, limit)?;
            let cell = cells::largest(group, at, limit)?;
            total = total.saturating_add(cell.size);
            if total > limit {
                return Err(unreadable(format!(
                    "row {}, column {}: the row unpacks to more than {} MiB; shorten the cell, \
                     drop the column, or raise `job_bytes`",
                    self.count + cell.row,
                    column.column_path(),
                    limit >> 20,
                )));
            }
        }
        Ok((limit / total).min(ROWS_AT_ONCE) as usize)
    }
}

impl Records for Parquet {
    fn next(&mut self) -> io::Result<Option<Record>> {
        self.count += 1;
        // The library panics on some damaged files, and on column types that it cannot convert.
        let row = catch_unwind(AssertUnwindSafe(|| self.next_row())).map_err(|_| {
            unreadable(format!("row {} is damaged, or has a type that cannot be read", self.count))
        })?;
        let Some(row) = row? else { return Ok(None) };
        let members: Map<_, _> = row
            .get_column_iter()
            .filter(|(name, _)| !name.starts_with(PANDAS_INDEX))
            .map(|(name, field)| (name.clone(), to_json(field)))
            .collect();
        let mut raw = Capped::new(self.limits.job_bytes);
        raw.extend(&serde_json::to_vec(&members)?);
        let mut record = Record::new(Position::Row(self.count), raw, &self.limits);
        record.object.0 =
            members.into_iter().map(|(name, value)| (name, Content::json(&value))).collect();
        Ok(Some(record))
    }
}

/// Some writers do not mark their strings as text, and the library would give those in Base64.
fn to_json(field: &Field) -> Value {
    match field {
        Field::Bytes(bytes) => bytes.as_utf8().map_or_else(|_| field.to_json_value(), Into::into),
        Field::ListInternal(list) => list.elements().iter().map(to_json).collect(),
        Field::Group(row) => {
            row.get_column_iter().map(|(name, field)| (name, to_json(field))).collect()
        }
        other => other.to_json_value(),
    }
}
