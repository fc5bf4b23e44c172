//! The part of a long conversation that one of its many answers is checked against.
//!
//! If each met all that came before it, the cost of `--every-turn` would grow with the square of
//! the conversation's length.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

use crate::prose::keywords;

/// An answer meets this many turns just before it,
const RECENT_TURNS: usize = 40;
/// and this many older ones that share its rarest words.
const RELATED_TURNS: usize = 12;
/// Only the latest turns that have a word are weighed for it.
const TURNS_A_WORD: usize = 8;

/// The turns that have each word, in order.
pub struct Index(HashMap<String, Vec<usize>>);

impl Index {
    /// Takes each turn's position with its words, or with those of a source in it, in order.
    pub fn new<'a>(turns: impl Iterator<Item = (usize, &'a str)>) -> Self {
        let mut holders = HashMap::<_, Vec<_>>::new();
        for (at, words) in turns {
            for word in keywords(words) {
                holders.entry(word).or_default().push(at);
            }
        }
        Self(holders)
    }

    /// The turns before `start` that an answer with these words meets.
    pub fn turns_for(&self, words: &str, start: usize) -> BTreeSet<usize> {
        let recent = start.saturating_sub(RECENT_TURNS);
        let mut scores = HashMap::<usize, usize>::new();
        for holders in keywords(words).iter().filter_map(|word| self.0.get(word)) {
            let older = &holders[..holders.partition_point(|at| *at < recent)];
            for at in older.iter().rev().take(TURNS_A_WORD) {
                *scores.entry(*at).or_default() += 1_000_000 / older.len();
            }
        }
        let mut related = Vec::from_iter(scores);
        related.sort_unstable_by_key(|&(at, score)| Reverse((score, at)));
        related.into_iter().take(RELATED_TURNS).map(|(at, _)| at).chain(recent..start).collect()
    }
}
