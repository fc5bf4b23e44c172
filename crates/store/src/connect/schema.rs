//! The tables' version. A binary works only on the tables that its own migrations make.

use sqlx::migrate::{Migrate, MigrateError, Migrator};
use sqlx::{Connection as _, Executor, PgConnection, Postgres};

use super::link::{CONNECT_TIMEOUT, Link, within};
use crate::{Result, Store, StoreError};

static MIGRATOR: Migrator = sqlx::migrate!("./migrations");

/// PostgreSQL's code for a table that does not exist.
const NO_SUCH_TABLE: &str = "42P01";

#[derive(PartialEq)]
enum Schema {
    Absent,
    Older,
    Current,
}

impl Store {
    /// Creates or upgrades the tables. Any number of processes may do so at once.
    pub async fn migrate(&self) -> Result<()> {
        self.ensure_own_sessions().await?;
        // The lock on migrations is held until this connection closes.
        let server = self.pool.server();
        let Link { mut raw, backend } = server.link("").await?;
        let migrating = async { Ok(migrate(&mut raw).await) };
        let migrated = server.await_reply(backend, self.pool.settings().quiet, migrating).await?;
        within(CONNECT_TIMEOUT, raw.close()).await.ok();
        migrated
    }

    /// Refuses tables that are missing, or that are another version's.
    pub async fn ensure_current_tables(&self) -> Result<()> {
        match schema(&self.pool).await? {
            Schema::Current => Ok(()),
            Schema::Absent | Schema::Older => Err(StoreError::Unmigrated),
        }
    }
}

async fn migrate(connection: &mut PgConnection) -> Result<()> {
    // A worker of this version registers only after it has had this lock, and has migrated.
    // So while the tables are older, every live worker is older too.
    connection.lock().await?;
    if schema(&mut *connection).await? == Schema::Older {
        let query = sqlx::query_scalar("SELECT name FROM workers WHERE lease_until > now()");
        let alive: Vec<String> = query.fetch_all(&mut *connection).await?;
        if !alive.is_empty() {
            return Err(StoreError::OlderWorkers(alive.join(", ")));
        }
    }
    Ok(MIGRATOR.run_direct(None, connection, false).await?)
}

/// How the tables compare with this binary's. Tables that a newer binary made are an error.
async fn schema(executor: impl Executor<'_, Database = Postgres>) -> Result<Schema> {
    let query = sqlx::query_scalar("SELECT version FROM _sqlx_migrations");
    let applied: Vec<i64> = match query.fetch_all(executor).await {
        Err(sqlx::Error::Database(error)) if error.code().as_deref() == Some(NO_SUCH_TABLE) => {
            Vec::new()
        }
        applied => applied?,
    };
    if applied.iter().any(|version| !MIGRATOR.version_exists(*version)) {
        Err(StoreError::NewerTables)
    } else if applied.is_empty() {
        Ok(Schema::Absent)
    } else if applied.len() < MIGRATOR.iter().count() {
        Ok(Schema::Older)
    } else {
        Ok(Schema::Current)
    }
}

impl From<MigrateError> for StoreError {
    fn from(error: MigrateError) -> Self {
        match error {
            MigrateError::Execute(error) | MigrateError::ExecuteMigration(error, _) => error.into(),
            other => Self::Misconfigured(format!("the tables cannot be upgraded: {other}")),
        }
    }
}
