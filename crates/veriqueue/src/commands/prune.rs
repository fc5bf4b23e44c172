//! `veriqueue prune`

use std::process::ExitCode;

use chrono::{DateTime, Utc};
use veriqueue_store::{Prune, Pruned};

use crate::output::{Listing, show_time};
use crate::parse::parse_time;
use crate::settings::Settings;

#[derive(clap::Args)]
#[command(after_help = "Example: veriqueue prune --older-than 90d --dry-run")]
pub struct Args {
    /// An age such as 90d, a date or a time. Unfinished jobs and unsent events always stay
    #[arg(long, value_name = "AGE", value_parser = parse_time, required_unless_present = "batch")]
    older_than: Option<DateTime<Utc>>,
    /// Only this batch; with no --older-than, all of it that is settled
    #[arg(long, value_name = "NAME")]
    batch: Option<String>,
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
    let Args { older_than, batch, include_waiting: waiting_too, dry_run, listing } = args;
    let store = settings.store().await?;
    let batch = batch.as_deref();
    if let Some(name) = batch {
        store.batch(name).await?;
    }
    let before = older_than.unwrap_or(store.now().await?);
    let pruned = store.prune(Prune { before, batch, waiting_too, dry_run }).await?;
    let verb = if dry_run { "Would delete" } else { "Deleted" };
    let time = show_time(before);
    listing.print(&pruned, |Pruned { jobs, events, messages, batches, traces }| {
        let traces = if *traces > 0 { format!(", open traces {traces}") } else { String::new() };
        format!("{verb} from before {time}: jobs {jobs}, events {events}, rejected messages {messages}, batches {batches}{traces}.")
    })?;
    if !waiting_too {
        eprintln!("What waits for review or triage stays; --include-waiting deletes that too.");
    }
    Ok(ExitCode::SUCCESS)
}
