//! Keeps a subscription to each queue alive, and starts a task for each message.

use std::sync::Arc;

use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use veriqueue_broker::{Broker, BrokerError, Link, Message, Queue};
use veriqueue_metrics::Metrics;

use crate::delivery::Deliveries;
use crate::memory::{Memory, message_bytes};
use crate::retry::Waits;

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

/// The broker counts what it sends ahead in messages, so that number must follow their size.
struct Window {
    prefetch: usize,
    widest: usize,
    waiting: Memory,
}

impl Intake {
    pub async fn take_from(self: Arc<Self>, queue: Queue) {
        let slots = &self.deliveries.slots;
        let widest = if queue == Queue::Interactive { slots.total } else { slots.concurrency };
        let mut window =
            Window { prefetch: widest, widest, waiting: Memory::new(self.waiting_bytes) };
        let mut waits = Waits::new();
        while let Err(error) = self.subscribe(queue, &mut window, &mut waits).await {
            self.mark_connected(queue, false);
            let task = format!("read {}", queue.name());
            if self.stop.run_until_cancelled(waits.after(&task, error)).await.is_none() {
                break;
            }
        }
    }

    /// Returns `Ok` when the worker is stopping.
    async fn subscribe(
        &self,
        queue: Queue,
        window: &mut Window,
        waits: &mut Waits,
    ) -> Result<(), BrokerError> {
        let Some(link) = self.stop.run_until_cancelled(self.connect(queue)).await.transpose()?
        else {
            return Ok(());
        };
        let until = |is_taken| {
            let mut intake_policy = self.deliveries.intake_policy.clone();
            async move {
                intake_policy
                    .wait_for(|intake_policy| intake_policy.takes(queue) == is_taken)
                    .await
                    .is_ok()
            }
        };
        while self.stop.run_until_cancelled(until(true)).await == Some(true) {
            let mut messages = link.consume(queue, window.prefetch).await?;
            *waits = Waits::new();
            self.mark_connected(queue, true);
            let surplus = tokio::select! {
                biased;
                () = self.stop.cancelled() => {
                    messages.finish().await;
                    break;
                }
                _ = until(false) => None,
                surplus = self.pass_on(queue, window, &mut messages) => surplus?,
            };
            messages.cancel().await?;
            if surplus.is_some() {
                drop(surplus);
                drop(self.stop.run_until_cancelled(window.waiting.take(usize::MAX)).await);
            }
        }
        link.close().await;
        Ok(())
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
        messages: &mut veriqueue_broker::Intake,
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
