//! When some jobs ended.

use std::fmt;

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Both ends are in it.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Period {
    pub from: DateTime<Utc>,
    pub to: DateTime<Utc>,
}

impl Period {
    pub const ALL_TIME: Self =
        Self { from: DateTime::<Utc>::MIN_UTC, to: DateTime::<Utc>::MAX_UTC };

    pub fn since(from: Option<DateTime<Utc>>) -> Self {
        Self { from: from.unwrap_or(Self::ALL_TIME.from), ..Self::ALL_TIME }
    }

    pub(crate) fn at(time: DateTime<Utc>) -> Self {
        Self { from: time, to: time }
    }

    pub(crate) fn holds(self, other: Self) -> bool {
        self.from <= other.from && other.to <= self.to
    }

    pub(crate) fn overlaps(self, other: Self) -> bool {
        self.from <= other.to && other.from <= self.to
    }

    /// The shortest period that holds all of these.
    pub(crate) fn spanning(periods: impl IntoIterator<Item = Option<Self>>) -> Option<Self> {
        let span = |a: Self, b: Self| Self { from: a.from.min(b.from), to: a.to.max(b.to) };
        periods.into_iter().flatten().reduce(span)
    }
}

impl fmt::Display for Period {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let from = self.from.format("%Y-%m-%d %H:%M").to_string();
        let to = self.to.format("%Y-%m-%d %H:%M").to_string();
        if from == to { write!(f, "at {from} UTC") } else { write!(f, "from {from} to {to} UTC") }
    }
}
