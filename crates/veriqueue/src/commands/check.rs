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
use self::console::Console;
use self::journal::Journal;
use self::judging::Judging;
use self::runner::Runner;
use crate::daily_caps::DailyCaps;
use crate::estimate::{Estimator, Total};
use crate::input::InputArgs;
use crate::output::Listing;
use crate::plan::parse_budget;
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
    let options = args.input.options(&settings, &engine.validate(&choice)?);
    let options = Options { exclude: args.out.clone(), ..options };
    args.budget.map(|_| ensure_priced(&engine, &choice)).transpose()?;
    let daily_caps = DailyCaps::open(&engine)?;
    let judging = Judging { engine, choice, budget: args.budget.map(Budget::new), daily_caps };

    let mut console = Console::new(args.json, args.out.is_some());
    let corpus = match &args.text {
        Some(text) => one_text(text, &args.evidence, options)?,
        None => args.input.open_with(options, console.notifier())?,
    };
    let rows = args.sampling.rows(&args.input, corpus)?;
    if args.show_requests {
        return requests::show(&judging, rows).await;
    }
    let journal = match args.out.as_ref().filter(|path| !args.estimate || path.exists()) {
        Some(path) => Some(
            Journal::open(path, &judging)
                .await
                .with_context(|| format!("--out {}", path.display()))?,
        ),
        None => None,
    };
    if args.estimate {
        Listing { json: args.json }
            .print(&estimate(&judging, journal, rows).await?, ToString::to_string)?;
        return Ok(ExitCode::SUCCESS);
    }
    let mut runner = Runner::new(judging, journal);
    let ran = runner.run(rows, args.concurrency.get().into(), &mut console).await;
    let totals = console.finish(ran.is_ok());
    ran?;
    anyhow::ensure!(totals.rows > 0, "there are no rows to check");
    Ok(totals.exit_code())
}

async fn estimate(
    judging: &Judging,
    mut journal: Option<Journal>,
    rows: Rows,
) -> anyhow::Result<Total> {
    let mut estimator = Estimator::new(&judging.engine, &judging.choice, false, None);
    for row in rows {
        let job = row?.job;
        let is_settled = match (&job, &mut journal) {
            (Ok(job), Some(journal)) => {
                journal.recall(job)?.is_some_and(|(_, entry)| entry.settles(job))
            }
            _ => false,
        };
        estimator.add(job, is_settled).await?;
    }
    estimator.finish().await
}

fn one_text(text: &str, evidence: &[PathBuf], options: Options) -> anyhow::Result<Corpus> {
    let source = |path: &PathBuf| {
        anyhow::Ok(json!({"id": path.to_string_lossy(), "text": read_text(path, &options)?}))
    };
    let sources: Vec<_> = evidence.iter().map(source).collect::<Result<_, _>>()?;
    let job = json!({"text": text, "evidence": (!sources.is_empty()).then_some(sources)});
    let options = Options { encoding: None, ..options };
    Ok(Corpus::from_reader("--text", Cursor::new(job.to_string()), options, drop)?)
}
