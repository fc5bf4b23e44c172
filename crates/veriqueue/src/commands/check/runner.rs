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

pub struct Runner {
    judging: Arc<Judging>,
    journal: Option<Journal>,
    repeats: Repeats,
    in_flight: JoinSet<Judged>,
    /// By the row's number, until all the rows before it have been printed.
    ended: BTreeMap<u64, Ended>,
    /// Likewise, for the rows of a sample.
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
        let (mut started, mut printed) = (0, 0);
        let (mut is_reading, mut unreadable) = (true, None);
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
                    Some(Err(error)) => unreadable = Some(error),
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
        self.journal.take().map(Journal::finish).transpose()?;
        unreadable.map_or(Ok(()), |error| Err(error.into()))
    }

    fn start(&mut self, number: u64, row: Row) -> anyhow::Result<()> {
        let Row { place, job, sample_weight, .. } = row;
        self.sample_weights.extend(sample_weight.map(|weight| (number, weight)));
        let (job, mut failure) = match job {
            Ok(job) => (job, None),
            Err(rejection) => (*rejection.remains.unwrap_or_default(), Some(rejection.failure)),
        };
        match failure.is_none().then(|| self.repeats.note(&job)).flatten() {
            Some(Repeat::Conflicting) => {
                let cause =
                    format!("{place}: an earlier row has this id, with {}", Repeat::CONFLICT);
                failure = Some(Failure::new(Reason::IdConflict, cause));
            }
            Some(how) => {
                self.ended.insert(number, Ended { job, printout: Printout::Repeated(place, how) });
                return Ok(());
            }
            None => {}
        }
        let earlier =
            self.journal.as_mut().map(|journal| journal.recall(&job)).transpose()?.flatten();
        match (failure, earlier, &mut self.journal) {
            (Some(failure), ..) => {
                let report = Report::dead(&job, failure);
                self.report(number, job, report)?;
            }
            (None, Some((offset, mut entry)), Some(journal)) if entry.settles(&job) => {
                self.judging
                    .vet_origin(&entry.report, &job)
                    .with_context(|| format!("--out, at {place}"))?;
                // A larger sample, or the whole corpus, gives the row another weight.
                if entry.sample_weight == sample_weight {
                    journal.keep(number, offset);
                } else {
                    entry.sample_weight = sample_weight;
                    journal.append(number, &entry)?;
                }
                entry.name_its_checks();
                let printout = Printout::Reported { entry: Box::new(entry), is_resumed: true };
                self.ended.insert(number, Ended { job, printout });
            }
            _ if self.judging.is_spent() => {
                self.ended
                    .insert(number, Ended { job, printout: Printout::Unpaid(Usage::default()) });
            }
            (None, earlier, _) => {
                let revision = earlier.map_or(1, |(_, entry)| entry.report.revision + 1);
                let judging = self.judging.clone();
                self.in_flight.spawn(async move {
                    let outcome = judging.run(&job).await;
                    Judged { number, job, revision, outcome }
                });
            }
        }
        Ok(())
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
                self.ended.insert(
                    number,
                    Ended { job, printout: Printout::Unpaid(progress.report.usage) },
                );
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
        self.ended.insert(
            number,
            Ended { job, printout: Printout::Reported { entry, is_resumed: false } },
        );
        Ok(())
    }
}

/// A thread of its own, since reading blocks, and on a pipe may do so for ever.
fn read_ahead(mut corpus: Rows) -> mpsc::Receiver<Result<Row, CorpusError>> {
    let (rows, received) = mpsc::channel(16);
    std::thread::spawn(move || corpus.try_for_each(|row| rows.blocking_send(row).map_err(drop)));
    received
}
