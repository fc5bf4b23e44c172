//! A producer and a consumer that know only what the docs say.

use futures::StreamExt;
use futures::future::try_join_all;
use lapin::options::{BasicConsumeOptions, BasicPublishOptions, QueueDeclareOptions};
use lapin::{BasicProperties, Channel, Confirmation, Connection, Consumer};
use serde_json::Value;

use super::PATIENCE;

pub const JOBS: &str = "veriqueue.jobs";
pub const INTERACTIVE: &str = "veriqueue.jobs.interactive";

pub struct Amqp {
    pub channel: Channel,
}

impl Amqp {
    pub async fn connect(url: &str) -> Self {
        Self::try_connect(url).await.unwrap()
    }

    pub async fn try_connect(url: &str) -> lapin::Result<Self> {
        let channel = Connection::connect(url, Default::default()).await?.create_channel().await?;
        channel.confirm_select(Default::default()).await?;
        Ok(Self { channel })
    }

    pub async fn publish(&self, queue: &str, jobs: &[Value]) {
        let bodies = jobs.iter().map(|job| job.to_string().into_bytes());
        self.try_publish(queue, bodies, BasicProperties::default()).await.unwrap();
    }

    pub async fn publish_bytes(&self, body: impl Into<Vec<u8>>, properties: BasicProperties) {
        self.try_publish(JOBS, [body.into()], properties).await.unwrap();
    }

    /// Publishes persistent, mandatory messages in order, and waits for their confirms.
    pub async fn try_publish(
        &self,
        queue: &str,
        bodies: impl IntoIterator<Item = Vec<u8>>,
        properties: BasicProperties,
    ) -> anyhow::Result<()> {
        let mandatory = BasicPublishOptions { mandatory: true, ..Default::default() };
        let mut confirms = Vec::new();
        for body in bodies {
            let properties = properties.clone().with_delivery_mode(2);
            let sent =
                self.channel.basic_publish("".into(), queue.into(), mandatory, &body, properties);
            confirms.push(sent.await?);
        }
        let confirms = try_join_all(confirms).await?;
        anyhow::ensure!(
            confirms.iter().all(|it| matches!(it, Confirmation::Ack(None))),
            "not accepted"
        );
        Ok(())
    }

    /// How many messages wait in a queue, and how many consumers it has.
    pub async fn queue(&self, name: &str) -> (u32, u32) {
        let passive = QueueDeclareOptions::default().passive();
        let queue =
            self.channel.queue_declare(name.into(), passive, Default::default()).await.unwrap();
        (queue.message_count(), queue.consumer_count())
    }

    pub async fn delete(&self, queue: &str) {
        self.channel.queue_delete(queue.into(), Default::default()).await.unwrap();
    }

    /// Hears the events from now on whose routing keys match.
    pub async fn subscribe(&self, pattern: &str) -> Subscription {
        let declaring = self.channel.queue_declare(
            "".into(),
            QueueDeclareOptions::exclusive(),
            Default::default(),
        );
        let queue = declaring.await.unwrap().name().to_string();
        self.bind(&queue, pattern).await;
        self.consume(&queue).await
    }

    pub async fn bind(&self, queue: &str, pattern: &str) {
        let exchange = "veriqueue.events".into();
        let options = Default::default();
        let arguments = Default::default();
        self.channel
            .queue_bind(queue.into(), exchange, pattern.into(), options, arguments)
            .await
            .unwrap();
    }

    pub async fn consume(&self, queue: &str) -> Subscription {
        let unacknowledged = BasicConsumeOptions { no_ack: true, ..Default::default() };
        let consuming =
            self.channel.basic_consume(queue.into(), "".into(), unacknowledged, Default::default());
        Subscription(consuming.await.unwrap())
    }
}

pub struct Subscription(Consumer);

impl Subscription {
    /// The next message's `correlation_id` and JSON body.
    pub async fn next_reply(&mut self) -> (String, Value) {
        let delivery = tokio::time::timeout(PATIENCE, self.0.next()).await;
        let delivery = delivery.expect("no reply came").unwrap().unwrap();
        let id = delivery.properties.correlation_id().clone().unwrap_or_default();
        (id.to_string(), serde_json::from_slice(&delivery.data).unwrap())
    }

    /// The next message's routing key and JSON body.
    pub async fn next(&mut self) -> (String, Value) {
        let delivery = tokio::time::timeout(PATIENCE, self.0.next()).await;
        let delivery = delivery.expect("no message came").unwrap().unwrap();
        assert_eq!(*delivery.properties.delivery_mode(), Some(2), "every message is persistent");
        (delivery.routing_key.to_string(), serde_json::from_slice(&delivery.data).unwrap())
    }
}
