//! What can be told about a text without the model.

/// A regular expression that is compiled once.
macro_rules! pattern {
    ($source:expr) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new(&$source).expect("the pattern is valid"));
        &*PATTERN
    }};
}

mod abstentions;
mod amounts;
mod answers;
mod any_language;
mod citations;
mod claims;
mod clauses;
mod grammar;
mod index;
mod json;
mod language;
mod lexicon;
mod markup;
mod passages;
mod tables;
mod words;
mod yes_no;

pub use amounts::implied_numbers;
use amounts::in_one_notation;
pub use answers::join_answers;
pub use claims::{Claim, Role, claims, claims_by_segment};
pub use grammar::{asks, has_verb, is_question_word, tokens};
pub use index::Index;
pub use language::{Language, has_foreign_part};
pub use lexicon::Cue;
pub use passages::{Passage, passages};
pub use words::{Kind, Word, keys, words};
