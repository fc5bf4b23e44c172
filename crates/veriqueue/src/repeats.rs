//! Finds the rows that use a key again.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use veriqueue_model::{Fingerprint, Job, Repeat};

/// A few bytes for each job so far.
#[derive(Default)]
pub struct Repeats(HashMap<u64, Fingerprint>);

impl Repeats {
    /// Remembers the job, and says how it compares with an earlier one that has its key.
    pub fn note(&mut self, job: &Job) -> Option<Repeat> {
        let key = short_hash((&job.batch, &job.id));
        let fingerprint = Fingerprint::of(job);
        let repeat = self.0.get(&key).map(|first| first.compare(fingerprint));
        self.0.entry(key).or_insert(fingerprint);
        repeat
    }
}

pub fn short_hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
