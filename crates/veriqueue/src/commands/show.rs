//! `veriqueue show`

use std::process::ExitCode;

use serde::Serialize;
use veriqueue_model::{DEFAULT_BATCH, Finding, Job, JobKey, RemedyRound, Report};
use veriqueue_ops::jobs::{self, JobView};
use veriqueue_store::{AuditRow, Trail};

use crate::output::{Listing, show_cost, show_time};
use crate::render::{findings, harmless, headline};
use crate::settings::Settings;

#[derive(clap::Args)]
#[command(after_help = "Example: veriqueue show a-17 --batch june")]
pub struct Args {
    /// The job's id
    id: String,
    /// Its batch [default: `default`, or the only batch that has the id]
    #[arg(long, value_name = "NAME")]
    batch: Option<String>,
    #[command(flatten)]
    listing: Listing,
}

/// The report's own fields, then the job and its trail.
#[derive(Serialize)]
struct Shown {
    #[serde(flatten)]
    view: JobView,
    erased: bool,
    job: Option<Job>,
    #[serde(flatten)]
    trail: Trail,
}

pub async fn run(args: Args, settings: Settings) -> anyhow::Result<ExitCode> {
    let store = settings.store().await?;
    let in_default = JobKey::new(DEFAULT_BATCH, &args.id);
    let key = if args.batch.is_none() && store.job_status(&in_default).await?.is_some() {
        in_default
    } else {
        jobs::key_of(&store, args.batch.as_deref(), &args.id).await?
    };
    let status = jobs::status(&store, &key).await?;
    let shown = Shown {
        erased: status.erased,
        job: store.job(status.number).await?,
        trail: store.trail(status.number).await?,
        view: JobView::new(key, status),
    };
    args.listing.print(&shown, describe)?;
    Ok(ExitCode::SUCCESS)
}

fn describe(shown: &Shown) -> String {
    let mut lines = Vec::new();
    let blank = Job::default();
    let job = shown.job.as_ref().unwrap_or(&blank);
    match &shown.view {
        JobView::Unfinished { id, batch, state, .. } => {
            lines.push(harmless(&format!("{state} {batch}/{id}")));
        }
        JobView::Finished(report) => {
            lines.push((headline(report) + &findings(job, report)).trim_end().into());
            let Report { revision, serve, disposition, usage, .. } = &**report;
            let judge = harmless(report.judge.as_deref().unwrap_or("no judge"));
            let cost = show_cost(usage.cost_usd);
            lines.push(format!(
                "revision {revision}, {disposition}, serve: {serve}, {judge}, {cost}"
            ));
            lines.extend(report.remedy_rounds.iter().map(describe_round));
        }
    }
    let text = if shown.erased { "(erased)".into() } else { harmless(&job.text) };
    lines.push(format!("text: {text}"));
    lines.extend(shown.trail.calls.iter().map(describe_call));
    for letter in &shown.trail.dead_letters {
        let time = show_time(letter.created_at);
        lines.push(format!(
            "{time} dead letter {} ({}): {}",
            letter.letter, letter.state, letter.reason
        ));
    }
    for action in &shown.trail.actions {
        let mut line = format!("{} {} by {}", show_time(action.at), action.action, action.actor);
        if let Some(note) = &action.note {
            line += &format!(": {note}");
        }
        lines.push(harmless(&line));
    }
    lines.join("\n")
}

fn describe_round(round: &RemedyRound) -> String {
    let mut lines = vec![format!("round {} ({}): {}", round.round, round.remedy, round.verdict)];
    if let Some(text) = &round.text {
        lines.push(format!("  text: {}", harmless(text)));
    }
    for Finding { check, span, explanation, .. } in &round.findings {
        lines.push(harmless(&format!("  {check}: «{}» {explanation}", span.text)));
    }
    if let Some(error) = &round.error {
        lines.push(format!("  {}", harmless(&error.message)));
    }
    lines.join("\n")
}

/// One line for the call and, if its reply was not accepted, the errors and the reply itself.
pub fn describe_call(row: &AuditRow) -> String {
    let call = &row.record;
    let mut lines = vec![harmless(&format!(
        "{} {} attempt {}: {}; {}, {} ms, {} tokens in, {} out, {}",
        show_time(row.at),
        call.check,
        call.attempt,
        call.result,
        call.model.as_ref().unwrap_or(&call.judge),
        call.latency_ms,
        call.tokens.input,
        call.tokens.output,
        show_cost(call.cost_usd),
    ))];
    lines.extend(call.errors.iter().map(|error| format!("  error: {}", harmless(error))));
    if !call.errors.is_empty()
        && let Some(reply) = &call.reply
    {
        lines.push(format!("  reply: {}", harmless(reply)));
    }
    lines.join("\n")
}
