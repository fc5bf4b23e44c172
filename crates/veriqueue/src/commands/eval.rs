//! `eval`: runs labelled rows through the pipeline, and scores the reports against the labels.

mod labels;
mod scorer;

use std::io::{self, Write};
use std::num::NonZeroU16;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use indicatif::ProgressBar;
use veriqueue_eval::{Comparison, Evaluation, Goal, Row, Saved};
use veriqueue_pipeline::Choice;

use self::labels::JobWithLabel;
use self::scorer::Scorer;
use crate::exit::exit_code;
use crate::input::InputArgs;
use crate::parse::parse_share;
use crate::settings::Settings;

const ONLY_FLAGGED: &str = "Warning: every label is of a text that was flagged, so these figures \
    cannot show the faults that pass, and will not hold for your other texts. Label a spot check.";

#[derive(clap::Args)]
#[command(mut_arg("file", |file| file.required(false).required_unless_present("labels")))]
#[command(after_help = r#"Example: veriqueue eval tests/golden/golden.jsonl --baseline last.json

A row is a job with "expected": {"flagged": true} or false; --map expected=COLUMN takes yes or no
from a column. Exits 0 if every row was scored, 1 on a regression, 2 if it could not run, and 3
if a job is dead or a line is unusable."#)]
pub struct Args {
    #[command(flatten)]
    input: InputArgs,
    /// local, openai:MODEL, anthropic:MODEL or gemini:MODEL; wins over VERIQUEUE_JUDGE and profiles
    #[arg(long)]
    judge: Option<String>,
    /// A profile of the settings, for every row
    #[arg(long)]
    profile: Option<String>,
    /// Score the texts in this sheet of `spot-check`, filled in, each with its weight in the draw
    #[arg(long, value_name = "SHEET", requires = "reports")]
    labels: Option<PathBuf>,
    /// The reports that the sheet was drawn from; with a batch, FILE is not needed
    #[arg(long, value_name = "FILE_OR_BATCH", requires = "labels")]
    reports: Vec<String>,
    /// A hosted model that grades each finding's explanation and severity
    #[arg(long, value_name = "JUDGE")]
    rubric: Option<String>,
    /// Print the local judge's bound that serves at most this share of the faults, such as 20%
    #[arg(long, value_name = "SHARE", value_parser = parse_share)]
    max_served: Option<f64>,
    /// Print the local judge's bound that stops at most this share of the clean texts, such as 2%
    #[arg(long, value_name = "SHARE", value_parser = parse_share)]
    max_stopped: Option<f64>,
    /// Keep this run, as --json prints it
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// Compare with a saved run, and exit 1 on a regression
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// How many percentage points recall or balanced accuracy may fall
    #[arg(long, value_name = "POINTS", default_value = "0", requires = "baseline", value_parser = parse_points)]
    tolerance: f64,
    /// How many rows are judged at once
    #[arg(long, value_name = "N", default_value = "4")]
    concurrency: NonZeroU16,
    /// Print the run as one JSON object
    #[arg(long)]
    json: bool,
}

fn parse_points(text: &str) -> Result<f64, &'static str> {
    match text.parse() {
        Ok(points) if (0.0..=100.0).contains(&points) => Ok(points),
        _ => Err("give 0 to 100"),
    }
}

pub async fn run(args: Args, settings: Settings) -> anyhow::Result<ExitCode> {
    // Whatever can be refused is refused before the first call is paid for.
    let choice = Choice { judge: args.judge, profile: args.profile };
    let scorer = Scorer::new(settings.engine()?, choice, args.rubric)?;
    let baseline = args.baseline.as_deref().map(read_baseline).transpose()?;
    if let Some(path) = &args.save {
        ensure_can_save(path)?;
    }
    let terms = scorer.engine.validate(&scorer.choice)?;
    let (labelled, unusable) = match &args.labels {
        Some(sheet) => {
            (labels::from_sheet(sheet, &args.reports, &args.input, &settings).await?, Vec::new())
        }
        None => {
            let corpus = args.input.open(&settings, &terms)?;
            labels::from_rows(corpus, args.input.column_for("expected"))?
        }
    };
    let goal = Goal { max_served: args.max_served, max_stopped: args.max_stopped };
    let has_goal = goal != Goal::default();
    if has_goal {
        scorer.ensure_a_bound_decides(&labelled)?;
    }
    scorer.prepare(&labelled).await?;

    let rows = score_all(&scorer, &labelled, args.concurrency).await?;
    let mut run = Evaluation::new(rows, unusable, scorer.escalates(&labelled));
    run.advice = has_goal.then(|| goal.advice(&run.bounds));
    let compare = |saved: Saved| Comparison::new(&saved.rows, &run.rows, args.tolerance);
    let comparison = baseline.map(compare).transpose();
    run.comparison = comparison.clone().unwrap_or_default();
    let json = serde_json::to_string(&run)? + "\n";
    let saved = match &args.save {
        Some(path) => {
            std::fs::write(path, &json).with_context(|| format!("--save {}", path.display()))
        }
        None => Ok(()),
    };
    let output = if args.json { json } else { run.to_string() };
    io::stdout().write_all(output.as_bytes())?;
    if run.has_only_flagged_rows() || labels::were_all_flagged(&labelled) {
        eprintln!("{ONLY_FLAGGED}");
    }
    // The run is paid for, so it is printed before these errors end the command.
    saved?;
    comparison.context("--baseline")?;
    Ok(exit_code(run.has_regressed().into(), (!run.is_complete()).into()))
}

async fn score_all(
    scorer: &Scorer,
    labelled: &[JobWithLabel],
    concurrency: NonZeroU16,
) -> anyhow::Result<Vec<Row>> {
    let bar = ProgressBar::new(labelled.len() as u64);
    let rows = stream::iter(labelled)
        .map(|(job, label)| scorer.score(job, label))
        .buffered(concurrency.get().into())
        .inspect(|_| bar.inc(1))
        .try_collect()
        .await;
    bar.finish_and_clear();
    rows
}

fn ensure_can_save(path: &Path) -> anyhow::Result<()> {
    let folder = path.parent().filter(|folder| *folder != "").unwrap_or(Path::new("."));
    ensure!(folder.is_dir() && !path.is_dir(), "--save {}: no file can be there", path.display());
    Ok(())
}

fn read_baseline(path: &Path) -> anyhow::Result<Saved> {
    let context = || format!("--baseline {}", path.display());
    let saved = serde_json::from_slice(&std::fs::read(path).with_context(context)?);
    saved.context("it is not a run that --save wrote").with_context(context)
}
