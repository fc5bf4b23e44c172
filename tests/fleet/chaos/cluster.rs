//! Three brokers and a database with a synchronous standby, which lose their leaders under load.

use reqwest::Url;
use serde_json::Value;

use super::{Chaos, WORKERS, setting, slow_judge};
use crate::support::{JOBS, Servers, http, until};

#[tokio::test(flavor = "multi_thread")]
#[ignore = "it starts five servers; docs/benchmarks.md has its command"]
async fn a_cluster_loses_its_leaders_and_no_job() {
    let judge = slow_judge().await;
    let share = setting("CHAOS_JOBS", 20_000) / 4;
    let first = Servers::private().await;
    let second = first.joined_by("start").await;
    let third = first.joined_by("start rabbitmq").await;
    let mut chaos = Chaos::new(&judge, first).await;
    let on = |servers: &Servers, name: &str| {
        let mut url: Url = chaos.fleet.env[name].parse().unwrap();
        url.set_port(servers.url(name).port()).unwrap();
        url
    };
    let brokers = [&chaos.servers, &second, &third].map(|it| on(it, "AMQP_URL").to_string());
    let standby = on(&second, "DATABASE_URL");
    let databases = chaos.fleet.env["DATABASE_URL"]
        .replace('@', &format!("@127.0.0.1:{},", standby.port().unwrap()));
    let queue = format!(
        "{}api/queues{}/{JOBS}",
        third.url("RABBITMQ_API_URL"),
        on(&third, "AMQP_URL").path()
    );
    let leader = async || {
        let queue: Value = http().get(&queue).send().await.ok()?.json().await.ok()?;
        (queue["members"].as_array()?.len() == 3)
            .then(|| queue["leader"].as_str().map(String::from))?
    };
    chaos.links = [("AMQP_URL", brokers.join(",")), ("DATABASE_URL", databases.clone())];
    chaos
        .fleet
        .env
        .extend([("AMQP_URL".into(), brokers[2].clone()), ("DATABASE_URL".into(), databases)]);
    chaos
        .fleet
        .until_count("SELECT count(*) FROM pg_stat_replication WHERE sync_state = 'sync'", 1)
        .await;
    for _ in 0..WORKERS {
        chaos.add_worker().await;
    }
    assert_eq!(until("the queue has three members", leader).await, "veriqueue@localhost");

    for round in 0..4 {
        chaos.send(round * share..(round + 1) * share).await;
        judge.wait_for_calls(round * share + share / 4).await;
        match round {
            0 => chaos.run_script(&["kill rabbitmq"]).await,
            1 => {
                chaos.run_script(&["kill postgres"]).await;
                second.exports("promote").await;
                chaos.fleet.database = sqlx::PgPool::connect_lazy(standby.as_str()).unwrap();
            }
            2 => chaos.run_script(&["start rabbitmq"]).await,
            _ => drop(second.exports("kill rabbitmq").await),
        }
    }
    let resent = chaos.assert_each_ended_once(4 * share).await;
    let repeated = judge.call_count() - 4 * share;
    eprintln!("{} jobs: {repeated} calls repeated, {resent} events resent", 4 * share);
    assert_eq!(repeated, 0);
    chaos
        .fleet
        .until_count("SELECT count(*) FROM workers WHERE lease_until > now()", WORKERS as i64)
        .await;
}
