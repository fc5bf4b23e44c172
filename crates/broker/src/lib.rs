//! RabbitMQ, which carries the work. Every queue and exchange name is in this crate, and it never
//! talks to the database.

mod acks;
mod connect;
mod error;
mod intake;
mod property_filter;
mod publisher;
mod topology;

pub use acks::Receipt;
pub use connect::{Broker, Link};
pub use error::{BrokerError, Result};
pub use intake::{Body, Content, Death, Envelope, Message, Subscription};
pub use publisher::{Publication, Publisher};
pub use topology::{EVENTS_EXCHANGE, Queue};
