//! Reads jobs from files as people save them, one row at a time.
//!
//! No row is dropped silently: each becomes a job, a piece of one, or a rejection that names its
//! place, or else it is counted in a note. Memory holds a few rows, however large the corpus.

mod cells;
mod corpus;
mod draw;
mod error;
mod file;
mod folder;
mod formats;
mod joiner;
mod options;
mod partitions;
mod passed_over;
mod place;
mod record;
mod row;
mod spill;
mod stream;
mod values;
mod vetting;

pub use cells::{TableRow, table_rows};
pub use corpus::{Corpus, Note, read_text};
pub use draw::{Draw, Drawn};
pub use error::CorpusError;
pub use options::{Encoding, Format, Options};
pub use place::Place;
pub use row::Row;
pub use values::json_values;

/// A corpus, or what was drawn from one.
pub type Rows = Box<dyn Iterator<Item = Result<Row, CorpusError>> + Send>;

#[cfg(test)]
mod tests;
