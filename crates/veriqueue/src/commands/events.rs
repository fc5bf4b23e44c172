//! `veriqueue events`

use std::io::Write;
use std::process::ExitCode;
use std::time::Duration;

use chrono::{DateTime, Utc};
use serde_json::Value;
use veriqueue_model::event::CloudEvent;
use veriqueue_store::{EventFilter, StoreError, StoredEvent};

use crate::output::{Listing, parse_time, show_time};
use crate::render::harmless;
use crate::settings::Settings;

const PAGE: usize = 1000;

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
    let (filter, mut cursor) = (EventFilter { since: args.since, batch: args.batch }, 0);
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
        match (events.len(), args.follow) {
            (PAGE, _) => {}
            (_, true) => tokio::time::sleep(Duration::from_millis(250)).await,
            (_, false) => return Ok(ExitCode::SUCCESS),
        }
    }
}

fn describe(stored: &StoredEvent) -> serde_json::Result<String> {
    let event: CloudEvent<Value> = serde_json::from_str(&stored.body)?;
    let batch = stored.batch.as_ref().filter(|_| !stored.routing_key.starts_with("batch."));
    let name = [batch, event.subject.as_ref()].into_iter().flatten().cloned().collect::<Vec<_>>();
    let details = ["/error/reason", "/reason", "/message"].into_iter();
    let detail = details.filter_map(|path| event.data.pointer(path)?.as_str()).next();
    let detail = detail.map(|detail| format!(" ({detail})")).unwrap_or_default();
    let (time, key) = (show_time(event.time), &stored.routing_key);
    Ok(harmless(format!("{time} {key:<28} {}{detail}", name.join("/")).trim_end()))
}
