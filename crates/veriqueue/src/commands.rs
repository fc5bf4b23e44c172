//! The commands, a module each.

mod batch;
mod check;
mod completions;
mod dlq;
mod doctor;
mod eval;
mod events;
mod export;
mod migrate;
mod show;
mod status;
mod submit;
mod worker;

use std::process::ExitCode;

use crate::settings::Settings;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Check a corpus in this process, with no servers
    Check(check::Args),
    /// Score a judge on labelled rows
    Eval(eval::Args),
    /// Create or upgrade the tables and queues
    Migrate(migrate::Args),
    /// Take jobs from the queues and check them
    Worker(worker::Args),
    /// Give a corpus to the fleet
    Submit(submit::Args),
    /// Show the batches' progress and cost, and the live workers
    Status(status::Args),
    /// Show one job with its audit trail
    Show(show::Args),
    /// Print the reports
    Export(export::Args),
    /// Print the events, for a consumer that was away
    Events(events::Args),
    /// Pause, resume, cancel, seal, recheck or compare batches
    Batch(batch::Args),
    /// Triage dead letters
    Dlq(dlq::Args),
    /// Try the judge, the database and the broker, and say how to mend what fails
    Doctor(doctor::Args),
    /// Print a shell's completion script
    Completions(completions::Args),
}

impl Command {
    pub async fn run(self, settings: Settings) -> anyhow::Result<ExitCode> {
        match self {
            Self::Check(args) => check::run(args, settings).await,
            Self::Eval(args) => eval::run(args, settings).await,
            Self::Migrate(args) => migrate::run(args, settings).await,
            Self::Worker(args) => worker::run(args, settings).await,
            Self::Submit(args) => submit::run(args, settings).await,
            Self::Status(args) => status::run(args, settings).await,
            Self::Show(args) => show::run(args, settings).await,
            Self::Export(args) => export::run(args, settings).await,
            Self::Events(args) => events::run(args, settings).await,
            Self::Batch(args) => batch::run(args, settings).await,
            Self::Dlq(args) => dlq::run(args, settings).await,
            Self::Doctor(args) => doctor::run(args, settings).await,
            Self::Completions(args) => completions::run(args),
        }
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    fn lacks_example(command: &clap::Command) -> Vec<String> {
        let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        let own = (!help.contains("veriqueue ")).then(|| command.get_name().to_owned());
        own.into_iter().chain(command.get_subcommands().flat_map(lacks_example)).collect()
    }

    #[test]
    fn every_command_gives_an_example() {
        crate::Cli::command().debug_assert();
        assert_eq!(lacks_example(&crate::Cli::command()), [""; 0]);
    }
}
