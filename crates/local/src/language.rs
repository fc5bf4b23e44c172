//! Tells English from other languages, and how a language writes its numbers.

use whatlang::{Detector, Lang};

use crate::lexicon::{among, is_filler};

/// How much of a paragraph is looked at.
const SAMPLE_CHARACTERS: usize = 600;
/// English function words that are as common in Spanish, German or Dutch.
const SHARED_WORDS: &str = "also am an in is me no so was we";
/// In a short text with no accents, one of these is enough.
const ONLY_ENGLISH: &str = "the you your with";
/// A text of fewer words than this is short.
const SHORT_WORDS: usize = 20;
/// How sure the detector must be that a text in Latin letters is not English.
const LEAST_CONFIDENCE: f64 = 0.9;
/// The other languages write a decimal comma.
const WITH_DECIMAL_POINT: [Lang; 10] = {
    use Lang::{Ara, Ben, Cmn, Heb, Hin, Jpn, Kor, Tam, Tgl, Tha};
    [Ara, Ben, Cmn, Heb, Hin, Jpn, Kor, Tam, Tgl, Tha]
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Language {
    #[default]
    English,
    Other {
        has_decimal_comma: bool,
    },
}

impl Language {
    pub fn is_foreign(self) -> bool {
        self != Self::English
    }

    pub fn has_decimal_comma(self) -> bool {
        self == Self::Other { has_decimal_comma: true }
    }

    /// `None` for a text that shows no language, such as a name, a figure or "Ja."
    pub fn of(text: &str) -> Option<Self> {
        let sample: String = text.chars().take(SAMPLE_CHARACTERS).collect();
        let words = sample.split(|c: char| !c.is_alphabetic()).filter(|word| word.len() > 1);
        let words: Vec<_> = words.collect();
        if words.is_empty() {
            return None;
        }
        if is_plainly_english(&sample, &words) || are_common(&words, is_english_function_word) {
            return Some(Self::English);
        }
        if is_mostly_other_script(&words) {
            let script: String = sample.chars().filter(|c| !is_latin(c)).collect();
            return Some(Self::other(whatlang::detect_lang(&script).unwrap_or(Lang::Cmn)));
        }
        let is_more_than_names = are_common(&words, |word| !word.starts_with(char::is_uppercase));
        if words.len() < 3 || !is_more_than_names {
            return None;
        }
        // A short text is often close between two foreign languages, and yet far from English.
        // So the likeliest language is compared with English alone.
        let likeliest = whatlang::detect_lang(&sample)?;
        let winner = Detector::with_allowlist(vec![Lang::Eng, likeliest]).detect(&sample)?;
        let is_foreign = winner.lang() != Lang::Eng && winner.confidence() >= LEAST_CONFIDENCE;
        is_foreign.then(|| Self::other(likeliest))
    }

    fn other(language: Lang) -> Self {
        Self::Other { has_decimal_comma: !WITH_DECIMAL_POINT.contains(&language) }
    }
}

/// Whether at least a fifth of the words are of this kind.
fn are_common(words: &[&str], is_of_kind: fn(&str) -> bool) -> bool {
    5 * words.iter().filter(|word| is_of_kind(word)).count() >= words.len()
}

/// Whether a short text has no accents, and a word that only English has.
fn is_plainly_english(sample: &str, words: &[&str]) -> bool {
    let has_english_word =
        among("You Your", words[0]) || words.iter().any(|word| among(ONLY_ENGLISH, word));
    sample.is_ascii() && words.len() < SHORT_WORDS && has_english_word
}

/// Counts bytes, so that a few Chinese characters outweigh a brand's name. A lone unit such as
/// "μm" is too little.
fn is_mostly_other_script(words: &[&str]) -> bool {
    let letters = words.concat();
    let latin_bytes: usize = letters.chars().filter(is_latin).map(char::len_utf8).sum();
    letters.len() > 2 * latin_bytes + "μm".len()
}

fn is_latin(letter: &char) -> bool {
    *letter < '\u{250}'
}

fn is_english_function_word(word: &str) -> bool {
    let word = word.to_lowercase();
    is_filler(&word) && !among(SHARED_WORDS, &word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_language_is_told_from_english_that_is_short_or_full_of_names() {
        let foreign = [
            ("Vielen Dank für Ihre Nachricht!", true),
            ("La tienda abre a las nueve.", true),
            ("No hay vuelos directos a Lima.", true),
            ("您的 iPhone 15 Pro Max 已经发货。", false),
        ];
        for (text, has_decimal_comma) in foreign {
            assert_eq!(Language::of(text), Some(Language::Other { has_decimal_comma }), "{text}");
        }
        let english = [
            "Yes.",
            "5 μm",
            "Giuseppe Verdi, Giacomo Puccini, Gaetano Donizetti.",
            "45 EUR",
            "Tickets cost ten euros.",
            "It is at Via Roma in Perugia.",
            "",
        ];
        for text in english {
            assert!(!Language::of(text).is_some_and(Language::is_foreign), "{text}");
        }
    }
}
