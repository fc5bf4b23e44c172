//! Brings together sentences that are about the same thing but too far apart to share a window.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::windows::{Piece, pieces};
use crate::{Passage, pack, terms};

/// A term in more sentences than this is no sign that two of them are related. The cap also keeps
/// the search linear.
const MAX_SENTENCES_A_TERM: usize = 48;
const PARTNERS_A_SENTENCE: usize = 2;
/// What the mark between two passages takes in a request.
const GAP: usize = 12;

/// What a shared term adds to a pair's score, before it is divided among the sentences that have
/// it.
const WORD_WEIGHT: usize = 1000;
/// Two sentences share a number by chance more often than they share a word.
const NUMBER_WEIGHT: usize = 500;

/// Two sentences that share terms. Pairs sort by their score, and then by their distance.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct ScoredPair {
    score: usize,
    distance: usize,
    pair: [usize; 2],
}

/// Groups of passages, each at most `room` bytes and together about as long as `text`. The most
/// closely related pairs come first, and each pair is whole within one group.
pub fn distant_groups<'a>(
    text: &'a str,
    windows: &[Passage<'a>],
    room: usize,
) -> Vec<Vec<Passage<'a>>> {
    let mut seen = HashSet::new();
    let mut pieces = pieces(text, room / 8);
    pieces.retain(|piece| seen.insert(&text[piece.bytes.clone()]));
    let size = |&at: &usize| pieces[at].bytes.len() + GAP;

    // An opening and a close restate each other, often in different words.
    let take_end = |order: Vec<usize>| pack(order, room / 8, usize::MAX, size).into_iter().next();
    let opening = take_end((0..pieces.len()).collect());
    let close = take_end((0..pieces.len()).rev().collect());
    let mut group: BTreeSet<usize> = opening.into_iter().chain(close).flatten().collect();
    let mut used: usize = group.iter().map(size).sum();

    let mut groups = Vec::new();
    for pair in related_pairs(text, &pieces, windows) {
        let added: usize = pair.iter().filter(|at| !group.contains(at)).map(size).sum();
        if used + added <= room {
            used += added;
        } else if groups.len() + 1 < windows.len() {
            groups.push(std::mem::take(&mut group));
            used = pair.iter().map(size).sum();
        } else {
            break;
        }
        group.extend(pair);
    }
    groups.push(group);
    let passages = |group: BTreeSet<usize>| group.into_iter().map(|at| pieces[at].passage(text));
    groups.into_iter().map(|group| passages(group).collect()).collect()
}

/// Each sentence with its best partners in other windows, by the rarity of the terms they share.
fn related_pairs(text: &str, pieces: &[Piece], windows: &[Passage]) -> Vec<[usize; 2]> {
    let mut holders: HashMap<String, Vec<usize>> = HashMap::new();
    for (at, piece) in pieces.iter().enumerate() {
        for term in terms(&text[piece.bytes.clone()]) {
            holders.entry(term).or_default().push(at);
        }
    }
    // The last window to start before a sentence is the one that reaches furthest past it.
    let ends: Vec<usize> =
        windows.iter().map(|window| window.start + window.text.chars().count()).collect();
    let reach = |piece: &Piece| {
        ends[windows.partition_point(|window| window.start <= piece.start).saturating_sub(1)]
    };
    let reaches: Vec<usize> = pieces.iter().map(reach).collect();

    let mut scored = Vec::new();
    for (at, piece) in pieces.iter().enumerate() {
        let mut scores: HashMap<[usize; 2], usize> = HashMap::new();
        for term in terms(&text[piece.bytes.clone()]) {
            let others = &holders[&term];
            if others.len() > MAX_SENTENCES_A_TERM {
                continue;
            }
            let weight =
                if term.starts_with(char::is_numeric) { NUMBER_WEIGHT } else { WORD_WEIGHT };
            for pair in others.iter().map(|&other| [at.min(other), at.max(other)]) {
                let [earlier, later] = pair;
                let share_no_window = pieces[later].start >= reaches[earlier];
                if share_no_window {
                    *scores.entry(pair).or_default() += weight / others.len();
                }
            }
        }
        let mut best: Vec<_> = scores
            .into_iter()
            .map(|(pair, score)| ScoredPair { score, distance: pair[1] - pair[0], pair })
            .collect();
        best.sort_unstable();
        scored.extend(best.into_iter().rev().take(PARTNERS_A_SENTENCE));
    }
    scored.sort_unstable();
    scored.dedup();
    scored.into_iter().rev().map(|scored| scored.pair).collect()
}
