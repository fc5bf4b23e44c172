//! A table whose rows are not jobs, such as a spot check's sheet, saved in any way that a corpus may be.

use std::io::Read;
use std::sync::Arc;

use encoding_rs_io::DecodeReaderBytesBuilder;
use veriqueue_input::Content;

use crate::formats::{self, ByteSource};
use crate::record::Record;
use crate::{CorpusError, Format, Options, Place};

pub struct TableRow {
    pub place: Place,
    /// Each column's name, and its cell as text.
    pub cells: Vec<(String, String)>,
}

impl TableRow {
    /// The column's cell without the spaces around it; `None` if there is no such column.
    pub fn cell(&self, column: &str) -> Option<&str> {
        let found = self.cells.iter().find(|(name, _)| name.eq_ignore_ascii_case(column));
        found.map(|(_, cell)| cell.trim())
    }
}

/// The rows of a workbook, or of text with any separator. `name` is for messages.
///
/// Excel saves text in the local code page. Its ASCII is read correctly, and the rest becomes U+FFFD.
pub fn table_rows(
    name: &str,
    bytes: impl Read + Send + 'static,
    format: Format,
) -> Result<impl Iterator<Item = Result<TableRow, CorpusError>>, CorpusError> {
    let encoding = (format != Format::Workbook).then_some(encoding_rs::UTF_8);
    let decoded =
        DecodeReaderBytesBuilder::new().encoding(encoding).bom_override(true).build(bytes);
    let mut records =
        formats::open(ByteSource::Pipe(Box::new(decoded)), format, &Options::default())
            .map_err(|error| CorpusError::new(name, error))?;
    let file: Arc<str> = name.into();
    Ok(std::iter::from_fn(move || match records.next() {
        Ok(record) => record.map(|record| row(&file, record)),
        Err(error) => Some(Err(CorpusError::new(&file, error))),
    }))
}

fn row(file: &Arc<str>, record: Record) -> Result<TableRow, CorpusError> {
    let place = Place { file: file.clone(), position: record.position };
    if let Some(fault) = record.fault {
        return Err(CorpusError::new(&place.to_string(), fault.message));
    }
    let cell = |(name, content)| match content {
        Content::Cell(text) => (name, text),
        Content::Json(json) => (name, json.get().to_owned()),
    };
    Ok(TableRow { place, cells: record.object.0.into_iter().map(cell).collect() })
}
