//! `eval`: runs labelled rows through the pipeline, and scores the reports against the labels.

use std::io::{self, Write};
use std::num::NonZeroU16;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Mutex;
use std::time::Instant;

use anyhow::{Context, bail, ensure};
use async_trait::async_trait;
use futures::{StreamExt, TryStreamExt, stream};
use indicatif::ProgressBar;
use veriqueue_core::{CallRecord, Finding, Job};
use veriqueue_corpus::Corpus;
use veriqueue_eval::{Comparison, Grades, Label, Row, Run, Saved};
use veriqueue_judge::{Choice, Delay, Engine, GradeError, Outcome, Supervisor, Unsupervised};

use crate::input::InputArgs;
use crate::render::{exit_code, harmless};
use crate::settings::Settings;

#[derive(clap::Args)]
#[command(after_help = r#"Example: veriqueue eval tests/golden/golden.jsonl --baseline last.json

A row is a job with "expected": {"flagged": true} or false. Exits 0 if every row was scored, 1 on a
regression, 2 if it could not run, and 3 if a job is dead or a line is unusable."#)]
pub struct Args {
    #[command(flatten)]
    input: InputArgs,
    /// local, openai:MODEL, anthropic:MODEL or gemini:MODEL; wins over VERIQUEUE_JUDGE and profiles
    #[arg(long)]
    judge: Option<String>,
    /// A profile of the settings, for every row
    #[arg(long)]
    profile: Option<String>,
    /// A hosted model that grades each finding's explanation and severity
    #[arg(long, value_name = "JUDGE")]
    rubric: Option<String>,
    /// Keep this run, as --json prints it
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// Compare with a saved run, and exit 1 on a regression
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// How many percentage points recall or balanced accuracy may fall
    #[arg(long, value_name = "POINTS", default_value = "0", requires = "baseline", value_parser = points)]
    tolerance: f64,
    /// How many rows are judged at once
    #[arg(long, value_name = "N", default_value = "4")]
    concurrency: NonZeroU16,
    /// Print the run as one JSON object
    #[arg(long)]
    json: bool,
}

fn points(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|points| (0.0..=100.0).contains(points)).ok_or("give 0 to 100")
}

pub async fn run(args: Args, settings: Settings) -> anyhow::Result<ExitCode> {
    // Whatever can be refused is refused before the first call is paid for.
    let choice = Choice { judge: args.judge, profile: args.profile };
    let scorer = Scorer { engine: settings.engine()?, choice, rubric: args.rubric };
    let baseline = args.baseline.as_deref().map(read_baseline).transpose()?;
    if let Some(path) = &args.save {
        let folder = path.parent().filter(|folder| *folder != "").unwrap_or(Path::new("."));
        ensure!(
            folder.is_dir() && !path.is_dir(),
            "--save {}: no file can be there",
            path.display()
        );
    }
    let corpus = args.input.open(&settings, &scorer.engine.validate(&scorer.choice)?)?;
    let (labelled, unusable) = read_rows(corpus)?;
    scorer.prepare(&labelled).await?;

    let bar = ProgressBar::new(labelled.len() as u64);
    let scoring = stream::iter(&labelled).map(|(job, label)| scorer.score(job, label));
    let rows = scoring.buffered(args.concurrency.get().into()).inspect(|_| bar.inc(1));
    let rows = rows.try_collect().await;
    bar.finish_and_clear();

    let terms = |(job, _): &Labelled| scorer.engine.terms(job, &scorer.choice).ok();
    let escalates = labelled.iter().filter_map(terms).any(|terms| terms.escalates());
    let mut run = Run::new(rows?, unusable, escalates);
    let compare = |saved: Saved| Comparison::new(&saved.rows, &run.rows, args.tolerance);
    let comparison = baseline.map(compare).transpose();
    run.comparison = comparison.clone().unwrap_or_default();
    let json = serde_json::to_string(&run)? + "\n";
    let saved = args.save.iter().try_for_each(|path| {
        std::fs::write(path, &json).with_context(|| format!("--save {}", path.display()))
    });
    io::stdout().write_all(if args.json { json } else { run.to_string() }.as_bytes())?;
    saved?;
    comparison.context("--baseline")?;
    Ok(exit_code(run.has_regressed().into(), (!run.is_complete()).into()))
}

