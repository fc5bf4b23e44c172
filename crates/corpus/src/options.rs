//! What the user can say about a corpus.

use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;

use veriqueue_checks::Registry;
use veriqueue_input::{ColumnChoice, Condition, LogFormat, Reader};
use veriqueue_model::Limits;

/// How to read a corpus.
#[derive(Debug, Clone, Default)]
pub struct Options {
    /// By default a file's extension decides, and JSON is assumed where it does not.
    pub format: Option<Format>,
    /// By default UTF-8. A byte-order mark always wins.
    pub encoding: Option<Encoding>,
    pub map: Vec<ColumnChoice>,
    /// By default each row's format is told from its shape.
    pub log_format: LogFormat,
    /// The path to the list of rows inside each JSON object.
    pub rows: Option<String>,
    /// What a row must meet to be kept.
    pub conditions: Vec<Condition>,
    /// Whether each answer of a conversation is a row, and not only the last.
    pub every_turn: bool,
    /// Whether grounding is not wanted, so that a column of sources may go unread.
    pub needs_no_evidence: bool,
    pub limits: Limits,
    /// The checks that a row may name.
    pub checks: Arc<Registry>,
    /// A file of the folder that is not input, such as the one that reports go to.
    pub exclude: Option<PathBuf>,
}

impl Options {
    pub(crate) fn reader(&self) -> Reader {
        let Self { limits, checks, map, every_turn, log_format, rows, conditions, .. } =
            self.clone();
        Reader { limits, checks, map, every_turn, format: log_format, rows, conditions }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    JsonLines,
    Json,
    Csv,
    Tsv,
    Parquet,
    Workbook,
    /// The whole file is one text.
    Text,
}

impl Format {
    /// By the file's extension.
    pub fn of(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy().to_lowercase();
        let (_, extension) = name.trim_end_matches(".gz").rsplit_once('.')?;
        extension.parse().ok()
    }
}

impl FromStr for Format {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match name.to_lowercase().as_str() {
            "jsonl" | "ndjson" => Ok(Self::JsonLines),
            "json" => Ok(Self::Json),
            "csv" => Ok(Self::Csv),
            "tsv" => Ok(Self::Tsv),
            "parquet" => Ok(Self::Parquet),
            "xlsx" | "xlsm" | "xlsb" | "xls" | "ods" => Ok(Self::Workbook),
            "txt" | "text" | "md" | "markdown" => Ok(Self::Text),
            _ => Err("the formats are jsonl, json, csv, tsv, parquet, xlsx and txt"),
        }
    }
}

/// A character encoding, parsed from any label that browsers know.
#[derive(Debug, Clone, Copy)]
pub struct Encoding(pub(crate) &'static encoding_rs::Encoding);

impl FromStr for Encoding {
    type Err = &'static str;

    fn from_str(label: &str) -> Result<Self, Self::Err> {
        encoding_rs::Encoding::for_label_no_replacement(label.as_bytes())
            .map(Self)
            .ok_or("try a label such as windows-1252, latin1, shift_jis, gbk or utf-16le")
    }
}
