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
const NODE_TIMEOUT: Duration = Duration::from_secs(5);

const CLOSE_TIMEOUT: Duration = Duration::from_secs(2);

/// AMQP's code for a connection that is closed in good order.
const REPLY_SUCCESS: u16 = 200;

/// Where the broker or its nodes are. It has no `Debug`, because it holds the password.
#[derive(Clone)]
pub struct Broker {
    nodes: Vec<AMQPUri>,
}

/// One connection. It does not reconnect: after an error, connect again.
pub struct Link {
    connection: Connection,
}

impl Broker {
    /// Takes one address, or several with commas between them.
    pub fn new(urls: &str) -> Result<Self> {
        let mut nodes = Vec::new();
        for url in addresses(urls) {
            nodes.push(parse_address(&url)?);
        }
        Ok(Self { nodes })
    }

    /// `purpose` names the connection in the broker's own lists.
    pub async fn connect(&self, purpose: &str) -> Result<Link> {
        let patience = if self.nodes.len() == 1 { PATIENCE } else { NODE_TIMEOUT };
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

fn parse_address(url: &str) -> Result<AMQPUri> {
    // The parser's own message repeats the password.
    let form = "it must have the form amqp://USER:PASSWORD@HOST:PORT/VHOST";
    let mut uri: AMQPUri = url.parse().map_err(|_| BrokerError::Misconfigured(form.into()))?;
    uri.query.heartbeat.get_or_insert(HEARTBEAT_SECONDS);
    if uri.vhost.is_empty() {
        uri.vhost = "/".into();
    }
    Ok(uri)
}

/// A password may hold a comma too, so only one before a scheme begins another address.
fn addresses(urls: &str) -> Vec<String> {
    let mut addresses: Vec<String> = Vec::new();
    for part in urls.split(',') {
        let trimmed = part.trim_start();
        let has_scheme = trimmed.starts_with("amqp://") || trimmed.starts_with("amqps://");
        match addresses.last_mut() {
            Some(last) if !has_scheme => last.extend([",", part]),
            _ => addresses.push(trimmed.into()),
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

    /// How many of a queue's messages have not been delivered to a consumer yet.
    pub async fn depth(&self, queue: Queue) -> Result<u32> {
        depth(&self.channel().await?, queue).await
    }

    pub async fn close(self) {
        let closing = self.connection.close(REPLY_SUCCESS, "done".into());
        timeout(CLOSE_TIMEOUT, closing).await.ok();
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
