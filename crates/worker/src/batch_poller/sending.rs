//! Sends a judge's unsent calls, as far as their budgets and the provider's queue allow.

use serde_json::json;
use veriqueue_providers::batch_interface::{BatchError, BatchErrorKind};
use veriqueue_store::{Billed, Shipment, UnsentCalls};

use super::{BatchPoller, PollError};
use crate::daily_caps::cap_of;
use crate::retry::{with_deadline, with_retries};

/// After an outage or a full queue, a large upload is not repeated at every poll.
pub const POLLS_TO_RECOVER: u32 = 10;

impl BatchPoller<'_> {
    pub(super) async fn send_unsent(&self) -> Result<(), PollError> {
        if self.client.is_at_daily_cap() && self.has_fallbacks {
            // Their runs ask again, and find the judge paused.
            with_deadline(self.store.withdraw_unsent(self.judge)).await?;
        }
        let mut has_sent = false;
        for unsent in with_deadline(self.store.unsent_calls(self.judge, self.poll)).await? {
            has_sent |= self.send(unsent).await?;
        }
        if !has_sent {
            with_deadline(self.store.keep_quiet(self.judge, self.soon())).await?;
        }
        Ok(())
    }

    /// Says whether anything went.
    async fn send(&self, unsent: UnsentCalls) -> Result<bool, PollError> {
        let packing = self.store.pack(&unsent, cap_of(self.client), self.poll);
        let (mut shipment, calls) = with_deadline(packing).await?;
        if calls.is_empty() {
            return Ok(false);
        }
        let creating = async {
            shipment.file = self.batch_client.upload(shipment.name, &calls).await?;
            let file = shipment.file.as_deref();
            let is_still_ours =
                with_deadline(self.store.track(&shipment, false, self.poll)).await?;
            if !is_still_ours {
                self.batch_client.delete_upload(shipment.name, file).await?;
                return Ok(None);
            }
            Ok(Some(self.batch_client.create(shipment.name, &calls, file).await?))
        };
        let (id, is_validating) = match creating.await {
            Ok(Some(created)) => created,
            Ok(None) => return Ok(false),
            Err(PollError::Provider(error)) => {
                return Err(self.not_created(&shipment, error).await?.into());
            }
            Err(error) => return Err(error),
        };
        shipment.remote = Some(id.clone());
        let next_look = if is_validating { self.soon() } else { self.poll };
        let recording = || self.store.track(&shipment, is_validating, next_look);
        let is_still_ours = with_retries("record a batch", recording).await?;
        if is_still_ours {
            tracing::info!(
                judge = self.judge,
                batch = unsent.batch,
                id,
                requests = shipment.size,
                "the provider has a batch"
            );
        } else {
            // This worker was taken for dead, and another has sent the calls again.
            self.batch_client.cancel(&id).await?;
        }
        Ok(true)
    }

    async fn not_created(
        &self,
        shipment: &Shipment,
        error: BatchError,
    ) -> Result<BatchError, PollError> {
        if error.kind == BatchErrorKind::Unsure {
            // The provider may have it all the same, so it is looked for before it is sent again.
            let shipment = Shipment { create_failed: !error.is_unanswered, ..shipment.clone() };
            with_deadline(self.store.track(&shipment, false, self.poll)).await?;
            with_deadline(self.store.keep_quiet(self.judge, self.poll)).await?;
        } else {
            self.turned_down(shipment, &error).await?;
            if shipment.file.is_some() {
                self.batch_client.delete_upload(shipment.name, shipment.file.as_deref()).await?;
            }
            with_deadline(self.store.forget_shipment(shipment.name)).await?;
        }
        Ok(error.of_a_refused_batch())
    }

    /// Only a rejection counts against the calls, since only that may be the fault of one of them.
    pub(super) async fn turned_down(
        &self,
        shipment: &Shipment,
        error: &BatchError,
    ) -> Result<(), PollError> {
        let failure =
            json!({"error": {"message": error.message, "cause": error.detail}}).to_string();
        let is_rejected = error.kind == BatchErrorKind::Rejected;
        let others = with_deadline(self.store.accepted_shipments(self.judge)).await?;
        // A queue that holds nothing else of ours will have no more room later.
        let is_too_large = error.kind == BatchErrorKind::Full
            && others.iter().all(|id| Some(id) == shipment.remote.as_ref());
        if is_rejected || is_too_large {
            with_deadline(self.store.halve_shipments(self.judge, shipment.bytes)).await?;
        }
        let polls = if is_rejected || is_too_large { 1 } else { POLLS_TO_RECOVER };
        with_deadline(self.store.keep_quiet(self.judge, self.poll * polls)).await?;
        let result = is_rejected.then_some(failure.as_str());
        Ok(with_deadline(self.store.unpack(shipment.name, result, Billed::No)).await?)
    }
}
