//! Taking messages from a queue.

use std::time::Duration;

use futures::StreamExt;
use futures::future::{try_join, try_join_all};
use futures::stream::{BoxStream, SelectAll};
use lapin::message::Delivery;
use lapin::options::{BasicConsumeOptions, BasicQosOptions};
use lapin::types::{AMQPValue, FieldTable, ShortString};
use lapin::{BasicProperties, Channel};
use tokio::time::timeout;
use veriqueue_model::event::valid_traceparent;

use crate::acks::{Acks, Receipt};
use crate::connect::PATIENCE;
use crate::publisher::{BATCH_END, JOB_BYTES, STORED_JOB};
use crate::{BrokerError, Link, Queue, Result};

/// A quorum queue gives one consumer no more than this, so a larger prefetch takes several.
const MOST_PER_CONSUMER: usize = 2000;

/// Longer than for anything else, since a whole prefetch may have to arrive first.
const CANCEL_TIMEOUT: Duration = PATIENCE.saturating_mul(4);

/// What a message carries.
pub enum Content {
    /// What a producer published.
    Body(Body),
    /// A job that the database has, and its size there.
    Stored { number: i64, bytes: usize },
    /// All of this batch's jobs were ahead of this message.
    BatchEnd(String),
}

/// A producer's message, not yet read as a job.
pub struct Body {
    pub bytes: Vec<u8>,
    pub is_gzip: bool,
    /// Celery names its task in this header.
    pub has_task_header: bool,
}

pub struct Message {
    pub content: Content,
    pub envelope: Envelope,
    pub receipt: Receipt,
}

/// What a message's properties say besides its content.
#[derive(Default)]
pub struct Envelope {
    pub traceparent: Option<String>,
    /// The queue on which the producer waits, unless that is one of the fleet's own.
    pub reply_to: Option<String>,
    pub correlation_id: Option<String>,
    pub redelivered: bool,
    pub death: Option<Death>,
}

/// The last time that the broker dead-lettered a message.
pub struct Death {
    /// The queue that it was in.
    pub queue: String,
    pub reason: String,
}

/// A subscription, which ends when dropped. Its receipts stay good until they are all settled.
pub struct Subscription {
    deliveries: SelectAll<BoxStream<'static, Result<Delivery>>>,
    acks: Acks,
    channel: Channel,
    consumers: Vec<ShortString>,
}

impl Link {
    /// Subscribes to a queue, to hold up to `prefetch` unacknowledged messages.
    pub async fn consume(&self, queue: Queue, prefetch: usize) -> Result<Subscription> {
        let channel = self.channel().await?;
        let consumers = prefetch.div_ceil(MOST_PER_CONSUMER);
        let mut deliveries = SelectAll::new();
        let mut tags = Vec::new();
        for index in 0..consumers {
            // The shares differ by at most one, and add up to the prefetch.
            let share = (prefetch + index) / consumers;
            let subscribing = async {
                channel.basic_qos(share as u16, BasicQosOptions::default()).await?;
                let options = BasicConsumeOptions::default();
                let arguments = FieldTable::default();
                channel.basic_consume(queue.name().into(), "".into(), options, arguments).await
            };
            let consumer = timeout(PATIENCE, subscribing).await??;
            tags.push(consumer.tag());
            // The broker cancels a consumer by ending its stream, with no error.
            let cancelled =
                BrokerError::Unavailable(format!("it stopped delivering {}", queue.name()));
            let stream = consumer.map(|delivery| Ok(delivery?));
            deliveries.push(stream.chain(futures::stream::iter([Err(cancelled)])).boxed());
        }
        Ok(Subscription {
            deliveries,
            acks: Acks::start(channel.clone(), prefetch),
            channel,
            consumers: tags,
        })
    }
}

impl Subscription {
    /// Takes no more, and waits until the broker has heard about every message that was taken.
    pub async fn finish(self) {
        drop(self.deliveries);
        self.acks.finish().await;
    }

