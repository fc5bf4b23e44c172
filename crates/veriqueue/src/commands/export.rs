//! `veriqueue export`

use std::io::{BufWriter, Write};
use std::pin::pin;
use std::process::ExitCode;

use anyhow::ensure;
use futures::TryStreamExt;
use serde::Serialize;
use veriqueue_core::{Finding, Job, Report};
use veriqueue_store::{JobFilter, ReviewState};

use crate::filter::Filter;
use crate::settings::Settings;
use crate::sheet::Sheet;

#[derive(clap::Args)]
#[command(after_help = "Example: veriqueue export --batch june --format csv > june.csv")]
pub struct Args {
    /// Only this batch
    #[arg(long, value_name = "NAME")]
    batch: Option<String>,
    #[command(flatten)]
    filter: Filter,
    /// Only the jobs that are waiting, undecided, approved or rejected
    #[arg(long, value_name = "STATE")]
    decision: Option<ReviewState>,
    /// Give each report its `job`, so that `submit` and `check` can read the output
    #[arg(long)]
    with_jobs: bool,
    /// Whole reports, or a row for each that opens in a spreadsheet
    #[arg(long, default_value = "jsonl")]
    format: Format,
    /// The same as --format jsonl
    #[arg(long, conflicts_with = "format")]
    json: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Jsonl,
    Csv,
}

pub async fn run(args: Args, settings: Settings) -> anyhow::Result<ExitCode> {
    let is_csv = matches!(args.format, Format::Csv);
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
    let mut reports = pin!(store.reports(&filter, args.with_jobs || is_csv));
    let mut out = BufWriter::with_capacity(1 << 16, std::io::stdout());
    match args.format {
        Format::Jsonl => {
            while let Some((report, job, is_valid)) = reports.try_next().await? {
                // What could be read of an invalid job may lack its evidence, and would pass without.
                match report.strip_suffix('}').filter(|_| args.with_jobs) {
                    Some(members) => {
                        let job = job.filter(|_| is_valid).map(Job::timeless);
                        writeln!(out, r#"{members},"job":{}}}"#, json(&job))?
                    }
                    None => writeln!(out, "{report}")?,
                }
            }
        }
        Format::Csv => {
            let names = COLUMNS.iter().map(|(name, _)| *name).chain(["text", "checked", "fields"]);
            let mut sheet = Sheet::new(&mut out, names)?;
            while let Some((report, job, _)) = reports.try_next().await? {
                let report = serde_json::from_str::<Report>(&report)?;
                let checked = Vec::from_iter(report.checked.iter().map(|it| it.as_str())).join(" ");
                let job = job.unwrap_or_default();
                let last = [job.text, checked, json(&job.ignored)];
                sheet.add_row(COLUMNS.iter().map(|(_, value)| value(&report)).chain(last))?;
            }
            sheet.finish()?;
        }
    }
    out.flush()?;
    let unfinished: i64 = batches.iter().map(|batch| batch.counts.unfinished()).sum();
    if unfinished > 0 {
        eprintln!("{unfinished} jobs were unfinished, and have no report yet.");
    }
    Ok(ExitCode::SUCCESS)
}

type Column = (&'static str, fn(&Report) -> String);

const COLUMNS: [Column; 23] = [
    ("batch", |report| report.batch.clone()),
    ("id", |report| report.id.clone()),
    ("state", |report| report.state.to_string()),
    ("verdict", |report| report.verdict.to_string()),
    ("serve", |report| report.serve.to_string()),
    ("disposition", |report| report.disposition.to_string()),
    ("revision", |report| report.revision.to_string()),
    ("findings", |report| report.findings.len().to_string()),
    ("severity", |report| or_blank(report.worst_severity())),
    ("checks", |report| each(report, |found| found.check.to_string())),
    ("quotes", |report| each(report, |found| found.span.text.clone())),
    ("against", |report| {
        each(report, |found| or_blank(found.against.as_ref().map(|it| &it.span.text)))
    }),
    ("explanations", |report| each(report, |found| found.explanation.clone())),
    ("skipped", |report| {
        Vec::from_iter(report.skipped.iter().map(|it| it.check.as_str())).join(" ")
    }),
    ("error_reason", |report| or_blank(report.error.as_ref().map(|error| error.reason))),
    ("error_message", |report| or_blank(report.error.as_ref().map(|error| &error.message))),
    ("revised_text", |report| or_blank(report.revised_text.as_ref())),
    ("content_type", |report| or_blank(report.content_type.as_ref())),
    ("generation_id", |report| or_blank(report.generation_id.as_ref())),
    ("judge", |report| or_blank(report.judge.as_ref())),
    ("calls", |report| report.usage.calls.to_string()),
    ("cost_usd", |report| or_blank(report.usage.cost_usd.map(|usd| format!("{usd:.6}")))),
    ("metadata", |report| json(&report.metadata)),
];

fn or_blank(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

fn json(value: &impl Serialize) -> String {
    or_blank(serde_json::to_string(value).ok())
}

/// A line of the cell for each finding.
fn each(report: &Report, part: impl Fn(&Finding) -> String) -> String {
    Vec::from_iter(report.findings.iter().map(part)).join("\n")
}
