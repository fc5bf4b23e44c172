//! Connections.

use std::time::Duration;

use lapin::options::QueueDeclareOptions;
use lapin::uri::AMQPUri;
use lapin::{Channel, Connection, ConnectionProperties, ConnectionStatus};
use rand::seq::SliceRandom;
use tokio::time::timeout;

use crate::{BrokerError, Queue, Result, property_filter, topology};

/// How long the broker may take over anything. Past it, the link counts as lost.
pub(crate) const PATIENCE: Duration = Duration::from_secs(30);

/// A silent link is given up after two of these.
const HEARTBEAT_SECONDS: u16 = 10;

/// How long one of several nodes gets to take a connection, before the next is tried.
const PATIENCE_WITH_A_NODE: Duration = Duration::from_secs(5);

/// Where the broker or its nodes are. It has no `Debug`, because it holds the password.
#[derive(Clone)]
pub struct Broker {
    nodes: Vec<AMQPUri>,
}

/// One connection. Nothing revives it: after an error, connect again.
pub struct Link {
    connection: Connection,
}

impl Broker {
    /// Takes one address, or several with commas between them.
    pub fn new(urls: &str) -> Result<Self> {
        let node = |url: String| {
            // The parser's own message repeats the password.
            let form = "it must have the form amqp://USER:PASSWORD@HOST:PORT/VHOST";
            let mut uri: AMQPUri =
                url.parse().map_err(|_| BrokerError::Misconfigured(form.into()))?;
            uri.query.heartbeat.get_or_insert(HEARTBEAT_SECONDS);
            if uri.vhost.is_empty() {
                uri.vhost = "/".into();
            }
            Ok(uri)
        };
        Ok(Self { nodes: addresses(urls).into_iter().map(node).collect::<Result<_>>()? })
    }

    /// `purpose` names the connection in the broker's own lists.
    pub async fn connect(&self, purpose: &str) -> Result<Link> {
        let patience = if self.nodes.len() == 1 { PATIENCE } else { PATIENCE_WITH_A_NODE };
        let mut nodes = self.nodes.clone();
        // So that the fleet spreads over the nodes.
        nodes.shuffle(&mut rand::rng());
        loop {
            let node = nodes.pop().expect("the last node's failure is returned");
            let name = format!("veriqueue {purpose}");
            let properties = ConnectionProperties::default().with_connection_name(name.into());
            let connecting =
                async { Ok(timeout(patience, property_filter::connect(node, properties)).await??) };
            match connecting.await {
                Err(BrokerError::Unavailable(_)) if !nodes.is_empty() => {}
                connected => return connected.map(|connection| Link { connection }),
            }
        }
    }
}

/// A password may hold a comma too, so only one before a scheme begins another address.
fn addresses(urls: &str) -> Vec<String> {
    let mut addresses: Vec<String> = Vec::new();
    for part in urls.split(',') {
        let is_next = ["amqp://", "amqps://"].iter().any(|it| part.trim_start().starts_with(it));
        match addresses.last_mut().filter(|_| !is_next) {
            Some(last) => last.extend([",", part]),
            None => addresses.push(part.trim_start().into()),
        }
    }
    addresses
}

impl Link {
    pub(crate) async fn channel(&self) -> Result<Channel> {
        Ok(timeout(PATIENCE, self.connection.create_channel()).await??)
    }

    pub(crate) fn status(&self) -> ConnectionStatus {
        self.connection.status().clone()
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

#[cfg(test)]
mod tests {
    #[test]
    fn a_comma_parts_addresses_unless_it_is_in_a_password() {
        let urls = "amqp://u:a,b@one/v, amqps://u:a,b@two:5671/v";
        assert_eq!(super::addresses(urls), ["amqp://u:a,b@one/v", "amqps://u:a,b@two:5671/v"]);
    }
}
