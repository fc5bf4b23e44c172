//! Connections, migrations and wake-ups.

mod link;
mod pool;
mod schema;
mod scope;
mod wakeups;

use std::time::Duration;

use link::Server;
pub(crate) use pool::Connection;
use pool::{Pool, PoolSettings};
use scope::Scope;
pub(crate) use scope::like_patterns;
pub(crate) use wakeups::wake;
pub use wakeups::{Wakeup, Wakeups};

use crate::{Result, StoreError};

/// For a command. The time-out keeps a frozen process from holding its locks. A command may send
/// much over a slow link, so its link is doubted only after a long silence.
const COMMAND: PoolSettings = PoolSettings {
    connections: 10,
    session: "SET idle_in_transaction_session_timeout = '15s'; SET jit = off",
    quiet: Duration::from_secs(60),
    trusted_for: Duration::ZERO,
};

const SERVER: PoolSettings = PoolSettings { quiet: Duration::from_secs(6), ..COMMAND };

/// A worker's tables swing from empty to millions of rows faster than their statistics do, and a
/// plan made while one was empty would scan it whole for every group of jobs.
const WORKER: PoolSettings = PoolSettings {
    connections: 8,
    session: "SET idle_in_transaction_session_timeout = '5s'; SET jit = off;
        SET enable_seqscan = off; SET enable_bitmapscan = off; SET plan_cache_mode = force_generic_plan",
    trusted_for: Duration::from_secs(1),
    ..SERVER
};

/// A pool of connections to the database. Clones share it.
#[derive(Debug, Clone)]
pub struct Store {
    pub(crate) pool: Pool,
}

impl Store {
    /// Connects, or says at once why it cannot.
    pub async fn connect(url: &str) -> Result<Self> {
        Self::open(url, COMMAND).await
    }

    pub async fn connect_server(url: &str) -> Result<Self> {
        Self::open(url, SERVER).await
    }

    pub async fn connect_worker(url: &str) -> Result<Self> {
        Self::open(url, WORKER).await
    }

    async fn open(url: &str, settings: PoolSettings) -> Result<Self> {
        let pool = Pool::new(Server::parse(url)?, settings);
        pool.acquire().await?;
        Ok(Self { pool })
    }

    /// A store with one connection of its own, for what must never wait behind other work.
    pub fn apart(&self) -> Self {
        let settings = PoolSettings { connections: 1, ..self.pool.settings() };
        Self { pool: Pool::new(self.pool.server().clone(), settings) }
    }

    /// A store that has only the batches whose names match, where `*` stands for anything.
    pub fn confined_to(&self, patterns: &[String]) -> Self {
        let mut pool = self.pool.clone();
        pool.scope = Some(Scope::new(patterns));
        Self { pool }
    }

    pub fn is_confined(&self) -> bool {
        self.pool.scope.is_some()
    }

    /// Refuses to add to a batch outside the scope, in the same words whether or not it exists.
    pub(crate) async fn permit<'a>(
        &self,
        batches: impl Iterator<Item = Option<&'a str>>,
    ) -> Result<()> {
        if !self.is_confined() {
            return Ok(());
        }
        let query = sqlx::query_scalar(
            "SELECT coalesce(batch, '') FROM unnest($1::text[]) AS batch
             WHERE (batch LIKE ANY (current_setting('veriqueue.scope')::text[])) IS NOT TRUE LIMIT 1",
        );
        let query = query.bind(Vec::from_iter(batches));
        let outside: Option<String> = query.fetch_optional(&self.pool).await?;
        match outside {
            Some(batch) => Err(StoreError::OutOfScope(batch)),
            None => Ok(()),
        }
    }

    /// Refuses a pooler in transaction mode. Wake-ups, prepared statements and the lock on
    /// migrations all need a session of their own.
    pub async fn ensure_own_sessions(&self) -> Result<()> {
        if self.pool.server().shares_sessions().await? {
            return Err(StoreError::SharedSessions);
        }
        Ok(())
    }

    /// Refuses a database in another encoding, which would turn down some reports after their calls
    /// were paid for.
    pub async fn ensure_unicode(&self) -> Result<()> {
        let encoding: String =
            sqlx::query_scalar("SHOW server_encoding").fetch_one(&self.pool).await?;
        if matches!(encoding.as_str(), "UTF8" | "SQL_ASCII") {
            return Ok(());
        }
        Err(StoreError::Misconfigured(format!(
            "the database's encoding is {encoding}, which cannot hold every text; use one that \
             was made with `createdb --encoding UTF8 --template template0`"
        )))
    }

    /// The server's version, which proves that it answers.
    pub async fn ping(&self) -> Result<String> {
        Ok(sqlx::query_scalar("SHOW server_version").fetch_one(&self.pool).await?)
    }
}
