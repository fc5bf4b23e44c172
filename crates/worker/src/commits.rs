//! Commits what the jobs did, and passes their events on.

use std::sync::Arc;

use veriqueue_metrics::Metrics;
use veriqueue_model::verdict::Fate;
use veriqueue_model::{Failure, Reason};
use veriqueue_store::{Store, StoreError, Write};

use crate::relay::{HEAD_START, Relay};
use crate::retry::{as_group, with_retries};

pub struct Commits {
    pub store: Store,
    pub metrics: Arc<Metrics>,
    pub relay: Arc<Relay>,
}

impl Commits {
    /// Says of each write whether it ended a job.
    pub async fn write_group(self: Arc<Self>, group: Vec<Write>) -> Vec<bool> {
        let writes: Vec<_> = group.iter().collect();
        let results =
            as_group("commit", &writes, |writes| self.store.commit(writes, HEAD_START)).await;
        let mut ended = Vec::with_capacity(group.len());
        for (write, result) in group.iter().zip(results) {
            ended.push(matches!(result, Ok(Some(_))));
            match (write, result) {
                (Write::End(ending), Ok(Some(event))) => {
                    self.metrics.job_ended(&ending.report);
                    self.relay.send(event);
                }
                (_, Err(refusal)) => self.give_up(write, refusal).await,
                _ => {}
            }
        }
        ended
    }

    /// A job whose outcome cannot be stored must still end, and not as clean.
    async fn give_up(&self, write: &Write, refusal: StoreError) {
        tracing::error!(job = write.job(), error = %refusal, "a write was refused");
        let message = "the database refused what the job's run produced";
        let fate = Fate::Dead(Failure::new(Reason::Poison, message));
        let ended = with_retries("end a job", || self.store.end_if_held(write, &fate)).await;
        if let Ok(Some(report)) = ended {
            self.metrics.job_ended(&report);
        }
    }
}
