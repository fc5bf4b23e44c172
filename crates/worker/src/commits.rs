//! Commits what the jobs did, and passes their events on.

use std::sync::Arc;

use veriqueue_core::verdict::Fate;
use veriqueue_core::{Failure, Reason};
use veriqueue_metrics::Metrics;
use veriqueue_store::{Store, StoreError, Write};

use crate::relay::{HEAD_START, Relay};
use crate::retry::{together, until_settled};

pub struct Commits {
    pub store: Store,
    pub metrics: Arc<Metrics>,
    pub relay: Arc<Relay>,
}

/// Says of each write whether it ended a job.
pub async fn write_group(service: Arc<Commits>, group: Vec<Write>) -> Vec<bool> {
    let writes: Vec<_> = group.iter().collect();
    let written =
        together("commit", &writes, |writes| service.store.commit(writes, HEAD_START)).await;
    let mut ended = Vec::with_capacity(group.len());
    for (write, written) in group.iter().zip(written) {
        ended.push(matches!(written, Ok(Some(_))));
        match (write, written) {
            (Write::End(ending), Ok(Some(event))) => {
                service.metrics.job_ended(&ending.report);
                service.relay.send(event);
            }
            (_, Err(refusal)) => give_up(&service, write, refusal).await,
            _ => {}
        }
    }
    ended
}

/// A job whose outcome cannot be stored must still end, and not as clean.
async fn give_up(service: &Commits, write: &Write, refusal: StoreError) {
    tracing::error!(job = write.job(), error = %refusal, "a write was refused");
    let failure = Failure::new(Reason::Poison, "the database refused what the job's run produced");
    let fate = Fate::Dead(failure);
    let ended = until_settled("end a job", || service.store.end_if_held(write, &fate)).await;
    if let Ok(Some(report)) = ended {
        service.metrics.job_ended(&report);
    }
}
