//! `veriqueue batch`

use std::pin::pin;
use std::process::ExitCode;
use std::time::Duration;

use futures::TryStreamExt;
use veriqueue_ops::batches::{self, Recheck};
use veriqueue_ops::plan::choice_of;
use veriqueue_pipeline::Engine;
use veriqueue_store::{EndedAs, Resumption, Store, VerdictChange};

use crate::batch_text::describe_batch;
use crate::estimate::{CorpusEstimate, Estimator};
use crate::output::{Listing, actor};
use crate::parse::{parse_batch, parse_budget};
use crate::plan::PlanArgs;
use crate::queues::waiting_messages;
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
        /// Move its unfinished jobs to this judge
        #[arg(long)]
        judge: Option<String>,
        /// Make normal calls from now on, and not through the provider's batch interface
        #[arg(long)]
        no_batch_api: bool,
    },
    /// End its unfinished jobs as cancelled
    #[command(after_help = "Example: veriqueue batch cancel june")]
    Cancel { name: String },
    /// Say that a batch fed over AMQP has all its jobs, so that batch.done can follow
    #[command(after_help = "Example: veriqueue batch seal june --total 5000")]
    Seal {
        name: String,
        /// How many jobs it has in all; batch.done then waits for exactly that many
        #[arg(long, value_name = "N")]
        total: Option<u32>,
    },
    /// Run a batch's texts again as a new batch
    #[command(
        after_help = "Example: veriqueue batch recheck june --as june-strict --profile strict"
    )]
    Recheck {
        old: String,
        /// The new batch
        #[arg(long = "as", value_name = "NEW", value_parser = parse_batch)]
        #[arg(required_unless_present = "estimate")]
        new: Option<String>,
        /// Only the jobs that ended so: pass, warn, review, block, dead or cancelled; may be repeated
        #[arg(long, value_delimiter = ',')]
        verdict: Vec<EndedAs>,
        /// Only print the calls, tokens and cost to expect
        #[arg(long)]
        estimate: bool,
        #[command(flatten)]
        plan: PlanArgs,
    },
    /// List the jobs whose verdict differs between two batches
    #[command(after_help = "Example: veriqueue batch diff june june-strict")]
    Diff { a: String, b: String },
}

pub async fn run(args: Args, settings: Settings) -> anyhow::Result<ExitCode> {
    let store = settings.store().await?;
    let listing = Listing { json: args.json };
    let name = match args.action {
        Action::Pause { name } => {
            store.pause_batch(&name, &actor()).await?;
            name
        }
        Action::Cancel { name } => {
            store.cancel_batch(&name, &actor()).await?;
            name
        }
        Action::Seal { name, total } => {
            seal(&store, &settings, &name, total).await?;
            name
        }
        Action::Resume { name, budget, judge, no_batch_api } => {
            let resumption = Resumption {
                judge: judge.as_deref(),
                budget_usd: budget,
                no_batch_api,
                only_if_it_can_go_on: false,
            };
            batches::resume(&store, &settings.engine()?, &name, resumption, &actor()).await?;
            name
        }
        Action::Recheck { old, new, verdict, estimate, plan } => {
            let engine = settings.engine()?;
            let recheck = Recheck { old: &old, endings: &verdict, asked: plan.into() };
            let Some(new) = new.filter(|_| !estimate) else {
                let total = estimate_recheck(&store, &engine, &recheck).await?;
                listing.print(&total, ToString::to_string)?;
                return Ok(ExitCode::SUCCESS);
            };
            recheck.run(&store, &engine, &new, &actor()).await?;
            new
        }
        Action::Diff { a, b } => return diff(&store, &a, &b, listing).await,
    };
    listing.print(&store.batch(&name).await?, describe_batch)?;
    Ok(ExitCode::SUCCESS)
}

async fn estimate_recheck(
    store: &Store,
    engine: &Engine,
    recheck: &Recheck<'_>,
) -> anyhow::Result<CorpusEstimate> {
    let plan = recheck.plan(store, engine).await?;
    let choice = choice_of(&plan);
    engine.validate(&choice)?;
    let mut estimator = Estimator::new(engine, &choice, plan.batch_api, Some(store));
    let mut after = String::new();
    while let Some(page) = store.jobs_to_recheck(recheck.old, recheck.endings, &mut after).await? {
        for original in page {
            estimator.add(original.job).await?;
        }
    }
    estimator.finish().await
}

/// An unknown name is a mistake, unless its jobs may still be on their way to a worker.
async fn seal(
    store: &Store,
    settings: &Settings,
    name: &str,
    total: Option<u32>,
) -> anyhow::Result<()> {
    let is_unknown = total.is_none() && store.batch(name).await.is_err();
    // Unlike the server, this command can see whether the batch's jobs may still be in a queue.
    if is_unknown && waiting_messages(settings).await.is_empty() {
        // A worker may have taken the first message, and not have stored it yet.
        tokio::time::sleep(Duration::from_secs(1)).await;
        return Ok(batches::seal(store, name, total).await?);
    }
    Ok(store.seal_published_batch(name, total).await?)
}

async fn diff(store: &Store, a: &str, b: &str, listing: Listing) -> anyhow::Result<ExitCode> {
    let jobs_in_a = store.batch(a).await?.counts.total;
    let jobs_in_b = store.batch(b).await?.counts.total;
    let mut changes = pin!(store.diff(a, b, ""));
    let mut changed = 0;
    while let Some(change) = changes.try_next().await? {
        changed += 1;
        listing.print(&change, |VerdictChange { id, a, b }| {
            format!("{a:>10} -> {b:<10} {}", harmless(id))
        })?;
    }
    eprintln!("{changed} differ, between batches of {jobs_in_a} and {jobs_in_b} jobs.");
    Ok(ExitCode::SUCCESS)
}
