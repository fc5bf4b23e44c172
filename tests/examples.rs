//! What is in examples/ does what the README says.

use std::collections::BTreeSet;
use std::process::Stdio;

use serde_json::Value;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;
use veriqueue_testkit::ScriptedJudge;

use crate::support::{Cli, FAULTY, Fleet, JOBS, PATIENCE, Servers};

const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples");

#[tokio::test]
async fn the_local_judge_finds_the_fault_in_each_faulty_example_and_passes_the_rest() {
    let cli = Cli::new();
    let mut command = cli.command("check --json");
    command.arg(EXAMPLES);

    let reports = cli.spawn(command).wait().await.expect(1).lines();

    let finder = |report: &Value| report["findings"][0]["check"].as_str().map(str::to_owned);
    let found: Vec<_> = reports.iter().map(|report| finder(report).unwrap_or_default()).collect();
    assert_eq!(
        found,
        "|grounding|grounding|contradiction||drift||grounding||grounding||grounding|"
            .split('|')
            .collect::<Vec<_>>()
    );
}

#[tokio::test]
async fn a_fleet_with_the_local_judge_holds_back_the_agents_wrong_answers() {
    let fleet = Fleet::on(&Servers::shared()).await;
    let _worker = fleet.worker("").await;
    let logs = std::fs::read_to_string(format!("{EXAMPLES}/tool-calls.jsonl")).unwrap();

    fleet
        .amqp()
        .await
        .publish(JOBS, &Vec::from_iter(logs.lines().map(|log| log.parse().unwrap())))
        .await;

    let reports = fleet.reports(4).await;
    let held_back = reports.iter().filter(|report| report["serve"] == false);
    let held_back: BTreeSet<_> = held_back.map(|report| report["id"].as_str().unwrap()).collect();
    assert_eq!(held_back, ["parcel-days", "return-sale-item"].into());
}

#[tokio::test]
async fn the_python_consumer_hears_how_the_python_producers_job_ended() {
    let judge = ScriptedJudge::start(|call| call.faulty()).await;
    let fleet = Fleet::new(&judge).await;
    let _worker = fleet.worker("").await;
    let python = |program: &str| {
        let mut command = Command::new("python3");
        command.env("PYTHONWARNINGS", "ignore::DeprecationWarning");
        command.arg(format!("{EXAMPLES}/python/{program}")).envs(&fleet.env).kill_on_drop(true);
        command
    };
    let mut consumer =
        python("consumer.py").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut told = BufReader::new(consumer.stderr.take().unwrap()).lines();
    let mut heard = BufReader::new(consumer.stdout.take().unwrap()).lines();
    let ready = told.next_line().await.unwrap();
    assert_eq!(ready.as_deref(), Some("waiting for events"), "tests/run installs pika");

    assert!(python("producer.py").args(["a-17", FAULTY]).status().await.unwrap().success());

    let line = tokio::time::timeout(PATIENCE, heard.next_line()).await.unwrap().unwrap();
    assert_eq!(line.as_deref(), Some("hold 'a-17': block"));
}
