//! Keeps a subscription to each queue alive, and starts a task for each message.

use std::sync::Arc;

use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use veriqueue_broker::{Broker, BrokerError, Link, Message, Queue, Subscription};
use veriqueue_metrics::Metrics;

use crate::delivery::Deliveries;
use crate::memory::{Memory, message_bytes};
use crate::retry::RetryDelays;

pub struct Intake {
    pub name: String,
    pub broker: Broker,
    pub deliveries: Arc<Deliveries>,
    pub jobs: TaskTracker,
    pub metrics: Arc<Metrics>,
    pub connected: watch::Sender<bool>,
    pub stop: CancellationToken,
    /// For each queue, the most that its messages take while they wait to be let in.
    pub waiting_bytes: usize,
}

/// How many messages the broker may send ahead. It counts messages, not bytes, so the number
/// shrinks when they are large and grows again when they are small.
struct Window {
    prefetch: usize,
    widest: usize,
    /// The room for messages that wait for a slot.
    waiting: Memory,
}

impl Intake {
    pub async fn take_from(self: Arc<Self>, queue: Queue) {
        let slots = &self.deliveries.slots;
        let widest = if queue == Queue::Interactive { slots.total } else { slots.concurrency };
        let mut window =
            Window { prefetch: widest, widest, waiting: Memory::new(self.waiting_bytes) };
        let mut delays = RetryDelays::new();
        while let Err(error) = self.subscribe(queue, &mut window, &mut delays).await {
            self.mark_connected(queue, false);
            let task = format!("read {}", queue.name());
            if self.stop.run_until_cancelled(delays.after(&task, error)).await.is_none() {
                break;
            }
        }
    }

    /// Returns `Ok` when the worker is stopping.
    async fn subscribe(
        &self,
        queue: Queue,
        window: &mut Window,
        delays: &mut RetryDelays,
    ) -> Result<(), BrokerError> {
        let Some(link) = self.stop.run_until_cancelled(self.connect(queue)).await else {
            return Ok(());
        };
        let link = link?;
        while self.stop.run_until_cancelled(self.until_policy(queue, true)).await == Some(true) {
            let mut messages = link.consume(queue, window.prefetch).await?;
            *delays = RetryDelays::new();
            self.mark_connected(queue, true);
            // A message that there was no room for.
            let surplus = tokio::select! {
                biased;
                () = self.stop.cancelled() => {
                    messages.finish().await;
                    break;
                }
                _ = self.until_policy(queue, false) => None,
                surplus = self.pass_on(queue, window, &mut messages) => surplus?,
            };
            messages.cancel().await?;
            if surplus.is_some() {
                // It goes back, and no more come until all that wait here have been let in.
                drop(surplus);
                drop(self.stop.run_until_cancelled(window.waiting.take(usize::MAX)).await);
            }
        }
        link.close().await;
        Ok(())
    }

    /// Waits until the policy takes from the queue, or until it no longer does. False if it never will.
    async fn until_policy(&self, queue: Queue, takes: bool) -> bool {
        let mut policy = self.deliveries.intake_policy.clone();
        policy.wait_for(|policy| policy.takes(queue) == takes).await.is_ok()
    }

    async fn connect(&self, queue: Queue) -> Result<Link, BrokerError> {
        let link = self.broker.connect(&format!("{} from {}", self.name, queue.name())).await?;
        link.declare().await?;
        Ok(link)
    }

    /// Returns when the window has changed, with the message that did not fit if it has shrunk.
    async fn pass_on(
        &self,
        queue: Queue,
        window: &mut Window,
        messages: &mut Subscription,
    ) -> Result<Option<Message>, BrokerError> {
        loop {
            let mut largest = 0;
            for _ in 0..8 * window.prefetch {
                let message = messages.next().await?;
                let bytes = message_bytes(&message.content);
                largest = largest.max(bytes);
                let Some(place) = window.waiting.try_take(bytes) else {
                    window.prefetch = window.waiting.holds(largest).min(window.prefetch);
                    tracing::info!(
                        queue = queue.name(),
                        prefetch = window.prefetch,
                        "taking fewer messages at once, for their size"
                    );
                    return Ok(Some(message));
                };
                self.jobs.spawn(self.deliveries.clone().deliver(queue, message, place));
            }
            let fitting = window.waiting.holds(largest).min(window.widest);
            if fitting > window.prefetch && fitting >= window.widest.min(2 * window.prefetch) {
                window.prefetch = fitting;
                return Ok(None);
            }
        }
    }

    /// This queue is never left on purpose, so it stands for the link to the broker.
    fn mark_connected(&self, queue: Queue, connected: bool) {
        if queue == Queue::Returned {
            self.connected.send_replace(connected);
            self.metrics.set_ready(connected);
        }
    }
}
