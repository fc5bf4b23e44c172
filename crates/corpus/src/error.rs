//! Why a whole file cannot be read. A fault in one row is a rejection instead.

use std::io;

/// A file that cannot be read, or read any further.
#[derive(Debug, thiserror::Error)]
#[error("{file}: {cause}")]
pub struct CorpusError {
    pub file: String,
    pub cause: String,
}

impl CorpusError {
    pub(crate) fn new(file: &str, cause: impl ToString) -> Self {
        Self { file: file.into(), cause: cause.to_string() }
    }
}

pub(crate) fn unreadable(cause: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, cause.into())
}

pub(crate) const ENCODING_ADVICE: &str =
    "not UTF-8; name the file's encoding, such as --encoding windows-1252 or --encoding utf-16le";
