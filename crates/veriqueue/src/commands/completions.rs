//! `veriqueue completions`

use std::io::Write;
use std::process::ExitCode;

use clap::CommandFactory;

#[derive(clap::Args)]
#[command(after_help = "Example: source <(veriqueue completions bash)")]
pub struct Args {
    shell: clap_complete::Shell,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    // The generator panics if it cannot write, as into a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut crate::Cli::command(), "veriqueue", &mut script);
    std::io::stdout().write_all(&script)?;
    Ok(ExitCode::SUCCESS)
}
