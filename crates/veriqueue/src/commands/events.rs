//! `veriqueue events`

use std::io::Write;
use std::process::ExitCode;
use std::time::Duration;

use chrono::{DateTime, Utc};
use serde_json::Value;
use veriqueue_model::event::CloudEvent;
use veriqueue_store::{EventFilter, StoreError, StoredEvent};

use crate::output::{Listing, show_time};
use crate::parse::parse_time;
use crate::render::harmless;
use crate::settings::Settings;

const PAGE: usize = 1000;
const POLL_INTERVAL: Duration = Duration::from_millis(250);

#[derive(clap::Args)]
#[command(after_help = "Example: veriqueue events --since 2h --follow --json")]
pub struct Args {
    /// From this time on: an age such as 2h, a date, or an RFC 3339 time
    #[arg(long, value_name = "WHEN", value_parser = parse_time)]
    since: Option<DateTime<Utc>>,
    /// Only this batch's
    #[arg(long, value_name = "NAME")]
    batch: Option<String>,
    /// Go on printing new events
    #[arg(long)]
    follow: bool,
    #[command(flatten)]
    listing: Listing,
}

pub async fn run(args: Args, settings: Settings) -> anyhow::Result<ExitCode> {
    let store = settings.store().await?;
    let filter = EventFilter { since: args.since, batch: args.batch };
    let mut cursor = 0;
    loop {
        let events = match store.events(&filter, cursor, PAGE as i64).await {
            Ok(page) => {
                cursor = page.cursor;
                page.events
            }
            Err(error @ StoreError::Unavailable(_)) if args.follow => {
                tracing::warn!(%error, "cannot read events; trying again");
                Vec::new()
            }
            Err(error) => return Err(error.into()),
        };
        for event in &events {
            let line = if args.listing.json { &event.body } else { &describe(event)? };
            writeln!(std::io::stdout(), "{line}")?;
        }
        let is_caught_up = events.len() != PAGE;
        if is_caught_up {
            if !args.follow {
                return Ok(ExitCode::SUCCESS);
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }
}

fn describe(stored: &StoredEvent) -> serde_json::Result<String> {
    let event: CloudEvent<Value> = serde_json::from_str(&stored.body)?;
    let mut name = Vec::new();
    // The subject of a batch's event is the batch itself.
    if !stored.routing_key.starts_with("batch.") {
        name.extend(stored.batch.as_deref());
    }
    name.extend(event.subject.as_deref());
    let mut line =
        format!("{} {:<28} {}", show_time(event.time), stored.routing_key, name.join("/"));
    let paths = ["/error/reason", "/reason", "/message"];
    if let Some(detail) = paths.into_iter().find_map(|path| event.data.pointer(path)?.as_str()) {
        line += &format!(" ({detail})");
    }
    Ok(harmless(line.trim_end()))
}
