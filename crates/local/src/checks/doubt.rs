//! One reason to think that a statement is wrong.

use veriqueue_checks::{Difference, Quote, ScoredFinding};

use crate::text::Statement;

/// The risk of a fault that code has shown.
pub const SHOWN: f64 = 0.9;
/// The risk of one that rests on a guess at what a statement is about.
pub const LIKELY: f64 = 0.7;
/// Holds the text back for a person, and does not block it.
pub const UNDECIDED: f64 = 0.55;
/// Is reported, and lets the text be served.
pub const SLIGHT: f64 = 0.4;

pub const CONFLICT: &str = "The evidence says otherwise.";

/// A field of JSON, or a row, may be of any length, so its quote is cut.
const LONGEST_QUOTE: usize = 2000;

/// What a sign of a fault adds to its log-odds.
pub fn weight_if(is_there: bool, weight: f32) -> f32 {
    if is_there { weight } else { 0.0 }
}

pub struct Doubt {
    pub risk: f64,
    pub explanation: String,
    /// The part of a source that shows the fault.
    pub against: Option<Quote>,
}

impl Doubt {
    pub fn new(risk: f64, explanation: impl Into<String>) -> Self {
        Self { risk, explanation: explanation.into(), against: None }
    }

    pub fn against(self, against: Option<Quote>) -> Self {
        Self { against, ..self }
    }

    pub fn into_finding(self, statement: &Statement, text: &str) -> ScoredFinding {
        let Self { risk, explanation, against } = self;
        let quote = quote(statement, 0, text);
        let risk = (risk * 1000.0).round() / 1000.0;
        ScoredFinding { risk, difference: Difference::Other, explanation, quote, against }
    }
}

/// The statement's sentence in `text`, which is the turn or source `index`.
pub fn quote(statement: &Statement, index: usize, text: &str) -> Quote {
    let whole = &text[statement.bytes.clone()];
    let text = whole[..whole.floor_char_boundary(LONGEST_QUOTE)].into();
    Quote { index, start: statement.bytes.start, text }
}
