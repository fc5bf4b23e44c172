//! What became of the rows that `submit` read.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::Range;

use rangemap::RangeSet;
use serde::Serialize;
use veriqueue_model::Job;
use veriqueue_store::{Admission, Arrival, JobNo, Remark};

use crate::coverage::describe_sourceless;

/// Where every row of the corpus went.
#[derive(Default, Serialize)]
pub struct RowCounts {
    pub total: u64,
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
    pub rows: RowCounts,
    pub batches: BTreeSet<String>,
    /// Jobs are numbered as they come, so a million of them make few ranges.
    jobs: RangeSet<JobNo>,
    /// Rows with no evidence to be checked against.
    sourceless: u64,
    /// Rows with [`Remark::FirstKept`].
    first_kept: u64,
    /// Rows with [`Remark::ReadInPart`].
    read_in_part: u64,
}

impl Submitted {
    pub fn jobs(&self) -> Vec<Range<JobNo>> {
        self.jobs.iter().cloned().collect()
    }

    /// What the counts of rows do not say, a line each.
    pub fn remarks(&self) -> Vec<String> {
        let mut remarks = Vec::new();
        let counts =
            [(self.first_kept, Remark::FirstKept), (self.read_in_part, Remark::ReadInPart)];
        for (rows, remark) in counts {
            if rows > 0 {
                remarks.push(format!("For {rows} of {} rows, {remark}.", self.rows.total));
            }
        }
        remarks.extend(describe_sourceless(self.sourceless));
        remarks
    }

    /// Counts a row, and returns what the user should hear about it.
    pub fn count(&mut self, arrival: &Arrival, admission: Admission) -> Option<String> {
        let place = arrival.place.as_deref().unwrap_or_default();
        let id = arrival.job().map_or("", |job| &job.id);
        match &admission {
            Admission::Known(_, Some(Remark::FirstKept)) => self.first_kept += 1,
            Admission::Known(_, Some(Remark::ReadInPart)) => self.read_in_part += 1,
            Admission::Queued(_) if arrival.job().is_some_and(Job::found_nothing) => {
                self.sourceless += 1
            }
            _ => {}
        }
        self.rows.total += 1;
        match admission {
            Admission::Queued(job) => {
                self.rows.queued += 1;
                self.add_job(job);
                None
            }
            Admission::Claimed(claim) => {
                self.rows.queued += 1;
                self.add_job(claim.run.job);
                None
            }
            Admission::Known(job, _) if self.jobs.contains(&job) => {
                self.rows.repeated += 1;
                Some(format!("{place}: repeats the row with id `{id}`; they share one job"))
            }
            Admission::Known(job, _) => {
                self.rows.already_there += 1;
                self.add_job(job);
                None
            }
            Admission::Dead(job, failure) | Admission::DeadBefore(job, failure) => {
                self.rows.invalid += 1;
                self.add_job(job);
                Some(failure.message)
            }
            Admission::Rejected(failure) => {
                self.rows.rejected += 1;
                if failure.message.starts_with(place) {
                    Some(failure.message)
                } else {
                    Some(format!("{place}: `{id}`: {}", failure.message))
                }
            }
            Admission::Erased => {
                self.rows.erased += 1;
                None
            }
        }
    }

    fn add_job(&mut self, job: JobNo) {
        self.jobs.insert(job..job + 1);
    }
}

impl fmt::Display for RowCounts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} rows: {} queued", self.total, self.queued)?;
        let others = [
            (self.already_there, "already there"),
            (self.repeated, "repeated"),
            (self.invalid, "invalid (see `veriqueue dlq list`)"),
            (self.rejected, "with an id that is taken (see `veriqueue dlq list`)"),
            (self.erased, "erased before, and left out"),
        ];
        for (count, what) in others {
            if count > 0 {
                write!(f, ", {count} {what}")?;
            }
        }
        Ok(())
    }
}
