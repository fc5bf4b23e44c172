//! Every kind of fault at once, under load, on a private pair of servers.
//!
//! `CHAOS_JOBS`, `CHAOS_FAULTS`, `CHAOS_CONCURRENCY` and `CHAOS_SEED` make a longer or another run.

mod cluster;

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use lapin::options::QueueDeclareOptions;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use serde_json::Value;
use tokio::time::timeout;
use veriqueue_testkit::ScriptedJudge;

use crate::support::{Amqp, Fleet, JOBS, PATIENCE, Process, Proxy, Servers, job, until};

const WORKERS: usize = 3;
const HEARD: &str = "downstream";

#[derive(Debug, Clone, Copy)]
enum Fault {
    KillWorker,
    FreezeWorker,
    StopWorker,
    CrashBroker,
    RestartBroker,
    CrashDatabase,
    RestartDatabase,
    CutBroker,
    CutDatabase,
    CutBoth,
    SilenceBroker,
    SilenceDatabase,
}

use Fault::*;

const FAULTS: [Fault; 12] = [
    KillWorker,
    FreezeWorker,
    StopWorker,
    CrashBroker,
    RestartBroker,
    CrashDatabase,
    RestartDatabase,
    CutBroker,
    CutDatabase,
    CutBoth,
    SilenceBroker,
    SilenceDatabase,
];

