//! Cuts long input into parts that fit a request. Sizes are in bytes.

use std::ops::Range;

use crate::{Passage, sentences};

/// A sentence, or a part of one that was too long.
#[derive(Debug, Clone)]
pub struct Piece {
    pub bytes: Range<usize>,
    /// The offset in code points.
    pub start: usize,
}

impl Piece {
    pub fn passage<'a>(&self, source: &'a str) -> Passage<'a> {
        Passage { index: 0, start: self.start, text: &source[self.bytes.clone()] }
    }
}

/// The sentences of `text`, with those longer than `longest` cut between words.
pub fn pieces(text: &str, longest: usize) -> Vec<Piece> {
    let longest = longest.max(char::MAX.len_utf8());
    let mut pieces = Vec::new();
    for sentence in sentences(text) {
        let mut from = sentence.bytes.start;
        let mut start = sentence.start;
        while from < sentence.bytes.end {
            let rest = &text[from..sentence.bytes.end];
            let mut piece = &rest[..rest.floor_char_boundary(longest)];
            if piece.len() < rest.len() {
                piece = piece.rsplit_once(char::is_whitespace).map_or(piece, |(words, _)| words);
            }
            pieces.push(Piece { bytes: from..from + piece.trim_end().len(), start });
            let taken = rest.len() - rest[piece.len()..].trim_start().len();
            start += rest[..taken].chars().count();
            from += taken;
        }
    }
    pieces
}

/// Windows of at most `room` that cover `whole`. Each repeats up to an eighth of the one before.
pub fn windows(whole: Passage<'_>, room: usize) -> Vec<Passage<'_>> {
    if whole.text.len() <= room {
        return vec![whole];
    }
    let overlap = room / 8;
    let pieces = pieces(whole.text, overlap);
    let mut windows = Vec::new();
    let mut rest = pieces.as_slice();
    while let Some(first) = rest.first() {
        let from = first.bytes.start;
        let count = rest.partition_point(|piece| piece.bytes.end - from <= room).max(1);
        let to = rest[count - 1].bytes.end;
        let start = whole.start + first.start;
        windows.push(Passage { start, text: &whole.text[from..to], ..whole });
        if count == rest.len() {
            break;
        }
        let next = rest[..count].partition_point(|piece| to - piece.bytes.start > overlap);
        rest = &rest[next.max(1)..];
    }
    windows
}

/// Groups neighbouring items, so that no group has more than `most` items or outweighs `room`.
pub fn pack<T>(
    items: impl IntoIterator<Item = T>,
    room: usize,
    most: usize,
    size_of: impl Fn(&T) -> usize,
) -> Vec<Vec<T>> {
    let mut groups: Vec<Vec<T>> = Vec::new();
    let mut used = 0;
    for item in items {
        let size = size_of(&item);
        used += size;
        match groups.last_mut() {
            Some(group) if used <= room && group.len() < most => group.push(item),
            _ => {
                groups.push(vec![item]);
                used = size;
            }
        }
    }
    groups
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn windows_fit_and_cover_every_character_at_its_offset(
            text in "([a-cé🙂桥]{1,9}|[。. \n]| {40}){0,150}",
            room in 32..200usize,
        ) {
            let chars: Vec<char> = text.chars().collect();
            let mut covered: Vec<bool> = chars.iter().map(|c| c.is_whitespace()).collect();
            for window in windows(Passage::whole(0, &text), room) {
                let span = window.span();
                prop_assert!(span.text.len() <= room);
                prop_assert_eq!(String::from_iter(&chars[span.start..span.end]), span.text);
                covered[span.start..span.end].fill(true);
            }
            prop_assert!(covered.into_iter().all(|covered| covered));
        }
    }
}
