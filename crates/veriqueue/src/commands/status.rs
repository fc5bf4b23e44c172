//! `veriqueue status`

use std::process::ExitCode;
use std::time::Duration;

use indicatif::HumanDuration;
use serde::Serialize;
use veriqueue_broker::Queue;
use veriqueue_store::{BatchStatus, Counts, DailySpending, JudgeOutage, WorkerStatus};

use crate::coverage;
use crate::output::{Listing, show_cost, show_time};
use crate::render::harmless;
use crate::settings::Settings;

const MOST_BATCHES: i64 = 30;

#[derive(clap::Args)]
#[command(after_help = "Example: veriqueue status june")]
pub struct Args {
    /// Only this batch; with --json, nothing else is printed
    batch: Option<String>,
    /// Every batch, as with --json, and not only the 30 that are unfinished or newest
    #[arg(long, conflicts_with = "batch")]
    all: bool,
    #[command(flatten)]
    listing: Listing,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Line {
    Batch(Box<BatchStatus>),
    Worker(WorkerStatus),
    Outage(JudgeOutage),
    DailyCap(DailySpending),
    Queue { queue: &'static str, messages: u32 },
    RefusedEvents { events: i64 },
}

pub async fn run(args: Args, settings: Settings) -> anyhow::Result<ExitCode> {
    let store = settings.store().await?;
    let is_brief = args.batch.is_none() && !args.all && !args.listing.json;
    let unlisted = if is_brief { store.batch_count().await? - MOST_BATCHES } else { 0 };
    let batches = match &args.batch {
        Some(name) => vec![store.batch(name).await?],
        None if unlisted > 0 => store.busiest_batches("", 0, MOST_BATCHES).await?,
        None => store.batches("", i64::MAX).await?,
    };
    if batches.is_empty() {
        args.listing.remark("There are no batches yet.")?;
    }
    let mut lines: Vec<_> = batches.into_iter().map(|batch| Line::Batch(Box::new(batch))).collect();
    let mut workers = None;
    if args.batch.is_none() || !args.listing.json {
        lines.extend(untaken(&settings).await);
        let events = store.backlog().await?.refused_events;
        lines.extend((events > 0).then_some(Line::RefusedEvents { events }));
        lines.extend(store.outages().await?.into_iter().map(Line::Outage));
        lines.extend(store.daily_spending().await?.into_iter().map(Line::DailyCap));
        let alive = store.workers().await?;
        workers = Some(alive.len());
        lines.extend(alive.into_iter().map(Line::Worker));
    }
    for line in &lines {
        args.listing.print(line, describe)?;
    }
    if unlisted > 0 {
        args.listing.remark(format!("There are {unlisted} more batches; --all lists them."))?;
    }
    if workers == Some(0) {
        args.listing.remark("No worker is alive.")?;
    }
    Ok(ExitCode::SUCCESS)
}

/// Producers' messages are in no batch until a worker takes them. Without a broker they are left out.
pub async fn untaken(settings: &Settings) -> Vec<Line> {
    let mut lines = Vec::new();
    let asking = async {
        let link = settings.broker()?.connect("status").await?;
        for queue in [Queue::Jobs, Queue::Interactive] {
            let messages = link.depth(queue).await?;
            lines.extend((messages > 0).then_some(Line::Queue { queue: queue.name(), messages }));
        }
        link.close().await;
        anyhow::Ok(())
    };
    tokio::time::timeout(Duration::from_millis(500), asking).await.ok();
    lines
}

fn describe(line: &Line) -> String {
    match line {
        Line::Batch(status) => describe_batch(status),
        Line::Queue { queue, messages } => {
            format!("queue {queue}: {messages} messages wait for a worker")
        }
        Line::RefusedEvents { events } => format!(
            "{events} events wait, because a queue that is bound to veriqueue.events refuses them; \
             empty it, or unbind it"
        ),
        Line::Outage(JudgeOutage { message, since, .. }) => {
            format!("paused since {}: {}", show_time(*since), harmless(message))
        }
        Line::DailyCap(today) => describe_daily_cap(today),
        Line::Worker(WorkerStatus { name, judge, in_flight, concurrency, paused, .. }) => {
            let paused = if *paused { ", paused" } else { "" };
            harmless(&format!(
                "worker {name}: {judge}, {in_flight} of {concurrency} in flight{paused}"
            ))
        }
    }
}

fn describe_daily_cap(today: &DailySpending) -> String {
    let spent = show_cost(Some(today.spent_usd));
    let cap = show_cost(Some(today.daily_usd));
    let mut line = format!("judge {}: {spent} of {cap} today", harmless(&today.judge));
    if today.reserved_usd > 0.0 {
        line += &format!(", {} reserved", show_cost(Some(today.reserved_usd)));
    }
    if today.reached {
        line += ", paused at its daily cap";
    }
    line
}

pub fn describe_batch(status: &BatchStatus) -> String {
    let phase = status.phase;
    let mut notes = vec![
        status.pause_reason.as_ref().map_or(phase.to_string(), |why| format!("{phase}: {why}")),
    ];
    notes.extend((status.awaited > 0).then(|| format!("awaits {} more jobs", status.awaited)));
    notes.extend(status.held.as_ref().map(|lack| format!("held: {lack}")));
    notes.extend((!status.sealed).then(|| "not sealed".into()));
    notes.extend(status.judge.clone());
    notes.extend(status.profile.as_ref().map(|profile| format!("profile {profile}")));
    notes.extend(status.batch_api.then(|| "batch interface".into()));
    notes.extend(status.no_review.then(|| "no review".into()));
    let heading = harmless(&format!("batch {} ({})", status.batch, notes.join(", ")));
    let tokens = status.input_tokens + status.output_tokens;
    let (counts, pace) = (describe_counts(&status.counts), describe_pace(status));
    let checked = coverage::describe(&status.checked, &format!("{} jobs", status.counts.total));
    let abroad = describe_wait(status).map_or(String::new(), |wait| format!("\n  {wait}"));
    format!(
        "{heading}\n  {counts}{abroad}\n  {} calls, {tokens} tokens, {pace}\n  {checked}",
        status.calls
    )
}

pub fn describe_wait(status: &BatchStatus) -> Option<String> {
    let BatchStatus { at_provider, provider_batches, .. } = status;
    let held =
        format!("{provider_batches} batch{} there", if *provider_batches == 1 { "" } else { "es" });
    let Some(since) = status.at_provider_since.map(show_time) else {
        return (*provider_batches > 0)
            .then(|| format!("no job waits at the provider; {held} still to be deleted"));
    };
    let problem =
        status.provider_problem.as_ref().map_or(String::new(), |it| format!("; {}", harmless(it)));
    Some(format!("{at_provider} jobs wait at the provider since {since}, with {held}{problem}"))
}

pub fn describe_counts(counts: &Counts) -> String {
    let Counts { total, pass, warn, review, block, dead, .. } = counts;
    let rarer = [
        (counts.cancelled, "cancelled"),
        (counts.running, "running"),
        (counts.retrying, "retrying"),
        (counts.queued, "queued"),
    ];
    let rarer = rarer.into_iter().filter(|(count, _)| *count > 0);
    let rarer: String = rarer.map(|(count, state)| format!(", {count} {state}")).collect();
    format!(
        "{total} jobs: {pass} pass, {warn} warn, {review} review, {block} block, {dead} dead{rarer}"
    )
}

/// The cost so far and, while jobs are ending, the rate and the time left.
pub fn describe_pace(status: &BatchStatus) -> String {
    let budget = status.budget_usd.map(|usd| format!(" of {}", show_cost(Some(usd))));
    let motion = status.seconds_left.map(|seconds| {
        let left = HumanDuration(Duration::from_secs(seconds as u64));
        format!(", {:.1} jobs/s, {left} left", status.jobs_per_second)
    });
    let reserved = (status.reserved_usd > 0.0).then(|| {
        format!(
            ", {} reserved for calls that never came back",
            show_cost(Some(status.reserved_usd))
        )
    });
    [Some(show_cost(status.cost_usd)), budget, reserved, motion].into_iter().flatten().collect()
}
