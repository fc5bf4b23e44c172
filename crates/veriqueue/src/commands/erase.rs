//! `veriqueue erase`

use std::process::ExitCode;

use uuid::Uuid;
use veriqueue_store::{Erased, ErasureSubject};

use crate::output::{Listing, actor};
use crate::settings::Settings;

const MOST_LISTED: usize = 20;

#[derive(clap::Args)]
#[command(after_help = "Example: veriqueue erase --owner customer-41 --dry-run")]
#[command(group = clap::ArgGroup::new("subject").required(true))]
pub struct Args {
    /// Every job and dead letter with this `owner`
    #[arg(long, group = "subject")]
    owner: Option<String>,
    /// One job, and the copies of it that other batches hold under the same id
    #[arg(long, group = "subject")]
    id: Option<String>,
    /// Dead letters by their own ids, such as those that name no owner
    #[arg(long, value_name = "ID", group = "subject", num_args = 1..)]
    letter: Vec<Uuid>,
    /// The job's batch; needed when the id names different texts in several
    #[arg(long, value_name = "NAME", conflicts_with_all = ["owner", "letter"])]
    batch: Option<String>,
    /// Only count what would be erased
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    listing: Listing,
}

pub async fn run(args: Args, settings: Settings) -> anyhow::Result<ExitCode> {
    let subject = match (&args.owner, &args.id) {
        (Some(owner), _) => ErasureSubject::Owner(owner),
        (None, Some(id)) => ErasureSubject::Id { id, batch: args.batch.as_deref() },
        (None, None) => ErasureSubject::Letters(&args.letter),
    };
    let erased = settings.store().await?.erase(subject, &actor(), args.dry_run).await?;
    let verb = if args.dry_run { "Would erase" } else { "Erased" };
    args.listing.print(&erased, |erased| describe(erased, verb))?;
    Ok(ExitCode::SUCCESS)
}

fn describe(erased: &Erased, verb: &str) -> String {
    let Erased { jobs, messages, traces, provider_batches, unattributed } = erased;
    let mut text = format!("{verb}: jobs {jobs}, rejected messages {messages}.");
    if *traces > 0 {
        text += &format!("\n{verb} as well: open traces {traces}.");
    }
    if *provider_batches > 0 {
        text += &format!(
            "\nBatches at a provider that hold this text: {provider_batches}. A worker cancels and \
             deletes them after an erasure, and `status` counts them until it has."
        );
    }
    if !unattributed.is_empty() {
        text += &format!(
            "\nNot erased: {} unreadable dead letters that could not be attributed to anybody, and \
             may hold this text. Read one with `dlq show ID --raw`, and erase it with \
             `erase --letter ID`. --json lists them all; the likeliest are:",
            unattributed.len()
        );
        for letter in unattributed.iter().take(MOST_LISTED) {
            text += &format!("\n  {letter}");
        }
    }
    text
}
