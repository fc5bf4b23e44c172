//! Links to the server, and the deadline that tells a silent one from a slow statement.

use std::io;
use std::time::Duration;

use chrono::{DateTime, Utc};
use futures::FutureExt;
use futures::future::select_ok;
use sqlx::postgres::PgConnectOptions;
use sqlx::{ConnectOptions, Connection, Executor, PgConnection, Row};
use tokio::time::{sleep, timeout};

use crate::{Result, StoreError};

pub(super) const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// One address, or those of a primary and its standbys. It has no `Debug`: it holds the password.
#[derive(Clone)]
pub(super) struct Server(Vec<PgConnectOptions>);

/// A connection, and the server's process behind it.
pub(super) struct Link {
    pub raw: PgConnection,
    pub backend: Backend,
}

/// The server's process at the far end. After a failover, another may have its number.
#[derive(Clone, Copy, sqlx::FromRow)]
pub(super) struct Backend {
    pid: i32,
    backend_start: Option<DateTime<Utc>>,
}

impl Server {
    pub fn parse(url: &str) -> Result<Self> {
        // The parser's own message could repeat a part of the password.
        let malformed = || {
            let form = "postgres://USER:PASSWORD@HOST:PORT/DATABASE";
            StoreError::Misconfigured(format!("DATABASE_URL must have the form {form}"))
        };
        let rest = url.strip_prefix("postgres://").or(url.strip_prefix("postgresql://"));
        let rest = rest.ok_or_else(malformed)?;
        let (authority, tail) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
        let (login, hosts) = authority.split_at(authority.rfind('@').map_or(0, |at| at + 1));
        let (path, query) = tail.split_once('?').unwrap_or((tail, ""));
        let query = with_supported_tls_options(query);
        let options = |host| {
            let url = format!("postgres://{login}{host}{path}?{query}");
            let options: PgConnectOptions = url.parse().map_err(|_| malformed())?;
            // PgBouncer refuses a connection that sets `extra_float_digits`.
            let options = options.extra_float_digits(None).application_name("veriqueue");
            Ok(options.disable_statement_logging())
        };
        hosts.split(',').map(options).collect::<Result<_>>().map(Self)
    }

    /// Connects, and says to which address. Of several, it is the one that takes writes.
    pub async fn connect(&self) -> sqlx::Result<(PgConnection, &PgConnectOptions)> {
        let is_only = self.0.len() == 1;
        let tries = self.0.iter().map(|options| {
            let trying = async move {
                let mut raw = options.connect().await?;
                let is_standby = sqlx::query_scalar("SELECT pg_is_in_recovery()");
                if !is_only && is_standby.fetch_one(&mut raw).await? {
                    raw.close().await?;
                    return Err(io::Error::other("no address leads to a primary").into());
                }
                Ok((raw, options))
            };
            trying.boxed()
        });
        let (connected, _other_tries) = within(CONNECT_TIMEOUT, select_ok(tries)).await?;
        Ok(connected)
    }

    /// A new link, on which `session` has been run.
    pub async fn link(&self, session: &'static str) -> sqlx::Result<Link> {
        let (mut raw, _) = self.connect().await?;
        let preparing = async {
            raw.execute(session).await?;
            let own =
                "SELECT pid, backend_start FROM pg_stat_activity WHERE pid = pg_backend_pid()";
            sqlx::query_as(own).fetch_one(&mut raw).await
        };
        let backend = within(CONNECT_TIMEOUT, preparing).await?;
        Ok(Link { raw, backend })
    }

    /// Whether a pooler passes sessions around between transactions. Two links then either share a
    /// server process, or do not each keep theirs.
    pub async fn shares_sessions(&self) -> sqlx::Result<bool> {
        let mut links = [self.connect().await?.0, self.connect().await?.0];
        let asking = async {
            let mut pids = Vec::new();
            for link in [0, 0, 1, 1, 0] {
                let row = links[link].fetch_one("SELECT pg_backend_pid()").await?;
                pids.push(row.get::<i32, _>(0));
            }
            for link in links {
                link.close().await?;
            }
            let first = pids[0];
            let second = pids[2];
            Ok(first == second || pids != [first, first, second, second, first])
        };
        within(CONNECT_TIMEOUT, asking).await
    }

    /// Waits for a reply. After each `quiet` without one, the server is asked over a new link
    /// whether it is still at work, so that no statement is too long to finish.
    pub async fn await_reply<T>(
        &self,
        backend: Backend,
        quiet: Duration,
        reply: impl Future<Output = sqlx::Result<T>>,
    ) -> sqlx::Result<T> {
        let silence = async {
            sleep(quiet).await;
            while Box::pin(self.is_at_work(backend)).await.unwrap_or(false) {
                sleep(quiet).await;
            }
        };
        tokio::select! {
            biased;
            reply = reply => reply,
            () = silence => Err(io::Error::other("the connection went silent").into()),
        }
    }

    /// Whether the server's process is still running our statement. One that has only been waiting
    /// for us is ended, since it may hold locks.
    async fn is_at_work(&self, backend: Backend) -> sqlx::Result<bool> {
        let (mut raw, _) = self.connect().await?;
        let query = sqlx::query_scalar(
            "SELECT CASE WHEN wait_event_type = 'Client'
                          AND coalesce(state_change < now() - interval '2 seconds', true)
                         THEN pg_terminate_backend(pid) IS NULL ELSE true END
             FROM pg_stat_activity WHERE pid = $1 AND backend_start IS NOT DISTINCT FROM $2",
        );
        let asking = async {
            let query = query.bind(backend.pid).bind(backend.backend_start);
            let is_at_work = query.fetch_optional(&mut raw).await?;
            raw.close().await?;
            Ok(is_at_work.unwrap_or(false))
        };
        within(CONNECT_TIMEOUT, asking).await
    }
}

/// sqlx takes `sslrootcert=system` for a file's name, and ignores `channel_binding=require`. Whoever
/// sets either wants to be sure of the server, so both become a full check of its certificate.
fn with_supported_tls_options(query: &str) -> String {
    const UNSUPPORTED: [&str; 2] = ["sslrootcert=system", "channel_binding=require"];
    let mut parameters: Vec<_> = query.split('&').collect();
    if parameters.iter().any(|parameter| UNSUPPORTED.contains(parameter)) {
        parameters.retain(|parameter| !UNSUPPORTED.contains(parameter));
        parameters.push("sslmode=verify-full");
    }
    parameters.join("&")
}

/// A time-out that is reported as a broken link.
pub(super) async fn within<T>(
    limit: Duration,
    reply: impl Future<Output = sqlx::Result<T>>,
) -> sqlx::Result<T> {
    timeout(limit, reply).await.map_err(|elapsed| sqlx::Error::Io(elapsed.into()))?
}
