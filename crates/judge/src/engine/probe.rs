//! Finds out whether a judge can serve jobs.

use std::sync::Mutex;
use std::time::Duration;

use veriqueue_core::{Failure, Job, Reason};

use super::{Engine, unaudited};
use crate::call::{Caller, Stop};
use crate::pipeline::Pipeline;
use crate::{Outage, OutageKind, Profile, Unsupervised};

impl Engine {
    /// Runs one tiny real check, with no cache and no backoff.
    pub async fn probe(&self, judge: &str) -> Result<(), Outage> {
        let judge = self.judge(judge);
        judge.prepare().await?;
        let job = Job { text: "The shop opens at nine. It sells bread.".into(), ..Job::default() };
        let (profile, usage) = (Profile::default(), Mutex::default());
        let caller =
            Caller { retry_for: Duration::ZERO, ..unaudited(&judge, &Unsupervised, &usage) };
        let pipeline = Pipeline::new(&job, &judge, &profile, &self.prompts);
        match pipeline.check(&caller, &job.text).await.stop {
            Some(Stop::Outage(outage) | Stop::Unavailable(outage)) => Err(outage),
            Some(Stop::Dead(Failure {
                reason: Reason::InvalidReply | Reason::Refused,
                message,
            })) => Err(judge.outage(OutageKind::InvalidReplies, message)),
            Some(Stop::Dead(failure)) => {
                Err(judge.outage(OutageKind::Misconfigured, failure.message))
            }
            Some(Stop::TooLong { .. } | Stop::Halted) | None => Ok(()),
        }
    }
}
