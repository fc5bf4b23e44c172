//! `veriqueue spot-check`

use std::collections::HashMap;
use std::fs::File;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, ensure};
use veriqueue_core::{Job, Origin, SourceKind};
use veriqueue_corpus::Options;
use veriqueue_summary::{Counter, Drawn, Plan};

use super::report::{parse_share, summarize};
use crate::input::InputArgs;
use crate::render::harmless;
use crate::settings::Settings;
use crate::sheet::Sheet;

const COLUMNS: [&str; 8] =
    ["batch", "id", "conversation", "text", "sources", "faulty", "labelled_by", "draw"];

#[derive(clap::Args)]
#[command(
    after_help = "Example: veriqueue spot-check reports.jsonl --texts answers.csv --size 300 --out sheet.csv",
    mut_arg("file", |file| file.long("texts").required(false).help(
        "The corpus that the reports are of; not needed for a batch or an export with its jobs"
    ))
)]
pub struct Args {
    /// A file that `check --out` or `export` wrote, or else a batch
    #[arg(value_name = "FILE_OR_BATCH")]
    source: String,
    /// The sheet to write, as CSV
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// How many texts to draw
    #[arg(long, value_name = "N", default_value_t = 300, value_parser = clap::value_parser!(u64).range(2..=Plan::LARGEST))]
    size: u64,
    /// Draw enough to know the rate within so many percentage points, whatever it is
    #[arg(long, value_name = "POINTS", conflicts_with = "size", value_parser = parse_share)]
    margin: Option<f64>,
    /// The same seed gives the same draw
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    #[command(flatten)]
    texts: InputArgs,
}

pub async fn run(args: Args, settings: Settings) -> anyhow::Result<ExitCode> {
    let out = args.out.display();
    ensure!(!args.out.exists(), "{out} exists, and may hold labels; name another file");
    let size = match args.margin {
        Some(margin) => size_for(margin, &args.source, &settings).await?,
        None => args.size,
    };
    let counter = Counter::new(None, 0).drawing(Some(Plan { seed: args.seed, size }));
    let summary = summarize(&args.source, counter, &settings).await?;
    ensure!(
        summary.unfinished == 0,
        "{} jobs are unfinished, and a draw holds only while the reports stay the same",
        summary.unfinished
    );
    let mut texts = summary.draw.map(|draw| draw.texts).unwrap_or_default();
    ensure!(!texts.is_empty(), "no job is done, so there is nothing to draw");
    if args.texts.file.is_some() {
        find_in_corpus(&mut texts, &args.texts, &settings)?;
    }
    let absent = texts.iter().filter(|text| text.job.is_none()).count();
    ensure!(absent < texts.len(), "the reports lack their texts; name the corpus with --texts");

    write(&texts, &args.out).with_context(|| format!("cannot write to {out}"))?;
    eprintln!("Wrote {} texts to {out}.", texts.len());
    if absent > 0 {
        eprintln!("{absent} of them were erased; leave their rows unanswered.");
    }
    eprintln!("Write yes or no under `faulty`, then run:");
    eprintln!("  veriqueue report {} --labels {out}", harmless(&args.source));
    Ok(ExitCode::SUCCESS)
}

async fn size_for(margin: f64, source: &str, settings: &Settings) -> anyhow::Result<u64> {
    let verdicts = summarize(source, Counter::new(None, 0), settings).await?.whole.verdicts;
    Plan::size_for(margin, verdicts)
        .with_context(|| format!("that margin needs over {} texts", Plan::LARGEST))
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
fn write(texts: &[Drawn], path: &std::path::Path) -> std::io::Result<()> {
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
