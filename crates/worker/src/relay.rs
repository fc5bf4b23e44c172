//! Publishes events: this worker's own straight after their commit, and any that the outbox holds.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Notify, mpsc};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use veriqueue_broker::{Publication, Publisher};
use veriqueue_store::{Outgoing, Store};

use crate::error::ServerError;
use crate::retry::{RetryDelays, with_deadline};

/// How long an event is left to whoever is publishing it, before any relay may take it.
pub const HEAD_START: Duration = Duration::from_secs(10);

const MOST_AT_ONCE: usize = 1000;

pub struct Relay {
    store: Store,
    publisher: Arc<Publisher>,
    committed: mpsc::Sender<Outgoing>,
    pub wakeup: Notify,
}

impl Relay {
    pub fn new(store: Store, publisher: Arc<Publisher>) -> (Self, mpsc::Receiver<Outgoing>) {
        let (committed, receiver) = mpsc::channel(8 * MOST_AT_ONCE);
        (Self { store, publisher, committed, wakeup: Notify::new() }, receiver)
    }

    /// An event that does not fit is left in the outbox, and goes out from there.
    pub fn send(&self, event: Outgoing) {
        self.committed.try_send(event).ok();
    }
}

/// Publishes this worker's events, until `finished` is cancelled and none is left.
pub async fn relay_own(
    relay: Arc<Relay>,
    mut committed: mpsc::Receiver<Outgoing>,
    finished: CancellationToken,
) {
    let mut events = Vec::new();
    loop {
        tokio::select! {
            biased;
            _ = committed.recv_many(&mut events, MOST_AT_ONCE) => {}
            () = finished.cancelled() => return,
        }
        if let Err(error) = publish(&relay, &events).await {
            RetryDelays::new().after("publish events", error).await;
        }
        events.clear();
    }
}

/// Publishes the answers that producers wait for, and what commands, the server and failed relays
/// have left in the outbox.
pub async fn relay_outbox(relay: Arc<Relay>) {
    let mut delays = RetryDelays::new();
    loop {
        let answers = call_back(&relay).await;
        let events = publish_outbox(&relay).await;
        let most_taken = events.and_then(|events| Ok(events.max(answers?)));
        match most_taken {
            Err(error) => delays.after("relay events", error).await,
            // More are probably waiting.
            Ok(MOST_AT_ONCE) => {}
            Ok(_) => {
                delays = RetryDelays::new();
                timeout(Duration::from_secs(1), relay.wakeup.notified()).await.ok();
            }
        }
    }
}

/// Says how many events it took from the outbox.
async fn publish_outbox(relay: &Relay) -> Result<usize, ServerError> {
    let events = with_deadline(relay.store.take_outgoing(MOST_AT_ONCE as i64, HEAD_START)).await?;
    publish(relay, &events).await?;
    Ok(events.len())
}

/// Says how many answers it took. One whose queue is full is tried again later, and holds up no other.
async fn call_back(relay: &Relay) -> Result<usize, ServerError> {
    let callbacks =
        with_deadline(relay.store.take_callbacks(MOST_AT_ONCE as i64, HEAD_START)).await?;
    if callbacks.is_empty() {
        return Ok(0);
    }
    let mut settled = Vec::new();
    let mut published = Vec::new();
    let mut publications = Vec::new();
    for callback in &callbacks {
        // Its event was pruned, so there is nothing to send.
        let Some((id, body)) = &callback.event else {
            settled.push(callback.number);
            continue;
        };
        published.push(callback.number);
        publications.push(Publication::Callback {
            id: *id,
            queue: &callback.to.queue,
            correlation_id: callback.to.correlation_id.as_deref(),
            body,
        });
    }
    let confirms = relay.publisher.publish(&publications).await?;
    for (number, is_confirmed) in published.into_iter().zip(confirms) {
        if is_confirmed {
            settled.push(number);
        }
    }
    with_deadline(relay.store.confirm_callbacks(&settled)).await?;
    Ok(callbacks.len())
}

/// Sends the events that a bound queue refused: one at first, and more for as long as all are taken.
pub async fn resend_refused(relay: Arc<Relay>) {
    let mut at_once = 1;
    loop {
        let events =
            with_deadline(relay.store.take_refused(at_once, HEAD_START)).await.unwrap_or_default();
        if !events.is_empty() && publish(&relay, &events).await.ok() == Some(events.len()) {
            at_once = (2 * at_once).min(MOST_AT_ONCE as i64);
        } else {
            at_once = 1;
            sleep(Duration::from_secs(1)).await;
        }
    }
}

/// Says how many the broker took. The others are set aside.
async fn publish(relay: &Relay, events: &[Outgoing]) -> Result<usize, ServerError> {
    if events.is_empty() {
        return Ok(0);
    }
    let mut publications = Vec::with_capacity(events.len());
    for Outgoing { id, routing_key, body, notice, .. } in events {
        publications.push(Publication::Event { id: *id, routing_key, body });
        publications.extend(notice.as_deref().map(|body| Publication::DeadNotice { body }));
    }
    let mut confirms = relay.publisher.publish(&publications).await?.into_iter();
    let mut next_confirmed = || confirms.next() == Some(true);
    let mut confirmed = Vec::new();
    let mut refused = Vec::new();
    for outgoing in events {
        let event_taken = next_confirmed();
        let notice_taken = outgoing.notice.is_none() || next_confirmed();
        if event_taken && notice_taken {
            confirmed.push(outgoing.event);
        } else {
            refused.push(outgoing.event);
        }
    }
    with_deadline(relay.store.confirm_outgoing(&confirmed)).await?;
    if !refused.is_empty() {
        tracing::warn!(events = refused.len(), "a bound queue refused events; it may be full");
        with_deadline(relay.store.set_aside(&refused)).await?;
    }
    Ok(confirmed.len())
}