    /// Takes no more, and hands back what is on its way without keeping any of it in memory.
    pub async fn cancel(self) -> Result<()> {
        let Self { deliveries, acks, channel, consumers } = self;
        let cancels =
            consumers.into_iter().map(|tag| channel.basic_cancel(tag, Default::default()));
        // The receipts are kept until the consumers are cancelled. A message that was handed back
        // sooner would only be delivered here again.
        let receipts = deliveries.filter_map(async |delivery| {
            let tag = delivery.ok()?.delivery_tag;
            Some(acks.receipt(tag))
        });
        let draining = async { Ok(receipts.collect::<Vec<_>>().await) };
        timeout(CANCEL_TIMEOUT, try_join(try_join_all(cancels), draining)).await??;
        Ok(())
    }

    /// The next message. After an error, subscribe again on a new link.
    pub async fn next(&mut self) -> Result<Message> {
        let ended = || BrokerError::Unavailable("the subscription has ended".into());
        let delivery = self.deliveries.next().await.ok_or_else(ended)??;
        let Delivery { delivery_tag, redelivered, properties, data, .. } = delivery;
        Ok(Message {
            content: content(&properties, data),
            envelope: envelope(&properties, redelivered),
            receipt: self.acks.receipt(delivery_tag),
        })
    }
}

fn content(properties: &BasicProperties, bytes: Vec<u8>) -> Content {
    if let Some(own) = own_content(properties, &bytes) {
        return own;
    }
    let encoding = properties.content_encoding().as_ref().map(|name| name.as_str().to_lowercase());
    Content::Body(Body {
        bytes,
        is_gzip: matches!(encoding.as_deref(), Some("gzip" | "x-gzip")),
        has_task_header: header(properties, "task").is_some(),
    })
}

/// `None` unless a worker published it.
fn own_content(properties: &BasicProperties, bytes: &[u8]) -> Option<Content> {
    let body = || str::from_utf8(bytes).ok();
    match properties.kind().as_ref()?.as_str() {
        STORED_JOB => {
            let size = header(properties, JOB_BYTES).and_then(AMQPValue::as_long_long_int);
            let bytes = size.and_then(|size| size.try_into().ok()).unwrap_or_default();
            Some(Content::Stored { number: body()?.parse().ok()?, bytes })
        }
        BATCH_END => Some(Content::BatchEnd(body()?.into())),
        _ => None,
    }
}

fn envelope(properties: &BasicProperties, redelivered: bool) -> Envelope {
    let traceparent = header(properties, "traceparent").and_then(text).and_then(valid_traceparent);
    let reply_to = properties.reply_to().as_ref().map(ToString::to_string);
    let correlation_id = properties.correlation_id().as_ref().map(ToString::to_string);
    // lapin reads a NUL in these, but cannot write one.
    let has_nul = reply_to.iter().chain(&correlation_id).any(|text| text.contains('\0'));
    Envelope {
        traceparent: traceparent.map(Into::into),
        reply_to: reply_to.filter(|name| !has_nul && is_producers_queue(name)),
        correlation_id,
        redelivered,
        death: last_death(properties),
    }
}

fn is_producers_queue(name: &str) -> bool {
    !name.is_empty() && Queue::ALL.iter().all(|own| own.name() != name)
}

/// Reads `x-death`, because the `x-first-death` headers may name a delay queue that the message
/// passed through earlier.
fn last_death(properties: &BasicProperties) -> Option<Death> {
    let deaths = header(properties, "x-death")?.as_array()?;
    let newest = deaths.as_slice().first()?.as_field_table()?.inner();
    Some(Death {
        queue: text(newest.get("queue")?)?.into(),
        reason: text(newest.get("reason")?)?.into(),
    })
}

fn header<'a>(properties: &'a BasicProperties, name: &str) -> Option<&'a AMQPValue> {
    properties.headers().as_ref()?.inner().get(name)
}

fn text(value: &AMQPValue) -> Option<&str> {
    match value {
        AMQPValue::LongString(text) => str::from_utf8(text.as_bytes()).ok(),
        AMQPValue::ByteArray(bytes) => str::from_utf8(bytes.as_slice()).ok(),
        _ => None,
    }
}
