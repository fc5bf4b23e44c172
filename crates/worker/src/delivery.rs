//! One message, from delivery to acknowledgement: wait for capacity, claim, run, commit, ack.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Notify, OwnedSemaphorePermit, SemaphorePermit, watch};
use tokio::time::{sleep, timeout};
use tracing::{Instrument, debug_span, error_span};
use veriqueue_broker::{Content, Message, Queue, Receipt};
use veriqueue_input::Reader;
use veriqueue_model::{Failure, Priority};
use veriqueue_store::{Claim, Store, Write};

use crate::claims::{ClaimOutcome, ClaimRequest};
use crate::group::{ByPriority, Grouper};
use crate::intake_policy::IntakePolicy;
use crate::memory::{Memory, job_bytes};
use crate::message::Route;
use crate::retry::with_retries;
use crate::runs::Runner;
use crate::shutdown::Shutdown;
use crate::slots::{Room, Slots};

/// A message that is handed back at once would come round again at once.
const AFTER_A_REFUSAL: Duration = Duration::from_secs(2);

pub struct Deliveries {
    pub reader: Reader,
    pub store: Store,
    pub slots: Arc<Slots>,
    pub memory: ByPriority<Memory>,
    /// The broker closes a channel that holds a message for too long, so no wait may be longer.
    pub longest_hold: Duration,
    pub claims: ByPriority<Grouper<ClaimRequest, ClaimOutcome>>,
    pub runner: Runner,
    pub writes: Arc<ByPriority<Grouper<Write, bool>>>,
    pub intake_policy: watch::Receiver<IntakePolicy>,
    pub shutdown: Shutdown,
}

/// The share of the worker that one job takes.
struct Capacity<'a> {
    bytes: usize,
    memory: OwnedSemaphorePermit,
    slot: SemaphorePermit<'a>,
}

struct ClaimedJob<'a> {
    claim: Box<Claim>,
    /// Set if the broker gave up on the message, so that the job is to end without being run.
    failure: Option<Failure>,
    capacity: Capacity<'a>,
    /// `None` if the message was handed back while the claim was slow to come.
    receipt: Option<Receipt>,
}

impl Deliveries {
    /// `place_in_line` counts the message among those that wait for capacity.
    pub async fn deliver(
        self: Arc<Self>,
        queue: Queue,
        message: Message,
        place_in_line: OwnedSemaphorePermit,
    ) {
        // Boxed, so that thousands of running jobs do not each keep room for this step.
        let Some(job) = Box::pin(self.take_job(queue, message, place_in_line)).await else {
            return;
        };
        // At the error level, the span is on every line whatever the filter.
        let span = error_span!(
            "job",
            batch = job.claim.job.batch,
            id = job.claim.job.id,
            traceparent = job.claim.run.traceparent
        );
        self.finish(job).instrument(span).await;
    }

    /// `None` if there is nothing to run. A message whose receipt is dropped goes back to its queue.
    async fn take_job(
        &self,
        queue: Queue,
        message: Message,
        place_in_line: OwnedSemaphorePermit,
    ) -> Option<ClaimedJob<'_>> {
        let Message { content, envelope, receipt } = message;
        let route = Route::new(queue, envelope);
        let waiting = self.wait_for_capacity(&content, route.priority());
        let capacity = waiting.instrument(debug_span!("wait", queue = queue.name())).await?;
        drop(place_in_line);
        if !self.intake_policy.borrow().takes(queue) {
            return None;
        }

