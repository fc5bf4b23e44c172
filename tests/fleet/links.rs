//! Servers that go silent, stand by, raise alarms, or are set up in other ways.

use lapin::BasicProperties;
use lapin::options::QueueDeclareOptions;
use lapin::types::{AMQPValue, FieldTable};
use reqwest::Url;
use serde_json::{Value, json};
use veriqueue_testkit::ScriptedJudge;

use super::{field, gated_judge};
use crate::server::site::{send, serve};
use crate::support::{Fleet, JOBS, Proxy, Servers, http, job, jobs, until};

#[tokio::test]
async fn a_worker_and_a_server_outlast_silent_links_any_number_of_times() {
    let judge = ScriptedJudge::clean().await;
    let mut fleet = Fleet::new(&judge).await;
    let token = fleet.ok("token create --role submit").await;
    let proxy = Proxy::before(&fleet.env["DATABASE_URL"]).await;
    fleet.env.insert("DATABASE_URL".into(), proxy.url.clone());
    let _worker = fleet.worker("").await;
    let (_server, url) = serve(&fleet, "").await;
    for round in 0..4 {
        let submit = || http().post(format!("{url}/v1/jobs?wait=60")).bearer_auth(token.trim());
        let judged =
            async || Some(send(submit().json(&job(round))).await).filter(|it| it.status == 200);
        assert_eq!(until("the job is judged", judged).await.expect(200)["verdict"], "pass");
        proxy.silence();
    }
}

#[tokio::test]
async fn a_commit_that_is_stuck_fails_the_health_check_and_is_still_waited_for() {
    let judge = ScriptedJudge::clean().await;
    let fleet = Fleet::new(&judge).await;
    let worker = fleet.worker("--listen 127.0.0.1:0 --log-format json").await;
    let line: Value = serde_json::from_str(&worker.logs("serving metrics").await).unwrap();
    let health =
        || send(http().get(format!("http://{}/healthz", line["address"].as_str().unwrap())));
    let mut lock = fleet.database.begin().await.unwrap();
    sqlx::query("LOCK TABLE reports IN SHARE MODE").execute(&mut *lock).await.unwrap();
    fleet.amqp().await.publish(JOBS, &[job("a")]).await;

    let failing =
        until("it is unhealthy", async || Some(health().await).filter(|it| it.status == 503));
    assert!(failing.await.text.contains("commit"));
    assert!(!worker.stderr().contains("silent"), "a slow statement is no silent link");
    lock.commit().await.unwrap();
    fleet.reports(1).await;
    until("it is healthy", async || (health().await.status == 200).then_some(())).await;
}

#[tokio::test]
async fn connections_that_lead_to_a_read_only_server_are_not_used_again() {
    let judge = ScriptedJudge::clean().await;
    let fleet = Fleet::new(&judge).await;
    let worker = fleet.worker("").await;
    let mut own = fleet.database.acquire().await.unwrap();
    let name = fleet.env["DATABASE_URL"].parse::<Url>().unwrap().path()[1..].to_owned();
    let mut execute = async |sql: String| {
        sqlx::raw_sql(sqlx::AssertSqlSafe(sql)).execute(&mut *own).await.unwrap()
    };
    execute(format!("ALTER DATABASE {name} SET default_transaction_read_only = on")).await;
    execute(format!(
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity
         WHERE datname = '{name}' AND application_name = 'veriqueue'"
    ))
    .await;
    fleet.amqp().await.publish(JOBS, &[job("a")]).await;
    worker.logs("read-only").await;
    execute(format!("ALTER DATABASE {name} RESET default_transaction_read_only")).await;
    assert_eq!(field(&fleet.reports(1).await, "verdict"), ["pass"]);
}

#[tokio::test]
async fn a_database_that_cannot_hold_every_text_is_refused_at_the_start() {
    let judge = ScriptedJudge::clean().await;
    let mut fleet = Fleet::new(&judge).await;
    let mut url: Url = fleet.env["DATABASE_URL"].parse().unwrap();
    let name = format!("{}_latin", &url.path()[1..]);
    fleet
        .execute(&format!("CREATE DATABASE {name} ENCODING LATIN1 LOCALE 'C' TEMPLATE template0"))
        .await;
    url.set_path(&name);
    fleet.env.insert("DATABASE_URL".into(), url.into());
    let worker = fleet.run("worker").await;
    let doctor = fleet.run("doctor").await;
    fleet.execute(&format!("DROP DATABASE {name} WITH (FORCE)")).await;
    assert!(
        worker.expect(2).stderr.contains("LATIN1") && doctor.expect(1).stdout.contains("LATIN1")
    );
}

