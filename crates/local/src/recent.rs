//! The scores of the latest pairs. A job's checks ask some of the same questions, and so do the jobs
//! of one application, whose instructions and phrases recur.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::Mutex;

use veriqueue_nli::{Error, Model, Pair, Scores, Ticket};

/// About 3 MB.
const MOST_PAIRS: usize = 100_000;

/// Holds hashes, and no text.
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
        let known: Vec<_> = keys.iter().map(|key| lock().get(key).copied()).collect();
        let unknown = pairs.iter().zip(&known).filter(|(_, known)| known.is_none());
        let unknown: Vec<_> = unknown.map(|(pair, _)| Pair { ..*pair }).collect();
        let mut computed = model.score(&unknown, ticket)?.into_iter();
        let scores: Vec<_> =
            known.into_iter().filter_map(|it| it.or_else(|| computed.next())).collect();
        let mut recent = lock();
        if recent.len() + keys.len() > MOST_PAIRS {
            recent.clear();
        }
        recent.extend(keys.into_iter().zip(scores.iter().copied()));
        Ok(scores)
    }
}
