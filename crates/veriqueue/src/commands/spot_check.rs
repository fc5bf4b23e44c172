//! `veriqueue spot-check`

mod sheet;

use std::collections::HashMap;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, ensure};
use veriqueue_corpus::Options;
use veriqueue_store::Store;
use veriqueue_summary::words::shell_word;
use veriqueue_summary::{Counter, Draw, DrawPlan, Drawn};

use super::report::ReportSource;
use crate::input::InputArgs;
use crate::parse::parse_share;
use crate::render::harmless;
use crate::settings::Settings;

#[derive(clap::Args)]
#[command(
    after_help = "Example: veriqueue spot-check 'night-*' --size 300
With no fleet: veriqueue spot-check reports.jsonl --texts answers.csv --size 300 --out sheet.csv",
    mut_arg("file", |file| file.long("texts").required(false).help(
        "The corpus that the reports are of; not needed for a batch or an export with its jobs"
    ))
)]
pub struct Args {
    /// Files that `check --out` or `export` wrote, or else batches, where * stands for anything
    #[arg(value_name = "FILE_OR_BATCH", required = true)]
    sources: Vec<String>,
    /// The sheet to write, as CSV; the texts of a batch can be labelled in the console instead
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// How many texts to draw
    #[arg(long, value_name = "N", default_value_t = 300, value_parser = clap::value_parser!(u64).range(2..=DrawPlan::LARGEST))]
    size: u64,
    /// Draw enough to know the rate within so many percentage points, whatever it is
    #[arg(long, value_name = "POINTS", conflicts_with = "size", value_parser = parse_margin)]
    margin: Option<f64>,
    /// The same seed gives the same draw
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    #[command(flatten)]
    texts: InputArgs,
}

fn parse_margin(written: &str) -> Result<f64, &'static str> {
    let margin = parse_share(written)?;
    if margin == 0.0 { Err("give a margin above 0, such as 2") } else { Ok(margin) }
}

pub async fn run(args: Args, settings: Settings) -> anyhow::Result<ExitCode> {
    let source = ReportSource::open(&args.sources, &settings).await?;
    match &args.out {
        Some(out) => ensure!(
            !out.exists(),
            "{} exists, and may hold labels; name another file",
            out.display()
        ),
        None => ensure!(
            matches!(source, ReportSource::Batches(..)),
            "name the sheet to write, with --out FILE"
        ),
    }
    let size = match args.margin {
        Some(margin) => size_for(margin, &source).await?,
        None => args.size,
    };
    let counter = Counter::new(None, 0).drawing(Some(DrawPlan { seed: args.seed, size }));
    let summary = source.summarize(counter).await?;
    let draw = summary.draw.filter(|draw| !draw.texts.is_empty());
    let mut draw = draw.context("no job is done, so there is nothing to draw")?;
    if summary.unfinished > 0 {
        eprintln!("{} jobs are unfinished, and the draw says nothing of them.", summary.unfinished);
    }
    if let Some(out) = &args.out {
        find_jobs_for_sheet(&mut draw.texts, &source, &args.texts, &settings).await?;
        sheet::write(&draw.texts, out)
            .with_context(|| format!("cannot write to {}", out.display()))?;
        eprintln!("Wrote {} texts to {}.", draw.texts.len(), out.display());
    }
    if let ReportSource::Batches(store, _) = &source {
        store_draw(&draw, store).await?;
    }
    print_next_steps(&args, &source);
    Ok(ExitCode::SUCCESS)
}

fn print_next_steps(args: &Args, source: &ReportSource) {
    let names: Vec<_> = args.sources.iter().map(|name| shell_word(name)).collect();
    let report = format!("  veriqueue report {}", harmless(&names.join(" ")));
    let Some(out) = &args.out else {
        eprintln!("Label them in the console, under Spot check. Then run:\n{report}");
        return;
    };
    let sheet = shell_word(&out.to_string_lossy());
    eprintln!("Write yes or no under `faulty`, then run:");
    match source {
        ReportSource::Batches(..) => eprintln!("  veriqueue review import {sheet}\n{report}"),
        ReportSource::Files(_) => eprintln!("{report} --labels {sheet}"),
    }
}

async fn size_for(margin: f64, source: &ReportSource) -> anyhow::Result<u64> {
    let summary = source.summarize(Counter::new(None, 0)).await?;
    let size = DrawPlan::size_for(margin, &summary);
    size.with_context(|| match summary.sampled {
        0 => format!("that margin needs over {} texts", DrawPlan::LARGEST),
        _ => "that margin needs a larger sample of the corpus".into(),
    })
}

async fn store_draw(draw: &Draw, store: &Store) -> anyhow::Result<()> {
    store.add_draw(draw).await?;
    let status = store.draw(&draw.name).await?;
    eprintln!("Drew {} texts, of which {} wait for a label.", draw.texts.len(), status.waiting);
    Ok(())
}

/// Gives each drawn text its job, where the reports did not come with it. An erased text has none.
pub(super) async fn find_jobs(
    texts: &mut [Drawn],
    source: &ReportSource,
    corpus: &InputArgs,
    settings: &Settings,
) -> anyhow::Result<()> {
    if corpus.file.is_some() {
        return find_in_corpus(texts, corpus, settings);
    }
    if let ReportSource::Batches(store, _) = source {
        for text in texts {
            text.job = store.job_by_key(&text.batch, &text.id).await?;
        }
    }
    Ok(())
}

async fn find_jobs_for_sheet(
    texts: &mut [Drawn],
    source: &ReportSource,
    corpus: &InputArgs,
    settings: &Settings,
) -> anyhow::Result<()> {
    find_jobs(texts, source, corpus, settings).await?;
    let absent = texts.iter().filter(|text| text.job.is_none()).count();
    ensure!(absent < texts.len(), "the reports lack their texts; name the corpus with --texts");
    if absent > 0 {
        eprintln!("{absent} of the drawn texts were erased; leave their rows unanswered.");
    }
    Ok(())
}

fn find_in_corpus(
    texts: &mut [Drawn],
    corpus: &InputArgs,
    settings: &Settings,
) -> anyhow::Result<()> {
    let options = Options { needs_no_evidence: true, ..corpus.reading_options(settings) };
    let mut wanted = HashMap::<_, Vec<_>>::new();
    for text in texts {
        wanted.entry((text.id.clone(), text.text_sha256.clone())).or_default().push(text);
    }
    for row in corpus.open_with(options, |note| eprintln!("{note}"))? {
        let Ok(job) = row?.job else { continue };
        for text in wanted.remove(&(job.id.clone(), job.text_sha256())).into_iter().flatten() {
            text.job = Some(job.clone());
        }
    }
    let Some((id, _)) = wanted.keys().min() else { return Ok(()) };
    anyhow::bail!(
        "the corpus lacks {} of the drawn texts, such as `{}`; give the file and the options that were checked",
        wanted.len(),
        harmless(id)
    )
}
