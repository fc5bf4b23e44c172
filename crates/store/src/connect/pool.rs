//! The pool through which every statement goes, so that each has a deadline and keeps to its scope.
//!
//! sqlx's own pool waits without end for a connection that comes back in mid-statement. This one
//! closes it.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use async_stream::try_stream;
use futures::future::BoxFuture;
use futures::stream::BoxStream;
use futures::{FutureExt, StreamExt, TryStreamExt};
use sqlx::postgres::{PgQueryResult, PgRow, PgStatement, PgTypeInfo};
use sqlx::{AssertSqlSafe, Connection as _, Either, Execute, Executor, Postgres, Row, SqlStr};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout};

use super::link::{CONNECT_TIMEOUT, Link, Server, within};
use super::scope::{self, Scope};

const LONGEST_LIFE: Duration = Duration::from_secs(30 * 60);
const PING_TIMEOUT: Duration = Duration::from_secs(2);

/// How one kind of process uses the database.
#[derive(Clone, Copy)]
pub(super) struct PoolSettings {
    pub connections: usize,
    /// What is run on each new connection.
    pub session: &'static str,
    /// How long a statement may go unanswered before the server is asked whether it is still at
    /// work.
    pub quiet: Duration,
    /// A connection that has been idle for longer is tested before it is used.
    pub trusted_for: Duration,
}

#[derive(Clone)]
pub(crate) struct Pool {
    shared: Arc<Shared>,
    pub(super) scope: Option<Scope>,
}

struct Shared {
    server: Server,
    settings: PoolSettings,
    permits: Arc<Semaphore>,
    idle: Mutex<Vec<PooledLink>>,
}

struct PooledLink {
    link: Link,
    /// A link that has had a scope keeps its temporary views, so only confined stores may use it.
    is_confined: bool,
    opened: Instant,
    used: Instant,
}

/// Goes back to the pool when dropped, unless it is in a statement or a transaction.
pub(crate) struct Connection {
    open: Option<PooledLink>,
    shared: Arc<Shared>,
    scope: Option<Scope>,
    /// It stays set after an error that leaves the link unusable.
    in_statement: bool,
    in_transaction: bool,
    _permit: OwnedSemaphorePermit,
}

impl Pool {
    pub(super) fn new(server: Server, settings: PoolSettings) -> Self {
        let permits = Arc::new(Semaphore::new(settings.connections));
        let idle = Mutex::default();
        Self { shared: Arc::new(Shared { server, settings, permits, idle }), scope: None }
    }

    pub(super) fn server(&self) -> &Server {
        &self.shared.server
    }

    pub(super) fn settings(&self) -> PoolSettings {
        self.shared.settings
    }

    pub async fn acquire(&self) -> sqlx::Result<Box<Connection>> {
        let shared = self.shared.clone();
        let waiting = timeout(CONNECT_TIMEOUT, shared.permits.clone().acquire_owned());
        let Ok(Ok(permit)) = waiting.await else { return Err(sqlx::Error::PoolTimedOut) };
        let open = Some(Box::pin(shared.reuse_or_connect(self.scope.is_some())).await?);
        let scope = self.scope.clone();
        Ok(Box::new(Connection {
            open,
            shared,
            scope,
            in_statement: false,
            in_transaction: false,
            _permit: permit,
        }))
    }

    /// A connection in a transaction, which is rolled back unless it is committed.
    pub async fn begin(&self) -> sqlx::Result<Box<Connection>> {
        let mut connection = self.acquire().await?;
        connection.begin().await?;
        Ok(connection)
    }
}

impl Shared {
    fn idle(&self) -> MutexGuard<'_, Vec<PooledLink>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn take_idle(&self, is_confined: bool) -> Option<PooledLink> {
        let mut idle = self.idle();
        idle.retain(|open| open.opened.elapsed() < LONGEST_LIFE);
        let at = idle.iter().rposition(|open| open.is_confined == is_confined)?;
        Some(idle.remove(at))
    }

    async fn reuse_or_connect(&self, is_confined: bool) -> sqlx::Result<PooledLink> {
        if let Some(mut open) = self.take_idle(is_confined) {
            if open.used.elapsed() < self.settings.trusted_for
                || within(PING_TIMEOUT, open.link.raw.ping()).await.is_ok()
            {
                return Ok(open);
            }
            self.idle().clear();
        }
        let link = self.server.link(self.settings.session).await?;
        Ok(PooledLink { link, is_confined, opened: Instant::now(), used: Instant::now() })
    }
}

impl Connection {
    pub async fn begin(&mut self) -> sqlx::Result<()> {
        self.in_transaction = true;
        let Some(scope) = &self.scope else {
            self.control("BEGIN".into()).await?;
            return Ok(());
        };
        let row = self.control(scope.begin()).await?;
        let has_views = row.is_some_and(|row| row.get(0));
        if !has_views {
            self.control(scope::views()).await?;
        }
        Ok(())
    }

    pub async fn commit(&mut self) -> sqlx::Result<()> {
        self.end("COMMIT").await
    }

