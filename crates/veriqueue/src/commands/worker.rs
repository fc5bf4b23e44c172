//! `veriqueue worker`

use std::net::SocketAddr;
use std::num::{NonZeroU16, NonZeroU32, NonZeroU64};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Context;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use veriqueue_metrics::Metrics;
use veriqueue_worker::{Servers, Shutdown};

use crate::settings::Settings;

#[derive(clap::Args)]
#[command(
    after_help = "Example: veriqueue worker --judge openai:gpt-6-luna --concurrency 200 --rpm 5000"
)]
pub struct Args {
    /// Bulk jobs in flight [default: 32, or one a core for the local judge]
    #[arg(long, value_name = "N")]
    concurrency: Option<NonZeroU16>,
    /// The judge for jobs whose batch and profile name none [default: VERIQUEUE_JUDGE, or local]
    #[arg(long)]
    judge: Option<String>,
    /// The provider's limit of requests a minute; give every worker the whole of it
    #[arg(long, value_name = "N")]
    rpm: Option<NonZeroU32>,
    /// The provider's limit of tokens a minute; give every worker the whole of it
    #[arg(long, value_name = "N")]
    tpm: Option<NonZeroU64>,
    /// Serve /metrics, /healthz and /readyz here, such as 127.0.0.1:9780
    #[arg(long, value_name = "ADDR")]
    listen: Option<SocketAddr>,
}

pub async fn run(args: Args, mut settings: Settings) -> anyhow::Result<ExitCode> {
    settings.judge = args.judge.or(settings.judge);
    let worker = &mut settings.worker;
    worker.concurrency = args.concurrency.or(worker.concurrency);
    worker.rpm = args.rpm.or(worker.rpm);
    worker.tpm = args.tpm.or(worker.tpm);
    let engine = settings.engine()?;
    let servers = Servers { database_url: settings.database_url()?, broker: settings.broker()? };
    let shutdown = on_signals()?;

    let metrics = Arc::new(Metrics::new());
    if let Some(address) = args.listen {
        let listener = TcpListener::bind(address).await;
        let listener = listener.with_context(|| format!("cannot listen on {address}"))?;
        tracing::info!(address = %listener.local_addr()?, "serving metrics");
        tokio::spawn(veriqueue_metrics::serve(metrics.clone(), listener));
    }
    let name = format!("{}:{}", whoami::hostname().unwrap_or_default(), std::process::id());
    let Settings { worker, limits, .. } = settings;
    // As a task, it runs on the runtime's own threads and wakes no other.
    let working = veriqueue_worker::run(name, worker, limits, servers, engine, metrics, shutdown);
    tokio::spawn(working).await??;
    Ok(ExitCode::SUCCESS)
}

/// The first signal stops intake; a second cuts the grace period short.
fn on_signals() -> std::io::Result<Shutdown> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let shutdown = Shutdown::default();
    let stages = [shutdown.stop.clone(), shutdown.hand_back.clone()];
    tokio::spawn(async move {
        for stage in stages {
            tokio::select! {
                _ = terminate.recv() => {}
                _ = interrupt.recv() => {}
            }
            stage.cancel();
        }
    });
    Ok(shutdown)
}
