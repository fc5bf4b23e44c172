//! The command line: it reads the settings, and hands over to one command.

mod batch_text;
mod commands;
mod coverage;
mod daily_caps;
mod estimate;
mod exit;
mod filter;
mod input;
mod logging;
mod output;
mod parse;
mod plan;
mod queues;
mod render;
mod repeats;
mod sampling;
mod settings;
mod sheet;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

use crate::commands::Command;
use crate::logging::LogFormat;
use crate::settings::Settings;

/// A worker frees on one thread what it allocated on another, which the system's allocator does slowly.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Checks AI-generated text for contradiction, drift and unsupported claims.
///
/// The fleet's commands find RabbitMQ and PostgreSQL through AMQP_URL and DATABASE_URL.
#[derive(Parser)]
#[command(name = "veriqueue", version, after_help = "Example: veriqueue check answers.jsonl")]
struct Cli {
    /// The settings file [default: veriqueue.toml, if there is one]
    #[arg(
        long,
        global = true,
        env = "VERIQUEUE_CONFIG",
        value_name = "FILE",
        help_heading = "Global options"
    )]
    config: Option<PathBuf>,
    /// How logs are written to stderr; RUST_LOG chooses which
    #[arg(
        long,
        global = true,
        env = "VERIQUEUE_LOG_FORMAT",
        default_value = "text",
        help_heading = "Global options"
    )]
    log_format: LogFormat,
    #[command(subcommand)]
    command: Command,
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    logging::start(cli.log_format);
    run(cli).unwrap_or_else(|error| {
        if !output::is_closed_pipe(&error) {
            logging::fatal(&error);
        }
        ExitCode::from(exit::COULD_NOT_RUN)
    })
}

fn run(cli: Cli) -> anyhow::Result<ExitCode> {
    let settings = Settings::read(cli.config.as_deref())?;
    // Each call in flight is a socket, and the usual soft limit is 1,024.
    rlimit::increase_nofile_limit(u64::MAX).ok();
    let runtime = tokio::runtime::Runtime::new()?;
    let code = runtime.block_on(cli.command.run(settings));
    // A thread that is blocked on stdin or in inference must not hold up the exit.
    runtime.shutdown_background();
    code
}
