//! Where the servers are, and a test's own database and vhost on them.

use std::collections::HashMap;
use std::fs::File;
use std::path::PathBuf;
use std::process::Command;

use reqwest::Url;
use tempfile::TempDir;
use veriqueue_broker::Queue;
use veriqueue_testkit::TestDatabase;

use super::Amqp;

const PREFIX: &str = "VERIQUEUE_TEST_";
const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../deploy/servers");

pub struct Servers {
    pub variables: HashMap<String, String>,
    /// Where a private pair keeps its data.
    folder: Option<TempDir>,
    joins: Option<PathBuf>,
}

impl Servers {
    /// The pair that the tests share.
    pub fn shared() -> Self {
        Self::named_by(std::env::vars())
    }

    /// `AMQP_URL` and `DATABASE_URL` may name a real fleet's servers, so the tests have their own names.
    fn named_by(environment: impl Iterator<Item = (String, String)>) -> Self {
        let own = environment
            .filter_map(|(name, value)| Some((name.strip_prefix(PREFIX)?.to_owned(), value)));
        Self { variables: own.collect(), folder: None, joins: None }
    }

    /// A new pair, for a test that restarts them.
    pub async fn private() -> Self {
        Self::start(None, "start").await
    }

    /// Runs a `start` command for new servers that form a cluster with these.
    pub async fn joined_by(&self, start: &str) -> Self {
        Self::start(self.folder.as_ref().map(|folder| folder.path().into()), start).await
    }

    async fn start(joins: Option<PathBuf>, start: &str) -> Self {
        // tests/run stops what is left in its folder, as after Ctrl-C.
        let parent = std::env::var("VERIQUEUE_SCRATCH").unwrap_or("/tmp".into());
        let folder = tempfile::Builder::new().prefix("veriqueue-").tempdir_in(parent).unwrap();
        let mut servers = Self { variables: HashMap::new(), folder: Some(folder), joins };
        servers.variables = servers.exports(start).await;
        servers
    }

    /// Runs `deploy/servers` on a private pair, and returns the variables that it prints.
    pub async fn exports(&self, arguments: &str) -> HashMap<String, String> {
        let output = tokio::process::Command::from(self.script(arguments)).output().await.unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let exports = String::from_utf8(output.stdout).unwrap();
        let pairs =
            exports.lines().filter_map(|line| line.strip_prefix("export ")?.split_once('='));
        pairs.map(|(name, value)| (name.into(), value.into())).collect()
    }

    fn script(&self, arguments: &str) -> Command {
        let mut command = Command::new(SCRIPT);
        let folder = self.folder.as_ref().expect("the shared servers must be left running");
        command.args(arguments.split(' ')).env("VERIQUEUE_SERVERS_DIR", folder.path());
        command.envs(self.joins.iter().map(|first| ("VERIQUEUE_SERVERS_JOIN", first)));
        command
    }

    pub fn url(&self, name: &str) -> Url {
        let url = self.variables.get(name);
        url.unwrap_or_else(|| panic!("{PREFIX}{name} is not set; tests/run starts the servers"))
            .parse()
            .unwrap()
    }

    pub(super) async fn allot(&self) -> Allotment {
        let database = TestDatabase::on(self.url("DATABASE_URL")).await;
        let name = &database.name;
        let mut broker = self.url("AMQP_URL");

        let api =
            self.variables.contains_key("RABBITMQ_API_URL").then(|| self.url("RABBITMQ_API_URL"));
        let mut turn = None;
        if let Some(api) = &api {
            let everything = serde_json::json!({ "configure": ".*", "write": ".*", "read": ".*" });
            for path in
                [format!("vhosts/{name}"), format!("permissions/{name}/{}", broker.username())]
            {
                let request = http().put(format!("{api}api/{path}")).json(&everything);
                request.send().await.unwrap().error_for_status().unwrap();
            }
            broker.set_path(name);
        } else {
            // With no way to make a vhost, the tests take turns in the one that they were given.
            let lock = File::create(concat!(env!("CARGO_TARGET_TMPDIR"), "/broker.lock")).unwrap();
            turn = Some(
                tokio::task::spawn_blocking(|| lock.lock().map(|()| lock)).await.unwrap().unwrap(),
            );
            let amqp = Amqp::connect(broker.as_str()).await;
            for queue in Queue::ALL {
                amqp.delete(queue.name()).await;
            }
        }
        let is_shared = self.folder.is_none();
        Allotment { database: Some(database), broker, api, is_shared, _turn: turn }
    }
}

impl Drop for Servers {
    fn drop(&mut self) {
        if self.folder.is_some() {
            self.script("kill").status().ok();
        }
    }
}

/// A database and a vhost, which are deleted when it is dropped.
pub(super) struct Allotment {
    /// It is taken only when this is dropped.
    database: Option<TestDatabase>,
    pub broker: Url,
    api: Option<Url>,
    /// Private servers go as a whole, and a test may have ended them.
    is_shared: bool,
    _turn: Option<File>,
}

impl Allotment {
    pub fn database(&self) -> &TestDatabase {
        self.database.as_ref().unwrap()
    }
}

impl Drop for Allotment {
    fn drop(&mut self) {
        if !self.is_shared {
            return std::mem::forget(self.database.take());
        }
        let Some(api) = &self.api else { return };
        let vhost = format!("{api}api/vhosts/{}", self.database().name);
        let deleting = async { http().delete(vhost).send().await.ok() };
        let runtime =
            || tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        std::thread::scope(|scope| scope.spawn(|| runtime().block_on(deleting)).join().ok());
    }
}

/// A client for servers on this machine.
pub fn http() -> reqwest::Client {
    #[expect(deprecated, reason = "it is the provider that the binary is built with")]
    rustls::crypto::ring::default_provider().install_default().ok();
    reqwest::Client::builder().no_proxy().build().unwrap()
}

#[test]
fn the_variables_of_a_real_fleet_name_no_server_for_the_tests() {
    let environment = [("AMQP_URL", "real"), ("VERIQUEUE_TEST_DATABASE_URL", "test")];
    let servers = Servers::named_by(environment.map(|(k, v)| (k.into(), v.into())).into_iter());
    assert_eq!(servers.variables, HashMap::from([("DATABASE_URL".into(), "test".into())]));
}
