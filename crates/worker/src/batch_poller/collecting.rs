//! Looks after one shipment: finds it if it was lost, cancels it if it is unwanted, and once it is
//! over stores its answers and deletes the provider's copies.

use veriqueue_pipeline::{BatchResult, BatchSearch};
use veriqueue_providers::batch_interface::{BatchError, BatchErrorKind, RemoteBatch, RemoteState};
use veriqueue_store::{Billed, Shipment, ShipmentAnswer};

use super::{BatchPoller, PollError};
use crate::retry::with_deadline;

const STORED_AT_ONCE: usize = 500;
const BYTES_AT_ONCE: usize = 4 << 20;
/// After this many polls in a row that do not find a shipment, it counts as lost.
const MOST_MISSES: i32 = 30;
/// The provider may still be creating a batch that its list does not show.
const MOST_SEARCHES: i32 = 10;

const NO_RESULT: &str =
    r#"{"error": {"message": "the provider's batch ended with no result for this request"}}"#;

impl BatchPoller<'_> {
    pub(super) async fn look_after(&self, mut shipment: Shipment) -> Result<(), PollError> {
        let Some(id) = self.id_of(&shipment).await? else { return Ok(()) };
        shipment.remote = Some(id.clone());
        match self.follow(&shipment, &id).await {
            // One 404 may be a gateway's, and sending the calls again would pay for them twice.
            Err(PollError::Provider(error)) if error.kind == BatchErrorKind::Missing => {
                if shipment.is_open
                    && with_deadline(self.store.count_miss(shipment.name)).await? < MOST_MISSES
                {
                    return Err(error.into());
                }
                let result = (!shipment.is_unwanted).then_some(NO_RESULT);
                self.undo(&shipment, result, Billed::Probably).await
            }
            followed => followed,
        }
    }

    async fn follow(&self, shipment: &Shipment, id: &str) -> Result<(), PollError> {
        let mut remote = self.batch_client.look(id).await?;
        let copies = std::mem::take(&mut remote.copies);
        let error = match &remote.state {
            RemoteState::Ended => self.collect(shipment, remote).await?,
            // Only its copies are left to delete.
            RemoteState::Failed(_) if !shipment.is_open => {
                with_deadline(self.store.track(shipment, false, self.poll)).await?;
                None
            }
            RemoteState::Failed(error) => {
                self.turned_down(shipment, error).await?;
                Some(error.clone().of_a_refused_batch())
            }
            state => {
                let is_validating = matches!(state, RemoteState::Validating);
                let next_look =
                    if is_validating || shipment.is_unwanted { self.soon() } else { self.poll };
                with_deadline(self.store.track(shipment, is_validating, next_look)).await?;
                if shipment.is_unwanted && !matches!(state, RemoteState::Cancelling) {
                    self.batch_client.cancel(id).await?;
                }
                return Ok(());
            }
        };
        self.batch_client.delete(&copies).await?;
        with_deadline(self.store.forget_shipment(shipment.name)).await?;
        error.map_or(Ok(()), |error| Err(error.into()))
    }

    /// The provider's id for the shipment. One that the provider turns out never to have got is undone.
    async fn id_of(&self, shipment: &Shipment) -> Result<Option<String>, PollError> {
        if shipment.remote.is_some() {
            return Ok(shipment.remote.clone());
        }
        if self.batch_client.uploads() && shipment.file.is_none() {
            // A batch is created only after its upload is recorded, so the provider has none.
            self.undo(shipment, None, Billed::No).await?;
            return Ok(None);
        }
        let others = with_deadline(self.store.accepted_shipments(self.judge)).await?;
        let size = shipment.size as u64;
        let searching = self.batch_client.search(shipment.name, size, shipment.created_at, &others);
        match searching.await? {
            BatchSearch::Found(id) => {
                let found = Shipment { remote: Some(id), ..shipment.clone() };
                let is_ours = with_deadline(self.store.track(&found, false, self.poll)).await?;
                return Ok(found.remote.filter(|_| is_ours));
            }
            BatchSearch::NotYetKnown => {}
            BatchSearch::Absent => {
                if with_deadline(self.store.count_miss(shipment.name)).await? >= MOST_SEARCHES {
                    let billed = if shipment.create_failed { Billed::No } else { Billed::Perhaps };
                    self.undo(shipment, None, billed).await?;
                }
            }
        }
        Ok(None)
    }

    /// Takes the calls back from a shipment that the provider does not have, and deletes the rest.
    async fn undo(
        &self,
        shipment: &Shipment,
        result: Option<&str>,
        billed: Billed,
    ) -> Result<(), PollError> {
        with_deadline(self.store.unpack(shipment.name, result, billed)).await?;
        self.batch_client.delete_upload(shipment.name, shipment.file.as_deref()).await?;
        Ok(with_deadline(self.store.forget_shipment(shipment.name)).await?)
    }

    /// Stores the results in groups. Gives the account's fault, if that made any of them fail.
    async fn store_answers(
        &self,
        shipment: &Shipment,
        remote: RemoteBatch,
    ) -> Result<Option<BatchError>, PollError> {
        let mut results = self.batch_client.results(shipment.name, remote);
        let mut outage = None;
        let mut answers = Vec::new();
        let mut bytes = 0;
        while let Some(item) = results.next().await? {
            if shipment.is_unwanted && item.status >= 300 {
                continue;
            } else if let Some(fault) = item.outage() {
                outage = Some(fault);
                continue;
            }
            let BatchResult { call, status, body, tokens, cost_usd } = item;
            bytes += body.len();
            answers.push(ShipmentAnswer { call, status, body, tokens, cost_usd });
            if answers.len() == STORED_AT_ONCE || bytes >= BYTES_AT_ONCE {
                with_deadline(self.store.store_answers(shipment.name, &answers)).await?;
                answers.clear();
                bytes = 0;
            }
        }
        with_deadline(self.store.store_answers(shipment.name, &answers)).await?;
        Ok(outage)
    }

    /// What failed in a batch that we cancelled, or for the account's fault, is sent again and counts
    /// against no job. Gives that fault, if there was one.
    async fn collect(
        &self,
        shipment: &Shipment,
        remote: RemoteBatch,
    ) -> Result<Option<BatchError>, PollError> {
        let billed = if remote.withholds_results { Billed::Perhaps } else { Billed::No };
        let mut outage = None;
        if shipment.is_open {
            outage = self.store_answers(shipment, remote).await?;
        }
        let is_blameless = shipment.is_unwanted || outage.is_some();
        let missing_result = if is_blameless { None } else { Some(NO_RESULT) };
        with_deadline(self.store.unpack(shipment.name, missing_result, billed)).await?;
        if outage.is_none() {
            with_deadline(self.store.made_room(self.judge)).await?;
        }
        if !is_blameless {
            with_deadline(self.store.note_batch_success(self.judge, shipment)).await?;
        }
        Ok(outage)
    }
}
