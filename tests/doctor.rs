//! `veriqueue doctor`

use reqwest::Url;
use veriqueue_testkit::{KEY, ScriptedJudge, ScriptedReply};

use crate::support::{Cli, Fleet};

const PRICED: &str = "[judges.'openai:scripted']\nprice = { input = 1, output = 1 }";

/// Each part's status in order, and all that was said.
async fn diagnose(cli: &Cli, code: i32) -> (String, String) {
    let output = cli.run("doctor --json").await.expect(code);
    let lines = output.lines();
    let statuses: Vec<_> = lines.iter().map(|line| line["status"].as_str().unwrap()).collect();
    (statuses.join(" "), output.stdout + &output.stderr)
}

#[tokio::test]
async fn with_no_fleet_only_the_judges_are_tried() {
    let judge = ScriptedJudge::start(|call| match &*call.model {
        "locked" => ScriptedReply::error(401, format!("{KEY} is not valid")),
        _ => call.clean(),
    })
    .await;
    let mut cli = Cli::new();
    cli.use_judge(&judge);
    let (statuses, said) = diagnose(&cli, 0).await;
    assert_eq!(statuses, "warning skipped skipped");
    assert!(said.contains("set `price`"), "{said}");

    cli.write("veriqueue.toml", format!("{PRICED}\n[profiles.p]\njudge = 'anthropic:locked'"));
    let (statuses, said) = diagnose(&cli, 1).await;
    assert_eq!(statuses, "failed ok skipped skipped");
    assert!(said.contains("ANTHROPIC_API_KEY") && !said.contains(KEY), "{said}");
}

#[tokio::test]
async fn each_fault_of_a_server_is_named_with_its_cure_and_without_the_password() {
    let judge = ScriptedJudge::clean().await;
    let mut fleet = Fleet::new(&judge).await;
    fleet.configure(PRICED);
    assert_eq!(diagnose(&fleet, 0).await.0, "ok ok ok");

    // Bound and never listening, so no other test can take the port.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    for (variable, server, statuses) in
        [("DATABASE_URL", "PostgreSQL", "ok failed ok"), ("AMQP_URL", "RabbitMQ", "ok ok failed")]
    {
        let right = fleet.env[variable].clone();
        let mut stranger: Url = right.parse().unwrap();
        stranger.set_username("stranger").unwrap();
        stranger.set_password(Some("hunter2")).unwrap();
        let mut elsewhere = stranger.clone();
        elsewhere.set_host(Some("127.0.0.1")).unwrap();
        elsewhere.set_port(Some(closed.local_addr().unwrap().port())).unwrap();
        for (wrong, cure) in [
            (stranger.as_str(), "Correct the user".to_owned()),
            (elsewhere.as_str(), format!("Start {server}")),
            ("hunter2", "must have the form".into()),
            ("", format!("set {variable}")),
        ] {
            fleet.env.insert(variable.into(), wrong.into());
            let (found, said) = diagnose(&fleet, 1).await;
            assert_eq!(found, statuses, "{said}");
            assert!(said.contains(&cure) && !said.contains("hunter2"), "{said}");
        }
        fleet.env.insert(variable.into(), right);
    }
}

#[tokio::test]
async fn missing_tables_and_queues_are_a_warning_since_a_worker_makes_them() {
    let judge = ScriptedJudge::clean().await;
    let fleet = Fleet::new(&judge).await;
    fleet.configure(PRICED);
    fleet.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public").await;
    fleet.amqp().await.delete(crate::support::JOBS).await;
    let (statuses, said) = diagnose(&fleet, 0).await;
    assert_eq!(statuses, "ok warning warning");
    assert!(said.contains("veriqueue migrate"), "{said}");
}

#[tokio::test]
async fn the_example_settings_are_valid() {
    let judge = ScriptedJudge::clean().await;
    let mut cli = Cli::new();
    cli.use_judge(&judge);
    cli.write("veriqueue.toml", include_str!("../examples/veriqueue.toml"));
    assert!(cli.ok("doctor --judge openai:gpt-6-luna").await.starts_with("ok"));
}
