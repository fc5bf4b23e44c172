//! Picks the few passages of the evidence that a claim should be read against.

use std::collections::BTreeSet;

use serde::Deserialize;

use crate::text::{Claim, Index, Language, Passage, Word, implied_numbers, passages};

/// How many of the nearest passages are considered for a premise.
const SHORTLIST: usize = 40;

#[derive(Deserialize)]
pub struct Source {
    text: String,
    title: Option<String>,
    url: Option<String>,
    id: Option<String>,
}

impl Source {
    /// The title goes before the first passage, since it is not there to be quoted.
    fn passages(&self, language: Language) -> Vec<Passage<'_>> {
        let mut passages = passages(&self.text, language);
        if let Some((first, title)) = passages.first_mut().zip(self.title.as_ref()) {
            first.plain = format!("{}: {}", language.in_one_notation(title), first.plain);
        }
        passages
    }
}

pub struct Evidence<'a> {
    pub passages: Vec<Passage<'a>>,
    index: Index,
    /// What an answer may use that no passage spells out, such as the words of the question.
    granted: BTreeSet<String>,
}

impl<'a> Evidence<'a> {
    pub fn new(sources: &'a [Source], question: &str, language: Language) -> Self {
        let keys = |text: &str| language.keys(text);
        let passages: Vec<_> =
            sources.iter().flat_map(|source| source.passages(language)).collect();
        let index = Index::new(passages.iter().map(|passage| keys(&passage.plain)));
        let addresses = sources.iter().flat_map(|source| [&source.url, &source.id]).flatten();
        let mut granted: BTreeSet<_> = addresses.flat_map(|address| keys(address)).collect();
        granted.retain(|key| !key.starts_with(char::is_numeric));
        granted.extend(keys(&language.in_one_notation(question)));
        granted.extend(passages.iter().flat_map(|passage| implied_numbers(&passage.plain)));
        Self { passages, index, granted }
    }

    pub fn holds(&self, word: &Word) -> bool {
        self.index.holds(&word.key)
    }

    pub fn holding_all(&self, keys: &BTreeSet<String>) -> Option<usize> {
        self.nearest(keys).find(|at| keys.is_subset(self.index.keys(*at)))
    }

    pub fn lacks(&self, word: &Word) -> bool {
        !self.holds(word) && !self.granted.contains(&word.key)
    }

    /// Passages that together hold as many of the claim's words as `room` bytes allow, best first.
    pub fn covering(&self, claim: &Claim, room: usize) -> Vec<usize> {
        let mut wanted = claim.keys();
        let mut shortlist: Vec<_> = self.nearest(&wanted).take(SHORTLIST).collect();
        let mut picked = Vec::new();
        loop {
            // A short passage wins over a long one that adds as much.
            let gain = |&at: &usize| {
                self.index.weight(wanted.intersection(self.index.keys(at)))
                    / (self.size(&[at]) as f32).powf(0.25)
            };
            shortlist.retain(|at| {
                gain(at) > 0.0
                    && (picked.is_empty() || self.size(&picked) + self.size(&[*at]) <= room)
            });
            let Some(&best) = shortlist.iter().rev().max_by(|a, b| gain(a).total_cmp(&gain(b)))
            else {
                return picked;
            };
            wanted.retain(|key| !self.index.keys(best).contains(key));
            picked.push(best);
        }
    }

    /// Fills what is left of `room` with the neighbours of the best passage, the next nearest
    /// passages, the other neighbours and the opening, which is where a subject is named.
    pub fn widened(&self, claim: &Claim, mut picked: Vec<usize>, room: usize) -> Vec<usize> {
        // The model mixes up the values of rows that it sees side by side.
        if picked.first().is_some_and(|best| self.passages[*best].is_record) {
            return picked;
        }
        let around = |at: &usize| [at.saturating_sub(1), at + 1];
        let mut extras: Vec<_> = picked.iter().take(1).flat_map(around).collect();
        extras.extend(self.nearest(&claim.keys()).take(6));
        extras.extend(picked.iter().flat_map(around));
        for at in extras.into_iter().chain(0..SHORTLIST).filter(|at| *at < self.passages.len()) {
            if !picked.contains(&at)
                && (picked.is_empty() || self.size(&picked) + self.size(&[at]) <= room)
            {
                picked.push(at);
            }
        }
        picked
    }

    /// The passages as one text, in the order of their sources.
    pub fn premise(&self, picked: &[usize]) -> String {
        let in_order: BTreeSet<_> = picked.iter().collect();
        let closed = |at: &usize| {
            let plain = &self.passages[*at].plain;
            if plain.ends_with(char::is_alphanumeric) { format!("{plain}.") } else { plain.clone() }
        };
        in_order.into_iter().map(closed).collect::<Vec<_>>().join(" ")
    }

    fn nearest(&self, keys: &BTreeSet<String>) -> impl Iterator<Item = usize> + use<> {
        self.index.nearest(keys).into_iter().map(|(at, _)| at)
    }

    fn size(&self, picked: &[usize]) -> usize {
        picked.iter().map(|at| self.passages[*at].plain.len()).sum()
    }
}
