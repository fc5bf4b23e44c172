//! Streams a corpus into the database. The workers give each job its message.

use anyhow::Context;
use indicatif::{ProgressBar, ProgressStyle};
use tokio::sync::mpsc;
use veriqueue_corpus::{CorpusError, Row, Rows};
use veriqueue_input::job_or_remains;
use veriqueue_store::{Admission, Arrival, BatchPlan, JobNo, Store};

use super::submitted::{RowCounts, Submitted};
use crate::render::harmless;

const GROUP_ROWS: usize = 500;
const GROUP_BYTES: usize = 4 << 20;

/// Where the jobs go.
pub struct Placing {
    /// For every row, in place of its own.
    pub batch: Option<String>,
    pub is_shuffled: bool,
}

/// Rows that are admitted together.
#[derive(Default)]
struct RowGroup {
    arrivals: Vec<Arrival>,
    sample_weights: Vec<Option<f64>>,
}

/// Admits every row, then seals the batches. If it is cut short, running it again adds the rest.
pub async fn enqueue(
    store: &Store,
    corpus: Rows,
    placing: Placing,
    plan: &BatchPlan,
) -> anyhow::Result<Submitted> {
    let (sender, mut groups) = mpsc::channel(2);
    let reading = tokio::task::spawn_blocking(move || read_in_groups(corpus, placing, sender));
    let progress = ProgressBar::no_length();
    progress.set_style(ProgressStyle::with_template("{spinner} {human_pos} rows submitted")?);

    let mut submitted = Submitted::default();
    while let Some(RowGroup { arrivals, sample_weights }) = groups.recv().await {
        for job in arrivals.iter().filter_map(Arrival::job) {
            if !submitted.batches.contains(&job.batch) {
                store.open_batch(&job.batch, plan).await?;
                submitted.batches.insert(job.batch.clone());
            }
        }
        let admissions = store.admit(&arrivals.iter().collect::<Vec<_>>(), None).await;
        let admissions = admissions.with_context(|| cut_short(&submitted.rows))?;
        store.set_sample_weights(&weights_to_set(&admissions, &sample_weights)).await?;
        for (arrival, admission) in arrivals.iter().zip(admissions) {
            if let Some(warning) = submitted.count(arrival, admission) {
                progress.suspend(|| eprintln!("{}", harmless(&warning)));
            }
        }
        progress.set_position(submitted.rows.total);
    }
    progress.finish_and_clear();
    reading.await?.with_context(|| cut_short(&submitted.rows))?;
    for batch in &submitted.batches {
        store.seal_batch(batch).await?;
    }
    Ok(submitted)
}

/// A job that is there already may have been of a smaller sample, and so have a weight to change or lose.
fn weights_to_set(admissions: &[Admission], weights: &[Option<f64>]) -> Vec<(JobNo, Option<f64>)> {
    let to_set = |(admission, weight): (&Admission, &Option<f64>)| match admission {
        Admission::Known(job, _) | Admission::DeadBefore(job, _) => Some((*job, *weight)),
        Admission::Queued(job) | Admission::Dead(job, _) if weight.is_some() => {
            Some((*job, *weight))
        }
        _ => None,
    };
    admissions.iter().zip(weights).filter_map(to_set).collect()
}

fn cut_short(rows: &RowCounts) -> String {
    format!("stopped after {} rows, which a second run will not add again", rows.total)
}

/// The rows before an error are still sent.
fn read_in_groups(
    corpus: Rows,
    placing: Placing,
    groups: mpsc::Sender<RowGroup>,
) -> Result<(), CorpusError> {
    let mut group = RowGroup::default();
    let mut bytes = 0;
    let mut ending = Ok(());
    for row in corpus {
        let row = match row {
            Ok(row) => row,
            Err(error) => {
                ending = Err(error);
                break;
            }
        };
        bytes += row.raw.len();
        group.sample_weights.push(row.sample_weight);
        group.arrivals.push(arrival(row, &placing));
        if group.arrivals.len() == GROUP_ROWS || bytes > GROUP_BYTES {
            bytes = 0;
            if groups.blocking_send(std::mem::take(&mut group)).is_err() {
                break;
            }
        }
    }
    groups.blocking_send(group).ok();
    ending
}

fn arrival(
    Row { place, raw, mut job, restated, read_with, .. }: Row,
    placing: &Placing,
) -> Arrival {
    if let Some(batch) = &placing.batch
        && let Some(job) = job_or_remains(&mut job)
    {
        job.batch.clone_from(batch);
    }
    let mut arrival = Arrival::new(raw, job);
    arrival.place = Some(place.to_string());
    arrival.repeated = true;
    arrival.restated = restated;
    arrival.read_with = read_with;
    arrival.keeps_its_place = placing.is_shuffled;
    arrival
}
