//! Workers that die, freeze, stop, or lose their servers.

use serde_json::json;
use veriqueue_testkit::{ScriptedJudge, ScriptedReply};

use super::{Mendable, field, gated_judge};
use crate::support::{FAULTY, Fleet, JOBS, Proxy, job, jobs, until, with};

#[tokio::test]
async fn a_worker_killed_after_nine_of_ten_leaves_only_the_tenth_to_judge() {
    let stuck = Mendable::start(|call| {
        if call.text().contains("j9") { ScriptedReply::hang() } else { call.clean() }
    })
    .await;
    let fleet = Fleet::new(&stuck.judge).await;
    fleet.amqp().await.publish(JOBS, &jobs("j", 10)).await;
    let worker = fleet.worker("").await;
    fleet.reports(9).await;
    stuck.judge.wait_for_calls(10).await;
    worker.kill().await;

    stuck.mend();
    let _worker = fleet.worker("").await;
    assert_eq!(field(&fleet.reports(10).await, "verdict"), ["pass"; 10]);
    assert_eq!((stuck.judge.call_count(), fleet.events("job.done").await.len()), (11, 10));
}

#[tokio::test]
async fn a_crash_repeats_only_the_check_that_was_in_flight() {
    let stuck = Mendable::start(|call| {
        if call.check() == "grounding" { ScriptedReply::hang() } else { call.clean() }
    })
    .await;
    let fleet = Fleet::new(&stuck.judge).await;
    fleet.submit(&[with(job("two"), json!({ "evidence": "It left on Monday." }))], "").await;
    let worker = fleet.worker("").await;
    fleet.until_count("SELECT count(*) FROM calls", 1).await;
    stuck.judge.wait_for_calls(2).await;
    worker.kill().await;

    stuck.mend();
    let _worker = fleet.worker("").await;
    assert_eq!(fleet.reports(1).await[0]["usage"]["cached_replies"], 1);
    assert_eq!(stuck.judge.call_count(), 3);
}

#[tokio::test]
async fn a_frozen_worker_s_late_answer_is_audited_and_changes_nothing() {
    let gate = veriqueue_testkit::Gate::default();
    let held = gate.clone();
    let judge = ScriptedJudge::start(move |call| {
        if call.number == 1 { call.clean().held_by(&held) } else { call.faulty() }
    })
    .await;
    let fleet = Fleet::new(&judge).await;
    fleet.submit(&[json!({ "id": "t", "text": FAULTY })], "").await;
    let frozen = fleet.worker("").await;
    judge.wait_for_calls(1).await;
    frozen.signal("STOP");

    let _other = fleet.worker("").await;
    let reports = fleet.reports(1).await;
    assert_eq!(reports[0]["verdict"], "block");
    gate.open();
    frozen.signal("CONT");
    frozen.logs("taken over").await;
    assert_eq!(fleet.reports(1).await, reports);
    assert_eq!(
        (fleet.count("SELECT count(*) FROM calls").await, fleet.events("job.done").await.len()),
        (2, 1)
    );
}

#[tokio::test]
async fn a_job_that_outlasts_the_lease_stays_with_its_live_worker() {
    let (judge, gate) = gated_judge().await;
    let fleet = Fleet::new(&judge).await;
    let _workers = [fleet.worker("").await, fleet.worker("").await];
    fleet.submit(&[job("slow")], "").await;
    let two_leases_old = "SELECT count(*) FROM workers WHERE renewed_at > (SELECT created_at FROM jobs) + interval '8s'";
    fleet.until_count(two_leases_old, 2).await;
    gate.open();
    fleet.reports(1).await;
    assert_eq!(judge.call_count(), 1);
}

