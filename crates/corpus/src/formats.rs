//! The readers that cut a file into records.

mod delimited;
mod header;
pub(crate) mod json;
mod pages;
mod parquet;
mod table;
mod workbook;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use veriqueue_input::Content;
use veriqueue_model::JobKey;

use crate::error::unreadable;
use crate::place::Position;
use crate::record::Record;
use crate::stream::{Bytes, Capped, Stream};
use crate::{Format, Options};

/// So much of a file's start is searched for signs that it is binary.
const SNIFFED_BYTES: usize = 4096;

/// The records of one file, in any format.
pub(crate) trait Records: Send {
    fn next(&mut self) -> io::Result<Option<Record>>;

    /// Whether the file has one set of columns for all its rows.
    fn has_header(&self) -> bool {
        false
    }

    /// Whether the next row of a pipe has come already, as far as that can be told.
    fn has_arrived(&self) -> bool {
        false
    }

    /// What was passed over, for the user to hear of.
    fn notes(&self) -> Vec<String> {
        Vec::new()
    }
}

/// Where bytes come from.
pub(crate) enum ByteSource<'a> {
    /// `id` names the job if the whole file is one text.
    File {
        path: &'a Path,
        id: &'a str,
    },
    Pipe(Bytes),
}

pub(crate) fn open(
    origin: ByteSource,
    format: Format,
    options: &Options,
) -> io::Result<Box<dyn Records>> {
    let (mut bytes, id): (Bytes, _) = match (origin, format) {
        (ByteSource::File { path, .. }, Format::Parquet) => {
            return Ok(Box::new(parquet::Parquet::open(File::open(path)?, options.limits)?));
        }
        (ByteSource::Pipe(_), Format::Parquet) => {
            return Err(unreadable("Parquet cannot be read from a pipe; name the file"));
        }
        (ByteSource::File { path, id }, _) => (Box::new(File::open(path)?), Some(id)),
        (ByteSource::Pipe(bytes), _) => (bytes, None),
    };
    let mut magic = Vec::new();
    bytes.by_ref().take(workbook::MAGIC[0].len() as u64).read_to_end(&mut magic)?;
    let is_workbook = workbook::MAGIC.contains(&&*magic);
    let mut bytes: Bytes = Box::new(io::Cursor::new(magic).chain(bytes));
    if is_workbook {
        let mut whole = Vec::new();
        bytes.read_to_end(&mut whole)?;
        return Ok(Box::new(workbook::Workbook::open(whole, options)?));
    }
    let mut stream = Stream::open(bytes, options.encoding)?;
    refuse_binary(&mut stream)?;
    Ok(match format {
        Format::Csv => Box::new(table::Table::open(stream, b',', options)?),
        Format::Tsv => Box::new(table::Table::open(stream, b'\t', options)?),
        Format::Text => Box::new(Some(whole_text(stream, id, options)?)),
        Format::Workbook => {
            return Err(unreadable("this is no workbook; name its format with --format"));
        }
        _ => {
            let json = json::JsonSplitter::open(stream, format, options.limits)?;
            Box::new(pages::PagedJson::new(json, options.reader()))
        }
    })
}

/// Without this, each stretch between two chance line ends would be a dead job. One byte in nine of
/// compressed data is a control character, and text has next to none.
fn refuse_binary(stream: &mut Stream) -> io::Result<()> {
    // JSON on a pipe may come a row at a time, and must not be waited for.
    let head = stream.peek_until(|head| {
        head.len() >= SNIFFED_BYTES || head.trim_ascii_start().starts_with(b"{\"")
    })?;
    let controls = head.iter().filter(|byte| matches!(byte, 0..=8 | 14..=26 | 28..=31)).count();
    if head.starts_with(b"%PDF-") || controls > 2 + head.len() / 50 {
        return Err(unreadable(
            "this is a binary file, not a corpus; save it as CSV or JSON Lines, or for UTF-16 \
             with no byte-order mark add --encoding utf-16le",
        ));
    }
    Ok(())
}

impl Records for Option<Record> {
    fn next(&mut self) -> io::Result<Option<Record>> {
        Ok(self.take())
    }
}

/// One record, whose `text` is all that the stream holds.
pub(crate) fn whole_text(
    mut stream: Stream,
    id: Option<&str>,
    options: &Options,
) -> io::Result<Record> {
    let mut raw = Capped::new(options.limits.job_bytes);
    stream.take_until(&mut raw, |_| false)?;
    let mut record = Record::new(Position::WholeFile, raw, &options.limits);
    if let Some(id) = id
        && JobKey::validate_name(id).is_ok()
    {
        record.object.0.push(("id".into(), Content::json(&id)));
    }
    match str::from_utf8(&record.raw) {
        Ok(text) => record.object.0.push(("text".into(), Content::json(&text))),
        Err(error) if !record.is_legible() => {
            let earlier = record.raw[..error.valid_up_to()].iter().filter(|&&byte| byte == b'\n');
            record.position = Position::Line(earlier.count() as u64 + 1);
        }
        Err(_) => {}
    }
    Ok(record)
}
