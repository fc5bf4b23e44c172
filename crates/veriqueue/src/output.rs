//! What the commands share in reading arguments and writing listings.

use std::io::{self, Write};

use chrono::{DateTime, NaiveDate, Utc};
use serde::Serialize;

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
    let named = std::env::var("VERIQUEUE_ACTOR").ok().filter(|name| !name.is_empty());
    named.or_else(|| whoami::username().ok()).unwrap_or_else(|| "command line".into())
}

/// Reads a time, a date, or an age such as `2h`.
pub fn parse_time(text: &str) -> Result<DateTime<Utc>, String> {
    let date = || Some(text.parse::<NaiveDate>().ok()?.and_hms_opt(0, 0, 0)?.and_utc());
    let age = || {
        let age = chrono::Duration::from_std(humantime::parse_duration(text).ok()?).ok()?;
        Utc::now().checked_sub_signed(age)
    };
    let time = text.parse().ok().or_else(date).or_else(age);
    time.ok_or_else(|| {
        "give an age such as 2h, a date, or a time such as 2030-01-31T18:00:00Z".into()
    })
}

pub fn show_time(time: DateTime<Utc>) -> String {
    time.to_rfc3339_opts(chrono::SecondsFormat::Secs, true)
}

pub fn show_cost(usd: Option<f64>) -> String {
    usd.map_or("cost unknown".into(), veriqueue_summary::words::dollars)
}
