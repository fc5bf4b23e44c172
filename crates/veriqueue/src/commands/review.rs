//! `veriqueue review`

use std::io::{self, Write};
use std::pin::pin;
use std::process::ExitCode;

use anyhow::bail;
use futures::TryStreamExt;
use veriqueue_core::{DEFAULT_BATCH, JobKey};
use veriqueue_store::{Decision, ReviewReason, Ruling, Store};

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
    /// Show the jobs that wait for a person, oldest first, with their findings
    #[command(after_help = "Example: veriqueue review list --batch june --limit 10")]
    List {
        #[arg(long, value_name = "N")]
        limit: Option<usize>,
    },
    /// Let a finished job's text be served
    #[command(after_help = "Example: veriqueue review approve a-17 --note 'two different plans'")]
    Approve(Grounds),
    /// Keep a finished job's text from being served; on a pass, this records a missed fault
    #[command(after_help = "Example: veriqueue review reject a-17 --note 'the date is invented'")]
    Reject(Grounds),
    /// Print the decided jobs as labelled rows for `eval`
    #[command(after_help = "Example: veriqueue review export > reviewed.jsonl")]
    Export,
}

#[derive(clap::Args)]
struct Grounds {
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
    let (store, listing) = (settings.store().await?, Listing { json: args.json });
    let batch = args.batch.as_deref();
    if let Some(name) = batch {
        store.batch(name).await?;
    }
    match args.action {
        Action::List { limit } => list(&store, batch, limit.unwrap_or(usize::MAX), listing).await?,
        Action::Approve(grounds) => {
            decide(&store, batch, Decision::Approve, grounds, listing).await?
        }
        Action::Reject(grounds) => {
            decide(&store, batch, Decision::Reject, grounds, listing).await?
        }
        Action::Export => {
            let mut rows = pin!(store.labelled_rows(batch, 0));
            while let Some((_, row)) = rows.try_next().await? {
                writeln!(io::stdout(), "{row}")?;
            }
        }
    }
    Ok(ExitCode::SUCCESS)
}

async fn list(
    store: &Store,
    batch: Option<&str>,
    limit: usize,
    listing: Listing,
) -> anyhow::Result<()> {
    let (mut after, mut listed) = (0, 0);
    loop {
        let items = store.review_queue(batch, after, PAGE.min(limit - listed) as i64).await?;
        let Some(last) = items.last() else { break };
        (after, listed) = (last.job, listed + items.len());
        for item in &items {
            let job = if listing.json { None } else { store.job(item.job).await? };
            listing.print(item, |item| {
                let sampled = if item.why == ReviewReason::Sampled { "  (sampled)" } else { "" };
                let found = job.map(|job| findings(&job, &item.report)).unwrap_or_default();
                format!("{}{sampled}\n{found}", headline(&item.report).trim_end())
            })?;
        }
    }
    if listed == 0 {
        eprintln!("Nothing waits for review.");
    }
    Ok(())
}

async fn decide(
    store: &Store,
    batch: Option<&str>,
    decision: Decision,
    Grounds { id, note, revision }: Grounds,
    listing: Listing,
) -> anyhow::Result<()> {
    let batches = store.batches_with(&id).await?;
    let batch = match (batch, &batches[..]) {
        (Some(batch), _) => batch,
        (None, [only]) => only,
        (None, []) => DEFAULT_BATCH,
        (None, several) => {
            bail!("the batches {several:?} all have that id; say which with --batch")
        }
    };
    let key = JobKey::new(batch, id);
    let ruling = Ruling { decision, actor: &actor(), note: note.as_deref(), revision };
    let report = store.decide(&key, &ruling).await?;
    let may = if report.serve { "may" } else { "may not" };
    Ok(listing
        .print(&report, |it| format!("{key} {may} be served, as of revision {}.", it.revision))?)
}
