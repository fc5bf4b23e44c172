//! The arguments that name a corpus, which `read`, `check`, `submit` and `eval` share.

use std::path::{Path, PathBuf};

use anyhow::Context;
use veriqueue_corpus::{Corpus, Encoding, Format, Note, Options};
use veriqueue_input::{ColumnChoice, Condition, LogFormat, Reader};
use veriqueue_pipeline::Terms;

use crate::settings::Settings;

#[derive(Debug, Clone, clap::Args)]
pub struct InputArgs {
    /// JSON Lines, JSON, CSV, TSV, Excel, Parquet, .txt or .md, a gzip or folder of those, or - for stdin
    #[arg(required = true)]
    pub file: Option<PathBuf>,
    /// The column that holds a field, such as text=summary or text=reply.choices.0.text;
    /// metadata.KEY=COLUMN fills the metadata, and FIELD= leaves the field out
    #[arg(long, value_name = "FIELD=COLUMN")]
    map: Vec<ColumnChoice>,
    /// The tool that wrote the rows, such as langfuse, or job for plain rows [default: by their shape]
    #[arg(long, value_name = "NAME")]
    from: Option<LogFormat>,
    /// Take the rows from this list inside each JSON object, such as results.items
    #[arg(long, value_name = "PATH")]
    rows: Option<String>,
    /// Keep only the rows with this value; repeat it for more columns, or for more values of one
    #[arg(long = "where", value_name = "COLUMN=VALUE")]
    conditions: Vec<Condition>,
    /// Make a job of each answer in a conversation, and not only of the last
    #[arg(long)]
    every_turn: bool,
    /// The encoding of a file with no byte-order mark, such as windows-1252 [default: utf-8]
    #[arg(long)]
    encoding: Option<Encoding>,
    /// jsonl, json, csv, tsv, parquet, xlsx or txt [default: by extension, else JSON]
    #[arg(long)]
    format: Option<Format>,
}

impl InputArgs {
    /// Opens the corpus. The columns that it uses are told on stderr.
    pub fn open(&self, settings: &Settings, terms: &Terms) -> anyhow::Result<Corpus> {
        self.open_with(self.options(settings, terms), |note| eprintln!("{note}"))
    }

    /// The column that `--map` names for a field.
    pub fn column_for(&self, field: &str) -> Option<&str> {
        self.map.iter().rfind(|choice| choice.field == field).map(|choice| choice.column.as_str())
    }

    pub fn options(&self, settings: &Settings, terms: &Terms) -> Options {
        Options { needs_no_evidence: terms.needs_no_evidence(), ..self.reading_options(settings) }
    }

    pub fn reading_options(&self, settings: &Settings) -> Options {
        let Self { map, from, rows, conditions, every_turn, encoding, format, .. } = self.clone();
        let Reader { limits, checks, .. } = settings.reader();
        Options {
            format,
            encoding,
            map,
            log_format: from.unwrap_or_default(),
            rows,
            conditions,
            every_turn,
            needs_no_evidence: false,
            limits,
            checks,
            exclude: None,
        }
    }

    pub fn open_with(
        &self,
        options: Options,
        notify: impl FnMut(Note) + Send + 'static,
    ) -> anyhow::Result<Corpus> {
        let path = self.file.as_deref().context("name a file, or - for stdin")?;
        Ok(if path == Path::new("-") {
            Corpus::from_reader("stdin", std::io::stdin(), options, notify)?
        } else {
            Corpus::open(path, options, notify)?
        })
    }
}
