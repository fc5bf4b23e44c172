//! The commands, a module each.

mod completions;
mod migrate;

use std::process::ExitCode;

use crate::settings::Settings;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Create or upgrade the tables and queues
    Migrate(migrate::Args),
    /// Print a shell's completion script
    Completions(completions::Args),
}

impl Command {
    pub async fn run(self, settings: Settings) -> anyhow::Result<ExitCode> {
        match self {
            Self::Migrate(args) => migrate::run(args, settings).await,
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
