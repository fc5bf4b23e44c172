//! A fleet's servers, settings and commands, for one test.

use std::ops::{Deref, DerefMut};

use serde_json::Value;
use sqlx::postgres::PgPoolOptions;
use sqlx::{AssertSqlSafe, PgPool};
use veriqueue_testkit::ScriptedJudge;

use super::servers::Allotment;
use super::{Amqp, Cli, Process, Servers, until};

/// The defaults, but quicker.
const SETTINGS: &str = r#"
[worker]
lease = "4s"
retry_delay = "50ms"
probe_interval = "200ms"

[judges."openai:scripted"]
retry_for = "300ms"
"#;

pub struct Fleet {
    cli: Cli,
    pub database: PgPool,
    allotment: Allotment,
}

impl Fleet {
    /// Migrated, with no worker yet, and with the stand-in as its judge.
    pub async fn new(judge: &ScriptedJudge) -> Self {
        let mut fleet = Self::on(&Servers::shared()).await;
        fleet.use_judge(judge);
        fleet
    }

    /// Migrated, with no worker yet, and with the local judge.
    pub async fn on(servers: &Servers) -> Self {
        let allotment = servers.allot().await;
        let mut cli = Cli::new();
        cli.env.insert("DATABASE_URL".into(), allotment.database().url.to_string());
        cli.env.insert("AMQP_URL".into(), allotment.broker.to_string());
        cli.write("veriqueue.toml", SETTINGS);
        cli.ok("migrate").await;
        let pool = PgPoolOptions::new().max_connections(2);
        Self { database: pool.connect_lazy_with(allotment.database().options()), cli, allotment }
    }

    /// Lays these settings over the present ones, for the commands that start from now on.
    pub fn configure(&self, settings: &str) {
        let present = std::fs::read_to_string(self.path("veriqueue.toml")).unwrap();
        let mut merged: toml::Table = present.parse().unwrap();
        merge(&mut merged, settings.parse().unwrap());
        self.write("veriqueue.toml", merged.to_string());
    }

    pub async fn amqp(&self) -> Amqp {
        Amqp::connect(self.allotment.broker.as_str()).await
    }

    pub async fn worker(&self, arguments: &str) -> Process {
        let worker = self.start(&format!("worker {arguments}"));
        worker.logs("started").await;
        worker
    }

    /// Submits jobs without waiting for them.
    pub async fn submit(&self, jobs: &[Value], arguments: &str) -> Value {
        self.write_jobs("submitted.jsonl", jobs);
        self.json(&format!("submit submitted.jsonl {arguments}")).await.remove(0)
    }

    pub async fn execute(&self, statements: &str) {
        sqlx::raw_sql(AssertSqlSafe(statements)).execute(&self.database).await.unwrap();
    }

    /// The number that a query selects.
    pub async fn count(&self, query: &str) -> i64 {
        sqlx::query_scalar(AssertSqlSafe(query)).fetch_one(&self.database).await.unwrap()
    }

    pub async fn until_count(&self, query: &str, wanted: i64) {
        let reached = async || (self.count(query).await == wanted).then_some(());
        until(&format!("`{query}` gives {wanted}"), reached).await;
    }

    /// Waits until exactly this many jobs are finished, and returns their reports in order.
    pub async fn reports(&self, count: usize) -> Vec<Value> {
        self.until_count("SELECT count(*) FROM reports", count as i64).await;
        self.json("export").await
    }

    /// The stored events of a type, such as `batch.done`.
    pub async fn events(&self, name: &str) -> Vec<Value> {
        let kind = format!("veriqueue.{name}");
        self.json("events").await.into_iter().filter(|event| event["type"] == *kind).collect()
    }

    /// Waits until there are this many events of a type, and returns the last.
    pub async fn event(&self, name: &str, count: usize) -> Value {
        let nth = async || self.events(name).await.into_iter().nth(count - 1);
        until(&format!("there are {count} of {name}"), nth).await
    }

    pub async fn status(&self, batch: &str) -> Value {
        self.json(&format!("status {batch}")).await.remove(0)
    }
}

fn merge(base: &mut toml::Table, more: toml::Table) {
    for (key, value) in more {
        match (base.get_mut(&key), value) {
            (Some(toml::Value::Table(base)), toml::Value::Table(more)) => merge(base, more),
            (_, value) => drop(base.insert(key, value)),
        }
    }
}

impl Deref for Fleet {
    type Target = Cli;

    fn deref(&self) -> &Cli {
        &self.cli
    }
}

impl DerefMut for Fleet {
    fn deref_mut(&mut self) -> &mut Cli {
        &mut self.cli
    }
}
