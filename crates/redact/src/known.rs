//! The values that a job is known to hold, and the search for them in other spellings.
//!
//! Values are compared by their skeletons: their letters and digits, without case or accents.

use std::collections::BTreeMap;
use std::ops::Range;

use aho_corasick::AhoCorasick;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// A value of this many characters is recognised however it is spaced, and inside a longer word. A
/// shorter one could be there by chance, as `Isa` is in "is a" and in "visa".
const DISTINCTIVE: usize = 7;
/// The most characters that may stand between two parts of a value that is spaced in a new way.
const WIDEST_GAP: usize = 3;

fn folded(character: char) -> impl Iterator<Item = char> {
    // Going through upper case makes `ß` match `SS`.
    let lower = character.to_uppercase().flat_map(char::to_lowercase);
    lower.nfkd().filter(|character| character.is_alphanumeric() && !is_combining_mark(*character))
}

/// A text's letters and digits, without case or accents.
pub(crate) fn skeleton(text: &str) -> String {
    text.chars().flat_map(folded).collect()
}

/// The runs of letters and digits in a text.
pub(crate) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(is_gap).filter(|word| !word.is_empty())
}

fn is_gap(character: char) -> bool {
    !character.is_alphanumeric() && !is_combining_mark(character)
}

#[derive(Clone)]
pub(crate) struct KnownValue {
    /// The position of the rule that found it.
    pub rule: usize,
    /// The same for all the forms of one value.
    pub identity: String,
    /// How many words it was written in.
    pub words: usize,
}

pub(crate) struct KnownValues {
    by_skeleton: BTreeMap<String, KnownValue>,
    /// Its patterns are the skeletons.
    searcher: AhoCorasick,
}

impl KnownValues {
    pub fn new(by_skeleton: BTreeMap<String, KnownValue>) -> Self {
        let searcher = AhoCorasick::new(by_skeleton.keys()).expect("a job is far under its limits");
        Self { by_skeleton, searcher }
    }

    pub fn get(&self, skeleton: &str) -> Option<&KnownValue> {
        self.by_skeleton.get(skeleton)
    }

    /// The bytes of each place where one of the values stands, with that value.
    pub fn occurrences(&self, text: &str) -> Vec<(Range<usize>, &KnownValue)> {
        let mut letters = String::new();
        // For each byte of `letters`, where its character starts in the text.
        let mut starts = Vec::new();
        for (start, character) in text.char_indices() {
            if character.is_ascii_alphanumeric() {
                letters.push(character.to_ascii_lowercase());
            } else if !character.is_ascii() {
                letters.extend(folded(character));
            }
            starts.resize(letters.len(), start as u32);
        }
        let mut occurrences = Vec::new();
        for found in self.searcher.find_overlapping_iter(&letters) {
            let skeleton = &letters[found.range()];
            let value = &self.by_skeleton[skeleton];
            let start = starts[found.start()] as usize;
            let end = end_of_letter(text, starts[found.end() - 1] as usize);
            if is_the_value(text, start..end, skeleton, value) {
                occurrences.push((start..end, value));
            }
        }
        occurrences
    }
}

/// Where the letter at `start` ends, with its accents.
fn end_of_letter(text: &str, start: usize) -> usize {
    let mut later = text[start..].char_indices().skip(1);
    later
        .find(|(_, character)| !is_combining_mark(*character))
        .map_or(text.len(), |(at, _)| start + at)
}

/// Whether a word can begin or end here, as one does in the middle of `annSmith` and `smith42`.
fn is_boundary(text: &str, at: usize) -> bool {
    let Some(before) = text[..at].chars().next_back() else { return true };
    let Some(after) = text[at..].chars().next() else { return true };
    // Thai, Chinese, Japanese and Korean set a name apart by no space.
    let is_unspaced = |character: char| matches!(character, '\u{e00}'..='\u{11ff}' | '\u{2e80}'..);
    [before, after].into_iter().any(|character| is_gap(character) || is_unspaced(character))
        || before.is_numeric() != after.is_numeric()
        || (before.is_lowercase() && after.is_uppercase())
}

/// Whether some bytes that have a value's skeleton are that value, and not a likeness by chance.
fn is_the_value(text: &str, bytes: Range<usize>, skeleton: &str, value: &KnownValue) -> bool {
    let stands_alone = is_boundary(text, bytes.start) && is_boundary(text, bytes.end);
    let written = &text[bytes];
    let has_more_gaps = words(written).count() > value.words;
    if skeleton.chars().count() < DISTINCTIVE {
        return stands_alone && !has_more_gaps;
    }
    let mut gaps = written.split(|character| !is_gap(character));
    !has_more_gaps || (stands_alone && gaps.all(|gap| gap.chars().count() <= WIDEST_GAP))
}
