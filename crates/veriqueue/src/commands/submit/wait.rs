//! Waits for the submitted jobs, with a progress bar.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use tokio::time::{Instant, sleep};
use veriqueue_store::{BatchState, Counts, Store, StoreError};

use super::enqueue::Submitted;
use crate::commands::status::{describe_pace, describe_wait};
use crate::render::harmless;

/// Where there is no terminal to draw a bar on, a line is written this often.
const LINE_INTERVAL: Duration = Duration::from_secs(30);

/// Returns when each job is finished or its batch is paused. It outlasts a database restart.
pub async fn wait(store: &Store, submitted: &Submitted) -> anyhow::Result<Counts> {
    let bar = ProgressBar::no_length();
    bar.set_style(ProgressStyle::with_template("{bar:30} {human_pos}/{human_len} {wide_msg}")?);
    let (jobs, started) = (submitted.jobs(), Instant::now());
    let (mut last_trouble, mut last_line) = (None, started);
    let counts = loop {
        let looking = async {
            if !store.any_under_way(&jobs).await? {
                return Ok(Ok(store.count_jobs(&jobs).await?));
            }
            draw(store, submitted, &bar).await?;
            Ok(Err(trouble(store).await?))
        };
        let trouble = match looking.await {
            Ok(Ok(counts)) => break counts,
            Ok(Err(trouble)) => trouble,
            Err(away @ StoreError::Unavailable(_)) => Some(format!("Waiting: {away}")),
            Err(error) => return Err(error.into()),
        };
        if let Some(trouble) = trouble.as_ref().filter(|_| trouble != last_trouble) {
            bar.suspend(|| eprintln!("{}", harmless(trouble)));
        }
        last_trouble = trouble;
        if bar.is_hidden() && last_line.elapsed() > LINE_INTERVAL {
            eprintln!("{}/{} {}", bar.position(), bar.length().unwrap_or_default(), bar.message());
            last_line = Instant::now();
        }
        sleep((started.elapsed() / 10).clamp(Duration::from_millis(50), Duration::from_secs(1)))
            .await;
    };
    bar.finish_and_clear();

    for name in submitted.batches.iter().filter(|_| counts.unfinished() > 0) {
        let status = store.batch(name).await?;
        if status.state == BatchState::Paused {
            let (name, reason) = (harmless(name), status.pause_reason.unwrap_or_default());
            eprintln!(
                "The batch {name} is paused ({reason}); see `veriqueue batch resume --help`."
            );
        }
    }
    Ok(counts)
}

/// Draws the first batch that has jobs left.
async fn draw(store: &Store, submitted: &Submitted, bar: &ProgressBar) -> Result<(), StoreError> {
    for name in &submitted.batches {
        let status = store.batch(name).await?;
        if status.counts.unfinished() > 0 {
            bar.set_length(status.counts.total as u64);
            bar.set_position((status.counts.total - status.counts.unfinished()) as u64);
            let abroad = describe_wait(&status).map_or(String::new(), |wait| format!("; {wait}"));
            bar.set_message(describe_pace(&status) + &abroad);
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
