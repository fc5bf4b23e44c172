//! Whether a job that comes under a key in use is the same job again.

use std::hash::{DefaultHasher, Hash, Hasher};

use crate::{Job, Stakes};

/// Enough of a job to compare a later one with, in a few bytes. It is never stored.
#[derive(Debug, Clone, Copy)]
pub struct Fingerprint {
    /// What is checked, and under which rules.
    asked: u64,
    /// What is only passed on to the report.
    labels: u32,
    stakes: Stakes,
}

/// How a later job stands to the first one under the same key.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Repeat {
    Same,
    /// The same job with other metadata or columns. The first job's are kept.
    Relabelled,
    /// The first job's verdict could be too lax for this one.
    Conflicting,
}

impl Repeat {
    pub const CONFLICT: &str =
        "another text, evidence, history, checks, question or profile, or lower stakes";
    pub const FIRST_KEPT: &str =
        "the job was there already with other metadata or columns; the first were kept";
}

impl Job {
    /// Whether `later` is this job again, if another version's reader made this one. That reader
    /// may have found other sources and turns in the same row, so only the text can tell.
    pub fn covers_as_reread(&self, later: &Self) -> bool {
        let profile = |job: &Self| job.profile.clone().unwrap_or_else(|| "default".into());
        let has_its_checks = match (&self.checks, &later.checks) {
            (Some(own), Some(wanted)) => wanted.iter().all(|check| own.contains(check)),
            (own, wanted) => own == wanted,
        };
        self.text == later.text
            && has_its_checks
            && profile(self) == profile(later)
            && later.stakes.unwrap_or_default() <= self.stakes.unwrap_or_default()
    }
}

impl Fingerprint {
    pub fn of(job: &Job) -> Self {
        let question = job.question.as_deref().map(str::trim).unwrap_or_default();
        let profile = job.profile.as_deref().unwrap_or("default");
        let labels = (&job.metadata, &job.content_type, &job.generation_id, &job.ignored);
        Self {
            asked: hash((job.content_sha256(), question, profile, job.unread_sources.is_some())),
            labels: hash(labels) as u32,
            stakes: job.stakes.unwrap_or_default(),
        }
    }

    pub fn compare(self, later: Self) -> Repeat {
        if later.asked != self.asked || later.stakes > self.stakes {
            Repeat::Conflicting
        } else if later.labels != self.labels {
            Repeat::Relabelled
        } else {
            Repeat::Same
        }
    }
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