#[tokio::test]
async fn sigterm_finishes_what_it_can_and_hands_back_the_rest_blameless() {
    let gate = veriqueue_testkit::Gate::default();
    let held = gate.clone();
    let stuck = Mendable::start(move |call| {
        if call.text().contains("j0") { ScriptedReply::hang() } else { call.clean().held_by(&held) }
    })
    .await;
    let fleet = Fleet::new(&stuck.judge).await;
    // So long a lease that only a hand-back can free the job in time.
    fleet.configure("[worker]\ngrace = '3s'\nlease = '1h'");
    fleet.amqp().await.publish(JOBS, &jobs("j", 6)).await;
    let worker = fleet.worker("--concurrency 3").await;
    stuck.judge.wait_for_calls(3).await;
    worker.signal("TERM");
    worker.logs("stopping").await;
    gate.open();
    worker.wait().await.expect(0);

    assert_eq!(field(&fleet.reports(2).await, "verdict"), ["pass"; 2]);
    assert_eq!(stuck.judge.call_count(), 3);
    let left = "SELECT (SELECT count(*) FROM outbox) + (SELECT count(*) FROM workers) + sum(crashes + attempts) FROM runs";
    assert_eq!(fleet.count(left).await, 0);
    stuck.mend();
    let _worker = fleet.worker("").await;
    assert_eq!(field(&fleet.reports(6).await, "verdict"), ["pass"; 6]);
}

#[tokio::test]
async fn a_job_that_kills_its_workers_is_poison_and_its_neighbours_are_not() {
    // No job ends in a worker that the killer is in.
    let judge = ScriptedJudge::start(|call| {
        if call.text().contains("killer") {
            ScriptedReply::hang()
        } else {
            call.clean().after(std::time::Duration::from_secs(1))
        }
    })
    .await;
    let fleet = Fleet::new(&judge).await;
    fleet.configure("worker.lease = '2s'");
    fleet.submit(&[jobs("before", 3), vec![job("killer")], jobs("after", 3)].concat(), "").await;

    let sightings = || judge.calls().iter().filter(|call| call.text().contains("killer")).count();
    let mut deaths = 0;
    let _survivor = loop {
        let worker = fleet.worker("").await;
        let is_fatal = async || match sightings() > deaths {
            true => Some(true),
            false => (fleet.count("SELECT count(*) FROM runs").await == 0).then_some(false),
        };
        if !until("the killer runs, or all is over", is_fatal).await {
            break worker;
        }
        worker.kill().await;
        deaths += 1;
    };
    let reasons = field(&fleet.reports(7).await, "error/reason");
    assert_eq!(reasons, ["null", "null", "null", "poison", "null", "null", "null"]);
    assert!(deaths <= 5, "{deaths} workers died");
}

#[tokio::test]
async fn a_worker_waits_for_its_servers_and_outlasts_losing_each() {
    let (judge, gate) = gated_judge().await;
    let fleet = Fleet::new(&judge).await;
    let amqp = fleet.amqp().await;
    let mut events = amqp.subscribe("job.#").await;
    let database = Proxy::before(&fleet.env["DATABASE_URL"]).await;
    let broker = Proxy::before(&fleet.env["AMQP_URL"]).await;
    database.cut();
    broker.cut();
    let mut command = fleet.command("worker");
    command
        .env("DATABASE_URL", &database.url)
        .env("AMQP_URL", &broker.url)
        .env("RUST_LOG", "trace");
    let worker = fleet.spawn(command);
    worker.logs("the database is unavailable").await;
    database.mend();
    worker.logs("the broker is unavailable").await;
    broker.mend();

    amqp.publish(JOBS, &[job("patient")]).await;
    judge.wait_for_calls(1).await;
    database.cut();
    broker.cut();
    gate.open();
    worker.logs("cannot commit").await;
    database.mend();
    fleet.reports(1).await;
    broker.mend();

    assert_eq!(events.next().await.1["id"], fleet.event("job.done", 1).await["id"]);
    amqp.publish(JOBS, &[job("later")]).await;
    fleet.reports(2).await;
    assert_eq!(judge.call_count(), 2);
    for url in [&database.url, &broker.url] {
        let url: reqwest::Url = url.parse().unwrap();
        let secret = url.password().filter(|password| password.len() > 12).unwrap_or(url.as_str());
        assert!(!worker.stderr().contains(secret));
    }
}

