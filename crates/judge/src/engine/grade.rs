//! Has a second model grade a judge's findings.

use std::sync::Mutex;

use veriqueue_core::rubric::{Grade, Grading};
use veriqueue_core::{Failure, Finding, Job, Task};

use super::{Engine, unaudited};
use crate::call::{Caller, Stop};
use crate::{Outage, Supervisor};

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
    pub async fn grade(
        &self,
        judge: &str,
        job: &Job,
        findings: &[Finding],
        supervisor: &dyn Supervisor,
    ) -> Result<Vec<Grade>, GradeError> {
        if findings.is_empty() {
            return Ok(Vec::new());
        }
        let (judge, usage, text_sha256) = (self.judge(judge), Mutex::default(), job.text_sha256());
        let caller = Caller { text_sha256: &text_sha256, ..unaudited(&judge, supervisor, &usage) };
        let (prompt, cap) = (self.prompts.get(Task::Rubric), judge.window().output_cap());
        caller.ask(prompt, &Grading { job, findings }, cap).await.map_err(|stop| match stop {
            Stop::Outage(outage) => GradeError::Outage(outage),
            stop => GradeError::Failed(stop.into_failure()),
        })
    }
}
