//! The one outage policy: whether a run that went wrong is its job's fault or its judge's.
//!
//! A worker hands a job back while its judge is at fault. `check` and `eval` cannot wait, and stop.

use std::time::{Duration, Instant};

use veriqueue_model::{Job, Reason, Report};

use super::Engine;
use crate::outcome::{Choice, Outage, OutageKind, Outcome};
use crate::supervisor::Supervisor;

impl Engine {
    /// The judge's outage, if the job is not to blame for how its run came out. This may probe the
    /// judge, and pause it. `took` is how long the run took.
    pub async fn judges_fault(&self, outcome: &Outcome, took: Duration) -> Option<Outage> {
        match outcome {
            Outcome::Finished(report) => self.outage_behind_bad_replies(report, took).await,
            Outcome::Suspended(delay, _) => {
                let outage = delay.outage()?;
                let answers = self.client(&outage.judge).answers_probe().await;
                // A busy provider lets some calls through, so a good probe says nothing of these.
                let is_always_the_judges_fault = matches!(
                    outage.kind,
                    OutageKind::Throttled | OutageKind::NoBatches | OutageKind::DailyCap
                );
                (is_always_the_judges_fault || !answers).then(|| outage.clone())
            }
        }
    }

    async fn outage_behind_bad_replies(&self, report: &Report, took: Duration) -> Option<Outage> {
        let reason = report.error.as_ref()?.reason;
        if !matches!(reason, Reason::InvalidReply | Reason::JudgeRejected | Reason::Refused) {
            return None;
        }
        let client = self.client(report.judge.as_deref()?);
        client.outage_if_it_fails_everyone(reason, took).await
    }

    /// Runs a job for a command, which has no queue to hand it back to. A job that is at fault is
    /// dead at once. The error is the outage of a judge that nothing can stand in for. The run is
    /// suspended only if the supervisor halts it.
    pub async fn run_once(
        &self,
        job: &Job,
        choice: &Choice,
        supervisor: &dyn Supervisor,
    ) -> Result<Outcome, Outage> {
        let started = Instant::now();
        let outcome = self.run(job, choice, supervisor).await;
        if let Some(outage) = self.judges_fault(&outcome, started.elapsed()).await {
            // A fallback takes the jobs that follow this one.
            let is_over = matches!(outcome, Outcome::Finished(_));
            let has_fallback =
                self.terms(job, choice).is_ok_and(|terms| terms.can_do_without(&outage.judge));
            if !(is_over && has_fallback) {
                return Err(outage);
            }
        }
        Ok(match outcome {
            Outcome::Suspended(delay, progress) => match delay.outage() {
                Some(outage) => Outcome::Finished(outage.give_up(*progress).into()),
                None => Outcome::Suspended(delay, progress),
            },
            finished => finished,
        })
    }
}
