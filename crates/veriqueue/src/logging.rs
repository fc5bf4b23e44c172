//! Logs, on stderr.

use std::io::IsTerminal;
use std::sync::OnceLock;

use tracing_subscriber::EnvFilter;
use tracing_subscriber::filter::LevelFilter;
use tracing_subscriber::fmt::format::FmtSpan;

use crate::settings::variable;

#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

static FORMAT: OnceLock<LogFormat> = OnceLock::new();

/// These crates log frames and headers, which hold passwords, keys and texts; and veriqueue
/// reports their failures itself.
const SILENCED: &str = "lapin=off,amq_protocol=off,amq_protocol_tcp=off,sqlx=off,h2=off,hyper=off";

pub fn start(format: LogFormat) {
    FORMAT.get_or_init(|| format);
    let wanted = variable("RUST_LOG");
    let filter = EnvFilter::new(format!("{},{SILENCED}", wanted.as_deref().unwrap_or("info")));
    // The steps of a job are spans at the debug level. Each then logs its time as it closes.
    let shows_steps = filter.max_level_hint() >= Some(LevelFilter::DEBUG);
    let logs = tracing_subscriber::fmt()
        .with_span_events(if shows_steps { FmtSpan::CLOSE } else { FmtSpan::NONE })
        .with_env_filter(filter)
        .with_writer(std::io::stderr)
        .with_target(false);
    match format {
        LogFormat::Text => logs.with_ansi(std::io::stderr().is_terminal()).init(),
        LogFormat::Json => logs.json().flatten_event(true).with_span_list(shows_steps).init(),
    }
}

/// Tells why the command could not run.
pub fn fatal(error: &anyhow::Error) {
    match FORMAT.get() {
        Some(LogFormat::Json) => tracing::error!("{error:#}"),
        _ => eprintln!("error: {error:#}"),
    }
}
