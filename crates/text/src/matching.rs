//! Finds the passages of a long input that share the rarest words with a sentence.

use std::cmp::Reverse;
use std::collections::HashMap;

use crate::terms;

/// No more passages than this are weighed for one sentence, which keeps the search linear.
const MOST_WEIGHED: usize = 512;
/// The weight of a term that only one passage has. It is large so that whole numbers will do.
const FULL_WEIGHT: usize = 1_000_000;

/// An index of passages by their terms.
pub struct Matcher {
    /// For each term, the positions of the passages that have it, in order.
    holders: HashMap<String, Vec<usize>>,
}

impl Matcher {
    pub fn new<'a>(passages: impl Iterator<Item = &'a str>) -> Self {
        let mut holders: HashMap<_, Vec<_>> = HashMap::new();
        for (at, passage) in passages.enumerate() {
            for term in terms(passage) {
                holders.entry(term).or_default().push(at);
            }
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
            let weight = FULL_WEIGHT / holders.len().isqrt();
            // A common word only tells apart the passages that rarer ones have brought up.
            if scores.len() + holders.len() > MOST_WEIGHED && scores.len() >= most {
                for (at, score) in &mut scores {
                    if holders.binary_search(at).is_ok() {
                        *score += weight;
                    }
                }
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
