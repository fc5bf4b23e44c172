//! `veriqueue review`

mod examples;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::process::ExitCode;

use anyhow::{Context, bail, ensure};
use futures::TryStreamExt;
use serde_json::json;
use veriqueue_model::{Decision, JobKey, Report};
use veriqueue_ops::jobs::key_of;
use veriqueue_store::{Imported, JobFilter, ReviewOrder, ReviewReason, Ruling, Store, StoreError};

use super::report::labels;
use crate::filter::JobFilterArgs;
use crate::output::{Listing, actor};
use crate::render::{findings, headline};
use crate::settings::Settings;

const PAGE: usize = 200;

#[derive(clap::Args)]
#[command(after_help = "Example: veriqueue review list --limit 10")]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    /// Only this batch; for a decision, needed when the id is in several
    #[arg(long, global = true, value_name = "NAME")]
    batch: Option<String>,
    /// Print one JSON object a line
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show the jobs that wait for a person, with their findings
    #[command(after_help = "Example: veriqueue review list --batch june --limit 10")]
    List {
        #[arg(long, value_name = "N")]
        limit: Option<usize>,
        /// oldest, or risk for the highest risk first
        #[arg(long, default_value = "oldest")]
        order: ReviewOrder,
        #[command(flatten)]
        filter: JobFilterArgs,
    },
    /// Let a finished job's text be served
    #[command(after_help = "Example: veriqueue review approve a-17 --note 'two different plans'")]
    Approve(DecisionArgs),
    /// Keep a finished job's text from being served; on a pass, this records a missed fault
    #[command(after_help = "Example: veriqueue review reject a-17 --note 'the date is invented'")]
    Reject(DecisionArgs),
    /// Take back the decision on a job
    #[command(after_help = "Example: veriqueue review undo a-17")]
    Undo {
        /// The job's id
        id: String,
    },
    /// Say whether one finding is right; this changes nothing in the report
    #[command(after_help = "Example: veriqueue review mark a-17 2 wrong")]
    Mark {
        /// The job's id
        id: String,
        /// The finding's place in the report, from 1
        #[arg(value_parser = clap::value_parser!(u32).range(1..))]
        finding: u32,
        #[arg(value_parser = ["right", "wrong", "unmarked"])]
        mark: String,
    },
    /// Take many jobs out of the queue with no decision; their verdicts stand
    #[command(after_help = "Example: veriqueue review close --batch june --severity major")]
    Close {
        #[command(flatten)]
        filter: JobFilterArgs,
        /// Every waiting job
        #[arg(long)]
        all: bool,
    },
    /// Store the labels of a sheet that `spot-check` wrote for some batches
    #[command(after_help = "Example: veriqueue review import sheet.csv")]
    Import {
        /// The sheet, filled in
        sheet: PathBuf,
    },
    /// Print the decided jobs as labelled rows for `eval`
    #[command(after_help = "Example: veriqueue review export > reviewed.jsonl")]
    Export {
        #[command(flatten)]
        filter: JobFilterArgs,
        #[command(flatten)]
        examples: examples::Args,
    },
}

#[derive(clap::Args)]
struct DecisionArgs {
    /// The job's id
    id: String,
    /// Why; it is kept in the audit
    #[arg(long)]
    note: Option<String>,
    /// Decide only if the job is at this revision; needed to overturn a decision
    #[arg(long, value_name = "N")]
    revision: Option<i32>,
}

