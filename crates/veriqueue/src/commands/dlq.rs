//! `veriqueue dlq`

mod act;
mod read;

use std::process::ExitCode;

use chrono::{DateTime, Utc};
use veriqueue_model::Reason;
use veriqueue_ops::letters::Pages;
use veriqueue_pipeline::Choice;
use veriqueue_store::{LetterFilter, LetterStates};

use crate::output::Listing;
use crate::parse::parse_time;
use crate::settings::Settings;

#[derive(clap::Args)]
#[command(
    after_help = "Example: veriqueue dlq replay --reason invalid_reply --since 12h --dry-run"
)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    /// Print one JSON object a line
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Count the open letters by reason and error
    #[command(after_help = "Example: veriqueue dlq summary --batch june")]
    Summary(FilterArgs),
    /// List the open letters, oldest first
    #[command(after_help = "Example: veriqueue dlq list --reason refused --limit 20")]
    List {
        #[command(flatten)]
        selection: SelectionArgs,
        /// Those that were replayed, discarded or decided too, with who did so and what followed
        #[arg(long)]
        closed: bool,
        /// Only those that are open, closed, replayed, discarded or decided
        #[arg(long, conflicts_with = "closed")]
        state: Option<LetterStates>,
    },
    /// Show a letter with what came, and each attempt's reply and errors
    #[command(after_help = "Example: veriqueue dlq show a-17 --batch june")]
    Show {
        /// The letter's id, or its job's
        id: String,
        /// The job's batch
        #[arg(long, value_name = "NAME")]
        batch: Option<String>,
        /// Print only what came, byte for byte
        #[arg(long)]
        raw: bool,
    },
    /// Run the letters' jobs again
    #[command(
        after_help = "Example: veriqueue dlq replay --reason invalid_reply --profile careful"
    )]
    Replay {
        #[command(flatten)]
        target: TargetArgs,
        /// Run them under this profile; the workers' settings must have it too
        #[arg(long)]
        profile: Option<String>,
        /// Run them with this judge
        #[arg(long)]
        judge: Option<String>,
    },
    /// Close the letters; their jobs stay dead
    #[command(after_help = "Example: veriqueue dlq discard --reason expired")]
    Discard(TargetArgs),
}

#[derive(clap::Args)]
struct FilterArgs {
    /// Only letters with this reason, such as invalid_reply
    #[arg(long)]
    reason: Option<Reason>,
    /// Only letters with this error, as `dlq summary` prints it
    #[arg(long, value_name = "TEXT")]
    cause: Option<String>,
    /// Only this batch's
    #[arg(long, value_name = "NAME")]
    batch: Option<String>,
    /// Only from this time on: an age such as 2h, a date, or an RFC 3339 time
    #[arg(long, value_name = "WHEN", value_parser = parse_time)]
    since: Option<DateTime<Utc>>,
}

#[derive(clap::Args)]
struct SelectionArgs {
    #[command(flatten)]
    filter: FilterArgs,
    /// At most this many, oldest first
    #[arg(long, value_name = "N")]
    limit: Option<u64>,
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("which").required(true).multiple(true)
    .args(["ids", "all", "reason", "cause", "batch", "since"]))]
struct TargetArgs {
    /// Letters' ids, or their jobs'
    #[arg(value_name = "ID")]
    ids: Vec<String>,
    /// Every open letter
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    selection: SelectionArgs,
    /// Only say what would happen
    #[arg(long)]
    dry_run: bool,
}

impl From<FilterArgs> for LetterFilter {
    fn from(FilterArgs { reason, cause, batch, since }: FilterArgs) -> Self {
        Self { reason, cause, batch, since, ..Self::default() }
    }
}

pub async fn run(args: Args, settings: Settings) -> anyhow::Result<ExitCode> {
    let store = settings.store().await?;
    let listing = Listing { json: args.json };
    match args.action {
        Action::Summary(filter) => read::summary(&store, filter.into(), listing).await?,
        Action::Show { id, batch, raw } => {
            let detail = read::find(&store, &id, batch).await?;
            if raw {
                read::print_raw(detail)?;
            } else {
                listing.print(&detail, read::describe_whole)?;
            }
        }
        Action::List { selection, closed, state } => {
            let states = if closed { LetterStates::Any } else { state.unwrap_or_default() };
            let filter = LetterFilter { states, ..selection.filter.into() };
            read::list(Pages::new(&store, filter, selection.limit), listing).await?;
        }
        Action::Discard(target) => act::discard(&store, target, listing).await?,
        Action::Replay { target, profile, judge } => {
            act::replay(&store, &settings, target, &Choice { judge, profile }, listing).await?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
