//! The readers that cut a file into records.

mod delimited;
mod header;
mod json;
mod parquet;
mod table;

use std::fs::File;
use std::io;
use std::path::Path;

use veriqueue_core::JobKey;

use crate::error::unreadable;
use crate::record::{Content, Record};
use crate::row::Position;
use crate::stream::{Bytes, Capped, Stream};
use crate::{Format, Options};

pub(crate) trait Records: Send {
    fn next(&mut self) -> io::Result<Option<Record>>;

    /// The column names, where the file has one set for all its rows.
    fn header(&self) -> Option<Vec<String>> {
        None
    }

    /// How many lines above the header were passed over.
    fn title_lines(&self) -> u64 {
        0
    }
}

/// Where bytes come from.
pub(crate) enum Origin<'a> {
    /// `id` names the job if the whole file is one text.
    File {
        path: &'a Path,
        id: &'a str,
    },
    Pipe(Bytes),
}

pub(crate) fn open(
    origin: Origin,
    format: Format,
    options: &Options,
) -> io::Result<Box<dyn Records>> {
    let (bytes, id): (Bytes, _) = match (origin, format) {
        (Origin::File { path, .. }, Format::Parquet) => {
            return Ok(Box::new(parquet::Parquet::open(File::open(path)?, options.limits)?));
        }
        (Origin::Pipe(_), Format::Parquet) => {
            return Err(unreadable("Parquet cannot be read from a pipe; name the file"));
        }
        (Origin::File { path, id }, _) => (Box::new(File::open(path)?), Some(id)),
        (Origin::Pipe(bytes), _) => (bytes, None),
    };
    let mut stream = Stream::open(bytes, options.encoding)?;
    if stream.peek()?.starts_with(b"PK\x03\x04") {
        return Err(unreadable(
            "this is a zip archive or an Excel workbook; unpack it, or save it as CSV",
        ));
    }
    Ok(match format {
        Format::Csv => Box::new(table::Table::open(stream, b',', options)?),
        Format::Tsv => Box::new(table::Table::open(stream, b'\t', options)?),
        Format::Text => Box::new(Some(whole_text(stream, id, options)?)),
        _ => Box::new(json::Json::open(stream, format, options.limits)?),
    })
}

impl Records for Option<Record> {
    fn next(&mut self) -> io::Result<Option<Record>> {
        Ok(self.take())
    }
}

pub(crate) fn whole_text(
    mut stream: Stream,
    id: Option<&str>,
    options: &Options,
) -> io::Result<Record> {
    let mut raw = Capped::new(options.limits.job_bytes);
    stream.take_until(&mut raw, |_| false)?;
    let mut record = Record::new(Position::WholeFile, raw, &options.limits);
    let id = id.filter(|id| JobKey::validate_name(id).is_ok());
    record.columns.extend(id.map(|id| ("id".into(), Content::json(&id))));
    match str::from_utf8(&record.raw) {
        Ok(text) => record.columns.push(("text".into(), Content::json(&text))),
        Err(error) if !record.is_legible() => {
            let earlier = record.raw[..error.valid_up_to()].iter().filter(|&&byte| byte == b'\n');
            record.position = Position::Line(earlier.count() as u64 + 1);
        }
        Err(_) => {}
    }
    Ok(record)
}
