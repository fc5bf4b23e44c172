//! Publishing, persistently and with confirms.

use std::time::Duration;

use futures::future::try_join_all;
use lapin::{BasicProperties, Channel, Confirmation, ConnectionStatus, PublisherConfirm};
use tokio::sync::Mutex;
use tokio::time::{sleep, timeout};
use uuid::Uuid;
use veriqueue_model::Priority;

use crate::connect::{PATIENCE, depth};
use crate::{Broker, BrokerError, EVENTS_EXCHANGE, Link, Queue, Result};

/// The AMQP `type` of a message whose body is the number of a stored job. No text is in it, so
/// erasing a job leaves no copy in the broker.
pub(crate) const STORED_JOB: &str = "veriqueue.stored";

/// The AMQP `type` of a message whose body names a batch that has no jobs behind it in the queue.
pub(crate) const BATCH_END: &str = "veriqueue.batch-end";

/// The header that gives a stored job's size, so that a worker can make room before it claims it.
pub(crate) const JOB_BYTES: &str = "x-job-bytes";

pub enum Publication<'a> {
    Event { id: Uuid, routing_key: &'a str, body: &'a str },
    Callback { id: Uuid, queue: &'a str, correlation_id: Option<&'a str>, body: &'a str },
    DeadNotice { body: &'a str },
    StoredJob { number: i64, priority: Priority, bytes: u32 },
    BatchEnd { batch: &'a str },
}

/// Publishes on a connection of its own, because the broker stalls those that publish when it is
/// short of memory or disk. It connects when it needs to.
pub struct Publisher {
    broker: Broker,
    open: Mutex<Option<(Link, Channel)>>,
}

impl Publisher {
    pub fn new(broker: Broker) -> Self {
        Self { broker, open: Mutex::default() }
    }

    /// Says of each whether the broker confirmed it; a full queue may refuse one. After an error,
    /// any of them may have arrived.
    pub async fn publish(&self, publications: &[Publication<'_>]) -> Result<Vec<bool>> {
        let (channel, status) = self.channel().await?;
        let publishing = async {
            let confirms = try_join_all(publications.iter().map(|it| send(&channel, it))).await?;
            let mut confirmed = Vec::with_capacity(confirms.len());
            for confirm in confirms {
                confirmed.push(matches!(confirm.await?, Confirmation::Ack(None)));
            }
            Ok(confirmed)
        };
        // A blocked connection is kept, because a new one would only be blocked too.
        let blocked = async {
            while !status.blocked() {
                sleep(Duration::from_secs(1)).await;
            }
        };
        let publishing = async {
            tokio::select! {
                biased;
                published = publishing => published,
                () = blocked => Err(alarm()),
            }
        };
        match timeout(PATIENCE, publishing).await {
            Ok(published) => published,
            Err(elapsed) => {
                self.close().await;
                Err(elapsed.into())
            }
        }
    }

    /// How many messages wait in a queue that no consumer has yet.
    pub async fn depth(&self, queue: Queue) -> Result<u32> {
        depth(&self.channel().await?.0, queue).await
    }

    pub async fn close(&self) {
        if let Some((link, _)) = self.open.lock().await.take() {
            link.close().await;
        }
    }

    async fn channel(&self) -> Result<(Channel, ConnectionStatus)> {
        let mut open = self.open.lock().await;
        if let Some((link, channel)) =
            open.as_ref().filter(|(_, channel)| channel.status().connected())
        {
            let status = link.status();
            return if status.blocked() { Err(alarm()) } else { Ok((channel.clone(), status)) };
        }
        *open = None;
        let link = self.broker.connect("publisher").await?;
        link.declare().await?;
        let channel = link.channel().await?;
        timeout(PATIENCE, channel.confirm_select(Default::default())).await??;
        let status = link.status();
        *open = Some((link, channel.clone()));
        Ok((channel, status))
    }
}

fn alarm() -> BrokerError {
    BrokerError::Unavailable(
        "it has a memory or disk alarm, and blocks publishers until that clears".into(),
    )
}

/// Nothing is mandatory: an event may have no subscriber, and a job whose message is lost gets another.
async fn send(channel: &Channel, publication: &Publication<'_>) -> Result<PublisherConfirm> {
    let persistent = BasicProperties::default().with_delivery_mode(2);
    let of_event = |id: Uuid| {
        let properties =
            persistent.clone().with_content_type("application/cloudevents+json".into());
        properties.with_message_id(id.to_string().into())
    };
    let (exchange, routing_key, body, properties) = match *publication {
        Publication::Event { id, routing_key, body } => {
            (EVENTS_EXCHANGE, routing_key, body, of_event(id))
        }
        Publication::Callback { id, queue, correlation_id, body } => {
            let mut properties = of_event(id);
            if let Some(correlation_id) = correlation_id {
                properties = properties.with_correlation_id(correlation_id.into());
            }
            ("", queue, body, properties)
        }
        Publication::DeadNotice { body } => {
            ("", Queue::Dead.name(), body, persistent.with_content_type("application/json".into()))
        }
        Publication::BatchEnd { batch } => {
            ("", Queue::Jobs.name(), batch, persistent.with_type(BATCH_END.into()))
        }
        Publication::StoredJob { number, priority, bytes } => {
            let mut headers = lapin::types::FieldTable::default();
            headers.insert(JOB_BYTES.into(), i64::from(bytes).into());
            let queue = Queue::for_stored(priority).name();
            (
                "",
                queue,
                &*number.to_string(),
                persistent.with_type(STORED_JOB.into()).with_headers(headers),
            )
        }
    };
    let options = Default::default();
    let body = body.as_bytes();
    Ok(channel
        .basic_publish(exchange.into(), routing_key.into(), options, body, properties)
        .await?)
}
