//! The scores of the latest pairs. A job's checks ask some of the same questions, and so do the
//! jobs of one application, whose instructions and phrases recur.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::Mutex;

use veriqueue_nli::{Error, Model, Pair, Scores, Ticket};

/// About 3 MB.
const MOST_PAIRS: usize = 100_000;

/// A cache whose keys are 128-bit hashes, so that it holds none of the users' text.
#[derive(Default)]
pub struct RecentScores {
    hashers: [RandomState; 2],
    scores: Mutex<HashMap<[u64; 2], Scores>>,
}

impl RecentScores {
    pub fn score(
        &self,
        model: &Model,
        pairs: &[Pair],
        ticket: &Ticket,
    ) -> Result<Vec<Scores>, Error> {
        let key = |pair: &Pair| {
            let parts = (model.fingerprint(), pair.premise, pair.hypothesis);
            self.hashers.each_ref().map(|hasher| hasher.hash_one(parts))
        };
        let keys: Vec<_> = pairs.iter().map(key).collect();
        let lock = || self.scores.lock().expect("nothing panics under this lock");
        let cached: Vec<_> = keys.iter().map(|key| lock().get(key).copied()).collect();
        let mut uncached = Vec::new();
        for (pair, scores) in pairs.iter().zip(&cached) {
            if scores.is_none() {
                uncached.push(Pair { ..*pair });
            }
        }
        let mut computed = model.score(&uncached, ticket)?.into_iter();
        let scores: Vec<_> =
            cached.into_iter().filter_map(|scores| scores.or_else(|| computed.next())).collect();

        let mut recent = lock();
        if recent.len() + keys.len() > MOST_PAIRS {
            recent.clear();
        }
        recent.extend(keys.into_iter().zip(scores.iter().copied()));
        Ok(scores)
    }
}
