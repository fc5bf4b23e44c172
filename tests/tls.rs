//! TLS to the broker and the database, on a private pair with an authority of its own.

use tokio::process::Command;
use veriqueue_testkit::ScriptedJudge;

use crate::support::{Cli, Servers, job};

const NEW_AUTHORITY: &str = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=other -keyout other.key -out other.pem";

/// One test, since starting a pair of servers is most of its time.
#[tokio::test]
async fn a_job_runs_over_tls_and_each_server_is_refused_under_another_authority() {
    let (servers, judge) = (Servers::private().await, ScriptedJudge::clean().await);
    let tls = servers.exports("env tls").await;
    let mut cli = Cli::new();
    cli.use_judge(&judge);
    cli.env.extend(tls.clone());
    cli.write_jobs("in.jsonl", &[job("a")]);

    let worker = cli.start("worker");
    worker.logs("started").await;
    cli.ok("submit in.jsonl --wait").await;
    assert_eq!(cli.json("export").await[0]["verdict"], "pass");
    worker.kill().await;

    let made =
        Command::new("openssl").args(NEW_AUTHORITY.split(' ')).current_dir(cli.path("")).output();
    assert!(made.await.unwrap().status.success());
    cli.env.insert("SSL_CERT_FILE".into(), "other.pem".into());
    for server in ["AMQP_URL", "DATABASE_URL"] {
        cli.env.extend(servers.variables.clone());
        cli.env.insert(server.into(), tls[server].clone());

        let refusal = cli.run("migrate").await.expect(2).stderr;

        assert!(refusal.contains("invalid peer certificate"), "{server}: {refusal}");
    }
}
