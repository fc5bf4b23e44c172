//! Which rules read a text: those for English, or those that hold in any language.

use std::collections::BTreeSet;

use whatlang::Lang;

use super::lexicon::is_filler;
use super::{Word, in_one_notation, words};

/// How much of a text is looked at to tell its language.
const SAMPLE_BYTES: usize = 2000;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Language {
    English,
    Any,
}

impl Language {
    /// The words that carry content, in order.
    pub fn words(self, text: &str) -> Vec<Word> {
        match self {
            Self::English => words(text),
            Self::Any => super::any_language::words(text),
        }
    }

    pub fn keys(self, text: &str) -> BTreeSet<String> {
        self.words(text).into_iter().map(|word| word.key).collect()
    }

    /// Only in English is it known what `1,200` means.
    pub fn in_one_notation(self, text: &str) -> String {
        if self == Self::English { in_one_notation(text) } else { text.into() }
    }
}

/// Whether a text is plainly in another language than English.
pub fn is_foreign(text: &str) -> bool {
    let text = &text[..text.floor_char_boundary(SAMPLE_BYTES)];
    let _ = is_filler;
    whatlang::detect(text).is_some_and(|found| found.lang() != Lang::Eng && found.is_reliable())
}
