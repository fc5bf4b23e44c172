//! The part of a long conversation that one of its many answers is checked against.
//!
//! If each were checked against all that came before it, the cost of `--every-turn` would grow with
//! the square of the conversation's length.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

use crate::prose::keywords;

/// An answer is checked against this many turns just before it.
const RECENT_TURNS: usize = 40;
/// It is also checked against this many older turns that share its rarest words.
const RELATED_TURNS: usize = 12;
/// For each word, only this many of the latest turns that have it are scored.
const TURNS_PER_WORD: usize = 8;
/// A word's score, which is divided by the number of turns that have it.
const WORD_SCORE: usize = 1_000_000;

/// The turns that have each word, in order.
#[derive(Default)]
pub struct TurnIndex(HashMap<String, Vec<usize>>);

impl TurnIndex {
    /// Adds the words of the turn at `at`, or of a source in it. Turns must come in order.
    pub fn add(&mut self, at: usize, words: &str) {
        for word in keywords(words) {
            self.0.entry(word).or_default().push(at);
        }
    }

    /// The turns before `start` that an answer with these words is checked against.
    pub fn turns_for(&self, words: &str, start: usize) -> BTreeSet<usize> {
        let recent = start.saturating_sub(RECENT_TURNS);
        let mut scores = HashMap::<usize, usize>::new();
        for holders in keywords(words).iter().filter_map(|word| self.0.get(word)) {
            let older = &holders[..holders.partition_point(|at| *at < recent)];
            for at in older.iter().rev().take(TURNS_PER_WORD) {
                *scores.entry(*at).or_default() += WORD_SCORE / older.len();
            }
        }
        let mut related = Vec::from_iter(scores);
        related.sort_unstable_by_key(|&(at, score)| Reverse((score, at)));
        related.into_iter().take(RELATED_TURNS).map(|(at, _)| at).chain(recent..start).collect()
    }
}
