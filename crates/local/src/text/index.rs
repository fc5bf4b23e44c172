//! Finds the passages that share a statement's rarer words.

use std::collections::{BTreeMap, HashMap};

use super::phrase::Keys;

/// A word in more passages than this tells none apart, and following it would take quadratic time.
const COMMON: usize = 200;

pub struct Index {
    /// The weight of all the keys of each passage.
    weights: Vec<f32>,
    passages: Vec<Keys>,
    /// The passages that have each key.
    holders: HashMap<String, Vec<usize>>,
}

impl Index {
    pub fn new(passages: impl Iterator<Item = Keys>) -> Self {
        let passages: Vec<_> = passages.collect();
        let mut holders: HashMap<_, Vec<_>> = HashMap::new();
        for (number, keys) in passages.iter().enumerate() {
            for key in keys {
                holders.entry(key.clone()).or_default().push(number);
            }
        }
        let mut index = Self { weights: Vec::new(), passages, holders };
        index.weights = index.passages.iter().map(|keys| index.weight(keys)).collect();
        index
    }

    pub fn keys(&self, passage: usize) -> &Keys {
        &self.passages[passage]
    }

    pub fn holds(&self, key: &str) -> bool {
        self.holders.contains_key(key)
    }

    /// The rarer a word, the more it counts.
    pub fn weight<'a>(&self, keys: impl IntoIterator<Item = &'a String>) -> f32 {
        let holders = |key| self.holders.get(key).map_or(1, Vec::len) as f32;
        keys.into_iter().map(|key| (1.0 + self.passages.len() as f32 / holders(key)).ln()).sum()
    }

    /// The passages that hold any of these words, each with the cosine of the two, nearest first.
    pub fn nearest(&self, keys: &Keys) -> Vec<(usize, f32)> {
        let mut shared: BTreeMap<usize, f32> = BTreeMap::new();
        for key in keys {
            let weight = self.weight([key]);
            for holder in self.holders.get(key).into_iter().flatten().take(COMMON) {
                *shared.entry(*holder).or_default() += weight;
            }
        }
        let own = self.weight(keys);
        let cosine = |(at, shared): (usize, f32)| (at, shared / (own * self.weights[at]).sqrt());
        let mut nearest: Vec<_> = shared.into_iter().map(cosine).collect();
        nearest.sort_by(|a, b| b.1.total_cmp(&a.1));
        nearest
    }

    /// `count` of the passages before `end`. "I am vegan" and "I love beef" share no word, so the
    /// latest fill any places that the nearest leave.
    pub fn partners(&self, keys: &Keys, end: usize, count: usize) -> Vec<(usize, f32)> {
        let nearest = self.nearest(keys).into_iter().filter(|(at, _)| *at < end);
        let nearest: Vec<_> = nearest.take(count).collect();
        let latest = (0..end).rev().filter(|at| nearest.iter().all(|(near, _)| near != at));
        nearest.iter().copied().chain(latest.map(|at| (at, 0.0))).take(count).collect()
    }
}
