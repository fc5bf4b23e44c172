//! Connections, migrations and wake-ups.

use std::time::Duration;

use sqlx::migrate::MigrateError;
use sqlx::postgres::{PgConnectOptions, PgListener, PgPoolOptions};
use sqlx::{ConnectOptions, Connection, Executor, PgConnection, PgPool};

use crate::{Result, StoreError};

/// A frozen process must not hold its locks for long.
const SESSION: &str = "SET idle_in_transaction_session_timeout = '15s'; SET jit = off";

/// A worker's tables swing from empty to millions of rows faster than their statistics do, and a
/// plan made while one was empty would scan it whole for every group of jobs.
const WORKER_SESSION: &str = "SET idle_in_transaction_session_timeout = '5s'; SET jit = off;
    SET enable_seqscan = off; SET enable_bitmapscan = off; SET plan_cache_mode = force_generic_plan";

/// A pool of connections to the database. Clones share it.
#[derive(Debug, Clone)]
pub struct Store {
    pub(crate) pool: PgPool,
}

impl Store {
    /// Connects, or says at once why it cannot.
    pub async fn connect(url: &str) -> Result<Self> {
        Self::open(url, SESSION, PgPoolOptions::new()).await
    }

    /// Connects for a worker, which retries what fails and so needs no test of each connection.
    pub async fn connect_worker(url: &str) -> Result<Self> {
        Self::open(url, WORKER_SESSION, PgPoolOptions::new().test_before_acquire(false)).await
    }

    async fn open(url: &str, session: &'static str, pool: PgPoolOptions) -> Result<Self> {
        // The parser's own message could repeat a part of the password.
        let malformed = || {
            let form = "postgres://USER:PASSWORD@HOST:PORT/DATABASE";
            StoreError::Misconfigured(format!("DATABASE_URL must have the form {form}"))
        };
        if !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
            return Err(malformed());
        }
        let options: PgConnectOptions = url.parse().map_err(|_| malformed())?;
        let options = options.application_name("veriqueue").disable_statement_logging();
        // A pool would hide the cause behind its time-out.
        dedicated(&options).await?.close().await?;
        let pool = pool
            .acquire_timeout(Duration::from_secs(10))
            .after_connect(move |connection, _| {
                Box::pin(async move { connection.execute(session).await.map(drop) })
            })
            .connect_lazy_with(options);
        Ok(Self { pool })
    }

    /// Creates or upgrades the tables. Any number of processes may do so at once.
    pub async fn migrate(&self) -> Result<()> {
        let mut migrator = sqlx::migrate!("./migrations");
        // During a rolling upgrade, an older worker may restart against newer tables.
        migrator.set_ignore_missing(true);
        // A failed migration keeps its lock until the connection closes.
        let mut connection = dedicated(&self.pool.connect_options()).await?;
        let migrated = migrator.run_direct(None, &mut connection, false).await;
        connection.close().await.ok();
        migrated.map_err(|error| match error {
            MigrateError::Execute(error) | MigrateError::ExecuteMigration(error, _) => error.into(),
            other => StoreError::Misconfigured(format!("the tables cannot be upgraded: {other}")),
        })
    }

    /// The server's version, which proves that it answers.
    pub async fn ping(&self) -> Result<String> {
        Ok(sqlx::query_scalar("SHOW server_version").fetch_one(&self.pool).await?)
    }

    pub async fn wakeups(&self) -> Result<Wakeups> {
        let mut listener = PgListener::connect_with(&self.pool).await?;
        listener.listen("veriqueue").await?;
        Ok(Wakeups(listener))
    }
}

async fn dedicated(options: &PgConnectOptions) -> Result<PgConnection> {
    let connecting = tokio::time::timeout(Duration::from_secs(10), options.connect());
    Ok(connecting.await.map_err(|elapsed| sqlx::Error::Io(elapsed.into()))??)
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
    pub async fn next(&mut self) -> Result<Wakeup> {
        let notice = self.0.recv().await?;
        Ok(if notice.payload() == "jobs" { Wakeup::Jobs } else { Wakeup::Events })
    }
}

/// Wakes the workers when the connection's transaction commits.
pub(crate) async fn wake(connection: &mut PgConnection, wakeup: Wakeup) -> Result<()> {
    let notify = match wakeup {
        Wakeup::Jobs => "NOTIFY veriqueue, 'jobs'",
        Wakeup::Events => "NOTIFY veriqueue, 'events'",
    };
    connection.execute(notify).await?;
    Ok(())
}
