//! `veriqueue prune`

use std::process::ExitCode;

use chrono::{DateTime, Utc};
use veriqueue_store::{Prune, Pruned};

use crate::output::{Listing, parse_time, show_time};
use crate::settings::Settings;

#[derive(clap::Args)]
#[command(after_help = "Example: veriqueue prune --older-than 90d --dry-run")]
pub struct Args {
    /// An age such as 90d, a date or a time. Unfinished jobs and unsent events always stay
    #[arg(long, value_name = "AGE", value_parser = parse_time)]
    older_than: DateTime<Utc>,
    /// Also delete what still waits for a person, in the review queue or in triage
    #[arg(long)]
    include_waiting: bool,
    /// Only count what would be deleted
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    listing: Listing,
}

pub async fn run(args: Args, settings: Settings) -> anyhow::Result<ExitCode> {
    let Args { older_than: before, include_waiting: waiting_too, dry_run, listing } = args;
    let pruned = settings.store().await?.prune(Prune { before, waiting_too, dry_run }).await?;
    let (verb, before) = (if dry_run { "Would delete" } else { "Deleted" }, show_time(before));
    listing.print(&pruned, |Pruned { jobs, events, messages }| {
        format!("{verb} from before {before}: jobs {jobs}, events {events}, rejected messages {messages}.")
    })?;
    if !waiting_too {
        eprintln!("What waits for review or triage stays; --include-waiting deletes that too.");
    }
    Ok(ExitCode::SUCCESS)
}
