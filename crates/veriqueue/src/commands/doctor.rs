//! `veriqueue doctor`

use std::process::ExitCode;
use std::time::Instant;

use serde::Serialize;
use veriqueue_broker::{BrokerError, Queue};
use veriqueue_pipeline::{Choice, Engine, OutageKind};
use veriqueue_store::{Store, StoreError};

use crate::output::Listing;
use crate::render::harmless;
use crate::settings::Settings;

const MIGRATE: &str = "Run `veriqueue migrate`, or start a worker.";

#[derive(clap::Args)]
#[command(after_help = "Each judge gets one tiny real call. Exits 1 if anything failed.\n\n\
                        Example: veriqueue doctor --judge openai:gpt-6-luna")]
pub struct Args {
    /// The judge to try [default: each one that the settings use]
    #[arg(long)]
    judge: Option<String>,
    #[command(flatten)]
    listing: Listing,
}

#[derive(Serialize)]
struct Diagnosis {
    part: &'static str,
    status: Status,
    detail: String,
    advice: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    Ok,
    Warning,
    Skipped,
    Failed,
}

pub async fn run(args: Args, settings: Settings) -> anyhow::Result<ExitCode> {
    let engine = settings.engine()?;
    engine.validate(&Choice { judge: args.judge.clone(), profile: None })?;
    let judges = match args.judge.as_deref() {
        Some(judge) => [judge].into(),
        None => engine.judges_in_use(),
    };
    let probes = futures::future::join_all(judges.iter().map(|name| diagnose_judge(&engine, name)));
    let (mut diagnoses, mut database, mut broker) =
        tokio::join!(probes, diagnose_database(&settings), diagnose_broker(&settings));
    for judge in judges {
        for detail in engine.unheeded_rules(judge) {
            let advice = "Give the profile a hosted `judge`.";
            diagnoses.push(Diagnosis::new("profile", Status::Warning, detail, advice));
        }
    }
    // With neither address there is no fleet; with only one, the other was forgotten.
    match (database.status, broker.status) {
        (Status::Skipped, Status::Skipped) => {}
        (Status::Skipped, _) => database.status = Status::Failed,
        (_, Status::Skipped) => broker.status = Status::Failed,
        _ => {}
    }
    diagnoses.extend([database, broker]);
    for diagnosis in &diagnoses {
        args.listing.print(diagnosis, Diagnosis::lines)?;
    }
    let has_failed = diagnoses.iter().any(|diagnosis| diagnosis.status == Status::Failed);
    Ok(if has_failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

async fn diagnose_judge(engine: &Engine, name: &str) -> Diagnosis {
    let started = Instant::now();
    let client = engine.client(name);
    let Err(outage) = client.probe().await else {
        let detail = format!("{name} gave a valid reply in {:.1?}", started.elapsed());
        if client.is_priced() {
            return Diagnosis::ok("judge", detail);
        }
        let advice = format!("For costs and budgets, set `price` under [judges.{name:?}].");
        return Diagnosis::new(
            "judge",
            Status::Warning,
            detail + ", and has no known price",
            &advice,
        );
    };
    let advice = match outage.kind {
        _ if name.starts_with("local") => {
            "Check the name and that huggingface.co can be reached, or set `model` under [local] to a folder."
        }
        OutageKind::Down => {
            "Start the server or correct its address. If it is slow, raise `timeout`."
        }
        OutageKind::Throttled => "Wait, or lower the workers' --rpm and --tpm.",
        OutageKind::OutOfCredit => "Add credit, or raise the account's limit.",
        OutageKind::DailyCap => "Wait for midnight UTC, or raise `daily_usd`.",
        OutageKind::Misconfigured | OutageKind::NoBatches => {
            "Correct the key, the model's name or the address."
        }
        OutageKind::InvalidReplies => {
            "Use a stronger model, or a server that enforces JSON Schema."
        }
    };
    Diagnosis::new("judge", Status::Failed, outage, advice)
}

async fn diagnose_database(settings: &Settings) -> Diagnosis {
    let url = match settings.database_url() {
        Ok(url) => url,
        Err(unset) => return Diagnosis::unset("database", &unset),
    };
    let error = match examine_database(&url).await {
        Ok(diagnosis) => return diagnosis,
        Err(error) => error,
    };
    let (status, advice) = match error {
        StoreError::Unmigrated => (Status::Warning, Some(MIGRATE)),
        // These say themselves what to do.
        StoreError::SharedSessions | StoreError::NewerTables => (Status::Failed, None),
        StoreError::Misconfigured(_) => (
            Status::Failed,
            Some(
                "Correct the user, the password, the address or the database's name in DATABASE_URL.",
            ),
        ),
        _ => (
            Status::Failed,
            Some("Start PostgreSQL, or correct the host and port in DATABASE_URL."),
        ),
    };
    Diagnosis {
        part: "database",
        status,
        detail: error.to_string(),
        advice: advice.map(Into::into),
    }
}

async fn examine_database(url: &str) -> Result<Diagnosis, StoreError> {
    let store = Store::connect(url).await?;
    store.ensure_own_sessions().await?;
    let version = store.ping().await?;
    if let Err(error) = store.ensure_unicode().await {
        let advice = "Move the data over with pg_dump.";
        return Ok(Diagnosis::new("database", Status::Failed, error, advice));
    }
    store.ensure_current_tables().await?;
    let workers = store.workers().await?.len();
    Ok(Diagnosis::ok("database", format!("PostgreSQL {version}; live workers: {workers}")))
}

async fn diagnose_broker(settings: &Settings) -> Diagnosis {
    let connected = match settings.broker() {
        Ok(broker) => broker.connect("doctor").await,
        Err(error) => match error.downcast::<BrokerError>() {
            Ok(malformed) => Err(malformed),
            Err(unset) => return Diagnosis::unset("broker", &unset),
        },
    };
    let link = match connected {
        Ok(link) => link,
        Err(error) => {
            let advice = match error {
                BrokerError::Unavailable(_) => {
                    "Start RabbitMQ, or correct the host and port in AMQP_URL."
                }
                BrokerError::Misconfigured(_) => {
                    "Correct the user, the password or the vhost in AMQP_URL."
                }
            };
            return Diagnosis::new("broker", Status::Failed, error, advice);
        }
    };
    let diagnosis = match link.depth(Queue::Jobs).await {
        Err(_) => {
            Diagnosis::new("broker", Status::Warning, "RabbitMQ lacks veriqueue's queues", MIGRATE)
        }
        // Declaring again is the only way to learn that a queue has other settings.
        Ok(waiting) => match link.declare().await {
            Ok(()) => Diagnosis::ok(
                "broker",
                format!("RabbitMQ; waiting in {}: {waiting}", Queue::Jobs.name()),
            ),
            Err(error) => {
                let advice = "Let this user configure, read and write `veriqueue.*`, and write `amq.default`. Drain and delete a queue that \
                              was declared with other settings, then run `veriqueue migrate`.";
                Diagnosis::new("broker", Status::Failed, error, advice)
            }
        },
    };
    link.close().await;
    diagnosis
}

impl Diagnosis {
    fn new(part: &'static str, status: Status, detail: impl ToString, advice: &str) -> Self {
        Self { part, status, detail: detail.to_string(), advice: Some(advice.into()) }
    }

    fn ok(part: &'static str, detail: String) -> Self {
        Self { part, status: Status::Ok, detail, advice: None }
    }

    fn unset(part: &'static str, how: &anyhow::Error) -> Self {
        Self::new(part, Status::Skipped, "no address is set", &format!("For the fleet, {how}."))
    }

    fn lines(&self) -> String {
        let status = match self.status {
            Status::Ok => "ok",
            Status::Warning => "warning",
            Status::Skipped => "skipped",
            Status::Failed => "FAILED",
        };
        let line = format!("{status:9}{:10}{}", self.part, harmless(&self.detail));
        match &self.advice {
            Some(advice) => format!("{line}\n{:19}{advice}", ""),
            None => line,
        }
    }
}
