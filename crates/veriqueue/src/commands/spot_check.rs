//! `veriqueue spot-check`

use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, ensure};
use veriqueue_corpus::Options;
use veriqueue_model::{Job, Origin, SourceKind};
use veriqueue_store::Store;
use veriqueue_summary::words::shell_word;
use veriqueue_summary::{Counter, Draw, Drawn, Plan};

use super::report::{Source, parse_share};
use crate::input::InputArgs;
use crate::render::harmless;
use crate::settings::Settings;
use crate::sheet::Sheet;

const COLUMNS: [&str; 8] =
    ["batch", "id", "conversation", "text", "sources", "faulty", "labelled_by", "draw"];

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
    #[arg(long, value_name = "N", default_value_t = 300, value_parser = clap::value_parser!(u64).range(2..=Plan::LARGEST))]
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
    let source = Source::open(&args.sources, &settings).await?;
    match &args.out {
        Some(out) => ensure!(
            !out.exists(),
            "{} exists, and may hold labels; name another file",
            out.display()
        ),
        None => ensure!(
            matches!(source, Source::Batches(..)),
            "name the sheet to write, with --out FILE"
        ),
    }
    let size = match args.margin {
        Some(margin) => size_for(margin, &source).await?,
        None => args.size,
    };
    let counter = Counter::new(None, 0).drawing(Some(Plan { seed: args.seed, size }));
    let summary = source.summarize(counter).await?;
    let draw = summary.draw.filter(|draw| !draw.texts.is_empty());
    let mut draw = draw.context("no job is done, so there is nothing to draw")?;
    if summary.unfinished > 0 {
        eprintln!("{} jobs are unfinished, and the draw says nothing of them.", summary.unfinished);
    }
    if let Some(out) = &args.out {
        find_texts(&mut draw.texts, &source, &args.texts, &settings).await?;
        write(&draw.texts, out).with_context(|| format!("cannot write to {}", out.display()))?;
        eprintln!("Wrote {} texts to {}.", draw.texts.len(), out.display());
    }
    let sheet = args.out.map(|out| shell_word(&out.to_string_lossy()));
    let sources =
        harmless(&Vec::from_iter(args.sources.iter().map(|name| shell_word(name))).join(" "));
    if let Source::Batches(store, _) = &source {
        keep(&draw, store).await?;
    }
    match (&source, sheet) {
        (_, None) => eprintln!("Label them in the console, under Spot check. Then run:"),
        (Source::Batches(..), Some(sheet)) => {
            eprintln!(
                "Write yes or no under `faulty`, then run:\n  veriqueue review import {sheet}"
            )
        }
        (Source::Files(_), Some(sheet)) => {
            eprintln!(
                "Write yes or no under `faulty`, then run:\n  veriqueue report {sources} --labels {sheet}"
            );
            return Ok(ExitCode::SUCCESS);
        }
    }
    eprintln!("  veriqueue report {sources}");
    Ok(ExitCode::SUCCESS)
}

async fn size_for(margin: f64, source: &Source) -> anyhow::Result<u64> {
    let summary = source.summarize(Counter::new(None, 0)).await?;
    let size = Plan::size_for(margin, &summary);
    size.with_context(|| match summary.sampled {
        0 => format!("that margin needs over {} texts", Plan::LARGEST),
        _ => "that margin needs a larger sample of the corpus".into(),
    })
}

async fn keep(draw: &Draw, store: &Store) -> anyhow::Result<()> {
    store.add_draw(draw).await?;
    let status = store.draw(&draw.name).await?;
    eprintln!("Drew {} texts, of which {} wait for a label.", draw.texts.len(), status.waiting);
    Ok(())
}

/// Gives each drawn text its job, where the reports did not come with it. An erased text has none.
pub(super) async fn find_jobs(
    texts: &mut [Drawn],
    source: &Source,
    corpus: &InputArgs,
    settings: &Settings,
) -> anyhow::Result<()> {
    if corpus.file.is_some() {
        return find_in_corpus(texts, corpus, settings);
    }
    if let Source::Batches(store, _) = source {
        for text in texts {
            text.job = store.job_by_key(&text.batch, &text.id).await?;
        }
    }
    Ok(())
}

async fn find_texts(
    texts: &mut [Drawn],
    source: &Source,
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

/// No verdict and no finding is in the sheet, since either would sway its reader.
fn write(texts: &[Drawn], path: &Path) -> std::io::Result<()> {
    let mut sheet = Sheet::new(File::create_new(path)?, COLUMNS)?;
    for Drawn { batch, id, job, ticket, .. } in texts.iter().cloned() {
        let job = job.unwrap_or_default();
        let (conversation, sources) = (conversation(&job), sources(&job));
        let unanswered = String::new;
        sheet.add_row([
            batch,
            id,
            conversation,
            job.text,
            sources,
            unanswered(),
            unanswered(),
            ticket,
        ])?;
    }
    sheet.finish()
}

fn conversation(job: &Job) -> String {
    let spoken = job.history.iter().flatten().filter(|turn| !turn.content.trim().is_empty());
    let turns = spoken.filter(|turn| turn.role == "user" || turn.is_assistant());
    let mut lines = Vec::from_iter(turns.map(|turn| format!("{}: {}", turn.role, turn.content)));
    let asked = job.question.as_ref().map(|question| format!("user: {question}"));
    lines.extend(asked.filter(|asked| lines.last() != Some(asked)));
    lines.join("\n\n")
}

/// The instructions come last, so that a cell that is cut short keeps what was retrieved.
fn sources(job: &Job) -> String {
    let mut sources =
        Vec::from_iter(job.evidence().iter().filter(|it| it.kind != SourceKind::User));
    sources.sort_by_key(|source| !source.is_retrieved());
    let described =
        sources.iter().map(|source| format!("[{}] {}", Origin::of(source), source.text));
    Vec::from_iter(described).join("\n\n")
}
