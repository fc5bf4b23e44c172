//! `veriqueue batch`

use std::pin::pin;
use std::process::ExitCode;
use std::time::Duration;

use futures::TryStreamExt;
use veriqueue_judge::Choice;
use veriqueue_store::{Store, VerdictChange};

use super::status::{describe_batch, untaken};
use crate::output::{Listing, actor};
use crate::plan::{PlanArgs, ensure_priced, parse_batch, parse_budget};
use crate::render::harmless;
use crate::settings::Settings;

#[derive(clap::Args)]
#[command(after_help = "Example: veriqueue batch resume june --budget 40")]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    /// Print one JSON object a line
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Start no more of its jobs; those in flight finish
    #[command(after_help = "Example: veriqueue batch pause june")]
    Pause { name: String },
    /// Let a paused batch go on, or a cancelled one take new jobs
    #[command(after_help = "Example: veriqueue batch resume june --budget 40")]
    Resume {
        name: String,
        /// A new budget, which counts what is already spent
        #[arg(long, value_name = "USD", value_parser = parse_budget)]
        budget: Option<f64>,
    },
    /// End its unfinished jobs as cancelled
    #[command(after_help = "Example: veriqueue batch cancel june")]
    Cancel { name: String },
    /// Say that a batch fed over AMQP has all its jobs, so that batch.done can follow
    #[command(after_help = "Example: veriqueue batch seal june")]
    Seal { name: String },
    /// Run a batch's texts again as a new batch
    #[command(
        after_help = "Example: veriqueue batch recheck june --as june-strict --profile strict"
    )]
    Recheck {
        old: String,
        /// The new batch
        #[arg(long = "as", value_name = "NEW", value_parser = parse_batch)]
        new: String,
        #[command(flatten)]
        plan: PlanArgs,
    },
    /// List the jobs whose verdict differs between two batches
    #[command(after_help = "Example: veriqueue batch diff june june-strict")]
    Diff { a: String, b: String },
}

pub async fn run(args: Args, settings: Settings) -> anyhow::Result<ExitCode> {
    let (store, listing) = (settings.store().await?, Listing { json: args.json });
    let name = match args.action {
        Action::Pause { name } => store.pause_batch(&name, &actor()).await.map(|()| name)?,
        Action::Cancel { name } => store.cancel_batch(&name, &actor()).await.map(|()| name)?,
        Action::Seal { name } => seal(&store, &settings, &name).await.map(|()| name)?,
        Action::Resume { name, budget } => {
            let batch = store.batch(&name).await?;
            if budget.is_some() {
                let choice = Choice { judge: batch.judge, profile: batch.profile };
                ensure_priced(&settings.engine()?, &choice)?;
            }
            store.resume_batch(&name, budget, &actor()).await?;
            name
        }
        Action::Recheck { old, new, plan } => {
            let plan = plan.validated(&settings.engine()?)?;
            store.recheck(&old, &new, &plan, &actor()).await?;
            new
        }
        Action::Diff { a, b } => return diff(&store, &a, &b, listing).await,
    };
    listing.print(&store.batch(&name).await?, describe_batch)?;
    Ok(ExitCode::SUCCESS)
}

/// An unknown name is a mistake, unless its jobs may still be on their way to a worker.
async fn seal(store: &Store, settings: &Settings, name: &str) -> anyhow::Result<()> {
    if store.batch(name).await.is_err() && untaken(settings).await.is_empty() {
        tokio::time::sleep(Duration::from_secs(1)).await;
        store.batch(name).await?;
    }
    Ok(store.seal_published_batch(name).await?)
}

async fn diff(store: &Store, a: &str, b: &str, listing: Listing) -> anyhow::Result<ExitCode> {
    let totals = (store.batch(a).await?.counts.total, store.batch(b).await?.counts.total);
    let (mut changes, mut changed) = (pin!(store.diff(a, b, "")), 0);
    while let Some(change) = changes.try_next().await? {
        changed += 1;
        listing.print(&change, |VerdictChange { id, a, b }| {
            format!("{a:>10} -> {b:<10} {}", harmless(id))
        })?;
    }
    eprintln!("{changed} differ, between batches of {} and {} jobs.", totals.0, totals.1);
    Ok(ExitCode::SUCCESS)
}
