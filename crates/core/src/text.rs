//! Sentences, windows and quotes: where things are in a text.

mod abbreviations;
mod citations;
mod matching;
mod quotes;
mod related;
mod sentences;
mod windows;

pub(crate) use matching::Matcher;
pub use quotes::{Located, Passage, QuoteFinder};
pub(crate) use related::distant_groups;
pub use related::terms;
pub use sentences::{Sentence, sentences};
pub(crate) use windows::{Piece, pack, pieces, windows};
