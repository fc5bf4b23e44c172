//! Wake-ups, by which one process tells the workers that there is something to do.

use sqlx::postgres::{PgListener, PgPoolOptions};
use sqlx::{Connection as _, Executor};
use tokio::time::timeout;

use super::link::{CONNECT_TIMEOUT, within};
use super::{Connection, WORKER};
use crate::{Result, Store, StoreError};

impl Store {
    /// Starts to listen, on a connection of its own.
    pub async fn wakeups(&self) -> Result<Wakeups> {
        // The first connection only finds out which address is the primary's.
        let (raw, options) = self.pool.server().connect().await?;
        let listening = async {
            raw.close().await?;
            let own = PgPoolOptions::new().max_connections(1).connect_lazy_with(options.clone());
            let mut listener = PgListener::connect_with(&own).await?;
            listener.eager_reconnect(false);
            listener.listen("veriqueue").await.map(|()| listener)
        };
        Ok(Wakeups(within(CONNECT_TIMEOUT, listening).await?))
    }
}

/// Something that a worker need not wait for its next poll to see.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Wakeup {
    Jobs,
    Events,
}

/// Wake-ups are lost while the link is down, so whoever listens polls as well.
pub struct Wakeups(PgListener);

impl Wakeups {
    /// After an error, listen anew.
    pub async fn next(&mut self) -> Result<Wakeup> {
        loop {
            match timeout(WORKER.quiet, self.0.try_recv()).await {
                Ok(notice) => {
                    let notice = notice?.ok_or(StoreError::TimedOut)?;
                    let is_jobs = notice.payload() == "jobs";
                    return Ok(if is_jobs { Wakeup::Jobs } else { Wakeup::Events });
                }
                // Nothing has come for a while, so make sure that the link still works.
                Err(_) => {
                    within(WORKER.quiet, self.0.execute("SELECT")).await?;
                }
            }
        }
    }
}

/// Wakes the workers when the connection's transaction commits.
pub(crate) async fn wake(connection: &mut Connection, wakeup: Wakeup) -> Result<()> {
    let notify = match wakeup {
        Wakeup::Jobs => "NOTIFY veriqueue, 'jobs'",
        Wakeup::Events => "NOTIFY veriqueue, 'events'",
    };
    connection.execute(notify).await?;
    Ok(())
}
