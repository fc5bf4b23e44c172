//! `veriqueue report`

mod file;
mod gate;
mod labels;
mod text;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, bail, ensure};
use serde_json::json;
use veriqueue_store::StoreError;
use veriqueue_summary::{Counter, Summary};

use crate::render::harmless;
use crate::settings::Settings;
use gate::Gate;
pub(super) use gate::parse_share;

#[derive(clap::Args)]
#[command(after_help = "Example: veriqueue report reports.jsonl --by area --html report.html")]
pub struct Args {
    /// A file that `check --out` or `export` wrote, - for stdin, or else a batch
    #[arg(value_name = "FILE_OR_BATCH")]
    source: String,
    /// Give each value's figures: of content_type, a column of the corpus, or metadata.KEY
    #[arg(long, value_name = "NAME")]
    by: Option<String>,
    /// Give the change from this earlier file or batch, and whether it is more than noise
    #[arg(long, value_name = "OTHER")]
    compare: Option<String>,
    /// Lead with the true rate, from this sheet of `spot-check`, filled in
    #[arg(long, value_name = "SHEET")]
    labels: Option<PathBuf>,
    #[command(flatten)]
    gate: Gate,
    /// How many of the worst texts to show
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
    let by = args.by.as_deref();
    if let Some(page) = args.html.as_ref().and_then(|page| page.canonicalize().ok()) {
        let inputs = args.compare.iter().chain([&args.source]).map(Path::new);
        let mut inputs = inputs.chain(args.labels.as_deref()).flat_map(std::fs::canonicalize);
        ensure!(
            inputs.all(|input| input != page),
            "--html would write over the reports or the labels; name another file"
        );
    }
    let (plan, labels) = args.labels.as_deref().map(labels::read).transpose()?.unzip();
    let counter = Counter::new(by, args.worst.into()).drawing(plan);
    let mut summary = summarize(&args.source, counter, &settings).await?;
    if let Some(Err(cause)) = labels.map(|labels| summary.add_labels(&labels)) {
        bail!("the sheet cannot be used: {cause}");
    }
    if let Some(other) = &args.compare {
        summary.compare(summarize(other, Counter::new(by, 0), &settings).await?);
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

fn write_json(out: &mut impl Write, summary: &Summary) -> io::Result<()> {
    for group in &summary.groups {
        writeln!(out, "{}", json!(group))?;
    }
    let mut whole = json!(summary.whole);
    whole["unfinished"] = json!(summary.unfinished);
    whole["worst"] = json!(summary.worst);
    whole["notes"] = json!(summary.notes);
    whole["erased"] = json!(summary.erased);
    for (name, value) in json!(summary.spot_check).as_object().into_iter().flatten() {
        whole[name] = value.clone();
    }
    writeln!(out, "{whole}")
}

/// Counts the reports in the file or the batch of this name.
pub(super) async fn summarize(
    name: &str,
    counter: Counter,
    settings: &Settings,
) -> anyhow::Result<Summary> {
    // A batch is often named after the folder that holds its corpus.
    if name == "-" || Path::new(name).metadata().is_ok_and(|found| !found.is_dir()) {
        return file::summarize(name, counter);
    }
    let shown = harmless(name);
    ensure!(
        settings.database_url().is_ok(),
        "there is no file `{shown}`; for a batch, set DATABASE_URL"
    );
    match settings.store().await?.summary(name, counter).await {
        Err(StoreError::NotFound(_)) => bail!("there is no file or batch `{shown}`"),
        summary => Ok(summary?),
    }
}
