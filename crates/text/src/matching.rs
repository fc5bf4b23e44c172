//! Finds the passages of a long input that share the rarest words with a sentence.

use std::cmp::Reverse;
use std::collections::HashMap;

use crate::related::terms;

/// No more passages than this are weighed for one sentence, which keeps the search linear.
const MOST_WEIGHED: usize = 512;

pub struct Matcher {
    holders: HashMap<String, Vec<usize>>,
}

impl Matcher {
    pub fn new<'a>(passages: impl Iterator<Item = &'a str>) -> Self {
        let mut holders: HashMap<_, Vec<_>> = HashMap::new();
        for (at, passage) in passages.enumerate() {
            terms(passage).into_iter().for_each(|term| holders.entry(term).or_default().push(at));
        }
        Self { holders }
    }

    /// The positions of up to `most` passages, best first.
    pub fn best(&self, sentence: &str, most: usize) -> Vec<usize> {
        let terms = terms(sentence);
        let mut shared: Vec<_> =
            terms.iter().filter_map(|term| self.holders.get_key_value(term)).collect();
        shared.sort_by_key(|(term, holders)| (holders.len(), *term));
        let mut scores: HashMap<usize, usize> = HashMap::new();
        for (_, holders) in shared {
            let weight = 1_000_000 / holders.len().isqrt();
            // A common word only tells apart the passages that rarer ones have brought up.
            if scores.len() + holders.len() > MOST_WEIGHED && scores.len() >= most {
                let held = scores.iter_mut().filter(|(at, _)| holders.binary_search(at).is_ok());
                held.for_each(|(_, score)| *score += weight);
                continue;
            }
            for &at in holders.iter().step_by(holders.len().div_ceil(MOST_WEIGHED)) {
                *scores.entry(at).or_default() += weight;
            }
        }
        let mut best: Vec<_> = scores.into_iter().collect();
        best.sort_unstable_by_key(|&(at, score)| (Reverse(score), at));
        best.into_iter().take(most).map(|(at, _)| at).collect()
    }
}
