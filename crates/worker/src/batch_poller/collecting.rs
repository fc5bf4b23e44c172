//! Looks after one shipment: finds it if it was lost, cancels it if it is unwanted, and once it is
//! over stores its answers and deletes the provider's copies.

use veriqueue_judge::{BatchError, BatchErrorKind, Item, Remote, RemoteState, Search};
use veriqueue_store::{Answer, Billed, Shipment};

use super::{BatchPoller, Setback};
use crate::retry::once;

const STORED_AT_ONCE: usize = 500;
const BYTES_AT_ONCE: usize = 4 << 20;
const MOST_MISSES: i32 = 30;
/// The provider may still be creating a batch that its list does not show.
const MOST_SEARCHES: i32 = 10;

const NO_RESULT: &str =
    r#"{"error": {"message": "the provider's batch ended with no result for this request"}}"#;

impl BatchPoller<'_> {
    pub(super) async fn attend(&self, mut shipment: Shipment) -> Result<(), Setback> {
        let Some(id) = self.id_of(&shipment).await? else { return Ok(()) };
        shipment.remote = Some(id.clone());
        match self.follow(&shipment, &id).await {
            // One 404 may be a gateway's, and sending the calls again would pay for them twice.
            Err(Setback::Provider(error)) if error.kind == BatchErrorKind::Missing => {
                if shipment.is_open
                    && once(self.store.count_miss(shipment.name)).await? < MOST_MISSES
                {
                    return Err(error.into());
                }
                let result = (!shipment.is_unwanted).then_some(NO_RESULT);
                self.undo(&shipment, result, Billed::Probably).await
            }
            followed => followed,
        }
    }

    async fn follow(&self, shipment: &Shipment, id: &str) -> Result<(), Setback> {
        let mut remote = self.batch_client.look(id).await?;
        let copies = std::mem::take(&mut remote.copies);
        let error = match &remote.state {
            RemoteState::Ended => self.collect(shipment, remote).await?,
            // Only its copies are left to delete.
            RemoteState::Failed(_) if !shipment.is_open => {
                once(self.store.track(shipment, false, self.poll)).await.map(|_| None)?
            }
            RemoteState::Failed(error) => {
                self.turned_down(shipment, error).await?;
                Some(error.clone().of_a_refused_batch())
            }
            state => {
                let is_validating = matches!(state, RemoteState::Validating);
                let next_look =
                    if is_validating || shipment.is_unwanted { self.soon() } else { self.poll };
                once(self.store.track(shipment, is_validating, next_look)).await?;
                if shipment.is_unwanted && !matches!(state, RemoteState::Cancelling) {
                    self.batch_client.cancel(id).await?;
                }
                return Ok(());
            }
        };
        self.batch_client.delete(&copies).await?;
        once(self.store.forget_shipment(shipment.name)).await?;
        error.map_or(Ok(()), |error| Err(error.into()))
    }

    /// A shipment that the provider turns out never to have got is undone.
    async fn id_of(&self, shipment: &Shipment) -> Result<Option<String>, Setback> {
        if shipment.remote.is_some() {
            return Ok(shipment.remote.clone());
        }
        if self.batch_client.uploads() && shipment.file.is_none() {
            // It is created only after its upload is recorded.
            return self.undo(shipment, None, Billed::No).await.map(|()| None);
        }
        let others = once(self.store.accepted_shipments(self.judge)).await?;
        match self
            .batch_client
            .search(shipment.name, shipment.size as u64, shipment.created_at, &others)
            .await?
        {
            Search::Found(id) => {
                let found = Shipment { remote: Some(id), ..shipment.clone() };
                let is_ours = once(self.store.track(&found, false, self.poll)).await?;
                return Ok(found.remote.filter(|_| is_ours));
            }
            Search::NotYetKnown => {}
            Search::Absent => {
                if once(self.store.count_miss(shipment.name)).await? >= MOST_SEARCHES {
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
    ) -> Result<(), Setback> {
        once(self.store.unpack(shipment.name, result, billed)).await?;
        self.batch_client.delete_upload(shipment.name, shipment.file.as_deref()).await?;
        Ok(once(self.store.forget_shipment(shipment.name)).await?)
    }

    /// What failed in a batch that we cancelled, or for the account's fault, is sent again and counts
    /// against no job. Gives that fault, if there was one.
    async fn collect(
        &self,
        shipment: &Shipment,
        remote: Remote,
    ) -> Result<Option<BatchError>, Setback> {
        let billed = if remote.withholds_results { Billed::Perhaps } else { Billed::No };
        let mut results = self.batch_client.results(shipment.name, remote);
        let mut is_over = !shipment.is_open;
        let mut outage = None;
        while !is_over {
            let (mut answers, mut bytes) = (Vec::new(), 0);
            while !is_over && answers.len() < STORED_AT_ONCE && bytes < BYTES_AT_ONCE {
                match results.next().await? {
                    Some(item) if shipment.is_unwanted && item.status >= 300 => {}
                    Some(item) if item.outage().is_some() => outage = item.outage(),
                    Some(Item { call, status, body, tokens, cost_usd }) => {
                        bytes += body.len();
                        answers.push(Answer { call, status, body, tokens, cost_usd });
                    }
                    None => is_over = true,
                }
            }
            once(self.store.store_answers(shipment.name, &answers)).await?;
        }
        let is_blameless = shipment.is_unwanted || outage.is_some();
        once(self.store.unpack(shipment.name, (!is_blameless).then_some(NO_RESULT), billed))
            .await?;
        if outage.is_none() {
            once(self.store.made_room(self.judge)).await?;
        }
        if !is_blameless {
            once(self.store.note_batch_success(self.judge, shipment)).await?;
        }
        Ok(outage)
    }
}
