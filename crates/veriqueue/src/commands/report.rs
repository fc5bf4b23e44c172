//! `veriqueue report`

mod file;
mod gate;
pub(super) mod labels;
mod source;
mod table;
mod text;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, bail, ensure};
use chrono::{DateTime, Utc};
use serde_json::json;
use veriqueue_ops::summaries::SummaryRequest;
use veriqueue_summary::{Period, Summary};

use crate::parse::parse_time;
use crate::settings::Settings;
use gate::GateArgs;
pub(super) use source::ReportSource;

#[derive(clap::Args)]
#[command(after_help = "Example: veriqueue report reports.jsonl --by area --html report.html")]
pub struct Args {
    /// Files that `check --out` or `export` wrote, - for stdin, or else batches, where * stands for anything
    #[arg(value_name = "FILE_OR_BATCH", required = true)]
    sources: Vec<String>,
    /// Only the jobs that ended from then on: an age such as 7d, a date, or a time
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    since: Option<DateTime<Utc>>,
    /// Give each value's figures: of day, content_type, a column of the corpus, or metadata.KEY
    #[arg(long, value_name = "NAME")]
    by: Option<String>,
    /// Give the change from this earlier file or batch, and whether it is more than noise
    #[arg(long, value_name = "OTHER")]
    compare: Option<String>,
    /// Lead with the true rate, from this sheet of `spot-check`, filled in
    #[arg(long, value_name = "SHEET")]
    labels: Option<PathBuf>,
    #[command(flatten)]
    gate: GateArgs,
    /// How many of the worst texts to quote; with 0, the report quotes no text
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u16).range(..=1000))]
    worst: u16,
    /// Also write the report as one self-contained page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Print a JSON object for each group, and then one for the whole
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args, settings: Settings) -> anyhow::Result<ExitCode> {
    ensure_html_is_no_input(&args)?;
    let sheet = args.labels.as_deref().map(labels::read).transpose()?;
    let (plan, labels) = sheet.unzip();
    let request = SummaryRequest { by: args.by.as_deref(), is_compared: args.compare.is_some() };
    let counter =
        request.counter(args.worst.into()).within(Period::since(args.since)).drawing(plan);
    let mut summary =
        ReportSource::open(&args.sources, &settings).await?.summarize(counter).await?;
    // An empty report would meet any bound.
    ensure!(args.since.is_none() || summary.whole.jobs > 0, "no job has ended since then");
    if let Some(labels) = labels
        && let Err(cause) = summary.add_labels(&labels)
    {
        bail!("the sheet cannot be used: {cause}");
    }
    if let Some(name) = &args.compare {
        let other = ReportSource::open(std::slice::from_ref(name), &settings).await?;
        summary.compare(other.summarize(request.counter(0)).await?);
    }
    if let Some(path) = &args.html {
        let written = std::fs::write(path, veriqueue_server::summary_page(&summary));
        written.with_context(|| format!("cannot write to {}", path.display()))?;
        eprintln!("Wrote {}.", path.display());
    }
    let mut out = io::BufWriter::new(io::stdout());
    if args.json {
        write_json(&mut out, &summary)?;
    } else {
        text::write(&mut out, &summary)?;
    }
    out.flush()?;
    let Some(failure) = args.gate.failure(&summary) else { return Ok(ExitCode::SUCCESS) };
    eprintln!("Failed: {failure}.");
    Ok(ExitCode::FAILURE)
}

fn ensure_html_is_no_input(args: &Args) -> anyhow::Result<()> {
    let Some(html) = &args.html else { return Ok(()) };
    // A page that does not exist yet cannot be an input.
    let Ok(page) = html.canonicalize() else { return Ok(()) };
    let reports = args.compare.iter().chain(&args.sources).map(Path::new);
    for input in reports.chain(args.labels.as_deref()) {
        let is_page = input.canonicalize().is_ok_and(|input| input == page);
        ensure!(!is_page, "--html would write over the reports or the labels; name another file");
    }
    Ok(())
}

fn write_json(out: &mut impl Write, summary: &Summary) -> io::Result<()> {
    for group in &summary.groups {
        writeln!(out, "{}", json!(group))?;
    }
    let mut whole = json!(summary.whole);
    let of_summary = json!(summary);
    // These are the lines themselves, or repeat the command's arguments.
    let left_out = ["whole", "groups", "name", "by", "compared_with", "columns"];
    for (name, value) in of_summary.as_object().into_iter().flatten() {
        if !left_out.contains(&name.as_str()) {
            whole[name] = value.clone();
        }
    }
    writeln!(out, "{whole}")
}
