//! A row's `expected`: what a perfect judge would say.

use std::ops::Range;

use serde::Deserialize;
use veriqueue_core::{Job, Turn};

#[derive(Debug, Clone, Default, Deserialize)]
pub struct Label {
    pub flagged: bool,
    /// Where the fault is, in code points of the text.
    pub spans: Option<Vec<Extent>>,
    /// The turn of the history that the text drifts from.
    pub prior_turn: Option<usize>,
    pub kind: Option<String>,
}

#[derive(Debug, Clone, Copy, Deserialize)]
pub struct Extent {
    pub start: usize,
    pub end: usize,
}

#[derive(Debug, thiserror::Error)]
pub enum BadLabel {
    #[error(r#"it has no label; add "expected": {{"flagged": true}}, or false"#)]
    Missing,
    #[error("`expected` is not a label: {0}")]
    Shape(#[from] serde_json::Error),
    #[error(
        "`expected.spans` has {start}..{end}, which is no part of a text of {length} code points"
    )]
    Span { start: usize, end: usize, length: usize },
    #[error("`expected.prior_turn` is {0}, which is no assistant turn of `history`")]
    Turn(usize),
}

impl Label {
    pub fn of(job: &Job) -> Result<Self, BadLabel> {
        let label = Self::deserialize(job.ignored.get("expected").ok_or(BadLabel::Missing)?)?;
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

    pub(crate) fn ranges(&self) -> impl Iterator<Item = Range<usize>> {
        self.spans.iter().flatten().map(|span| span.start..span.end)
    }
}
