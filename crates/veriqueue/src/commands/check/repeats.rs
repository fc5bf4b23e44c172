//! Finds the rows that use a key again.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::hash::{DefaultHasher, Hash, Hasher};

use veriqueue_core::Job;

/// Sixteen bytes for each job so far: hashes of its key and of what it has to check.
#[derive(Default)]
pub struct Repeats(HashMap<u64, u64>);

pub enum Repeat {
    Same,
    Conflicting,
}

impl Repeats {
    /// Remembers the job, and says how it stands to an earlier one with its key.
    pub fn note(&mut self, job: &Job) -> Option<Repeat> {
        let content = short_hash(job.content_sha256());
        match self.0.entry(short_hash((&job.batch, &job.id))) {
            Entry::Occupied(first) if *first.get() == content => Some(Repeat::Same),
            Entry::Occupied(_) => Some(Repeat::Conflicting),
            Entry::Vacant(entry) => {
                entry.insert(content);
                None
            }
        }
    }
}

pub fn short_hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
