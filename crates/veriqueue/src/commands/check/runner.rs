//! Takes rows to the judge, a bounded number at a time, and their reports to the outputs.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Context;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use veriqueue_corpus::{CorpusError, Place, Row, Rows};
use veriqueue_model::verdict::{Fate, decide};
use veriqueue_model::{Failure, Job, Reason, Repeat, Report, Usage};
use veriqueue_pipeline::{Outage, Outcome};

use super::console::Console;
use super::entry::Entry;
use super::journal::Journal;
use super::judging::Judging;
use crate::repeats::Repeats;

/// Rows are printed in order. This many may wait, for each slot, behind a slow one.
const WAITING_PER_SLOT: usize = 16;
const ROWS_READ_AHEAD: usize = 16;

pub struct Runner {
    judging: Arc<Judging>,
    journal: Option<Journal>,
    repeats: Repeats,
    in_flight: JoinSet<Judged>,
    /// By the row's number, until all the rows before it have been printed.
    ended: BTreeMap<u64, Ended>,
    /// For the rows of a sample, by number, until they have been printed.
    sample_weights: BTreeMap<u64, f64>,
}

struct Judged {
    number: u64,
    job: Job,
    revision: i32,
    outcome: Result<Outcome, Outage>,
}

struct Ended {
    job: Job,
    printout: Printout,
}

enum Printout {
    Reported {
        entry: Box<Entry>,
        is_resumed: bool,
    },
    Repeated(Place, Repeat),
    /// The budget ran out, after these calls for it.
    Unpaid(Usage),
}

impl Runner {
    pub fn new(judging: Judging, journal: Option<Journal>) -> Self {
        Self {
            judging: Arc::new(judging),
            journal,
            repeats: Repeats::default(),
            in_flight: JoinSet::new(),
            ended: BTreeMap::new(),
            sample_weights: BTreeMap::new(),
        }
    }

    pub async fn run(
        &mut self,
        corpus: Rows,
        slots: usize,
        console: &mut Console,
    ) -> anyhow::Result<()> {
        let mut rows = read_ahead(corpus);
        let mut started = 0;
        let mut printed = 0;
        let mut is_reading = true;
        let mut read_error = None;
        while is_reading || !self.in_flight.is_empty() {
            let has_room =
                self.in_flight.len() < slots && self.ended.len() < slots * WAITING_PER_SLOT;
            tokio::select! {
                biased;
                Some(judged) = self.in_flight.join_next() => self.conclude(judged?)?,
                row = rows.recv(), if is_reading && has_room => match row {
                    Some(Ok(row)) => {
                        self.start(started, row)?;
                        started += 1;
                    }
                    // The jobs in flight are paid for, so they end before the error is told.
                    Some(Err(error)) => read_error = Some(error),
                    None => is_reading = false,
                },
            }
            while let Some(Ended { job, printout }) = self.ended.remove(&printed) {
                match printout {
                    Printout::Reported { entry, is_resumed } => {
                        console.report(&job, &entry, is_resumed)?
                    }
                    Printout::Repeated(place, how) => console.repeat(&place, &job, how),
                    Printout::Unpaid(usage) => console.unpaid(&usage),
                }
                self.sample_weights.remove(&printed);
                printed += 1;
            }
        }
        if let Some(journal) = self.journal.take() {
            journal.finish()?;
        }
        match read_error {
            Some(error) => Err(error.into()),
            None => Ok(()),
        }
    }

    /// Sends a row to the judge, unless it is bad, repeated, checked already or past the budget.
    fn start(&mut self, number: u64, row: Row) -> anyhow::Result<()> {
        let Row { place, job, sample_weight, .. } = row;
        if let Some(weight) = sample_weight {
            self.sample_weights.insert(number, weight);
        }
        let job = match job {
            Ok(job) => job,
            Err(rejection) => {
                let remains = *rejection.remains.unwrap_or_default();
                return self.refuse(number, remains, rejection.failure);
            }
        };
        match self.repeats.note(&job) {
            Some(Repeat::Conflicting) => {
                let cause =
                    format!("{place}: an earlier row has this id, with {}", Repeat::CONFLICT);
                return self.refuse(number, job, Failure::new(Reason::IdConflict, cause));
            }
            Some(repeat) => {
                self.end(number, job, Printout::Repeated(place, repeat));
                return Ok(());
            }
            None => {}
        }

        let mut revision = 1;
        if let Some(journal) = &mut self.journal
            && let Some((offset, mut entry)) = journal.recall(&job)?
        {
            if entry.can_be_kept_for(&job) {
                self.judging
                    .ensure_same_terms(&entry.report, &job)
                    .with_context(|| format!("--out, at {place}"))?;
                // A larger sample, or the whole corpus, gives the row another weight.
                if entry.sample_weight == sample_weight {
                    journal.keep(number, offset);
                } else {
                    entry.sample_weight = sample_weight;
                    journal.append(number, &entry)?;
                }
                entry.fill_in_checked();
                self.end(
                    number,
                    job,
                    Printout::Reported { entry: Box::new(entry), is_resumed: true },
                );
                return Ok(());
            }
            revision = entry.report.revision + 1;
        }

        if self.judging.is_spent() {
            self.end(number, job, Printout::Unpaid(Usage::default()));
            return Ok(());
        }
        let judging = self.judging.clone();
        self.in_flight.spawn(async move {
            let outcome = judging.run(&job).await;
            Judged { number, job, revision, outcome }
        });
        Ok(())
    }

    /// Reports a bad row as dead.
    fn refuse(&mut self, number: u64, job: Job, failure: Failure) -> anyhow::Result<()> {
        if let Some(journal) = &mut self.journal {
            // Recalling an earlier run's report, and not keeping it, takes it out of the file.
            journal.recall(&job)?;
        }
        let report = Report::dead(&job, failure);
        self.report(number, job, report)
    }

    /// Lines a row up for printing.
    fn end(&mut self, number: u64, job: Job, printout: Printout) {
        self.ended.insert(number, Ended { job, printout });
    }

    fn conclude(&mut self, judged: Judged) -> anyhow::Result<()> {
        let Judged { number, job, revision, outcome } = judged;
        let report = match outcome? {
            Outcome::Finished(report) => *report,
            // A fault that was found is not lost for want of money to look for more.
            Outcome::Suspended(_, progress) if !progress.report.findings.is_empty() => {
                let failure = Failure::new(
                    Reason::JudgeUnavailable,
                    "the budget was spent before every check had run",
                );
                decide(*progress, Fate::Dead(failure))
            }
            Outcome::Suspended(_, progress) => {
                self.end(number, job, Printout::Unpaid(progress.report.usage));
                return Ok(());
            }
        };
        self.report(number, job, Report { revision, ..report })
    }

    fn report(&mut self, number: u64, job: Job, report: Report) -> anyhow::Result<()> {
        let mut entry = Box::new(Entry::new(&job, report, self.judging.profile_version(&job)));
        entry.sample_weight = self.sample_weights.get(&number).copied();
        if let Some(journal) = &mut self.journal {
            journal.restore_time(&mut entry);
            journal.append(number, &entry)?;
        }
        self.end(number, job, Printout::Reported { entry, is_resumed: false });
        Ok(())
    }
}

/// A thread of its own, since reading blocks, and on a pipe may do so for ever.
fn read_ahead(corpus: Rows) -> mpsc::Receiver<Result<Row, CorpusError>> {
    let (sender, received) = mpsc::channel(ROWS_READ_AHEAD);
    std::thread::spawn(move || {
        for row in corpus {
            if sender.blocking_send(row).is_err() {
                break;
            }
        }
    });
    received
}
