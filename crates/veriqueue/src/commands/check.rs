//! `check`: the fleet's pipeline in one process, with a file where the database would be.

mod budget;
mod console;
mod entry;
mod journal;
mod judging;
mod requests;
mod runner;
mod totals;

use std::io::Cursor;
use std::num::NonZeroU16;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use serde_json::json;
use veriqueue_corpus::{Corpus, Options, Rows, read_text};
use veriqueue_ops::plan::ensure_priced;
use veriqueue_pipeline::Choice;

use self::budget::Budget;
use self::console::{Console, Printing};
use self::journal::Journal;
use self::judging::Judging;
use self::runner::Runner;
use crate::daily_caps::DailyCaps;
use crate::estimate::{CorpusEstimate, Estimator};
use crate::input::InputArgs;
use crate::output::Listing;
use crate::parse::parse_budget;
use crate::sampling::SamplingArgs;
use crate::settings::Settings;

#[derive(clap::Args)]
#[command(
    mut_arg("file", |file| file.required(false).required_unless_present("text")),
    after_help = "Example: veriqueue check answers.csv --map text=reply --out reports.jsonl

Exits 0 if every text may be served, 1 if one is `review` or `block`, 2 if it could not run, and 3
if a job is dead or the budget left a row unchecked."
)]
pub struct Args {
    #[command(flatten)]
    input: InputArgs,
    /// Check this one text in place of a file
    #[arg(long, conflicts_with_all = ["file", "map", "format", "from", "rows", "conditions"], allow_hyphen_values = true)]
    text: Option<String>,
    /// A source for --text to be grounded in; repeat it for several
    #[arg(long, value_name = "FILE", requires = "text", conflicts_with = "file")]
    evidence: Vec<PathBuf>,
    /// local, openai:MODEL, anthropic:MODEL or gemini:MODEL; wins over VERIQUEUE_JUDGE and profiles
    #[arg(long)]
    judge: Option<String>,
    /// A profile of the settings, for every job
    #[arg(long)]
    profile: Option<String>,
    /// How many jobs are judged at once
    #[arg(long, value_name = "N", default_value = "8")]
    concurrency: NonZeroU16,
    /// Print one report a line
    #[arg(long)]
    json: bool,
    /// Write one report a line to this file, and go on from those that it already holds
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// The most that this run may cost; the rows that are left stay unchecked
    #[arg(long, value_name = "USD", value_parser = parse_budget)]
    budget: Option<f64>,
    /// Only print the calls, tokens and cost to expect
    #[arg(long)]
    estimate: bool,
    /// Only print what hosted judges would be sent, one request a line
    #[arg(long, conflicts_with_all = ["estimate", "out", "budget"])]
    show_requests: bool,
    #[command(flatten)]
    sampling: SamplingArgs,
}

pub async fn run(args: Args, settings: Settings) -> anyhow::Result<ExitCode> {
    let choice = Choice { judge: args.judge.clone(), profile: args.profile.clone() };
    let engine = settings.engine()?;
    let mut options = args.input.options(&settings, &engine.validate(&choice)?);
    options.exclude = args.out.clone();
    if args.budget.is_some() {
        ensure_priced(&engine, &choice)?;
    }
    let daily_caps = DailyCaps::open(&engine)?;
    let judging = Judging { engine, choice, budget: args.budget.map(Budget::new), daily_caps };

    let mut console = Console::new(printing(&args));
    let corpus = match &args.text {
        Some(text) => one_text(text, &args.evidence, options)?,
        None => args.input.open_with(options, console.notifier())?,
    };
    let rows = args.sampling.rows(&args.input, corpus)?;
    if args.show_requests {
        return requests::show(&judging, rows).await;
    }
    let journal = open_journal(&args, &judging).await?;
    if args.estimate {
        let estimate = estimate(&judging, journal, rows).await?;
        Listing { json: args.json }.print(&estimate, ToString::to_string)?;
        return Ok(ExitCode::SUCCESS);
    }
    let mut runner = Runner::new(judging, journal);
    let ran = runner.run(rows, args.concurrency.get().into(), &mut console).await;
    let totals = console.finish(ran.is_ok());
    ran?;
    anyhow::ensure!(totals.rows > 0, "there are no rows to check");
    Ok(totals.exit_code())
}

fn printing(args: &Args) -> Printing {
    if args.json {
        Printing::Json
    } else if args.out.is_some() {
        Printing::NewFaults
    } else {
        Printing::Everything
    }
}

async fn open_journal(args: &Args, judging: &Judging) -> anyhow::Result<Option<Journal>> {
    let Some(path) = &args.out else { return Ok(None) };
    // An estimate reads an earlier run's file, but creates none.
    if args.estimate && !path.exists() {
        return Ok(None);
    }
    let journal = Journal::open(path, judging).await;
    journal.map(Some).with_context(|| format!("--out {}", path.display()))
}

async fn estimate(
    judging: &Judging,
    mut journal: Option<Journal>,
    rows: Rows,
) -> anyhow::Result<CorpusEstimate> {
    let mut estimator = Estimator::new(&judging.engine, &judging.choice, false, None);
    for row in rows {
        let job = row?.job;
        if let Ok(job) = &job
            && let Some(journal) = &mut journal
            && let Some((_, entry)) = journal.recall(job)?
            && entry.can_be_kept_for(job)
        {
            estimator.add_checked(job);
        } else {
            estimator.add(job).await?;
        }
    }
    estimator.finish().await
}

/// The corpus of `--text`.
fn one_text(text: &str, evidence: &[PathBuf], options: Options) -> anyhow::Result<Corpus> {
    let mut sources = Vec::new();
    for path in evidence {
        sources.push(json!({"id": path.to_string_lossy(), "text": read_text(path, &options)?}));
    }
    let job = json!({"text": text, "evidence": (!sources.is_empty()).then_some(sources)});
    let options = Options { encoding: None, ..options };
    Ok(Corpus::from_reader("--text", Cursor::new(job.to_string()), options, drop)?)
}
