//! A file of JSON values that are not jobs, such as reports, saved in any way that a corpus may be.

use std::io::Read;
use std::sync::Arc;

use veriqueue_model::Limits;

use crate::formats::json::JsonSplitter;
use crate::stream::Stream;
use crate::{CorpusError, Format, Place};

const LARGEST: usize = 256 << 20;

/// Each value's place and bytes. `name` is for messages.
pub fn json_values(
    name: &str,
    bytes: impl Read + Send + 'static,
) -> Result<impl Iterator<Item = Result<(Place, Vec<u8>), CorpusError>>, CorpusError> {
    let limits = Limits { job_bytes: LARGEST, ..Limits::default() };
    let mut json = Stream::open(Box::new(bytes), None)
        .and_then(|stream| JsonSplitter::open(stream, Format::JsonLines, limits))
        .map_err(|error| CorpusError::new(name, error))?;
    let file: Arc<str> = name.into();
    Ok(std::iter::from_fn(move || {
        let place = |position| Place { file: file.clone(), position };
        match json.next_unparsed(|_| false) {
            Ok(Some((record, _))) => Some(Ok((place(record.position), record.raw))),
            Ok(None) => None,
            Err(error) => Some(Err(CorpusError::new(&file, error))),
        }
    }))
}
