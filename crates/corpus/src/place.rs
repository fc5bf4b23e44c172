//! Where in a corpus a row is.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

/// Where a row starts.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Place {
    pub(crate) file: Arc<str>,
    pub(crate) position: Position,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Position {
    WholeFile,
    Line(u64),
    /// A JSON array is often one long line, where the line alone would not help.
    Item {
        line: u64,
        item: u64,
    },
    /// In a list inside the object that starts on this line.
    Inner {
        line: u64,
        path: Arc<str>,
        item: u64,
    },
    Row(u64),
    InSheet {
        sheet: Arc<str>,
        row: u64,
    },
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.file)?;
        match &self.position {
            Position::WholeFile => Ok(()),
            Position::Line(line) => write!(f, ", line {line}"),
            Position::Item { line, item } => write!(f, ", line {line}, item {item}"),
            Position::Inner { line, path, item } => {
                let list = path.rsplit('.').next().unwrap_or_default().escape_debug();
                write!(f, ", line {line}, item {item} of `{list}`")
            }
            Position::Row(row) => write!(f, ", row {row}"),
            Position::InSheet { sheet, row } => write!(f, ", sheet {sheet}, row {row}"),
        }
    }
}

/// A file's name ends up on terminals, where a control character would be obeyed.
pub(crate) fn name_of(path: &Path) -> String {
    path.to_string_lossy().replace(char::is_control, "\u{fffd}")
}