#[tokio::test]
async fn of_several_addresses_one_that_answers_is_used() {
    let judge = ScriptedJudge::clean().await;
    let mut fleet = Fleet::new(&judge).await;
    let broker = fleet.env["AMQP_URL"].clone();
    let database = fleet.env["DATABASE_URL"].clone();
    let away = Proxy::before(&broker).await;
    away.cut();
    let port = away.url.parse::<Url>().unwrap().port().unwrap();
    fleet.env.insert("AMQP_URL".into(), format!("{0},{broker},{0}", away.url));
    fleet.env.insert("DATABASE_URL".into(), database.replace('@', &format!("@127.0.0.1:{port},")));
    fleet.submit(&[job("a")], "").await;
    let _worker = fleet.worker("").await;
    assert_eq!(fleet.event("batch.done", 1).await["data"]["counts"]["pass"], 1);
}

#[tokio::test]
async fn a_message_that_once_passed_a_delay_queue_dies_for_its_latest_reason() {
    let judge = ScriptedJudge::clean().await;
    let fleet = Fleet::new(&judge).await;
    let amqp = fleet.amqp().await;
    let mut delaying = FieldTable::default();
    delaying.insert("x-message-ttl".into(), AMQPValue::LongInt(1));
    delaying.insert("x-dead-letter-exchange".into(), AMQPValue::LongString("".into()));
    delaying.insert("x-dead-letter-routing-key".into(), AMQPValue::LongString(JOBS.into()));
    let exclusive = QueueDeclareOptions { exclusive: true, ..Default::default() };
    amqp.channel.queue_declare("delay".into(), exclusive, delaying).await.unwrap();
    amqp.publish("delay", &[job("a")]).await;
    let taken = async || amqp.channel.basic_get(JOBS.into(), Default::default()).await.unwrap();
    until("the delay is over", taken).await.reject(Default::default()).await.unwrap();

    let _worker = fleet.worker("").await;
    assert_eq!(field(&fleet.reports(1).await, "error/reason"), ["poison"]);
}

#[tokio::test]
async fn a_message_that_waits_too_long_for_a_slot_is_handed_back() {
    let (judge, gate) = gated_judge().await;
    let fleet = Fleet::new(&judge).await;
    fleet.configure("worker.longest_hold = '1s'");
    let _worker = fleet.worker("--concurrency 1").await;
    let amqp = fleet.amqp().await;
    amqp.publish(JOBS, &[job("first")]).await;
    judge.wait_for_calls(1).await;
    amqp.publish_bytes(job("second").to_string(), BasicProperties::default()).await;
    until("it is delivered", async || (amqp.queue(JOBS).await.0 == 0).then_some(())).await;

    let mut other = amqp.consume(JOBS).await;
    assert_eq!(other.next().await.1["id"], "second");
    gate.open();
    assert_eq!(field(&fleet.reports(1).await, "id"), ["first"]);
}

#[tokio::test]
async fn the_manuals_permissions_are_enough_and_a_disk_alarm_is_named() {
    let judge = ScriptedJudge::clean().await;
    let servers = Servers::private().await;
    let mut fleet = Fleet::on(&servers).await;
    fleet.use_judge(&judge);
    let api = servers.url("RABBITMQ_API_URL");
    let mut broker = fleet.env["AMQP_URL"].parse::<Url>().unwrap();
    let own = r"^veriqueue\.";
    for (path, body) in [
        ("users/narrow".into(), json!({"password": "narrow", "tags": ""})),
        (
            format!("permissions{}/narrow", broker.path()),
            json!({"configure": own, "write": r"^(veriqueue\.|amq\.default$)", "read": own}),
        ),
    ] {
        http()
            .put(format!("{api}api/{path}"))
            .json(&body)
            .send()
            .await
            .unwrap()
            .error_for_status()
            .unwrap();
    }
    broker.set_username("narrow").and(broker.set_password(Some("narrow"))).unwrap();
    fleet.env.insert("AMQP_URL".into(), broker.into());

    servers.exports("rabbitmqctl set_disk_free_limit 1000000GB").await;
    fleet.submit(&jobs("j", 5), "").await;
    let worker = fleet.worker("").await;
    worker.logs("memory or disk alarm").await;
    servers.exports("rabbitmqctl set_disk_free_limit 1MB").await;
    assert_eq!(fleet.event("batch.done", 1).await["data"]["counts"]["pass"], 5);
}
