//! What people said of single findings, and all that they said as labelled rows.

use chrono::{DateTime, Utc};
use futures::{Stream, TryStreamExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sqlx::{FromRow, QueryBuilder, Row};
use veriqueue_model::{Decision, Finding, Job, JobKey, Report, State};

use super::deciding::LockedJob;
use crate::access::actions::audit;
use crate::columns::{job_in, label, parse_json};
use crate::{Decided, JobFilter, JobNo, Result, Store, StoreError};

/// Whether a person holds one finding to be right. It changes nothing in the report.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Mark {
    /// Its place in the report's `findings`, from 0.
    pub finding: usize,
    pub right: bool,
    pub actor: String,
    pub at: DateTime<Utc>,
}

/// A job that somebody decided, or whose findings somebody marked.
#[derive(Debug, Clone)]
pub struct LabelledJob {
    pub number: JobNo,
    pub job: Job,
    pub report: Report,
    pub decided: Option<Decided>,
    pub marks: Vec<Mark>,
}

/// The marks of a row of `reports`.
macro_rules! marks {
    () => {
        "(SELECT coalesce(json_agg(
              json_build_object('finding', finding, 'right', is_right, 'actor', actor, 'at', at) ORDER BY finding
          ), '[]')::text FROM marks WHERE job = reports.job AND event = reports.event)"
    };
}

impl Store {
    /// Marks a finding right or wrong, or with `None` takes its mark away.
    pub async fn mark(
        &self,
        key: &JobKey,
        finding: usize,
        right: Option<bool>,
        revision: Option<i32>,
        actor: &str,
    ) -> Result<Vec<Mark>> {
        let mut tx = self.pool.begin().await?;
        let locked = LockedJob::lock(&mut tx, key).await?;
        locked.expect_revision(revision)?;
        if finding >= locked.report.findings.len() {
            return Err(StoreError::NotFound(format!("such finding in {key}")));
        }
        let query = sqlx::query(match right {
            None => "DELETE FROM marks WHERE job = $1 AND finding = $2",
            Some(_) => {
                "INSERT INTO marks SELECT job, event, $2, $3, $4, now() FROM reports WHERE job = $1
                 ON CONFLICT (job, event, finding) DO UPDATE SET is_right = $3, actor = $4, at = now()"
            }
        });
        query
            .bind(locked.job)
            .bind(finding as i32)
            .bind(right)
            .bind(label(actor))
            .execute(&mut *tx)
            .await?;
        let word = match right {
            Some(true) => "right",
            Some(false) => "wrong",
            None => "unmarked",
        };
        let note = format!("finding {} is {word}", finding + 1);
        audit(&mut tx, actor, "mark", &key.batch, Some(locked.job), Some(&note)).await?;
        tx.commit().await?;
        // The next statement needs a connection, and this one may be the last in the pool.
        drop(tx);
        self.marks(locked.job).await
    }

    pub async fn marks(&self, job: JobNo) -> Result<Vec<Mark>> {
        let query =
            sqlx::query_scalar(concat!("SELECT ", marks!(), " FROM reports WHERE job = $1"));
        let marks: Option<String> = query.bind(job).fetch_optional(&self.pool).await?;
        parse_json(marks.as_deref().unwrap_or("[]"))
    }

    /// The filter's valid, unerased jobs that people decided or marked, after the number given.
    pub fn labelled<'a>(
        &'a self,
        filter: &JobFilter,
        after: JobNo,
    ) -> impl Stream<Item = Result<LabelledJob>> + use<'a> {
        let mut query = QueryBuilder::new(concat!(
            "SELECT job, body, report::text, ",
            marks!(),
            ", decision, actor, note, at
             FROM reports JOIN jobs USING (job) LEFT JOIN decisions USING (job, revision)
             WHERE job IN (SELECT job FROM decisions UNION SELECT job FROM marks) AND valid AND job > "
        ));
        query.push_bind(after);
        filter.narrow(&mut query);
        query.push(" ORDER BY job");
        self.stream_rows(query).try_filter_map(async |row| {
            let Some(job) = job_in(&row, 1) else { return Ok(None) };
            let report = parse_json(row.get(2))?;
            let marks = parse_json(row.get(3))?;
            let decision: Option<&str> = row.get(4);
            let decided = match decision {
                Some(_) => Some(Decided::from_row(&row)?),
                None => None,
            };
            Ok(Some(LabelledJob { number: row.get(0), job, report, decided, marks }))
        })
    }

    /// Each decided job as a row for `eval`, with its number, after the number given.
    pub fn labelled_rows<'a>(
        &'a self,
        filter: &JobFilter,
        after: JobNo,
    ) -> impl Stream<Item = Result<(JobNo, Value)>> + use<'a> {
        self.labelled(filter, after).try_filter_map(async |labelled| Ok(labelled.into_row()))
    }
}

impl LabelledJob {
    /// Each finding, with whether it is right: by its own mark, or else by the decision.
    pub fn judged_findings(&self) -> impl Iterator<Item = (&Finding, Option<bool>)> {
        let by_decision = self.decided.as_ref().map(|decided| decided.decision == Decision::Reject);
        self.report.findings.iter().enumerate().map(move |(index, finding)| {
            let mark = self.marks.iter().find(|mark| mark.finding == index);
            (finding, mark.map(|mark| mark.right).or(by_decision))
        })
    }

    fn into_row(self) -> Option<(JobNo, Value)> {
        let flagged = self.decided.as_ref()?.decision == Decision::Reject;
        let mut spans = Vec::new();
        for (finding, is_right) in self.judged_findings() {
            if is_right == Some(true) {
                spans.push(json!({ "start": finding.span.start, "end": finding.span.end }));
            }
        }
        let mut row = json!(self.job.timeless());
        row["expected"] = json!({ "flagged": flagged });
        // If the judge missed the fault, nobody has marked its place, so the row claims no spans.
        if flagged && self.report.state == State::Done && !spans.is_empty() {
            row["expected"]["spans"] = spans.into();
        }
        row["review"] = json!(self.decided);
        row["review"]["verdict"] = json!(self.report.verdict);
        if !self.marks.is_empty() {
            row["review"]["marks"] = json!(self.marks);
        }
        Some((self.number, row))
    }
}
