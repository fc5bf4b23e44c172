//! `veriqueue export`

pub(super) mod table;

use std::io::{BufWriter, Write};
use std::pin::pin;
use std::process::ExitCode;

use anyhow::ensure;
use futures::TryStreamExt;
use table::{CorpusColumns, Exported};
use veriqueue_model::Job;
use veriqueue_store::{ExportedReport, JobFilter, ReviewState, Store};

use crate::filter::JobFilterArgs;
use crate::settings::Settings;

const OUTPUT_BUFFER_BYTES: usize = 64 * 1024;

#[derive(clap::Args)]
#[command(after_help = "Example: veriqueue export --batch june --format csv > june.csv")]
pub struct Args {
    /// Only this batch
    #[arg(long, value_name = "NAME")]
    batch: Option<String>,
    #[command(flatten)]
    filter: JobFilterArgs,
    /// Only the jobs that are waiting, undecided, approved or rejected
    #[arg(long, value_name = "STATE")]
    decision: Option<ReviewState>,
    /// Give each report its `job`, so that `submit` and `check` can read the output
    #[arg(long)]
    with_jobs: bool,
    /// Whole reports, or a row for each that opens in a spreadsheet
    #[arg(long, default_value = "jsonl")]
    format: ExportFormat,
    /// The same as --format jsonl
    #[arg(long, conflicts_with = "format")]
    json: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ExportFormat {
    Jsonl,
    Csv,
}

pub async fn run(args: Args, settings: Settings) -> anyhow::Result<ExitCode> {
    let is_csv = matches!(args.format, ExportFormat::Csv);
    ensure!(
        !(args.with_jobs && is_csv),
        "a spreadsheet cuts long cells, so --with-jobs needs --format jsonl"
    );
    let store = settings.store().await?;
    let batches = match &args.batch {
        Some(name) => vec![store.batch(name).await?],
        None => store.batches("", i64::MAX).await?,
    };
    let filter = JobFilter { decision: args.decision, ..args.filter.within(args.batch.as_deref()) };
    let mut out = BufWriter::with_capacity(OUTPUT_BUFFER_BYTES, std::io::stdout());
    match args.format {
        ExportFormat::Jsonl => write_lines(&store, &filter, args.with_jobs, &mut out).await?,
        ExportFormat::Csv => write_table(&store, &filter, &mut out).await?,
    }
    out.flush()?;
    let unfinished: i64 = batches.iter().map(|batch| batch.counts.unfinished()).sum();
    if unfinished > 0 {
        eprintln!("{unfinished} jobs were unfinished, and have no report yet.");
    }
    Ok(ExitCode::SUCCESS)
}

async fn write_lines(
    store: &Store,
    filter: &JobFilter,
    with_jobs: bool,
    out: &mut impl Write,
) -> anyhow::Result<()> {
    let mut reports = pin!(store.reports(filter, with_jobs));
    while let Some(ExportedReport { json, fields, job, is_valid }) = reports.try_next().await? {
        // Joining the objects as text saves parsing each report.
        write!(out, "{{{},{}", members(&json), members(&serde_json::to_string(&fields)?))?;
        if with_jobs {
            // What could be read of an invalid job may lack its evidence, and would pass without it.
            let job = job.filter(|_| is_valid).map(Job::timeless);
            write!(out, r#","job":{}"#, serde_json::to_string(&job)?)?;
        }
        writeln!(out, "}}")?;
    }
    Ok(())
}

/// A JSON object without its braces.
fn members(object: &str) -> &str {
    &object[1..object.len() - 1]
}

/// Reads the reports twice, since the header must name the columns of them all.
async fn write_table(
    store: &Store,
    filter: &JobFilter,
    out: &mut impl Write,
) -> anyhow::Result<()> {
    let mut columns = CorpusColumns::default();
    let mut reports = pin!(store.reports(filter, false));
    while let Some(stored) = reports.try_next().await? {
        columns.add(&serde_json::from_str(&stored.json)?);
    }
    let mut sheet = columns.start_sheet(out)?;
    let mut reports = pin!(store.reports(filter, true));
    while let Some(ExportedReport { json, fields, job, .. }) = reports.try_next().await? {
        let report = serde_json::from_str(&json)?;
        let text = job.map(|job| job.text).unwrap_or_default();
        sheet.add_row(columns.cells(&Exported { report, fields, text }))?;
    }
    Ok(sheet.finish()?)
}
