//! Takes one labelled job through the pipeline, and sets its report beside the label.

use std::sync::{Mutex, MutexGuard};
use std::time::Instant;

use anyhow::{Context, ensure};
use async_trait::async_trait;
use veriqueue_eval::{FirstOpinion, Grades, Label, Row};
use veriqueue_model::{CallRecord, Finding, Job};
use veriqueue_pipeline::{
    Choice, Delay, Engine, GradeError, Outcome, PlannedCall, RunEvent, Supervisor, Terms,
};

use super::labels::JobWithLabel;
use crate::daily_caps::{CappedCalls, DailyCaps};

pub struct Scorer {
    pub engine: Engine,
    pub choice: Choice,
    rubric: Option<String>,
    daily_caps: DailyCaps,
}

impl Scorer {
    pub fn new(engine: Engine, choice: Choice, rubric: Option<String>) -> anyhow::Result<Self> {
        Ok(Self { daily_caps: DailyCaps::open(&engine)?, engine, choice, rubric })
    }

    fn terms<'a>(&'a self, rows: &'a [JobWithLabel]) -> impl Iterator<Item = Terms<'a>> {
        rows.iter().filter_map(|(job, _)| self.engine.terms(job, &self.choice).ok())
    }

    /// Whether any row may go on to a second judge.
    pub fn escalates(&self, rows: &[JobWithLabel]) -> bool {
        self.terms(rows).any(|terms| terms.escalates())
    }

    /// A bound can be advised only where it alone decides what is served.
    pub fn ensure_a_bound_decides(&self, rows: &[JobWithLabel]) -> anyhow::Result<()> {
        for terms in self.terms(rows) {
            let judge = terms.first_judge();
            ensure!(
                judge.is_local(),
                "{} gives no risk, so it has no bound to choose; only a local judge does",
                judge.name()
            );
            ensure!(
                !terms.escalates(),
                "the profile `{}` has a second judge, which has the last word; choose a bound \
                 under a profile without `escalate`",
                terms.profile_name()
            );
        }
        Ok(())
    }

    /// Readies every judge now, which keeps a local model's loading out of the first row's latency.
    pub async fn prepare(&self, rows: &[JobWithLabel]) -> anyhow::Result<()> {
        if let Some(rubric) = &self.rubric {
            ensure!(
                !rubric.starts_with("local"),
                "--rubric needs a hosted model; `local` cannot grade"
            );
            self.engine.client(rubric).prepare().await.context("--rubric")?;
        }
        for terms in self.terms(rows) {
            terms.prepare().await?;
        }
        Ok(())
    }

    pub async fn score(&self, job: &Job, label: &Label) -> anyhow::Result<Row> {
        let started = Instant::now();
        let calls = CallRecorder::new(&self.daily_caps);
        let Outcome::Finished(report) = self.engine.run_once(job, &self.choice, &calls).await?
        else {
            unreachable!("this supervisor halts and defers nothing")
        };
        let mut row = Row::new(job, label, &report, started.elapsed());
        if let Ok(terms) = self.engine.terms(job, &self.choice) {
            let report_at = |bound| terms.report_at_bound(job, bound, &calls.records());
            row.first_opinion = FirstOpinion::new(terms.holding_risk(), report_at);
        }
        if let Some(rubric) = &self.rubric {
            row.grades = Some(self.grade(rubric, job, &report.findings).await?);
        }
        Ok(row)
    }

    async fn grade(&self, rubric: &str, job: &Job, findings: &[Finding]) -> anyhow::Result<Grades> {
        let calls = CallRecorder::new(&self.daily_caps);
        let grades = match self.engine.grade(rubric, job, &self.choice, findings, &calls).await {
            Ok(grades) => grades,
            Err(GradeError::Outage(outage)) => return Err(outage).context("--rubric"),
            Err(error) => {
                tracing::warn!(job = %job.key(), "its findings were not graded: {error}");
                Vec::new()
            }
        };
        let spent =
            calls.records().iter().fold(0.0, |sum, call| sum + call.cost_usd.unwrap_or(0.0));
        let cost_usd = self.engine.client(rubric).is_priced().then_some(spent);
        Ok(Grades::new(&grades, findings.len(), cost_usd))
    }
}

/// Keeps one job's calls under the daily caps, and remembers them.
struct CallRecorder<'a> {
    capped: CappedCalls<'a>,
    records: Mutex<Vec<CallRecord>>,
}

impl<'a> CallRecorder<'a> {
    fn new(daily_caps: &'a DailyCaps) -> Self {
        Self { capped: daily_caps.begin_job(), records: Mutex::default() }
    }

    fn records(&self) -> MutexGuard<'_, Vec<CallRecord>> {
        self.records.lock().expect("nothing panics under this lock")
    }
}

#[async_trait]
impl Supervisor for CallRecorder<'_> {
    async fn admit(&self, call: PlannedCall<'_>) -> Result<(), Delay> {
        self.capped.admit(call).await
    }

    async fn record(&self, event: RunEvent) {
        if let RunEvent::Call(record, origin) = event {
            self.capped.record(origin, &record);
            self.records().push(*record);
        }
    }
}
