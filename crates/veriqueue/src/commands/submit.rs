//! `veriqueue submit`

mod enqueue;
mod submitted;
mod wait;

use std::process::ExitCode;
use std::time::Duration;

use serde_json::json;
use veriqueue_model::DEFAULT_BATCH;
use veriqueue_ops::batches;
use veriqueue_ops::plan::{self, choice_of};
use veriqueue_store::{BatchPlan, Store};

use self::submitted::Submitted;
use crate::batch_text::describe_counts;
use crate::coverage;
use crate::estimate::Estimator;
use crate::exit::exit_code;
use crate::input::InputArgs;
use crate::output::Listing;
use crate::parse::parse_batch;
use crate::plan::PlanArgs;
use crate::sampling::SamplingArgs;
use crate::settings::Settings;

const ESTIMATE_STORE_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
#[command(after_help = "Example: veriqueue submit answers.jsonl --batch june --budget 25 --wait")]
pub struct Args {
    #[command(flatten)]
    input: InputArgs,
    /// The batch for every row [default: each row's own `batch`, or `default`]
    #[arg(long, value_name = "NAME", value_parser = parse_batch)]
    batch: Option<String>,
    #[command(flatten)]
    plan: PlanArgs,
    /// Wait for the jobs; exit 1 if any is flagged, 3 if any is dead or left unfinished
    #[arg(long)]
    wait: bool,
    /// Only print the calls, tokens and cost to expect
    #[arg(long, conflicts_with = "wait")]
    estimate: bool,
    #[command(flatten)]
    listing: Listing,
    #[command(flatten)]
    sampling: SamplingArgs,
}

pub async fn run(args: Args, settings: Settings) -> anyhow::Result<ExitCode> {
    let engine = settings.engine()?;
    let plan = BatchPlan::from(args.plan);
    let corpus = args.input.open(&settings, &engine.validate(&choice_of(&plan))?)?;
    let store = if args.estimate {
        reachable_store(&settings).await
    } else {
        Some(settings.migrated_store().await?)
    };
    let batch = args.batch.as_deref().unwrap_or(DEFAULT_BATCH);
    let in_force = match &store {
        Some(store) => batches::plan_opening(store, &engine, batch, &plan).await?,
        None => {
            plan::validate(&engine, &plan, &plan).await?;
            plan.clone()
        }
    };
    let choice = choice_of(&in_force);
    let rows = args.sampling.rows(&args.input, corpus)?;
    let Some(store) = store.as_ref().filter(|_| !args.estimate) else {
        let mut estimator = Estimator::new(&engine, &choice, in_force.batch_api, store.as_ref());
        for row in rows {
            estimator.add(row?.job).await?;
        }
        args.listing.print(&estimator.finish().await?, ToString::to_string)?;
        return Ok(ExitCode::SUCCESS);
    };

    let placing = enqueue::Placing { batch: args.batch, is_shuffled: args.sampling.shuffle };
    let submitted = enqueue::enqueue(store, rows, placing, &plan).await?;
    for remark in submitted.remarks() {
        eprintln!("{remark}");
    }
    if !args.wait {
        args.listing.print(&submitted.rows, ToString::to_string)?;
        return Ok(ExitCode::SUCCESS);
    }
    eprintln!("{}", submitted.rows);
    wait_and_report(store, &submitted, args.listing).await
}

async fn wait_and_report(
    store: &Store,
    submitted: &Submitted,
    listing: Listing,
) -> anyhow::Result<ExitCode> {
    let counts = wait::wait(store, submitted).await?;
    let checked = store.count_checks(&submitted.jobs()).await?;
    let summary = json!({ "rows": submitted.rows, "jobs": counts, "checked": checked });
    eprintln!("{}", coverage::describe(&checked, &format!("{} jobs", counts.total)));
    listing.print(&summary, |_| describe_counts(&counts))?;
    let unchecked =
        (counts.total - counts.done) as u64 + submitted.rows.rejected + submitted.rows.erased;
    Ok(exit_code((counts.review + counts.block) as u64, unchecked))
}

/// An estimate needs no server, but with one it can count what the reply cache saves.
async fn reachable_store(settings: &Settings) -> Option<Store> {
    settings.database_url().ok()?;
    let reaching = tokio::time::timeout(ESTIMATE_STORE_TIMEOUT, settings.store());
    let store = reaching.await.ok().and_then(Result::ok);
    if store.is_none() {
        eprintln!("The database cannot be read, so this leaves out what the cache would save.");
    }
    store
}
