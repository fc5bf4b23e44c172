//! Which rules read a text: those for English, or those that hold in any language.

use std::collections::BTreeSet;

use whatlang::{Detector, Lang, Script};

use super::lexicon::is_filler;
use super::{Word, in_one_notation, words};

/// How much of a text is looked at to tell its language.
const SAMPLE_CHARACTERS: usize = 2000;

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

/// Whether these texts, taken together, are plainly in another language than English.
pub fn is_foreign<'a>(texts: impl IntoIterator<Item = &'a str>) -> bool {
    let letters = texts.into_iter().flat_map(|text| text.chars().chain([' ']));
    let sample: String = letters.take(SAMPLE_CHARACTERS).collect();
    let Some(found) = whatlang::detect(&sample).filter(|it| it.lang() != Lang::Eng) else {
        return false;
    };
    let words = sample.split(|c: char| !c.is_alphabetic()).filter(|word| word.len() > 1);
    let is_english: Vec<_> = words.map(|word| is_filler(&word.to_lowercase())).collect();
    // A short text is often close between two foreign languages, and yet far from English.
    let beats_english = || {
        let found = Detector::with_allowlist(vec![Lang::Eng, found.lang()]).detect(&sample);
        found.is_some_and(|it| it.lang() != Lang::Eng && it.confidence() >= 0.99)
    };
    5 * is_english.iter().filter(|it| **it).count() < is_english.len()
        && (found.script() != Script::Latin || is_english.len() >= 3 && beats_english())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_language_is_told_from_english_that_is_short_or_full_of_names() {
        for text in ["Vielen Dank für Ihre Nachricht!", "La tienda abre a las nueve.", "九点开门。"]
        {
            assert!(is_foreign([text]), "{text}");
        }
        for text in
            ["Yes.", "45 EUR", "Tickets cost ten euros.", "It is at Via Roma in Perugia.", ""]
        {
            assert!(!is_foreign([text]), "{text}");
        }
        assert!(is_foreign(["Kann ich die Matratze zurückgeben?", "Ja."]));
    }
}