    async fn end(&mut self, how: &str) -> sqlx::Result<()> {
        self.control(how.into()).await?;
        self.in_transaction = false;
        Ok(())
    }

    /// Runs statements that set up or end a transaction, and gives the last row.
    async fn control(&mut self, statements: String) -> sqlx::Result<Option<PgRow>> {
        let replies = self.send(AssertSqlSafe(statements));
        replies.try_fold(None, async |last, reply| Ok(reply.right().or(last))).await
    }

    fn send<'e, 'q: 'e>(&'e mut self, query: impl 'q + Execute<'q, Postgres>) -> Replies<'e> {
        let Connection { open, shared, in_statement, .. } = self;
        let Link { raw, backend } = &mut open.as_mut().expect("it is taken only when dropped").link;
        let mut replies = raw.fetch_many(query);
        Box::pin(try_stream! {
            *in_statement = true;
            loop {
                match shared.server.await_reply(*backend, shared.settings.quiet, replies.try_next()).await {
                    Ok(Some(reply)) => yield reply,
                    Ok(None) => break,
                    Err(error) => {
                        *in_statement = is_link_unusable(&error);
                        if *in_statement {
                            // The idle links are most likely broken too.
                            shared.idle().clear();
                        }
                        Err(error)?;
                    }
                }
            }
            *in_statement = false;
        })
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        if self.in_statement || self.in_transaction {
            return;
        }
        if let Some(mut open) = self.open.take() {
            open.link.raw.shrink_buffers();
            self.shared.idle().push(PooledLink { used: Instant::now(), ..open });
        }
    }
}

/// Whether the link is broken, or leads to a server that is stopping or has become a standby.
fn is_link_unusable(error: &sqlx::Error) -> bool {
    // PostgreSQL's error codes, or how they begin.
    const READ_ONLY_TRANSACTION: &str = "25006";
    const SERVER_STOPPING: &str = "57P";
    const CONNECTION_EXCEPTION: &str = "08";
    let code = error.as_database_error().and_then(|error| error.code());
    let Some(code) = code else { return true };
    code == READ_ONLY_TRANSACTION
        || code.starts_with(SERVER_STOPPING)
        || code.starts_with(CONNECTION_EXCEPTION)
}

type Replies<'e> = BoxStream<'e, sqlx::Result<Either<PgQueryResult, PgRow>>>;

/// Nothing in the store prepares or describes a statement by hand.
fn unsupported<'e, T>() -> BoxFuture<'e, sqlx::Result<T>> {
    async { Err(sqlx::Error::InvalidArgument("statements are prepared as they run".into())) }
        .boxed()
}

/// All of [`Executor`] but `fetch_many`, which is where a connection and the pool differ.
macro_rules! shared_executor_items {
    () => {
        type Database = Postgres;

        fn fetch_optional<'e, 'q: 'e, E>(
            self,
            query: E,
        ) -> BoxFuture<'e, sqlx::Result<Option<PgRow>>>
        where
            'c: 'e,
            E: 'q + Execute<'q, Postgres>,
        {
            self.fetch_all(query).map(|rows| Ok(rows?.into_iter().next())).boxed()
        }

        fn prepare_with<'e>(
            self,
            _: SqlStr,
            _: &'e [PgTypeInfo],
        ) -> BoxFuture<'e, sqlx::Result<PgStatement>>
        where
            'c: 'e,
        {
            unsupported()
        }

        fn describe<'e>(self, _: SqlStr) -> BoxFuture<'e, sqlx::Result<sqlx::Describe<Postgres>>>
        where
            'c: 'e,
        {
            unsupported()
        }
    };
}

impl<'c> Executor<'c> for &'c mut Connection {
    shared_executor_items!();

    fn fetch_many<'e, 'q: 'e, E>(self, query: E) -> Replies<'e>
    where
        'c: 'e,
        E: 'q + Execute<'q, Postgres>,
    {
        if self.scope.is_none() || self.in_transaction {
            return self.send(query);
        }
        // A scope lasts for one transaction, so a lone statement gets one of its own.
        Box::pin(try_stream! {
            self.begin().await?;
            let mut failure = None;
            for await reply in self.send(query) {
                match reply {
                    Ok(reply) => yield reply,
                    Err(error) => failure = Some(error),
                }
            }
            if let Some(error) = failure {
                if !self.in_statement {
                    self.end("ROLLBACK").await?;
                }
                Err(error)?;
            }
            self.commit().await?;
        })
    }
}

impl<'c> Executor<'c> for &'c Pool {
    shared_executor_items!();

    fn fetch_many<'e, 'q: 'e, E>(self, query: E) -> Replies<'e>
    where
        'c: 'e,
        E: 'q + Execute<'q, Postgres>,
    {
        Box::pin(try_stream! {
            let mut connection = self.acquire().await?;
            let mut replies = connection.fetch_many(query);
            while let Some(reply) = replies.next().await {
                yield reply?;
            }
        })
    }
}

impl fmt::Debug for Pool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pool").field("scope", &self.scope).finish_non_exhaustive()
    }
}

impl fmt::Debug for Connection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Connection").finish_non_exhaustive()
    }
}
