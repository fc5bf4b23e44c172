//! Commits what the jobs did, and passes their events on.

use std::sync::Arc;

use veriqueue_core::{Failure, Reason};
use veriqueue_store::{StoreError, Write};

use crate::relay::HEAD_START;
use crate::retry::{persist, together};
use crate::worker::Core;

/// Says of each write whether it ended a job.
pub async fn write_group(core: Arc<Core>, group: Vec<Write>) -> Vec<bool> {
    let writes: Vec<_> = group.iter().collect();
    let written = together("commit", &writes, |writes| core.store.commit(writes, HEAD_START)).await;
    let mut ended = Vec::with_capacity(group.len());
    for (write, written) in group.iter().zip(written) {
        ended.push(matches!(written, Ok(Some(_))));
        match (write, written) {
            (Write::End(ending), Ok(Some(event))) => {
                core.metrics.job_ended(&ending.report);
                core.relay.send(event);
            }
            (_, Err(refusal)) => give_up(&core, write, refusal).await,
            _ => {}
        }
    }
    ended
}

/// A job whose outcome cannot be stored must still end, and not as clean.
async fn give_up(core: &Core, write: &Write, refusal: StoreError) {
    tracing::error!(job = write.job(), error = %refusal, "a write was refused");
    let failure = Failure::new(Reason::Poison, "the database refused what the job's run produced");
    if let Ok(Some(report)) =
        persist("end a job", || core.store.end_as_dead(write.job(), &failure)).await
    {
        core.metrics.job_ended(&report);
    }
}
