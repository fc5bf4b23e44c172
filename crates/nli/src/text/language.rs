//! Which rules read a text: those for English, or those that hold in any language.

use std::collections::BTreeSet;

use veriqueue_core::Job;
use whatlang::{Detector, Lang};

use super::lexicon::is_filler;
use super::{Word, in_one_notation, words};

/// How much of a text is looked at to tell its language.
const SAMPLE_CHARACTERS: usize = 2000;
/// English function words that are as common in Spanish, German or Dutch.
const SHARED_WORDS: [&str; 10] = ["also", "am", "an", "in", "is", "me", "no", "so", "was", "we"];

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

/// Whether a job's text, one of its sources or its history is in another language than English.
pub fn has_foreign_part(job: &Job) -> bool {
    let exchange = job.question.iter().chain([&job.text]).map(String::as_str);
    // The keys of JSON read like no language.
    let is_prose = |text: &&str| !text.trim_start_matches(['[', ' ', '\n']).starts_with('{');
    let sources = job.evidence().iter().map(|source| source.text.as_str()).filter(is_prose);
    // A bare "Ja." shows no language, so it is told by all that goes with it.
    let is_bare = job.text.split_whitespace().nth(2).is_none();
    sources.clone().chain([&*job.text]).any(|text| is_foreign([text]))
        || is_foreign(exchange.clone())
        || is_bare && is_foreign(exchange.chain(sources))
        || is_foreign(job.history.iter().flatten().map(|turn| turn.content.as_str()))
}

/// Whether these texts, taken together, are plainly in another language than English.
fn is_foreign<'a>(texts: impl IntoIterator<Item = &'a str>) -> bool {
    let letters = texts.into_iter().flat_map(|text| text.chars().chain([' ']));
    let sample: String = letters.take(SAMPLE_CHARACTERS).collect();
    let words = sample.split(|c: char| !c.is_alphabetic()).filter(|word| word.len() > 1);
    let words: Vec<_> = words.collect();
    let are_common = |is_one: fn(&str) -> bool| {
        5 * words.iter().filter(|word| is_one(word)).count() >= words.len()
    };
    let is_english = |word: &str| {
        let word = word.to_lowercase();
        is_filler(&word) && !SHARED_WORDS.contains(&&*word)
    };
    if are_common(is_english) {
        return false;
    }
    // By bytes, a few Chinese characters outweigh a brand's name.
    let latin: usize = pattern!(r"\p{Latin}+").find_iter(&sample).map(|run| run.len()).sum();
    if words.concat().len() > 2 * latin + "μm".len() {
        return true;
    }
    // A short text is often close between two foreign languages, and yet far from English.
    let beats_english = |language| {
        let found = Detector::with_allowlist(vec![Lang::Eng, language]).detect(&sample);
        found.is_some_and(|it| it.lang() != Lang::Eng && it.confidence() >= 0.9)
    };
    let is_more_than_names = are_common(|word| !word.starts_with(char::is_uppercase));
    words.len() >= 3
        && is_more_than_names
        && whatlang::detect_lang(&sample).is_some_and(beats_english)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_language_is_told_from_english_that_is_short_or_full_of_names() {
        for text in [
            "Vielen Dank für Ihre Nachricht!",
            "La tienda abre a las nueve.",
            "No hay vuelos directos a Lima.",
            "您的 iPhone 15 Pro Max 已经发货。",
        ] {
            assert!(is_foreign([text]), "{text}");
        }
        for text in [
            "Yes.",
            "5 μm",
            "Giuseppe Verdi, Giacomo Puccini, Gaetano Donizetti.",
            "45 EUR",
            "Tickets cost ten euros.",
            "It is at Via Roma in Perugia.",
            "",
        ] {
            assert!(!is_foreign([text]), "{text}");
        }
        assert!(is_foreign(["Kann ich die Matratze zurückgeben?", "Ja."]));
    }
}
