//! Sentences, windows and quotes: where things are in a text. This crate does no I/O.

mod abbreviations;
mod citations;
mod distant;
mod folding;
mod matching;
mod quotes;
mod sentences;
mod span_cursor;
mod terms;
mod windows;

pub use distant::distant_groups;
pub use matching::Matcher;
pub use quotes::{Located, Passage, QuoteFinder};
pub use sentences::{Sentence, sentences};
pub use span_cursor::SpanCursor;
pub use terms::terms;
pub use windows::{Piece, pack, pieces, windows};

/// Property tests try the same cases on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
