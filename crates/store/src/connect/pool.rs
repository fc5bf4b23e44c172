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

use super::link::{CONNECTING, Link, Server, within};
use super::scope::{self, Scope};

const LONGEST_LIFE: Duration = Duration::from_secs(30 * 60);
const TEST_PATIENCE: Duration = Duration::from_secs(2);

/// How one kind of process uses the database.
#[derive(Clone, Copy)]
pub(super) struct PoolSettings {
    pub connections: usize,
    /// What is run on each new connection.
    pub session: &'static str,
    /// How long a statement may go without a word before its link is doubted.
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
    places: Arc<Semaphore>,
    idle: Mutex<Vec<Open>>,
}

struct Open {
    link: Link,
    is_confined: bool,
    opened: Instant,
    used: Instant,
}

/// Goes back to the pool when dropped, unless it is in a statement or a transaction.
pub(crate) struct Connection {
    open: Option<Open>,
    shared: Arc<Shared>,
    scope: Option<Scope>,
    in_statement: bool,
    in_transaction: bool,
    _place: OwnedSemaphorePermit,
}

impl Pool {
    pub(super) fn new(server: Server, settings: PoolSettings) -> Self {
        let (places, idle) = (Semaphore::new(settings.connections).into(), Mutex::default());
        Self { shared: Arc::new(Shared { server, settings, places, idle }), scope: None }
    }

    pub(super) fn server(&self) -> &Server {
        &self.shared.server
    }

    pub(super) fn settings(&self) -> PoolSettings {
        self.shared.settings
    }

    pub async fn acquire(&self) -> sqlx::Result<Box<Connection>> {
        let shared = self.shared.clone();
        let place = timeout(CONNECTING, shared.places.clone().acquire_owned()).await;
        let _place = place.ok().and_then(Result::ok).ok_or(sqlx::Error::PoolTimedOut)?;
        let open = Some(Box::pin(shared.open(self.scope.is_some())).await?);
        let scope = self.scope.clone();
        Ok(Box::new(Connection {
            open,
            shared,
            scope,
            in_statement: false,
            in_transaction: false,
            _place,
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
    fn idle(&self) -> MutexGuard<'_, Vec<Open>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn take_idle(&self, is_confined: bool) -> Option<Open> {
        let mut idle = self.idle();
        idle.retain(|open| open.opened.elapsed() < LONGEST_LIFE);
        let at = idle.iter().rposition(|open| open.is_confined == is_confined)?;
        Some(idle.remove(at))
    }

    async fn open(&self, is_confined: bool) -> sqlx::Result<Open> {
        if let Some(mut open) = self.take_idle(is_confined) {
            if open.used.elapsed() < self.settings.trusted_for
                || within(TEST_PATIENCE, open.link.raw.ping()).await.is_ok()
            {
                return Ok(open);
            }
            self.idle().clear();
        }
        let link = self.server.link(self.settings.session).await?;
        Ok(Open { link, is_confined, opened: Instant::now(), used: Instant::now() })
    }
}

impl Connection {
    pub async fn begin(&mut self) -> sqlx::Result<()> {
        self.in_transaction = true;
        let Some(scope) = &self.scope else { return self.control("BEGIN".into()).await.map(drop) };
        let entered = self.control(scope.begin()).await?;
        if !entered.is_some_and(|row| row.get(0)) {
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
                match shared.server.patiently(*backend, shared.settings.quiet, replies.try_next()).await {
                    Ok(Some(reply)) => yield reply,
                    Ok(None) => break,
                    Err(error) => {
                        *in_statement = spoils_the_link(&error);
                        if *in_statement {
                            // What befell this link has most likely befallen the others.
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
        if let Some(mut open) =
            self.open.take().filter(|_| !self.in_statement && !self.in_transaction)
        {
            open.link.raw.shrink_buffers();
            self.shared.idle().push(Open { used: Instant::now(), ..open });
        }
    }
}

/// Whether the link is broken, or leads to a server that is stopping or has become a standby.
fn spoils_the_link(error: &sqlx::Error) -> bool {
    let code = error.as_database_error().and_then(|error| error.code());
    code.is_none_or(|code| code == "25006" || code.starts_with("57P") || code.starts_with("08"))
}

type Replies<'e> = BoxStream<'e, sqlx::Result<Either<PgQueryResult, PgRow>>>;

/// Nothing in the store prepares or describes a statement by hand.
fn unsupported<'e, T>() -> BoxFuture<'e, sqlx::Result<T>> {
    async { Err(sqlx::Error::InvalidArgument("statements are prepared as they run".into())) }
        .boxed()
}

macro_rules! the_rest_of_executor {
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
    the_rest_of_executor!();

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
    the_rest_of_executor!();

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
