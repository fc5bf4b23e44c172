//! What the commands share in writing their output.

use std::io::{self, Write};

use chrono::{DateTime, Utc};
use serde::Serialize;

use crate::settings::variable;

/// Prints items as lines for a person, or with `--json` as one object a line.
#[derive(Debug, Clone, Copy, clap::Args)]
pub struct Listing {
    /// Print one JSON object a line
    #[arg(long)]
    pub json: bool,
}

impl Listing {
    /// `plain` must make users' text harmless; see [`crate::render::harmless`].
    pub fn print<T: Serialize>(self, item: &T, plain: impl FnOnce(&T) -> String) -> io::Result<()> {
        let line = if self.json { serde_json::to_string(item)? } else { plain(item) };
        writeln!(io::stdout(), "{line}")
    }

    /// Prints a line that is only for a person, such as a heading.
    pub fn remark(self, line: impl std::fmt::Display) -> io::Result<()> {
        if self.json { Ok(()) } else { writeln!(io::stdout(), "{line}") }
    }
}

/// Whether the reader went away, as `head` does, which needs no message.
pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>());
    causes.any(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}

/// Who the audit says did something from a terminal.
pub fn actor() -> String {
    match variable("VERIQUEUE_ACTOR") {
        Some(name) => name,
        None => whoami::username().unwrap_or_else(|_| "command line".into()),
    }
}

pub fn show_time(time: DateTime<Utc>) -> String {
    time.to_rfc3339_opts(chrono::SecondsFormat::Secs, true)
}

pub fn show_cost(usd: Option<f64>) -> String {
    usd.map_or("cost unknown".into(), veriqueue_summary::words::dollars)
}
