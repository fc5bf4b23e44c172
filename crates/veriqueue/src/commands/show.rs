//! `veriqueue show`

use std::process::ExitCode;

use serde::Serialize;
use veriqueue_model::{DEFAULT_BATCH, Job, JobKey, RemedyRound, Report};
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
    let (mut lines, blank) = (Vec::new(), Job::default());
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
    lines.push(format!(
        "text: {}",
        if shown.erased { "(erased)".into() } else { harmless(&job.text) }
    ));
    lines.extend(shown.trail.calls.iter().map(describe_call));
    lines.extend(shown.trail.dead_letters.iter().map(|letter| {
        let at = show_time(letter.created_at);
        format!("{at} dead letter {} ({}): {}", letter.letter, letter.state, letter.reason)
    }));
    lines.extend(shown.trail.actions.iter().map(|action| {
        let note = action.note.as_ref().map(|note| format!(": {note}")).unwrap_or_default();
        harmless(&format!("{} {} by {}{note}", show_time(action.at), action.action, action.actor))
    }));
    lines.join("\n")
}

fn describe_round(round: &RemedyRound) -> String {
    let mut lines = vec![format!("round {} ({}): {}", round.round, round.remedy, round.verdict)];
    lines.extend(round.text.as_ref().map(|text| format!("  text: {}", harmless(text))));
    lines.extend(round.findings.iter().map(|found| {
        harmless(&format!("  {}: «{}» {}", found.check, found.span.text, found.explanation))
    }));
    lines.extend(round.error.as_ref().map(|error| format!("  {}", harmless(&error.message))));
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
    let reply = call.reply.as_ref().filter(|_| !call.errors.is_empty());
    lines.extend(reply.map(|reply| format!("  reply: {}", harmless(reply))));
    lines.join("\n")
}
