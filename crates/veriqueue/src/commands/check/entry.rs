//! One line of the `--out` file: a report, and what tells whether a later run may keep it.

use chrono::{DateTime, SubsecRound, Utc};
use serde::{Deserialize, Serialize};
use veriqueue_model::{Check, Failure, Job, READER_VERSION, Reason, Report, State, sha256_hex};

use crate::repeats::short_hash;

#[derive(Serialize, Deserialize)]
pub struct Entry {
    #[serde(flatten)]
    pub report: Report,
    /// A report's own hashes would not show that the history or the stakes have been edited.
    #[serde(default)]
    job_sha256: String,
    /// The profile's name would not show that its rules have been edited.
    pub profile_version: Option<String>,
    /// 0 in a file of an earlier release.
    #[serde(default)]
    reader_version: i16,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ended_at: Option<DateTime<Utc>>,
    /// For a row that `--sample` drew, how much it counts beside the others.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sample_weight: Option<f64>,
}

impl Entry {
    pub fn new(job: &Job, report: Report, profile_version: Option<String>) -> Self {
        Self {
            report,
            job_sha256: sha256_hex(job.to_json()),
            profile_version,
            reader_version: READER_VERSION,
            ended_at: Some(Utc::now().trunc_subsecs(6)),
            sample_weight: None,
        }
    }

    pub fn is_of_earlier_release(&self) -> bool {
        self.reader_version < READER_VERSION
    }

    /// No migration reaches a user's file, and the oldest files have no `checked`.
    pub fn fill_in_checked(&mut self) {
        if self.report.checked.is_empty() {
            self.report.checked = self.report.results.keys().cloned().collect();
        }
    }

    /// Whether this report of an earlier run still answers for the job.
    pub fn can_be_kept_for(&self, job: &Job) -> bool {
        let Self { report, job_sha256, .. } = self;
        // Earlier local judges were wrong in both directions, and cost nothing to ask again.
        let is_local = report.judge.as_ref().is_some_and(|judge| judge.starts_with("local"));
        // In the release that wrote no `checked`, grounding let some claims by unread.
        let may_be_lax =
            report.checked.is_empty() && report.results.contains_key(&Check::GROUNDING);
        report.state == State::Done
            && !(is_local && self.is_of_earlier_release())
            && !(report.serve && may_be_lax)
            && *job_sha256 == sha256_hex(job.to_json())
    }

    /// Why the row was refused. Such a row is refused anew in each run, without being judged.
    pub fn bad_row_error(&self) -> Option<&Failure> {
        self.report.error.as_ref().filter(|error| {
            matches!(error.reason, Reason::InvalidJob | Reason::TooLarge | Reason::IdConflict)
        })
    }

    /// Identifies a bad row with its fault, from one run to the next.
    pub fn bad_row_hash(&self) -> Option<u64> {
        let error = self.bad_row_error()?;
        Some(short_hash((&self.job_sha256, &error.message)))
    }

    pub fn to_line(&self) -> String {
        serde_json::to_string(self).expect("a report has only string keys") + "\n"
    }
}
