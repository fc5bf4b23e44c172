//! `veriqueue status`

use std::process::ExitCode;

use serde::Serialize;
use veriqueue_store::{BatchStatus, DailySpending, JudgeOutage, Store, WorkerStatus};

use crate::batch_text::describe_batch;
use crate::output::{Listing, show_cost, show_time};
use crate::queues::waiting_messages;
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
enum Line {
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
    let mut lacks_workers = false;
    if args.batch.is_none() || !args.listing.json {
        lines.extend(fleet_lines(&store, &settings).await?);
        let workers = store.workers().await?;
        lacks_workers = workers.is_empty();
        lines.extend(workers.into_iter().map(Line::Worker));
    }
    for line in &lines {
        args.listing.print(line, describe)?;
    }
    if unlisted > 0 {
        args.listing.remark(format!("There are {unlisted} more batches; --all lists them."))?;
    }
    if lacks_workers {
        args.listing.remark("No worker is alive.")?;
    }
    Ok(ExitCode::SUCCESS)
}

/// The lines that are about no one batch, apart from the workers'.
async fn fleet_lines(store: &Store, settings: &Settings) -> anyhow::Result<Vec<Line>> {
    let mut lines = Vec::new();
    for (queue, messages) in waiting_messages(settings).await {
        lines.push(Line::Queue { queue: queue.name(), messages });
    }
    let events = store.backlog().await?.refused_events;
    if events > 0 {
        lines.push(Line::RefusedEvents { events });
    }
    lines.extend(store.outages().await?.into_iter().map(Line::Outage));
    lines.extend(store.daily_spending().await?.into_iter().map(Line::DailyCap));
    Ok(lines)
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