struct Chaos {
    workers: Vec<Process>,
    /// How workers reach the servers.
    links: [(&'static str, String); 2],
    fleet: Fleet,
    broker: Proxy,
    database: Proxy,
    servers: Servers,
    random: StdRng,
}

fn setting(name: &str, default: usize) -> usize {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

fn concurrency() -> usize {
    setting("CHAOS_CONCURRENCY", 32)
}

async fn slow_judge() -> ScriptedJudge {
    ScriptedJudge::start_unrecorded(|call| call.clean().after(Duration::from_millis(150))).await
}

#[tokio::test(flavor = "multi_thread")]
async fn every_accepted_job_ends_once_whatever_breaks() {
    let total = setting("CHAOS_JOBS", 4000);
    let fault_count = setting("CHAOS_FAULTS", FAULTS.len());
    let judge = slow_judge().await;
    let mut chaos = Chaos::new(&judge, Servers::private().await).await;
    for _ in 0..WORKERS {
        chaos.add_worker().await;
    }
    let mut faults: Vec<_> = FAULTS.into_iter().cycle().take(fault_count).collect();
    faults.shuffle(&mut chaos.random);

    // Each fault strikes while the fleet is busy with a share of the jobs.
    let mut in_flight_at_faults = 0;
    for (round, fault) in faults.into_iter().enumerate() {
        let share = round * total / fault_count..(round + 1) * total / fault_count;
        chaos.send(share.clone()).await;
        judge.wait_for_calls(share.start + share.len() / 4).await;
        eprintln!("{fault:?} after {} calls", judge.call_count());
        in_flight_at_faults += chaos.strike(fault).await;
    }
    let resent = chaos.assert_each_ended_once(total).await;
    let repeated = judge.call_count() - total;
    eprintln!(
        "{total} jobs, {fault_count} faults: {repeated} calls repeated of {in_flight_at_faults} in flight, {resent} events resent"
    );
    assert!(repeated <= in_flight_at_faults);
}

impl Chaos {
    async fn new(judge: &ScriptedJudge, servers: Servers) -> Self {
        let mut fleet = Fleet::on(&servers).await;
        fleet.use_judge(judge);
        fleet.configure("worker.lease = '6s'");
        let amqp = fleet.amqp().await;
        let mut quorum = lapin::types::FieldTable::default();
        quorum.insert("x-queue-type".into(), lapin::types::AMQPValue::LongString("quorum".into()));
        amqp.channel
            .queue_declare(HEARD.into(), QueueDeclareOptions::durable(), quorum)
            .await
            .unwrap();
        amqp.bind(HEARD, "job.#").await;

        let broker = Proxy::before(&fleet.env["AMQP_URL"]).await;
        let database = Proxy::before(&fleet.env["DATABASE_URL"]).await;
        let random = StdRng::seed_from_u64(setting("CHAOS_SEED", 1) as u64);
        let links = [("AMQP_URL", broker.url.clone()), ("DATABASE_URL", database.url.clone())];
        Self { workers: Vec::new(), links, fleet, broker, database, servers, random }
    }

    /// Waits for the jobs to end, and returns how many events were sent again.
    async fn assert_each_ended_once(&self, total: usize) -> usize {
        let fleet = &self.fleet;
        fleet.until_count("SELECT count(*) FROM reports", total as i64).await;
        fleet
            .until_count("SELECT (SELECT count(*) FROM outbox) + (SELECT count(*) FROM runs)", 0)
            .await;

        let reports = pairs(&fleet.ok("export").await, "id", "verdict");
        let passed: HashSet<_> = reports.iter().filter(|(_, verdict)| verdict == "pass").collect();
        assert_eq!((reports.len(), passed.len()), (total, total));
        assert_eq!(fleet.status("default").await["pass"], total);
        assert_eq!(fleet.count("SELECT count(*) FROM dead_letters").await, 0);
        assert_eq!(fleet.count("SELECT count(DISTINCT job) FROM calls").await, total as i64);

        let mut stored = pairs(&fleet.ok("events --json").await, "subject", "id");
        stored.retain(|(subject, _)| subject.parse::<usize>().is_ok());
        let event_ids: HashMap<_, _> = stored.iter().cloned().collect();
        assert_eq!((stored.len(), event_ids.len()), (total, total));
        let heard = self.heard().await;
        assert!(heard.iter().all(|(subject, id)| event_ids[subject] == *id));
        assert_eq!(heard.iter().collect::<HashSet<_>>().len(), total);
        heard.len() - total
    }

    async fn add_worker(&mut self) {
        let mut command = self.fleet.command(&format!("worker --concurrency {}", concurrency()));
        command.envs(self.links.clone());
        let worker = self.fleet.spawn(command);
        worker.logs("started").await;
        self.workers.push(worker);
    }

    /// Submits a third of the jobs and publishes the rest. One in ten is published once more.
    async fn send(&mut self, numbers: std::ops::Range<usize>) {
        let (submitted, mut published): (Vec<_>, Vec<_>) =
            numbers.clone().partition(|number| number % 3 == 0);
        published.extend(numbers.filter(|_| self.random.random_ratio(1, 10)));
        published.shuffle(&mut self.random);
        let publishing = async || {
            let amqp = Amqp::try_connect(&self.fleet.env["AMQP_URL"]).await.ok()?;
            let bodies = published.iter().map(|number| job(number).to_string().into_bytes());
            timeout(PATIENCE / 4, amqp.try_publish(JOBS, bodies, Default::default()))
                .await
                .ok()?
                .ok()
        };
        let submitted: Vec<_> = submitted.into_iter().map(job).collect();
        tokio::join!(
            until("the broker accepts the jobs", publishing),
            self.fleet.submit(&submitted, "")
        );
    }

    /// Causes and mends a fault, and returns the most calls that were in flight in what it hit.
    async fn strike(&mut self, fault: Fault) -> usize {
        let victim = self.workers.remove(self.random.random_range(0..WORKERS));
        let pause = Duration::from_millis(self.random.random_range(200..2500));
        match fault {
            KillWorker => {
                victim.kill().await;
                self.add_worker().await;
                return concurrency();
            }
            StopWorker => {
                victim.signal("TERM");
                victim.wait().await.expect(0);
                self.add_worker().await;
                return 0;
            }
            FreezeWorker => {
                victim.signal("STOP");
                let alive = "SELECT count(*) FROM workers WHERE lease_until > now()";
                self.fleet.until_count(alive, WORKERS as i64 - 1).await;
                let held = "SELECT count(*) FROM runs JOIN workers USING (worker) WHERE lease_until < now()";
                self.fleet.until_count(held, 0).await;
                victim.signal("CONT");
                self.workers.push(victim);
                return concurrency();
            }
            CrashBroker => self.run_script(&["kill rabbitmq", "start rabbitmq"]).await,
            RestartBroker => self.run_script(&["restart rabbitmq"]).await,
            CrashDatabase => self.run_script(&["kill postgres", "start postgres"]).await,
            RestartDatabase => self.run_script(&["restart postgres"]).await,
            CutBroker => cut(&[&self.broker], pause).await,
            CutDatabase => cut(&[&self.database], pause).await,
            CutBoth => cut(&[&self.broker, &self.database], pause).await,
            SilenceBroker => self.broker.silence(),
            SilenceDatabase => self.database.silence(),
        }
        self.workers.push(victim);
        // Losing a server loses no call: the workers hold what they have until it is back.
        0
    }

    async fn run_script(&self, commands: &[&str]) {
        for command in commands {
            self.servers.exports(command).await;
        }
    }

    /// The subject and id of all that a downstream queue was sent.
    async fn heard(&self) -> Vec<(String, String)> {
        let amqp = Amqp::connect(&self.fleet.env["AMQP_URL"]).await;
        let (waiting, _) = amqp.queue(HEARD).await;
        let mut subscription = amqp.consume(HEARD).await;
        let mut heard = Vec::new();
        for _ in 0..waiting {
            heard.push(pair(&subscription.next().await.1, "subject", "id"));
        }
        heard
    }
}

fn pair(object: &Value, first: &str, second: &str) -> (String, String) {
    [first, second].map(|name| object[name].as_str().unwrap_or_default().into()).into()
}

/// Two fields of each line, since a million whole objects would not fit in memory.
fn pairs(lines: &str, first: &str, second: &str) -> Vec<(String, String)> {
    lines.lines().map(|line| pair(&serde_json::from_str(line).unwrap(), first, second)).collect()
}

/// The pause is the length of the fault, and waits for nothing.
async fn cut(links: &[&Proxy], pause: Duration) {
    links.iter().for_each(|link| link.cut());
    tokio::time::sleep(pause).await;
    links.iter().for_each(|link| link.mend());
}
