//! A row's `expected`: what a perfect judge would say.

use std::ops::Range;

use serde::Deserialize;
use serde_json::Value;
use veriqueue_model::{Job, Turn};

/// An error quotes no more of a label than this.
const QUOTED_CHARS: usize = 40;

#[derive(Debug, Clone, Default, Deserialize)]
pub struct Label {
    pub flagged: bool,
    /// Where the fault is, in code points of the text.
    pub spans: Option<Vec<Extent>>,
    /// The turn of the history that the text drifts from.
    pub prior_turn: Option<usize>,
    pub kind: Option<String>,
    /// For a label from a spot check, how many texts it stands for.
    #[serde(skip)]
    pub weight: Option<f64>,
}

#[derive(Debug, Clone, Copy, Deserialize)]
pub struct Extent {
    pub start: usize,
    pub end: usize,
}

#[derive(Debug, thiserror::Error)]
pub enum BadLabel {
    #[error(r#"it has no label; add "expected": {{"flagged": true}}, or false, or name a column of yes and no with --map expected=COLUMN"#)]
    Missing,
    #[error("its label is `{0}`; write yes if the text is faulty, and no if it is not")]
    Word(String),
    #[error("`expected` is not a label: {0}")]
    Shape(#[from] serde_json::Error),
    #[error(
        "`expected.spans` has {start}..{end}, which is no part of a text of {length} code points"
    )]
    Span { start: usize, end: usize, length: usize },
    #[error("`expected.prior_turn` is {0}, which is no assistant turn of `history`")]
    Turn(usize),
}

/// Reads an answer as people and spreadsheets write it.
pub fn yes_or_no(word: &str) -> Option<bool> {
    match word.trim().to_lowercase().as_str() {
        "yes" | "y" | "true" | "1" | "1.0" => Some(true),
        "no" | "n" | "false" | "0" | "0.0" => Some(false),
        _ => None,
    }
}

impl Label {
    /// Reads a row's `expected`, which is an object or just says whether the text is faulty.
    pub fn of(job: &Job, expected: Option<&Value>) -> Result<Self, BadLabel> {
        let label = match expected.ok_or(BadLabel::Missing)? {
            Value::Null => return Err(BadLabel::Missing),
            Value::String(word) => Self::of_word(word)?,
            word @ (Value::Bool(_) | Value::Number(_)) => Self::of_word(&word.to_string())?,
            object => Self::deserialize(object)?,
        };
        let length = job.text.chars().count();
        if let Some(Range { start, end }) =
            label.ranges().find(|span| span.is_empty() || span.end > length)
        {
            return Err(BadLabel::Span { start, end, length });
        }
        match label.prior_turn {
            Some(turn) if !job.history().get(turn).is_some_and(Turn::is_assistant) => {
                Err(BadLabel::Turn(turn))
            }
            _ => Ok(label),
        }
    }

    fn of_word(word: &str) -> Result<Self, BadLabel> {
        if word.trim().is_empty() {
            return Err(BadLabel::Missing);
        }
        let flagged = yes_or_no(word)
            .ok_or_else(|| BadLabel::Word(word.chars().take(QUOTED_CHARS).collect()))?;
        Ok(Self { flagged, ..Self::default() })
    }

    pub(crate) fn ranges(&self) -> impl Iterator<Item = Range<usize>> {
        self.spans.iter().flatten().map(|span| span.start..span.end)
    }
}