        let request = match content {
            Content::BatchEnd(batch) => {
                self.note_end_of_batch(&batch, receipt).await;
                return None;
            }
            Content::Stored { number, .. } => {
                ClaimRequest::Stored { number, bytes: capacity.bytes }
            }
            Content::Body(body) => ClaimRequest::Arrival(route.arrival(body, &self.reader).into()),
        };
        let mut receipt = Some(receipt);
        let claiming = self.claim(request, route.priority(), &mut receipt);
        match claiming.instrument(debug_span!("claim", queue = queue.name())).await {
            ClaimOutcome::New(claim) => {
                Some(ClaimedJob { claim, failure: route.failure(), capacity, receipt })
            }
            ClaimOutcome::Known(claim) => {
                Some(ClaimedJob { claim, failure: None, capacity, receipt })
            }
            ClaimOutcome::NothingToRun => {
                receipt?.ack();
                None
            }
            ClaimOutcome::Refused => {
                drop(capacity.slot);
                self.shutdown.stop.run_until_cancelled(sleep(AFTER_A_REFUSAL)).await;
                None
            }
        }
    }

    /// `None` if the worker is stopping, or the message may be held no longer.
    async fn wait_for_capacity(
        &self,
        content: &Content,
        priority: Priority,
    ) -> Option<Capacity<'_>> {
        let bytes = job_bytes(content, self.reader.limits.job_bytes);
        let waiting = timeout(self.longest_hold, async {
            let memory = self.memory.of(priority).take(bytes).await;
            let slot = self.slots.take(priority).await;
            Capacity { bytes, memory, slot }
        });
        self.shutdown.stop.run_until_cancelled(waiting).await?.ok()
    }

    async fn note_end_of_batch(&self, batch: &str, receipt: Receipt) {
        let noting = with_retries("seal a batch", || self.store.marker_arrived(batch));
        if Box::pin(timeout(self.longest_hold, noting)).await.is_ok() {
            receipt.ack();
        }
    }

    /// If the database is slow, the message is handed back in time. The request is still queued, and
    /// a job that it claims would be run by nobody else, so this goes on waiting for the outcome.
    async fn claim(
        &self,
        request: ClaimRequest,
        priority: Priority,
        receipt: &mut Option<Receipt>,
    ) -> ClaimOutcome {
        let mut claiming = pin!(self.claims.of(priority).ask(request));
        if let Ok(outcome) = timeout(self.longest_hold, &mut claiming).await {
            return outcome;
        }
        drop(receipt.take());
        claiming.await
    }

    /// Runs and commits the job, and acknowledges its message.
    async fn finish(&self, job: ClaimedJob<'_>) {
        let ClaimedJob { claim, failure, capacity, receipt } = job;
        let Capacity { slot, memory: _memory, .. } = capacity;
        let slot_released = Notify::new();
        let mut working = pin!(self.work_in_slot(&claim, failure, slot, &slot_released));
        // The database has the job by now, so the message of one that waits or is long can go early.
        let is_finished = tokio::select! {
            biased;
            () = &mut working => true,
            () = slot_released.notified() => false,
            () = sleep(self.longest_hold) => false,
        };
        if let Some(receipt) = receipt {
            receipt.ack();
        }
        if !is_finished {
            working.await;
        }
    }

    /// Gives up the slot early if the job has to wait for its judge or for money.
    async fn work_in_slot(
        &self,
        claim: &Claim,
        failure: Option<Failure>,
        slot: SemaphorePermit<'_>,
        slot_released: &Notify,
    ) {
        // A suspect keeps its room until the commit, or it would be blamed for the next one's crash.
        let making_room = self.shutdown.hand_back.run_until_cancelled(self.make_room(claim));
        let room = Box::pin(making_room).await;
        let must_wait = Notify::new();
        let mut working = pin!(self.run_and_commit(claim, failure, &must_wait));
        tokio::select! {
            biased;
            () = &mut working => return,
            () = must_wait.notified() => {}
        }
        drop(slot);
        drop(room);
        slot_released.notify_one();
        working.await;
    }

    /// Waits until the job may run, and notes in the database that a suspect does.
    async fn make_room(&self, claim: &Claim) -> Room<'_> {
        let room = self.slots.room_for(&claim.run).await;
        if claim.run.is_suspect() {
            let alone = self.slots.is_alone_in(&room);
            tracing::warn!(crashes = claim.run.crashes, alone, "running a suspect");
            with_retries("mark a suspect", || self.store.mark_suspect(&claim.run, alone))
                .await
                .ok();
        }
        room
    }

    async fn run_and_commit(&self, claim: &Claim, failure: Option<Failure>, must_wait: &Notify) {
        let write = self.runner.run(claim, failure, must_wait).instrument(debug_span!("run")).await;
        let ending = match &write {
            Write::End(ending) => Some((ending.report.verdict, ending.report.error.clone())),
            _ => None,
        };
        let committing = self.writes.of(claim.run.priority).ask(write);
        let has_ended = committing.instrument(debug_span!("commit")).await;
        match ending {
            None => tracing::debug!("handed back"),
            Some(_) if !has_ended => tracing::info!("the job was ended elsewhere, or taken over"),
            Some((verdict, None)) => tracing::info!(verdict = verdict.as_str(), "done"),
            Some((_, Some(Failure { reason, message }))) => {
                tracing::warn!(reason = reason.as_str(), error = message, "dead");
            }
        }
    }
}
