//! `veriqueue serve`

use std::process::ExitCode;
use std::time::Duration;

use anyhow::Context;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;
use veriqueue_server::ServerSetup;
use veriqueue_store::Store;

use crate::settings::Settings;

/// How long requests may take to finish after a signal to stop.
const GRACE: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
#[command(after_help = "Example: veriqueue serve --listen 127.0.0.1:8780")]
pub struct Args {
    /// Where to listen. It speaks plain HTTP, so put a TLS proxy before any other than loopback
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8780")]
    listen: String,
    /// How many jobs make one window of the rate-shift alert; give every server the same
    #[arg(long, value_name = "JOBS", default_value_t = 1000)]
    #[arg(value_parser = clap::value_parser!(u32).range(20..=1_000_000))]
    shift_window: u32,
}

pub async fn run(
    Args { listen, shift_window }: Args,
    settings: Settings,
) -> anyhow::Result<ExitCode> {
    let engine = settings.engine()?;
    let store = Store::connect_server(&settings.database_url()?).await?;
    store.migrate().await?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let listener = TcpListener::bind(&listen).await;
    let listener = listener.with_context(|| format!("cannot listen on {listen}"))?;
    let url = format!("http://{}", listener.local_addr()?);
    tracing::info!(%url, "serving; to sign in, run `veriqueue token create --role operate`");

    let stop = CancellationToken::new();
    let setup = ServerSetup {
        store,
        engine,
        reader: settings.reader(),
        shift_window,
        alerts: settings.alerts.clone(),
        traces: settings.traces,
        stop: stop.clone(),
    };
    let stopping = async {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
        stop.cancel();
        tokio::time::sleep(GRACE).await;
    };
    tokio::select! {
        served = veriqueue_server::serve(setup, listener) => served?,
        () = stopping => tracing::warn!("stopping with requests unanswered"),
    }
    Ok(ExitCode::SUCCESS)
}
