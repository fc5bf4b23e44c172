//! A real PgBouncer in front of a test's database.

use std::os::unix::fs::MetadataExt;

use reqwest::Url;
use tokio::net::TcpSocket;
use tokio::process::Command;

use super::{Fleet, Process};

pub struct PgBouncer {
    /// For `DATABASE_URL`.
    pub url: String,
    _process: Process,
    _port: TcpSocket,
}

impl PgBouncer {
    /// `mode` is `session` or `transaction`.
    pub async fn before(fleet: &Fleet, mode: &str) -> Self {
        // It stays bound, so that no other test is given the port, and PgBouncer binds it too.
        let socket = TcpSocket::new_v4().unwrap();
        socket.set_reuseaddr(true).unwrap();
        socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
        let port = socket.local_addr().unwrap().port();

        let mut url: Url = fleet.env["DATABASE_URL"].parse().unwrap();
        let settings = format!(
            "[databases]\n* = host={} port={} user={} password={}\n\
             [pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\n\
             unix_socket_dir =\nauth_type = any\ndefault_pool_size = 50\npool_mode = {mode}\n",
            url.host_str().unwrap(),
            url.port().unwrap_or(5432),
            url.username(),
            url.password().unwrap_or("none"),
        );
        fleet.write("pgbouncer.ini", settings);
        let mut command = Command::new("pgbouncer");
        // It will not run as root.
        if fleet.path("").metadata().unwrap().uid() == 0 {
            command.args(["--user", "nobody"]);
        }
        command.arg(fleet.path("pgbouncer.ini")).kill_on_drop(true);
        let process = fleet.spawn(command);
        process.logs("process up").await;

        url.set_host(Some("127.0.0.1")).unwrap();
        url.set_port(Some(port)).unwrap();
        url.set_query(Some("sslmode=disable"));
        Self { url: url.into(), _process: process, _port: socket }
    }
}
