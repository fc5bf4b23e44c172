//! Drives the real binary against real servers. Each test has a database and a vhost of its own.

mod amqp;
mod fleet;
mod pgbouncer;
mod process;
mod proxy;
mod servers;

use std::time::Duration;

pub use amqp::{Amqp, INTERACTIVE, JOBS};
pub use fleet::Fleet;
pub use pgbouncer::PgBouncer;
pub use process::{Cli, Process};
pub use proxy::Proxy;
use serde_json::{Value, json};
pub use servers::{Servers, http};

/// Only a test that is failing waits this long.
pub const PATIENCE: Duration = Duration::from_secs(120);

pub const DATA: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/data");

/// Two sentences that cannot both hold.
pub const FAULTY: &str = "Returns are always free. A return label costs $6.";

/// Waits until `look` finds something, and returns it.
pub async fn until<T>(what: &str, mut look: impl AsyncFnMut() -> Option<T>) -> T {
    let looking = async {
        loop {
            match look().await {
                Some(found) => return found,
                None => tokio::time::sleep(Duration::from_millis(50)).await,
            }
        }
    };
    let found = tokio::time::timeout(PATIENCE, looking).await;
    found.unwrap_or_else(|_| panic!("gave up waiting until {what}"))
}

/// A job whose text is like no other's, so that the reply cache does not answer it.
pub fn job(id: impl std::fmt::Display) -> Value {
    json!({ "id": id.to_string(), "text": format!("Order {id} left on Monday. It came on Friday.") })
}

/// The jobs `PREFIX0`, `PREFIX1` and so on.
pub fn jobs(prefix: &str, count: usize) -> Vec<Value> {
    (0..count).map(|number| job(format!("{prefix}{number}"))).collect()
}

/// `base` with the fields of `more`.
pub fn with(mut base: Value, more: Value) -> Value {
    base.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    base
}
