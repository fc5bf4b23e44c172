//! TLS to the servers, to a judge and to a webhook, each under an authority of its own.

use std::net::SocketAddr;
use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::net::{TcpListener, TcpStream};
use tokio::process::Command;
use veriqueue_testkit::ScriptedJudge;

use crate::server::site::serve;
use crate::support::{Cli, Fleet, PATIENCE, Servers, job, until};

/// Writes `NAME.pem` and `NAME.key`.
async fn certify(cli: &Cli, name: &str, options: &str) {
    let arguments = format!(
        "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN={name} -keyout {name}.key -out {name}.pem {options}"
    );
    let made = Command::new("openssl")
        .args(arguments.split_whitespace())
        .current_dir(cli.path(""))
        .output()
        .await;
    assert!(made.unwrap().status.success());
}

/// Serves `behind` over TLS as `localhost`, and gives the address.
async fn https(cli: &Cli, behind: SocketAddr) -> String {
    let chain = vec![CertificateDer::from_pem_file(cli.path("localhost.pem")).unwrap()];
    let key = PrivateKeyDer::from_pem_file(cli.path("localhost.key")).unwrap();
    let provider =
        rustls::crypto::CryptoProvider::get_default().expect("the fleet's client chose one");
    let config = rustls::ServerConfig::builder_with_provider(provider.clone())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(chain, key);
    let acceptor = tokio_rustls::TlsAcceptor::from(Arc::new(config.unwrap()));
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("https://localhost:{}", listener.local_addr().unwrap().port());
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            let accepting = acceptor.accept(stream);
            tokio::spawn(async move {
                tokio::io::copy_bidirectional(
                    &mut accepting.await?,
                    &mut TcpStream::connect(behind).await?,
                )
                .await
            });
        }
    });
    url
}

#[tokio::test]
async fn a_judge_and_a_webhook_work_over_https_and_are_refused_under_another_authority() {
    let judge = ScriptedJudge::clean().await;
    let mut fleet = Fleet::new(&judge).await;
    certify(&fleet, "own", "").await;
    certify(&fleet, "other", "").await;
    let issued = "-CA own.pem -CAkey own.key -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:localhost";
    certify(&fleet, "localhost", issued).await;
    let endpoint = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (heard, mut events) = tokio::sync::mpsc::unbounded_channel();
    let judge_url = https(&fleet, judge.address()).await;
    let hook_url = https(&fleet, endpoint.local_addr().unwrap()).await;
    let hear = async move |event: String| heard.send(event).unwrap();
    tokio::spawn(axum::serve(endpoint, axum::Router::new().fallback(hear)).into_future());
    fleet.env.extend([
        ("OPENAI_BASE_URL".into(), judge_url + "/v1"),
        ("NO_PROXY".into(), "localhost".into()),
    ]);
    fleet.ok(&format!("webhook add {hook_url}/hook --events job.#")).await;

    fleet.env.insert("SSL_CERT_FILE".into(), "own.pem".into());
    let _worker = fleet.worker("").await;
    let (server, _) = serve(&fleet, "").await;
    fleet.submit(&[job("a")], "").await;
    let event = tokio::time::timeout(PATIENCE, events.recv()).await.unwrap().unwrap();
    assert!(event.contains(r#""verdict":"pass""#), "{event}");
    server.kill().await;

    fleet.env.insert("SSL_CERT_FILE".into(), "other.pem".into());
    let refusal = fleet.run("check submitted.jsonl").await.expect(2).stderr;
    assert!(refusal.contains("invalid peer certificate"), "{refusal}");
    let _server = serve(&fleet, "").await;
    fleet.submit(&[job("b")], "").await;
    let refused = "SELECT count(*) FROM deliveries WHERE deliveries::text LIKE '%certificate%'";
    until("the delivery is refused", async || (fleet.count(refused).await > 0).then_some(())).await;
    assert_eq!(judge.call_count(), 2);
}

/// One test, since starting a pair of servers is most of its time.
#[tokio::test]
async fn a_job_runs_over_tls_and_each_server_is_refused_under_another_authority() {
    let servers = Servers::private().await;
    let judge = ScriptedJudge::clean().await;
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

    let database = tls["DATABASE_URL"].split('?').next().unwrap();
    let system_roots = format!("{database}?sslrootcert=system");
    cli.env.insert("DATABASE_URL".into(), system_roots.clone());
    cli.ok("migrate").await;

    certify(&cli, "other", "").await;
    cli.env.insert("SSL_CERT_FILE".into(), "other.pem".into());
    for (server, address) in [
        ("AMQP_URL", tls["AMQP_URL"].clone()),
        ("DATABASE_URL", tls["DATABASE_URL"].clone()),
        ("DATABASE_URL", system_roots),
        ("DATABASE_URL", format!("{database}?sslmode=require&channel_binding=require")),
    ] {
        cli.env.extend(servers.variables.clone());
        cli.env.insert(server.into(), address);

        let refusal = cli.run("migrate").await.expect(2).stderr;

        assert!(refusal.contains("invalid peer certificate"), "{server}: {refusal}");
    }
}