pub async fn run(args: Args, settings: Settings) -> anyhow::Result<ExitCode> {
    let store = settings.store().await?;
    let listing = Listing { json: args.json };
    let batch = args.batch.as_deref();
    if let Some(name) = batch {
        store.batch(name).await?;
    }
    match args.action {
        Action::List { limit, order, filter } => {
            list(&store, &filter.within(batch), order, limit.unwrap_or(usize::MAX), listing).await?
        }
        Action::Approve(details) => {
            decide(&store, batch, Decision::Approve, details, listing).await?
        }
        Action::Reject(details) => {
            decide(&store, batch, Decision::Reject, details, listing).await?
        }
        Action::Undo { id } => {
            let key = key_of(&store, batch, &id).await?;
            print_outcome(&key, &store.undo(&key, None, &actor()).await?, listing)?
        }
        Action::Mark { id, finding, mark } => {
            let key = key_of(&store, batch, &id).await?;
            let right = match mark.as_str() {
                "right" => Some(true),
                "wrong" => Some(false),
                _ => None,
            };
            let marks = store.mark(&key, finding as usize - 1, right, None, &actor()).await?;
            listing.print(&json!({ "marks": marks }), |_| {
                format!("Finding {finding} of {key} is {mark}.")
            })?
        }
        Action::Close { filter, all } => {
            let filter = filter.within(batch);
            ensure!(
                all || filter != JobFilter::default(),
                "give a filter such as --batch, or --all"
            );
            let closing = store.close_reviews(&filter, None, store.now().await?, &actor()).await?;
            listing
                .print(&closing, |_| format!("Closed {}; their verdicts stand.", closing.closed))?
        }
        Action::Import { sheet } => import(&store, &sheet, batch, listing).await?,
        Action::Export { filter, examples } if examples.as_examples => {
            examples.print(&store, &filter.within(batch), &settings).await?
        }
        Action::Export { filter, .. } => {
            let mut rows = pin!(store.labelled_rows(&filter.within(batch), 0));
            while let Some((_, row)) = rows.try_next().await? {
                writeln!(io::stdout(), "{row}")?;
            }
        }
    }
    Ok(ExitCode::SUCCESS)
}

async fn list(
    store: &Store,
    filter: &JobFilter,
    order: ReviewOrder,
    limit: usize,
    listing: Listing,
) -> anyhow::Result<()> {
    let mut after = 0;
    let mut listed = 0;
    loop {
        let page = store.review_queue(filter, order, after, PAGE.min(limit - listed) as i64);
        let items: Vec<_> = page.try_collect().await?;
        let Some(last) = items.last() else { break };
        after = last.job;
        listed += items.len();
        for item in &items {
            let job = if listing.json { None } else { store.job(item.job).await? };
            listing.print(item, |item| {
                let mut text = headline(&item.report).trim_end().to_owned();
                if item.why == ReviewReason::Sampled {
                    text += "  (sampled)";
                }
                if order == ReviewOrder::Risk
                    && let Some(risk) = item.report.risk
                {
                    text += &format!("  (risk {risk})");
                }
                text += "\n";
                if let Some(job) = job {
                    text += &findings(&job, &item.report);
                }
                text
            })?;
        }
    }
    if listed == 0 {
        eprintln!("Nothing waits for review.");
    }
    Ok(())
}

async fn import(
    store: &Store,
    sheet: &Path,
    batch: Option<&str>,
    listing: Listing,
) -> anyhow::Result<()> {
    let (_, rows) = labels::read(sheet)?;
    let outcome = match store.import_labels(&rows, batch, &actor()).await {
        Err(absent @ StoreError::NotFound(_)) => bail!(
            "{absent} in this fleet; for a sheet that was drawn from files, run `veriqueue report FILE --labels SHEET`"
        ),
        outcome => outcome.context("the sheet cannot be used")?,
    };
    let Imported { labels: imported, overturned, withdrawn } = outcome;
    let waiting = store.draw(rows[0].draw()).await?.waiting;
    let counts = json!({ "imported": imported, "overturned": overturned, "waiting": waiting });
    let mut line = format!("Imported {imported} labels");
    if overturned > 0 {
        line += &format!(", of which {overturned} changed an earlier one");
    }
    if withdrawn > 0 {
        line += &format!(", and withdrew {withdrawn}");
    }
    line += &format!(". {waiting} drawn texts still wait for one.");
    listing.print(&counts, |_| line)?;
    Ok(())
}

async fn decide(
    store: &Store,
    batch: Option<&str>,
    decision: Decision,
    DecisionArgs { id, note, revision }: DecisionArgs,
    listing: Listing,
) -> anyhow::Result<()> {
    let key = key_of(store, batch, &id).await?;
    let ruling = Ruling { decision, actor: &actor(), note: note.as_deref(), revision };
    Ok(print_outcome(&key, &store.decide(&key, &ruling).await?, listing)?)
}

fn print_outcome(key: &JobKey, report: &Report, listing: Listing) -> io::Result<()> {
    let may = if report.serve { "may" } else { "may not" };
    listing.print(report, |_| format!("{key} {may} be served, as of revision {}.", report.revision))
}
