//! `veriqueue erase`

use std::process::ExitCode;

use veriqueue_store::{Erased, Subject};

use crate::output::{Listing, actor};
use crate::settings::Settings;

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
    /// The job's batch; needed when the id names different texts in several
    #[arg(long, value_name = "NAME", conflicts_with = "owner")]
    batch: Option<String>,
    /// Only count what would be erased
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    listing: Listing,
}

pub async fn run(args: Args, settings: Settings) -> anyhow::Result<ExitCode> {
    let subject = match (&args.owner, &args.id) {
        (Some(owner), _) => Subject::Owner(owner),
        (None, Some(id)) => Subject::Id { id, batch: args.batch.as_deref() },
        (None, None) => unreachable!("the arguments require one of the two"),
    };
    let erased = settings.store().await?.erase(subject, &actor(), args.dry_run).await?;
    let verb = if args.dry_run { "Would erase" } else { "Erased" };
    args.listing.print(&erased, |Erased { jobs, messages }| {
        format!("{verb}: jobs {jobs}, rejected messages {messages}.")
    })?;
    Ok(ExitCode::SUCCESS)
}