#[tokio::test]
async fn a_wrong_login_stops_a_worker_at_once_and_is_not_repeated() {
    let fleet = Fleet::new(&ScriptedJudge::clean().await).await;
    for variable in ["DATABASE_URL", "AMQP_URL"] {
        let mut url: reqwest::Url = fleet.env[variable].parse().unwrap();
        url.set_username("nobody-at-all").and(url.set_password(Some("open-sesame"))).unwrap();
        for wrong in [url.as_str(), "open-sesame@:nonsense"] {
            let mut command = fleet.command("worker");
            command.env(variable, wrong);
            let stderr = fleet.spawn(command).wait().await.expect(2).stderr;
            assert!(stderr.contains(variable) && !stderr.contains("sesame"), "{stderr}");
        }
    }
}

#[tokio::test]
async fn a_stored_job_whose_message_was_lost_is_sent_again() {
    let judge = ScriptedJudge::clean().await;
    let fleet = Fleet::new(&judge).await;
    fleet.submit(&jobs("j", 2), "").await;
    // As a feeder leaves them if it dies between marking and publishing.
    sqlx::query("UPDATE runs SET stage = 'sent', due_at = now()")
        .execute(&fleet.database)
        .await
        .unwrap();
    let _worker = fleet.worker("").await;
    assert_eq!(field(&fleet.reports(2).await, "verdict"), ["pass"; 2]);
}

#[tokio::test]
async fn a_row_that_the_database_refuses_does_not_fail_its_group() {
    let (judge, gate) = gated_judge().await;
    let fleet = Fleet::new(&judge).await;
    let refusals = "ALTER TABLE jobs ADD CHECK (id <> 'j3');
        ALTER TABLE reports ADD CHECK (content_type IS DISTINCT FROM 'cursed' OR state <> 'done')";
    sqlx::raw_sql(refusals).execute(&fleet.database).await.unwrap();
    let mut published = jobs("j", 10);
    published[6]["content_type"] = json!("cursed");
    fleet.amqp().await.publish(JOBS, &published).await;
    let _worker = fleet.worker("").await;
    judge.wait_for_calls(9).await;
    gate.open();

    fleet.reports(9).await;
    assert_eq!(field(&fleet.json("dlq list").await, "reason"), ["invalid_job", "poison"]);
    assert_eq!(fleet.status("default").await["pass"], 8);
}

#[tokio::test]
async fn a_message_that_the_database_refuses_even_as_a_letter_stays_in_the_broker() {
    let judge = ScriptedJudge::clean().await;
    let fleet = Fleet::new(&judge).await;
    fleet.execute("ALTER TABLE jobs ADD CONSTRAINT picky CHECK (id <> 'a')").await;
    fleet.execute("ALTER TABLE dead_letters ADD CONSTRAINT picky CHECK (false)").await;
    let worker = fleet.worker("").await;
    fleet.amqp().await.publish(JOBS, &[job("a")]).await;
    worker.logs("the database refused a message").await;

    fleet.execute("ALTER TABLE jobs DROP CONSTRAINT picky").await;
    fleet.execute("ALTER TABLE dead_letters DROP CONSTRAINT picky").await;

    assert_eq!(field(&fleet.reports(1).await, "id"), ["a"]);
}

#[tokio::test]
async fn a_refused_write_cannot_end_a_job_that_another_claim_holds() {
    let (judge, gate) = gated_judge().await;
    let fleet = Fleet::new(&judge).await;
    fleet.submit(&[job("a")], "").await;
    let worker = fleet.worker("").await;
    judge.wait_for_calls(1).await;
    fleet.execute("ALTER TABLE calls ADD CHECK (false); UPDATE runs SET token = 1").await;

    gate.open();

    worker.logs("a write was refused").await;
    worker.logs("the job was ended elsewhere, or taken over").await;
    assert_eq!(fleet.count("SELECT count(*) FROM runs WHERE token = 1").await, 1);
}
