//! Connections.

use std::time::Duration;

use lapin::options::QueueDeclareOptions;
use lapin::uri::AMQPUri;
use lapin::{Channel, Connection, ConnectionProperties};
use tokio::time::timeout;

use crate::{BrokerError, Queue, Result, topology};

/// How long the broker may take over anything. Past it, the link counts as lost.
pub(crate) const PATIENCE: Duration = Duration::from_secs(30);

/// A silent link is given up after two of these.
const HEARTBEAT_SECONDS: u16 = 15;

/// Where the broker is. It has no `Debug`, because it holds the password.
#[derive(Clone)]
pub struct Broker {
    uri: AMQPUri,
}

/// One connection. Nothing revives it: after an error, connect again.
pub struct Link {
    connection: Connection,
}

impl Broker {
    pub fn new(url: &str) -> Result<Self> {
        // The parser's own message repeats the password.
        let form = "it must have the form amqp://USER:PASSWORD@HOST:PORT/VHOST";
        let mut uri: AMQPUri = url.parse().map_err(|_| BrokerError::Misconfigured(form.into()))?;
        uri.query.heartbeat.get_or_insert(HEARTBEAT_SECONDS);
        if uri.vhost.is_empty() {
            uri.vhost = "/".into();
        }
        Ok(Self { uri })
    }

    /// `purpose` names the connection in the broker's own lists.
    pub async fn connect(&self, purpose: &str) -> Result<Link> {
        let name = format!("veriqueue {purpose}");
        let properties = ConnectionProperties::default().with_connection_name(name.into());
        let connecting = Connection::connect_uri(self.uri.clone(), properties);
        Ok(Link { connection: timeout(PATIENCE, connecting).await?? })
    }
}

impl Link {
    pub(crate) async fn channel(&self) -> Result<Channel> {
        Ok(timeout(PATIENCE, self.connection.create_channel()).await??)
    }

    /// Creates the queues and the exchange, unless they are there.
    pub async fn declare(&self) -> Result<()> {
        timeout(PATIENCE, topology::declare(&self.channel().await?)).await?
    }

    /// How many messages wait in a queue that no consumer has yet.
    pub async fn depth(&self, queue: Queue) -> Result<u32> {
        depth(&self.channel().await?, queue).await
    }

    pub async fn close(self) {
        timeout(Duration::from_secs(2), self.connection.close(200, "done".into())).await.ok();
    }
}

pub(crate) async fn depth(channel: &Channel, queue: Queue) -> Result<u32> {
    let passive = QueueDeclareOptions::default().passive();
    let asking = channel.queue_declare(queue.name().into(), passive, Default::default());
    Ok(timeout(PATIENCE, asking).await??.message_count())
}
