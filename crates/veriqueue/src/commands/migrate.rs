//! `veriqueue migrate`

use std::process::ExitCode;

use crate::settings::Settings;

#[derive(clap::Args)]
#[command(after_help = "Example: veriqueue migrate")]
pub struct Args {}

pub async fn run(_: Args, settings: Settings) -> anyhow::Result<ExitCode> {
    let broker = settings.broker()?;
    let store = settings.migrated_store().await?;
    store.ensure_unicode().await?;
    let link = broker.connect("migrate").await?;
    link.declare().await?;
    link.close().await;
    eprintln!("The tables and queues are up to date.");
    Ok(ExitCode::SUCCESS)
}
