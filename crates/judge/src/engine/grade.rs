//! Has a second model grade a judge's findings.

use veriqueue_core::checks::Request;
use veriqueue_core::rubric::{Grade, Grading};
use veriqueue_core::{Failure, Finding, Job, Priority, Wording};

use super::Engine;
use crate::ask::{Ask, Stop};
use crate::ask_alone::ask_alone;
use crate::call::Caller;
use crate::outcome::Outage;
use crate::supervisor::Supervisor;
use crate::terms::DEFAULT_PROFILE;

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
        let prompt = self.settled.profiles[DEFAULT_PROFILE].prompts.get(Wording::RUBRIC.name);
        let (client, grading) = (self.client(judge), Grading { job, findings });
        let mut ask = Ask::new(&client, prompt.expect("it is built in"), None, grading.material());
        ask.text_sha256 = job.text_sha256();
        let caller = Caller::new(supervisor, Priority::Interactive);
        ask_alone(&caller, ask, |json| grading.read(json)).await.map_err(|stop| match stop {
            Stop::Outage(outage) | Stop::Paused(outage) => GradeError::Outage(outage),
            stop => GradeError::Failed(stop.into_failure()),
        })
    }
}