fn read_baseline(path: &Path) -> anyhow::Result<Saved> {
    let context = || format!("--baseline {}", path.display());
    let saved = serde_json::from_slice(&std::fs::read(path).with_context(context)?);
    saved.context("it is not a run that --save wrote").with_context(context)
}

type Labelled = (Job, Label);

/// The labelled jobs, and what is wrong with each other line.
fn read_rows(corpus: Corpus) -> anyhow::Result<(Vec<Labelled>, Vec<String>)> {
    let (mut labelled, mut unusable) = (Vec::new(), Vec::new());
    for row in corpus {
        let row = row?;
        match row.job.map(|job| (Label::of(&job), job)) {
            Ok((Ok(label), job)) => labelled.push((job, label)),
            Ok((Err(error), _)) => unusable.push(format!("{}: {error}", row.place)),
            Err(rejection) => unusable.push(rejection.failure.message),
        }
    }
    if labelled.is_empty() {
        let first = unusable.first().map(|first| format!("; {}", harmless(first)));
        bail!("there are no labelled rows to score{}", first.unwrap_or_default());
    }
    Ok((labelled, unusable))
}

struct Scorer {
    engine: Engine,
    choice: Choice,
    rubric: Option<String>,
}

impl Scorer {
    /// Also keeps the loading of a local model out of the first row's latency.
    async fn prepare(&self, rows: &[Labelled]) -> anyhow::Result<()> {
        if let Some(rubric) = &self.rubric {
            ensure!(
                !rubric.starts_with("local"),
                "--rubric needs a hosted model; `local` cannot grade"
            );
            self.engine.client(rubric).prepare().await.context("--rubric")?;
        }
        for terms in rows.iter().filter_map(|(job, _)| self.engine.terms(job, &self.choice).ok()) {
            terms.prepare().await?;
        }
        Ok(())
    }

    async fn score(&self, job: &Job, label: &Label) -> anyhow::Result<Row> {
        let started = Instant::now();
        let report = match self.engine.run(job, &self.choice, &Unsupervised).await {
            Outcome::Finished(report) => *report,
            Outcome::Suspended(Delay::Unavailable(outage), progress) => outage.give_up(*progress),
            Outcome::Suspended(Delay::Outage(outage), _) => return Err(outage.into()),
            Outcome::Suspended(Delay::Halted | Delay::Deferred, _) => {
                unreachable!("only a supervisor halts a job")
            }
        };
        let mut row = Row::new(job, label, &report, started.elapsed());
        if let Some(rubric) = &self.rubric {
            row.grades = Some(self.grade(rubric, job, &report.findings).await?);
        }
        Ok(row)
    }

    async fn grade(&self, rubric: &str, job: &Job, findings: &[Finding]) -> anyhow::Result<Grades> {
        let bill = Bill::default();
        let grades = match self.engine.grade(rubric, job, findings, &bill).await {
            Ok(grades) => grades,
            Err(GradeError::Outage(outage)) => return Err(outage).context("--rubric"),
            Err(error) => {
                tracing::warn!(job = %job.key(), "its findings were not graded: {error}");
                Vec::new()
            }
        };
        let cost_usd = self.engine.client(rubric).is_priced().then(|| *bill.usd());
        Ok(Grades::new(&grades, findings.len(), cost_usd))
    }
}

/// Adds up what the rubric's calls cost, which no report holds.
#[derive(Default)]
struct Bill(Mutex<f64>);

impl Bill {
    fn usd(&self) -> std::sync::MutexGuard<'_, f64> {
        self.0.lock().expect("nothing panics under this lock")
    }
}

#[async_trait]
impl Supervisor for Bill {
    async fn record(&self, _admitted: Option<Option<f64>>, record: CallRecord) {
        *self.usd() += record.cost_usd.unwrap_or_default();
    }
}
