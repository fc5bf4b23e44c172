//! The local judge of veriqueue: code for values, and a small model for meaning.
//!
//! A text becomes statements (`text`), and its sources records (`sources`). Code traces each typed
//! value (`values`) from the one to the other (`trace`). The model reads what is left (`checks`).

/// A regular expression that is compiled once.
macro_rules! pattern {
    ($source:expr) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($source).expect("the pattern is valid"));
        &*PATTERN
    }};
}

mod checks;
mod classifier;
mod judge;
mod language;
mod lexicon;
mod recent;
mod sources;
mod text;
mod trace;
mod tuning;
mod values;

pub use judge::Local;
pub use veriqueue_nli::LocalSettings;

/// Property tests try the same cases on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}

/// The pattern of texts that are made of all that the parsers look for.
#[cfg(test)]
const MARKED_UP_TEXT: &str = concat!(
    r#"([aB1é桥İ🙂.,:?!*#\[\]{}()<>|'"\\\x00\t \n$–—-]|: | – |\*\*|\n- |\n\n|\|---\|\n|<t[rdh]>|<li>|</?sup>"#,
    r"|\]\(http://a\)|Yes|No, |Is |I have paid |not say |and |total |12|May |Step |yesterday){0,60}"
);
