//! `read`: the jobs that a corpus stands for, as a judge would be given them.

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use console::style;
use serde_json::{Value, json};
use veriqueue_model::{Job, Origin};

use crate::exit::exit_code;
use crate::input::InputArgs;
use crate::output::Listing;
use crate::render::harmless;
use crate::settings::Settings;

/// How many characters of a source are shown to a person.
const LONGEST_SOURCE: usize = 300;

#[derive(clap::Args)]
#[command(after_help = "Example: veriqueue read traces.jsonl --where environment=production

Unless it prints to a terminal, it prints one job a line, which `check` and `submit` can read.
Exits 0 if every row makes a job, 2 if it could not run, and 3 if a row is bad.")]
pub struct Args {
    #[command(flatten)]
    input: InputArgs,
    /// Print one job a line, even to a terminal
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, settings: &Settings) -> anyhow::Result<ExitCode> {
    let listing = Listing { json: args.json || !io::stdout().is_terminal() };
    let options = args.input.reading_options(settings);
    let mut jobs = 0;
    let mut bad_rows = 0;
    for row in args.input.open_with(options, |note| eprintln!("{note}"))? {
        match row?.job {
            Ok(job) => {
                jobs += 1;
                listing.print(&with_kinds(&job), |_| outline(&job))?;
            }
            Err(rejection) => {
                bad_rows += 1;
                eprintln!("{}: {}", rejection.failure.reason, harmless(&rejection.failure.message));
            }
        }
    }
    anyhow::ensure!(jobs + bad_rows > 0, "there are no rows to read");
    eprintln!("jobs: {jobs}, bad rows: {bad_rows}");
    Ok(exit_code(0, bad_rows))
}

/// A stored job leaves out the usual kind, which a reader of this output should not have to know.
fn with_kinds(job: &Job) -> Value {
    let mut shown = json!(job);
    for (index, source) in job.evidence().iter().enumerate() {
        if let Some(members) = shown["evidence"][index].as_object_mut() {
            members.shift_insert(0, "kind".into(), json!(source.kind));
        }
    }
    shown
}

fn outline(job: &Job) -> String {
    let line = |label: &str, words: &str| format!("  {label:<11} {}", harmless(words));
    let mut lines = vec![style(harmless(&job.id)).bold().to_string()];
    if let Some(question) = &job.question {
        lines.push(line("question", question));
    }
    lines.push(line("text", &job.text));
    for (index, source) in job.evidence().iter().enumerate() {
        let mut words: String = source.text.chars().take(LONGEST_SOURCE).collect();
        if words.len() < source.text.len() {
            words.push('…');
        }
        lines.push(line(&format!("evidence {index}"), &format!("{}: {words}", Origin::of(source))));
    }
    if let Some(place) = &job.unread_sources {
        lines.push(line("unread", place));
    }
    lines.join("\n")
}
