//! Streams a corpus into the database. The workers give each job its message.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::Range;

use anyhow::Context;
use indicatif::{ProgressBar, ProgressStyle};
use rangemap::RangeSet;
use serde::Serialize;
use tokio::sync::mpsc;
use veriqueue_corpus::{CorpusError, Row};
use veriqueue_input::job_or_remains;
use veriqueue_model::Job;
use veriqueue_store::{Admission, Arrival, BatchPlan, JobNo, Remark, Store};

use crate::coverage::describe_sourceless;
use crate::render::harmless;

const GROUP_ROWS: usize = 500;
const GROUP_BYTES: usize = 4 << 20;

pub struct Placing {
    /// For every row, in place of its own.
    pub batch: Option<String>,
    pub is_shuffled: bool,
}

/// Rows that are admitted together.
#[derive(Default)]
struct Group {
    arrivals: Vec<Arrival>,
    sample_weights: Vec<Option<f64>>,
}

/// Where every row of the corpus went.
#[derive(Default, Serialize)]
pub struct Rows {
    total: u64,
    queued: u64,
    /// An earlier `submit` added them.
    already_there: u64,
    /// The same id and content as an earlier row; they share its job.
    repeated: u64,
    /// Invalid, and kept as dead jobs.
    invalid: u64,
    /// Their id belongs to another text; kept as dead letters.
    pub rejected: u64,
    pub erased: u64,
}

#[derive(Default)]
pub struct Submitted {
    pub rows: Rows,
    pub batches: BTreeSet<String>,
    /// Jobs are numbered as they come, so a million of them make few ranges.
    jobs: RangeSet<JobNo>,
    sourceless: u64,
    first_kept: u64,
    read_in_part: u64,
}

impl Submitted {
    pub fn jobs(&self) -> Vec<Range<JobNo>> {
        self.jobs.iter().cloned().collect()
    }

    /// What the counts of rows do not say, a line each.
    pub fn remarks(&self) -> impl Iterator<Item = String> {
        let known = [(self.first_kept, Remark::FirstKept), (self.read_in_part, Remark::ReadInPart)];
        let known = known.into_iter().filter(|(rows, _)| *rows > 0);
        let total = self.rows.total;
        known
            .map(move |(rows, remark)| format!("For {rows} of {total} rows, {remark}."))
            .chain(describe_sourceless(self.sourceless))
    }

    /// Counts a row, and returns what the user should hear about it.
    fn count(&mut self, arrival: &Arrival, admission: Admission) -> Option<String> {
        let (rows, place) = (&mut self.rows, arrival.place.as_deref().unwrap_or_default());
        let id = arrival.job().map_or("", |job| &job.id);
        match &admission {
            Admission::Known(_, Some(Remark::FirstKept)) => self.first_kept += 1,
            Admission::Known(_, Some(Remark::ReadInPart)) => self.read_in_part += 1,
            Admission::Queued(_) if arrival.job().is_some_and(Job::found_nothing) => {
                self.sourceless += 1
            }
            _ => {}
        }
        let (counter, job, warning) = match admission {
            Admission::Queued(job) => (&mut rows.queued, Some(job), None),
            Admission::Claimed(claim) => (&mut rows.queued, Some(claim.run.job), None),
            Admission::Known(job, _) if self.jobs.contains(&job) => {
                let warning =
                    format!("{place}: repeats the row with id `{id}`; they share one job");
                (&mut rows.repeated, None, Some(warning))
            }
            Admission::Known(job, _) => (&mut rows.already_there, Some(job), None),
            Admission::Dead(job, failure) | Admission::DeadBefore(job, failure) => {
                (&mut rows.invalid, Some(job), Some(failure.message))
            }
            Admission::Rejected(failure) if failure.message.starts_with(place) => {
                (&mut rows.rejected, None, Some(failure.message))
            }
            Admission::Rejected(failure) => {
                (&mut rows.rejected, None, Some(format!("{place}: `{id}`: {}", failure.message)))
            }
            Admission::Erased => (&mut rows.erased, None, None),
        };
        *counter += 1;
        rows.total += 1;
        self.jobs.extend(job.map(|job| job..job + 1));
        warning
    }
}

/// Admits every row, then seals the batches. If it is cut short, running it again adds the rest.
pub async fn enqueue(
    store: &Store,
    corpus: veriqueue_corpus::Rows,
    placing: Placing,
    plan: &BatchPlan,
) -> anyhow::Result<Submitted> {
    let (sender, mut groups) = mpsc::channel(2);
    let reading = tokio::task::spawn_blocking(move || read(corpus, placing, sender));
    let progress = ProgressBar::no_length();
    progress.set_style(ProgressStyle::with_template("{spinner} {human_pos} rows submitted")?);

    let mut submitted = Submitted::default();
    while let Some(Group { arrivals: group, sample_weights }) = groups.recv().await {
        for job in group.iter().filter_map(Arrival::job) {
            if !submitted.batches.contains(&job.batch) {
                store.open_batch(&job.batch, plan).await?;
                submitted.batches.insert(job.batch.clone());
            }
        }
        let admissions = store.admit(&group.iter().collect::<Vec<_>>(), None).await;
        let admissions = admissions.with_context(|| cut_short(&submitted.rows))?;
        store.set_sample_weights(&weights_to_set(&admissions, &sample_weights)).await?;
        for (arrival, admission) in group.iter().zip(admissions) {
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

fn cut_short(rows: &Rows) -> String {
    format!("stopped after {} rows, which a second run will not add again", rows.total)
}

fn read(
    corpus: veriqueue_corpus::Rows,
    placing: Placing,
    groups: mpsc::Sender<Group>,
) -> Result<(), CorpusError> {
    let (mut group, mut bytes, mut ending) = (Group::default(), 0, Ok(()));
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
    if let Some((job, batch)) = job_or_remains(&mut job).zip(placing.batch.as_ref()) {
        job.batch.clone_from(batch);
    }
    let mut arrival = Arrival::new(raw, job);
    (arrival.place, arrival.repeated) = (Some(place.to_string()), true);
    arrival.restated = restated;
    arrival.read_with = read_with;
    arrival.keeps_its_place = placing.is_shuffled;
    arrival
}

impl fmt::Display for Rows {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} rows: {} queued", self.total, self.queued)?;
        let others = [
            (self.already_there, "already there"),
            (self.repeated, "repeated"),
            (self.invalid, "invalid (see `veriqueue dlq list`)"),
            (self.rejected, "with an id that is taken (see `veriqueue dlq list`)"),
            (self.erased, "erased before, and left out"),
        ];
        let mut others = others.into_iter().filter(|(count, _)| *count > 0);
        others.try_for_each(|(count, what)| write!(f, ", {count} {what}"))
    }
}
