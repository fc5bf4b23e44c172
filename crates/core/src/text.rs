//! Sentences and quotes: where things are in a text.

mod abbreviations;
mod sentences;

pub use sentences::{Sentence, sentences};
