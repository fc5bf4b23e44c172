//! Waits for the submitted jobs, with a progress bar.

use std::ops::Range;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use tokio::time::{Instant, sleep};
use veriqueue_store::{BatchState, Counts, JobNo, Store, StoreError};

use super::submitted::Submitted;
use crate::batch_text::{describe_pace, describe_provider_wait};
use crate::render::harmless;

/// Where there is no terminal to draw a bar on, a line is written this often.
const LINE_INTERVAL: Duration = Duration::from_secs(30);
const SHORTEST_POLL: Duration = Duration::from_millis(50);
const LONGEST_POLL: Duration = Duration::from_secs(1);

enum Polled {
    Ended(Counts),
    UnderWay {
        /// What keeps the jobs from running, if anything does.
        trouble: Option<String>,
    },
}

/// Returns when each job is finished or its batch is paused. It outlasts a database restart.
pub async fn wait(store: &Store, submitted: &Submitted) -> anyhow::Result<Counts> {
    let bar = ProgressBar::no_length();
    bar.set_style(ProgressStyle::with_template("{bar:30} {human_pos}/{human_len} {wide_msg}")?);
    let jobs = submitted.jobs();
    let started = Instant::now();
    let mut last_trouble = None;
    let mut last_line = started;
    let counts = loop {
        let trouble = match poll(store, submitted, &jobs, &bar).await {
            Ok(Polled::Ended(counts)) => break counts,
            Ok(Polled::UnderWay { trouble }) => trouble,
            Err(away @ StoreError::Unavailable(_)) => Some(format!("Waiting: {away}")),
            Err(error) => return Err(error.into()),
        };
        if trouble != last_trouble
            && let Some(trouble) = &trouble
        {
            bar.suspend(|| eprintln!("{}", harmless(trouble)));
        }
        last_trouble = trouble;
        if bar.is_hidden() && last_line.elapsed() > LINE_INTERVAL {
            eprintln!("{}/{} {}", bar.position(), bar.length().unwrap_or_default(), bar.message());
            last_line = Instant::now();
        }
        // A short batch is seen to end at once, and a long one is not asked about too often.
        sleep((started.elapsed() / 10).clamp(SHORTEST_POLL, LONGEST_POLL)).await;
    };
    bar.finish_and_clear();
    if counts.unfinished() > 0 {
        print_paused_batches(store, submitted).await?;
    }
    Ok(counts)
}

async fn poll(
    store: &Store,
    submitted: &Submitted,
    jobs: &[Range<JobNo>],
    bar: &ProgressBar,
) -> Result<Polled, StoreError> {
    if !store.any_under_way(jobs).await? {
        return Ok(Polled::Ended(store.count_jobs(jobs).await?));
    }
    draw(store, submitted, bar).await?;
    Ok(Polled::UnderWay { trouble: trouble(store).await? })
}

async fn print_paused_batches(store: &Store, submitted: &Submitted) -> Result<(), StoreError> {
    for name in &submitted.batches {
        let status = store.batch(name).await?;
        if status.state == BatchState::Paused {
            let name = harmless(name);
            let reason = status.pause_reason.unwrap_or_default();
            eprintln!(
                "The batch {name} is paused ({reason}); see `veriqueue batch resume --help`."
            );
        }
    }
    Ok(())
}

/// Draws the first batch that has jobs left.
async fn draw(store: &Store, submitted: &Submitted, bar: &ProgressBar) -> Result<(), StoreError> {
    for name in &submitted.batches {
        let status = store.batch(name).await?;
        if status.counts.unfinished() > 0 {
            bar.set_length(status.counts.total as u64);
            bar.set_position((status.counts.total - status.counts.unfinished()) as u64);
            let mut message = describe_pace(&status);
            if let Some(wait) = describe_provider_wait(&status) {
                message += &format!("; {wait}");
            }
            bar.set_message(message);
            break;
        }
    }
    Ok(())
}

async fn trouble(store: &Store) -> Result<Option<String>, StoreError> {
    if store.workers().await?.is_empty() {
        return Ok(Some("Waiting: no worker is alive; start one with `veriqueue worker`".into()));
    }
    let Some(outage) = store.outages().await?.pop() else { return Ok(None) };
    Ok(Some(format!(
        "{}. Its jobs go to a fallback if they have one; the others wait.",
        outage.message.trim_end_matches('.')
    )))
}
