//! A test's own database on a real PostgreSQL, and a barrier that forces a race in it.

use std::time::Duration;

use sqlx::postgres::PgConnectOptions;
use sqlx::{AssertSqlSafe, Connection, PgConnection};
use url::Url;

const VARIABLE: &str = "VERIQUEUE_TEST_DATABASE_URL";

/// Only a test that is failing waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

/// It is deleted when dropped.
pub struct TestDatabase {
    pub name: String,
    pub url: Url,
    admin: Url,
}

impl TestDatabase {
    /// An empty database on the server that the tests share.
    pub async fn create() -> Self {
        let admin = std::env::var(VARIABLE)
            .unwrap_or_else(|_| panic!("{VARIABLE} is not set; tests/run starts the servers"));
        Self::on(admin.parse().unwrap()).await
    }

    /// An empty database on the server that `admin` leads to.
    pub async fn on(admin: Url) -> Self {
        let name = format!("veriqueue_test_{}", uuid::Uuid::new_v4().simple());
        execute(&mut connect(&admin).await, &format!("CREATE DATABASE {name}")).await;
        let mut url = admin.clone();
        url.set_path(&name);
        Self { name, url, admin }
    }

    pub fn options(&self) -> PgConnectOptions {
        options(&self.url)
    }

    pub async fn execute(&self, statements: &str) {
        execute(&mut connect(&self.url).await, statements).await;
    }

    /// The number that a query selects.
    pub async fn count(&self, query: &str) -> i64 {
        count(&mut connect(&self.url).await, query).await
    }

    pub async fn until_count(&self, query: &str, wanted: i64) {
        let mut connection = connect(&self.url).await;
        let reaching = async {
            while count(&mut connection, query).await != wanted {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
        };
        let reached = tokio::time::timeout(PATIENCE, reaching).await;
        reached.unwrap_or_else(|_| panic!("gave up waiting until `{query}` gives {wanted}"));
    }

    /// Holds the lock that `locking` takes until `first` and then `second` wait for it. So both are
    /// under way, each having read what it read before that lock, and `first` gets it first.
    pub async fn race<A, B>(
        &self,
        locking: &str,
        first: impl Future<Output = A>,
        second: impl Future<Output = B>,
    ) -> (A, B) {
        const WAITING: &str = "SELECT count(*) FROM pg_stat_activity
                               WHERE datname = current_database() AND wait_event_type = 'Lock'";
        let mut barrier = connect(&self.url).await;
        execute(&mut barrier, &format!("BEGIN; {locking}")).await;
        let second = async {
            self.until_count(WAITING, 1).await;
            second.await
        };
        let opening = async {
            self.until_count(WAITING, 2).await;
            execute(&mut barrier, "ROLLBACK").await;
        };
        let (first, second, ()) = tokio::join!(first, second, opening);
        (first, second)
    }
}

impl Drop for TestDatabase {
    fn drop(&mut self) {
        let deleting = async {
            let statement = format!("DROP DATABASE {} WITH (FORCE)", self.name);
            execute(&mut connect(&self.admin).await, &statement).await;
        };
        // The test's own runtime cannot be blocked on from inside itself.
        let runtime =
            || tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        std::thread::scope(|scope| scope.spawn(|| runtime().block_on(deleting)).join().ok());
    }
}

/// Without the setting that PgBouncer refuses, so that the tests can run through one.
fn options(url: &Url) -> PgConnectOptions {
    url.as_str().parse::<PgConnectOptions>().unwrap().extra_float_digits(None)
}

async fn connect(url: &Url) -> PgConnection {
    PgConnection::connect_with(&options(url)).await.unwrap()
}

async fn execute(connection: &mut PgConnection, statements: &str) {
    sqlx::raw_sql(AssertSqlSafe(statements)).execute(connection).await.unwrap();
}

async fn count(connection: &mut PgConnection, query: &str) -> i64 {
    sqlx::query_scalar(AssertSqlSafe(query)).fetch_one(connection).await.unwrap()
}
