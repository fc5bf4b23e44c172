//! The commands, a module each.

mod batch;
mod check;
mod completions;
mod dlq;
mod doctor;
mod erase;
mod eval;
mod events;
mod export;
mod migrate;
mod prune;
mod read;
mod report;
mod review;
mod serve;
mod show;
mod spot_check;
mod status;
mod submit;
mod token;
mod webhook;
mod worker;

use std::process::ExitCode;

use crate::settings::Settings;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Check a corpus in this process, with no servers
    Check(check::Args),
    /// Print the jobs that a corpus is read into, and judge nothing
    Read(read::Args),
    /// Say what a batch or a file of reports showed, by any column
    Report(report::Args),
    /// Draw texts for people to label blind, to learn the true rate of faults
    SpotCheck(spot_check::Args),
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
    /// Work through the review queue, and export the decisions
    Review(review::Args),
    /// Run the HTTP API, the console and webhooks
    Serve(serve::Args),
    /// Create, list or revoke tokens for the API and the console
    Token(token::Args),
    /// Register endpoints for events, and follow their deliveries
    Webhook(webhook::Args),
    /// Remove every copy of an owner's or a job's text
    Erase(erase::Args),
    /// Delete old jobs and events
    Prune(prune::Args),
    /// Print a shell's completion script
    Completions(completions::Args),
}

impl Command {
    pub async fn run(self, settings: Settings) -> anyhow::Result<ExitCode> {
        match self {
            Self::Check(args) => check::run(args, settings).await,
            Self::Read(args) => read::run(args, &settings),
            Self::Report(args) => report::run(args, settings).await,
            Self::SpotCheck(args) => spot_check::run(args, settings).await,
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
            Self::Review(args) => review::run(args, settings).await,
            Self::Serve(args) => serve::run(args, settings).await,
            Self::Token(args) => token::run(args, settings).await,
            Self::Webhook(args) => webhook::run(args, settings).await,
            Self::Erase(args) => erase::run(args, settings).await,
            Self::Prune(args) => prune::run(args, settings).await,
            Self::Completions(args) => completions::run(args),
        }
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    fn lacks_example(command: &clap::Command) -> Vec<String> {
        let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        let mut names: Vec<_> = command.get_subcommands().flat_map(lacks_example).collect();
        if !help.contains("veriqueue ") {
            names.push(command.get_name().to_owned());
        }
        names
    }

    #[test]
    fn every_command_gives_an_example() {
        crate::Cli::command().debug_assert();
        assert_eq!(lacks_example(&crate::Cli::command()), [""; 0]);
    }
}
