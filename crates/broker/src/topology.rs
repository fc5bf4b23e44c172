//! The queues and the exchange.

use lapin::options::{ExchangeDeclareOptions, QueueDeclareOptions};
use lapin::types::{AMQPValue, FieldTable};
use lapin::{Channel, ExchangeKind};
use veriqueue_model::Priority;

use crate::Result;

/// The topic exchange that events go to.
pub const EVENTS_EXCHANGE: &str = "veriqueue.events";

/// Each crash or pause counts as a delivery of every message that the worker held, so the limit is
/// high. It is the last guard against a message that crashes workers before they can claim its job.
const DELIVERY_LIMIT: i64 = 100;

/// Past this many notices of dead letters, the oldest are dropped. The database has every letter.
const MOST_NOTICES: i64 = 100_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Queue {
    /// Producers' bulk jobs.
    Jobs,
    /// Jobs that somebody waits for.
    Interactive,
    /// Stored bulk jobs. With a queue of their own, a submitted batch, a retry or a dead worker's
    /// job does not wait behind all that producers have published.
    Fed,
    /// What the broker itself dead-letters.
    Returned,
    /// A notice of each dead letter.
    Dead,
}

impl Queue {
    pub const ALL: [Self; 5] =
        [Self::Returned, Self::Dead, Self::Jobs, Self::Interactive, Self::Fed];

    pub fn name(self) -> &'static str {
        match self {
            Self::Jobs => "veriqueue.jobs",
            Self::Interactive => "veriqueue.jobs.interactive",
            Self::Fed => "veriqueue.jobs.fed",
            Self::Returned => "veriqueue.jobs.returned",
            Self::Dead => "veriqueue.dead",
        }
    }

    /// Where the message for a stored job goes.
    pub fn for_stored(priority: Priority) -> Self {
        match priority {
            Priority::Bulk => Self::Fed,
            Priority::Interactive => Self::Interactive,
        }
    }

    fn arguments(self) -> FieldTable {
        let text = |text: &str| AMQPValue::LongString(text.into());
        let mut arguments = FieldTable::default();
        let mut set = |name: &str, value| {
            arguments.insert(name.into(), value);
        };
        set("x-queue-type", text("quorum"));
        match self {
            Self::Jobs | Self::Interactive | Self::Fed => {
                set("x-delivery-limit", DELIVERY_LIMIT.into());
                set("x-dead-letter-exchange", text(""));
                set("x-dead-letter-routing-key", text(Self::Returned.name()));
                // Without both of these, the broker may lose what it dead-letters.
                set("x-dead-letter-strategy", text("at-least-once"));
                set("x-overflow", text("reject-publish"));
            }
            // RabbitMQ 4 drops a message after 20 deliveries, and 3 has no way to say "no limit".
            Self::Returned => set("x-delivery-limit", i64::from(i32::MAX).into()),
            Self::Dead => set("x-max-length", MOST_NOTICES.into()),
        }
        arguments
    }
}

pub(crate) async fn declare(channel: &Channel) -> Result<()> {
    let durable = ExchangeDeclareOptions { durable: true, ..Default::default() };
    let name = EVENTS_EXCHANGE.into();
    channel.exchange_declare(name, ExchangeKind::Topic, durable, FieldTable::default()).await?;
    for queue in Queue::ALL {
        let durable = QueueDeclareOptions::durable();
        channel.queue_declare(queue.name().into(), durable, queue.arguments()).await?;
    }
    Ok(())
}
