//! One message, from delivery to acknowledgement: claim, run, commit, ack.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Notify, OwnedSemaphorePermit, SemaphorePermit, watch};
use tokio::time::{sleep, timeout};
use tracing::Instrument;
use veriqueue_broker::{Content, Message, Queue, Receipt};
use veriqueue_core::{Failure, Priority, Reason};
use veriqueue_input::{Reader, job_or_remains};
use veriqueue_store::{Arrival, Claim, ReplyTo, Run, Store, Write};

use crate::body::{explain_celery, unpack};
use crate::claims::{Claimed, Wanted};
use crate::group::{ByPriority, Grouper};
use crate::intake_policy::IntakePolicy;
use crate::memory::{Memory, job_bytes};
use crate::retry::until_settled;
use crate::runs::Runs;
use crate::shutdown::Shutdown;
use crate::slots::{Room, Slots};

const AFTER_A_REFUSAL: Duration = Duration::from_secs(2);

pub struct Deliveries {
    pub reader: Reader,
    pub store: Store,
    pub slots: Arc<Slots>,
    pub memory: ByPriority<Memory>,
    /// The broker closes a channel that holds a message for too long, so no wait may be longer.
    pub longest_hold: Duration,
    pub claims: ByPriority<Grouper<Wanted, Claimed>>,
    pub runs: Runs,
    pub writes: Arc<ByPriority<Grouper<Write, bool>>>,
    pub intake_policy: watch::Receiver<IntakePolicy>,
    pub shutdown: Shutdown,
}

impl Deliveries {
    pub async fn deliver(
        self: Arc<Self>,
        queue: Queue,
        message: Message,
        place: OwnedSemaphorePermit,
    ) {
        let Message { content, traceparent, reply_to, correlation_id, redelivered, death, receipt } =
            message;
        let death = death.filter(|_| queue == Queue::Returned);
        let origin = death.as_ref().map_or(queue.name(), |(origin, _)| origin);
        let priority = if origin == Queue::Interactive.name() {
            Priority::Interactive
        } else {
            Priority::Bulk
        };

        // Returning drops the receipt, which hands the message back.
        let entering = timeout(self.longest_hold, async {
            let bytes = job_bytes(&content, self.reader.limits.job_bytes);
            (bytes, self.memory.of(priority).take(bytes).await, self.slots.take(priority).await)
        });
        let entering = Box::pin(self.shutdown.stop.run_until_cancelled(entering));
        let Some(Ok((bytes, _memory, slot))) = entering.await else { return };
        drop(place);
        if !self.intake_policy.borrow().takes(queue) {
            return;
        }
        let wanted = match content {
            Content::Stored { number, .. } => Wanted::Stored { number, bytes },
            Content::BatchEnd(batch) => {
                let sealing = until_settled("seal a batch", || self.store.marker_arrived(&batch));
                if Box::pin(timeout(self.longest_hold, sealing)).await.is_ok() {
                    receipt.ack();
                }
                return;
            }
            Content::Body { bytes, is_gzip, is_celery_task } => {
                let (body, mut read) = unpack(bytes, is_gzip, &self.reader);
                if let Err(rejection) = &mut read {
                    explain_celery(rejection, &body, is_celery_task);
                }
                if let Some(job) = job_or_remains(&mut read) {
                    job.priority = priority;
                }
                let mut arrival = Arrival::new(body, read);
                (arrival.traceparent, arrival.repeated) = (traceparent, redelivered);
                arrival.place = Some(origin.into());
                arrival.reply_to = reply_to.map(|queue| ReplyTo { queue, correlation_id });
                Wanted::Arrival(Box::new(arrival))
            }
        };
        let mut receipt = Some(receipt);
        let claimed = {
            let mut claiming = Box::pin(self.claims.of(priority).ask(wanted));
            match timeout(self.longest_hold, &mut claiming).await {
                Ok(claimed) => claimed,
                // The claim may yet be made, and then it must be run.
                Err(_) => {
                    drop(receipt.take());
                    claiming.await
                }
            }
        };
        let (claim, doom) = match claimed {
            Claimed::Nothing => return receipt.into_iter().for_each(Receipt::ack),
            Claimed::Refused => {
                drop(slot);
                // Handed back at once, it would come round again at once.
                self.shutdown.stop.run_until_cancelled(sleep(AFTER_A_REFUSAL)).await;
                return;
            }
            Claimed::Known(claim) => (claim, None),
            Claimed::New(claim) => (claim, death.map(|(_, why)| given_up_by_broker(&why))),
        };
        self.see_through(&claim, doom, slot, receipt).await;
    }

    async fn see_through(
        &self,
        claim: &Claim,
        doom: Option<Failure>,
        slot: SemaphorePermit<'_>,
        mut receipt: Option<Receipt>,
    ) {
        // At the error level, the span is on every line whatever the filter.
        let (job, traceparent) = (&claim.job, claim.run.traceparent.as_deref());
        let span = tracing::error_span!("job", batch = job.batch, id = job.id, traceparent);
        let (stepped_aside, left_slot) = (Notify::new(), Notify::new());
        let working = async {
            // A suspect keeps its room until the commit, or it would be blamed for the next one's crash.
            let room =
                Box::pin(self.shutdown.hand_back.run_until_cancelled(self.room_for(claim))).await;
            let mut finishing = pin!(self.finish(claim, doom, &stepped_aside));
            tokio::select! {
                biased;
                () = &mut finishing => return,
                () = stepped_aside.notified() => drop((slot, room)),
            }
            left_slot.notify_one();
            finishing.await;
        };
        let (mut working, mut is_finished) = (pin!(working.instrument(span)), false);
        // The database has the job by now, so the message of one that waits or is long can go early.
        while !is_finished {
            tokio::select! {
                biased;
                () = &mut working => is_finished = true,
                () = left_slot.notified() => {}
                () = sleep(self.longest_hold), if receipt.is_some() => {}
            }
            receipt.take().into_iter().for_each(Receipt::ack);
        }
    }

    /// Waits until the job may run, and notes in the database that a suspect does.
    async fn room_for(&self, claim: &Claim) -> Room<'_> {
        let room = self.slots.room_for(&claim.run).await;
        if claim.run.crashes >= Run::CRASHES_TO_SUSPECT {
            let alone = self.slots.is_all(&room);
            tracing::warn!(crashes = claim.run.crashes, alone, "running a suspect");
            until_settled("mark a suspect", || self.store.mark_suspect(&claim.run, alone))
                .await
                .ok();
        }
        room
    }

    async fn finish(&self, claim: &Claim, doom: Option<Failure>, stepped_aside: &Notify) {
        let write = self.runs.run(claim, doom, stepped_aside).await;
        let ending = match &write {
            Write::End(ending) => Some((ending.report.verdict, ending.report.error.clone())),
            _ => None,
        };
        let ended = self.writes.of(claim.run.priority).ask(write).await;
        match ending {
            None => tracing::debug!("handed back"),
            Some(_) if !ended => tracing::info!("the job was ended elsewhere, or taken over"),
            Some((verdict, None)) => tracing::info!(verdict = verdict.as_str(), "done"),
            Some((_, Some(Failure { reason, message }))) => {
                tracing::warn!(reason = reason.as_str(), error = message, "dead");
            }
        }
    }
}

fn given_up_by_broker(why: &str) -> Failure {
    let reason = if why == "expired" { Reason::Expired } else { Reason::Poison };
    Failure::new(reason, format!("the broker dead-lettered the message ({why})"))
}
