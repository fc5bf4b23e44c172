//! Live workers whose leases run out. The tests' lease is four seconds.

use std::time::Duration;

use veriqueue_testkit::ScriptedJudge;

use super::gated_judge;
use crate::support::{Fleet, JOBS, Process, Proxy, job, until};

const ALIVE: &str = "SELECT count(*) FROM workers WHERE lease_until > now()";

/// A worker, and its own link to the database.
async fn linked_worker(fleet: &Fleet) -> (Process, Proxy) {
    let link = Proxy::before(&fleet.env["DATABASE_URL"]).await;
    let mut command = fleet.command("worker");
    command.env("DATABASE_URL", &link.url);
    let worker = fleet.spawn(command);
    worker.logs("started").await;
    (worker, link)
}

#[tokio::test]
async fn a_lease_is_renewed_though_logging_in_takes_more_than_half_of_it() {
    let fleet = Fleet::new(&ScriptedJudge::clean().await).await;
    let (_worker, link) = linked_worker(&fleet).await;
    link.cut();
    fleet.until_count(ALIVE, 0).await;
    link.delay(Duration::from_millis(2500));
    link.mend();
    fleet.until_count(ALIVE, 1).await;
}

#[tokio::test]
async fn a_worker_claims_no_job_while_it_has_no_lease() {
    let judge = ScriptedJudge::clean().await;
    let fleet = Fleet::new(&judge).await;
    let worker = fleet.worker("").await;
    // This stops the heartbeat and nothing else.
    let mut lock = fleet.database.begin().await.unwrap();
    sqlx::query("SELECT FROM workers FOR UPDATE").execute(&mut *lock).await.unwrap();
    fleet.until_count(ALIVE, 0).await;

    let amqp = fleet.amqp().await;
    amqp.publish(JOBS, &[job("a")]).await;
    until("the worker has the message", async || (amqp.queue(JOBS).await.0 == 0).then_some(()))
        .await;
    let failures = || worker.stderr().matches("cannot renew the lease").count();
    let before = failures();
    until("another heartbeat fails", async || (failures() > before).then_some(())).await;
    assert_eq!(fleet.count("SELECT count(*) FROM jobs").await, 0);

    lock.commit().await.unwrap();
    assert_eq!(fleet.reports(1).await[0]["verdict"], "pass");
    assert_eq!(judge.call_count(), 1);
}

#[tokio::test]
async fn after_an_outage_the_other_workers_get_a_whole_lease_to_come_back() {
    let (judge, gate) = gated_judge().await;
    let fleet = Fleet::new(&judge).await;
    let (_late, late_link) = linked_worker(&fleet).await;
    fleet.submit(&[job("held")], "").await;
    judge.wait_for_calls(1).await;
    let (early, early_link) = linked_worker(&fleet).await;
    early_link.cut();
    late_link.cut();
    fleet.until_count(ALIVE, 0).await;

    fleet.execute("CREATE TABLE mended AS SELECT now() AS at").await;
    early_link.mend();
    early.logs("took back the jobs").await;
    let waited_a_lease = "SELECT count(*) FROM mended WHERE now() >= at + interval '4s'";
    assert_eq!(fleet.count(waited_a_lease).await, 1);
    gate.open();
    assert_eq!(fleet.reports(1).await[0]["verdict"], "pass");
}
