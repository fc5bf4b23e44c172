//! Tells sentences from labels, and finds the words that show what a text is about.

use std::collections::HashSet;
use std::sync::LazyLock;

use veriqueue_text::{sentences, terms};

/// Words that any two English texts may share.
static COMMON: LazyLock<HashSet<String>> = LazyLock::new(|| {
    terms(
        "the and for are but not you your yours all any can could had has have her his him its our \
        out was were been being will would shall should may might must with without from into onto \
        this that these those they them their there here then than what when where which while who \
        whom whose why how about after before again also just only very more most much many some \
        such each other another both does did done doing get got make made use used like need want \
        know let please thank thanks hello sorry yes sure help question answer one over under per",
    )
});

/// This many words make a sentence even without a full stop.
const SENTENCE_WORDS: usize = 8;

pub fn is_sentence(text: &str) -> bool {
    let words = text.split_whitespace().take(SENTENCE_WORDS).count();
    let has_full_stop = text.trim_end().ends_with(['.', '!']);
    words == SENTENCE_WORDS || (words > 2 && has_full_stop) || text.contains('。')
}

/// A word or two, an address, or a file's name.
pub fn is_label(text: &str) -> bool {
    let is_brief = match text.matches(' ').count() {
        0 => true,
        1 => !text.contains(|c: char| c.is_ascii_digit() || c == '.'),
        _ => false,
    };
    (text.is_ascii() && is_brief) || has_extension(text)
}

pub fn is_file_name(text: &str) -> bool {
    has_extension(text) && !text.contains(['\n', ':']) && !is_sentence(text)
}

fn has_extension(text: &str) -> bool {
    let extension = text.rsplit_once('.').map_or("", |(_, extension)| extension);
    ["pdf", "docx", "txt", "md", "html"].contains(&extension)
}

pub fn is_question(sentence: &str) -> bool {
    sentence.trim_end().ends_with(['?', '？', '؟'])
}

/// Whether a user's turn may hold a fact, unlike a greeting or a short, impersonal question.
pub fn tells_something(text: &str) -> bool {
    let is_stated =
        |sentence: &str| !is_question(sentence) && !is_label(sentence.trim_end_matches(['.', '!']));
    sentences(text).iter().any(|sentence| is_stated(sentence.text(text)))
        || pattern!(r"(?i)[0-9]|\b(?:i|my|we|our)\b").is_match(text)
}

/// The stems of a text's figures, names and rarer words.
pub fn keywords(text: &str) -> HashSet<String> {
    let mut found = terms(text);
    found.retain(|term| !COMMON.contains(term));
    found
}

/// A text without its white space, to compare two copies of it.
pub fn without_spaces(text: &str) -> String {
    text.split_whitespace().collect()
}
