//! Has a second model grade a judge's findings.

use veriqueue_checks::rubric::{Grade, Grading};
use veriqueue_checks::{Request, Wording};
use veriqueue_model::{Failure, Finding, Job, Priority, Reason};

use super::Engine;
use crate::ask::{Ask, Stop};
use crate::call::Caller;
use crate::outcome::{Choice, Delay, Outage};
use crate::redaction::Redaction;
use crate::supervisor::Supervisor;

/// Why findings were not graded.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum GradeError {
    /// Other jobs may still be graded.
    #[error("{}", .0.message)]
    Failed(Failure),
    #[error(transparent)]
    Outage(Outage),
}

impl Engine {
    /// Has `judge` grade each of a job's findings. The grades are in the findings' order.
    /// The job's profile says what is redacted.
    pub async fn grade(
        &self,
        judge: &str,
        job: &Job,
        choice: &Choice,
        findings: &[Finding],
        supervisor: &dyn Supervisor,
    ) -> Result<Vec<Grade>, GradeError> {
        if findings.is_empty() {
            return Ok(Vec::new());
        }
        let terms = self.terms(job, choice).map_err(|missing| {
            GradeError::Failed(Failure::new(Reason::InvalidJob, missing.message))
        })?;
        let client = self.client(judge);
        let redaction = terms.redacts_for(&client).then(|| Redaction::new(job, &terms));
        let redacted_findings;
        let (prompt, grading) = match &redaction {
            None => (terms.prompt(Wording::RUBRIC.name), Grading { job, findings }),
            Some(redaction) => {
                redacted_findings =
                    redaction.job.findings(findings, &redaction.job.text(&job.text));
                let grading = Grading { job: &redaction.job.job, findings: &redacted_findings };
                (redaction.prompt(Wording::RUBRIC.name), grading)
            }
        };
        let mut ask = Ask::new(&client, prompt.expect("it is built in"), None, grading.material());
        ask.text_sha256 = job.text_sha256();
        let caller = Caller::new(supervisor, Priority::Interactive);
        caller.answer(ask, |json| grading.read(json)).await.map_err(|stop| match stop {
            Stop::Wait(Delay::Outage(outage) | Delay::Paused(outage)) => GradeError::Outage(outage),
            stop => GradeError::Failed(stop.into_failure()),
        })
    }
}
