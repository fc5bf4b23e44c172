//! A short text with its words and values, in a form under which rewordings compare equal.

use std::collections::BTreeSet;
use std::ops::Range;

use chrono::NaiveDate;

use crate::language::Language;
use crate::lexicon::is_filler;
use crate::values::{Date, Mention, Value, is_unspaced, scan};

/// Words that agree this far are taken for forms of one word.
const STEM_LETTERS: usize = 6;

/// The stems of words, and the keys of values.
pub type Keys = BTreeSet<String>;

#[derive(Debug, Clone, Default)]
pub struct Phrase {
    pub text: String,
    pub language: Language,
    /// The words that carry content and are no part of a value, in order.
    pub words: Vec<Word>,
    pub values: Vec<Mention>,
}

#[derive(Debug, Clone)]
pub struct Word {
    pub bytes: Range<usize>,
    pub key: String,
    pub is_name: bool,
}

impl Phrase {
    pub fn new(text: &str, language: Language) -> Self {
        let values = scan(text, language);
        let mut words = Vec::new();
        let mut from = 0;
        for Mention { bytes, .. } in &values {
            words.extend(words_in(text, from..bytes.start, language));
            from = bytes.end;
        }
        words.extend(words_in(text, from..text.len(), language));
        // In a text that is all in capitals, they mark no name.
        if !text.contains(char::is_lowercase) && words.len() > 2 {
            for word in &mut words {
                word.is_name = false;
            }
        }
        Self { text: text.into(), language, words, values }
    }

    pub fn english(text: &str) -> Self {
        Self::new(text, Language::English)
    }

    /// Its values, without those that words such as "a month" only imply.
    pub fn stated(&self) -> impl Iterator<Item = &Mention> {
        self.values.iter().filter(|mention| !mention.value.is_implied())
    }

    pub fn names(&self) -> impl Iterator<Item = &Word> {
        self.words.iter().filter(|word| word.is_name)
    }

    /// How many words and values it has.
    pub fn size(&self) -> usize {
        self.words.len() + self.stated().count()
    }

    pub fn word_keys(&self) -> Keys {
        self.words.iter().map(|word| word.key.clone()).collect()
    }

    pub fn keys(&self) -> Keys {
        self.keys_in(0..self.text.len())
    }

    pub fn keys_in(&self, part: Range<usize>) -> Keys {
        let words = self.words.iter().filter(|word| part.contains(&word.bytes.start));
        let values = self.stated().filter(|mention| part.contains(&mention.bytes.start));
        words.map(|word| word.key.clone()).chain(values.map(|it| it.value.key())).collect()
    }

    /// The few words that follow a value, which say what it counts.
    pub fn words_after(&self, mention: &Mention) -> Keys {
        let rest = &self.text[mention.bytes.end..];
        let length: usize = rest.split_inclusive(' ').take(4).map(str::len).sum();
        let length = rest[..length].find([',', '.', ';', '(']).unwrap_or(length);
        let after = mention.bytes.end..mention.bytes.end + length;
        self.words
            .iter()
            .filter(|word| after.contains(&word.bytes.start))
            .map(|word| word.key.clone())
            .collect()
    }

    /// Makes dates of "yesterday" and "tomorrow".
    pub fn date_relative_days(&mut self, today: NaiveDate) {
        for (name, day) in [("yesterday", today.pred_opt()), ("tomorrow", today.succ_opt())] {
            let Some(day) = day else { continue };
            for word in self.words.extract_if(.., |word| word.key == stem(name)) {
                self.values.push(Mention { bytes: word.bytes, value: Value::Date(Date::of(day)) });
            }
        }
        self.values.sort_by_key(|mention| mention.bytes.start);
    }

    /// For a part of `whole` that was parsed again alone. Drops the words that are dates in
    /// `whole`, and lets `whole` say which words are names.
    pub fn keep_only_words_of(&mut self, whole: &Self) {
        self.words.retain_mut(|word| {
            let same = whole.words.iter().find(|it| it.key == word.key);
            word.is_name = same.is_some_and(|it| it.is_name);
            same.is_some()
        });
    }

    /// In a title or a label, capitals mark no name.
    pub fn forget_names(&mut self, before: usize) {
        for word in self.words.iter_mut().filter(|word| word.bytes.end <= before) {
            word.is_name = false;
        }
    }
}

/// A script that sets no spaces is read two characters at a time.
fn words_in(text: &str, part: Range<usize>, language: Language) -> Vec<Word> {
    let mut words = Vec::new();
    let mut from = part.start;
    while let Some(offset) = text[from..part.end].find(char::is_alphabetic) {
        let start = from + offset;
        let run = first_word(&text[start..part.end]);
        let opens_sentence = from == 0 || ends_sentence(&text[from..start], words.last());
        from = start + run.len();
        if run.starts_with(is_unspaced) {
            words.extend(pairs(run, start));
            continue;
        }
        let lower = run.to_lowercase().replace('-', "");
        if has_content(&lower, language) {
            let is_name =
                run.starts_with(char::is_uppercase) && !opens_sentence && !language.is_foreign();
            words.push(Word { bytes: start..from, key: stem(&lower), is_name });
        }
    }
    words
}

/// The run of letters that the text starts with.
fn first_word(text: &str) -> &str {
    let is_unspaced_script = text.starts_with(is_unspaced);
    let end = text.find(|c: char| !c.is_alphabetic() || is_unspaced(c) != is_unspaced_script);
    let end = end.unwrap_or(text.len());
    // "Wi-Fi" and "e-mail" are one word each.
    if end <= 2
        && !is_unspaced_script
        && let Some(after) = text[end..].strip_prefix('-')
        && !is_filler(&text[..end].to_lowercase())
    {
        let more = after.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(after.len());
        if more > 0 {
            return &text[..end + 1 + more];
        }
    }
    &text[..end]
}

/// Whether the word after this gap would have a capital even if it were no name.
fn ends_sentence(gap: &str, before: Option<&Word>) -> bool {
    // The dot of "Dr. Lee" ends nothing.
    let follows_title =
        gap == ". " && before.is_some_and(|word| word.is_name && word.bytes.len() <= 4);
    !follows_title && gap.contains([':', ';', '.', '!', '?', '"', '“', '—', '\n', '('])
}

/// The fillers of other languages are not known here, so their shortest words are dropped instead.
fn has_content(word: &str, language: Language) -> bool {
    let letters = word.chars().count();
    if language.is_foreign() { letters >= 3 } else { letters >= 2 && !is_filler(word) }
}

/// Each two neighbouring characters of the run, as a word.
fn pairs(run: &str, start: usize) -> Vec<Word> {
    let edges: Vec<_> = run.char_indices().map(|(at, _)| at).chain([run.len()]).collect();
    let word = |edges: &[usize]| {
        let bytes = edges[0]..edges[edges.len() - 1];
        let key = run[bytes.clone()].into();
        Word { bytes: start + bytes.start..start + bytes.end, key, is_name: false }
    };
    edges.windows(edges.len().min(3)).map(word).collect()
}

/// A rough stem: the start of the word, without its ending and with no letter doubled.
pub fn stem(word: &str) -> String {
    let suffixes = ["ies", "ied", "ing", "ed", "es", "ic", "ly", "s", "e", "y"];
    let mut stems = suffixes.iter().filter_map(|suffix| word.strip_suffix(suffix));
    let mut letters: Vec<_> = stems.find(|stem| stem.len() >= 3).unwrap_or(word).chars().collect();
    letters.dedup();
    letters.into_iter().take(STEM_LETTERS).collect()
}
