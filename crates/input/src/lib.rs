//! The one reader, which turns an object from a file, a queue, HTTP or the console into jobs.
//!
//! ```text
//! object ─▶ columns ─▶ adapters in `formats/` ─▶ transcript ─▶ a job for an answer
//! ```
//!
//! This crate does no I/O, and every recursion in it is bounded.

/// A regular expression that is compiled once.
macro_rules! pattern {
    ($source:expr) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new(&$source).expect("the pattern is valid"));
        &*PATTERN
    }};
}

mod adapter;
mod answers;
mod carried;
mod choice;
mod columns;
mod documents;
mod draft;
mod echoes;
mod exchange;
mod filter;
mod formats;
mod gzip;
mod inner_rows;
mod jobs;
mod join;
mod json;
mod live;
mod mended;
mod message;
mod neighbours;
mod object;
mod pasted;
mod prose;
mod python;
mod reader;
mod reading;
mod reasoning;
mod recent;
mod restated;
mod results;
mod role;
mod row;
mod sources;
mod span;
mod tools;
mod topic;
mod trace;
mod transcript;
mod unread;

pub use choice::{ColumnChoice, find as find_column};
pub use draft::id_of_bytes;
pub use filter::{Condition, Filter};
pub use formats::LogFormat;
pub use gzip::inflate;
pub use inner_rows::{InnerRow, InnerRows};
pub use join::{Fragment, JoinKey};
pub use live::{JoinedTrace, SpanHeader};
pub use mended::{Mended, holds_text};
pub use neighbours::{Neighbours, Sourcing};
pub use object::{Content, Object};
pub use reader::Reader;
pub use reading::{Reading, job_or_remains};
pub use restated::UNSURE;

#[cfg(test)]
mod tests;
