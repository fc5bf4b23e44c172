//! One value of an answer, and where it comes from.

use chrono::NaiveDate;

use super::lookup::Lookup;
use crate::sources::Fact;
use crate::values::{Amount, Mention};

/// Where a value comes from. `expected` is what a source has in its place.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ValueOrigin {
    Found(Fact),
    /// It was worked out from other values.
    Derived,
    /// A source has another value in its place, but only the model can tell if that is a fault.
    Disputed {
        expected: Fact,
    },
    /// The sources have it, but of another subject or attribute.
    Misplaced {
        expected: Fact,
    },
    /// Only a result that a later call has replaced has it.
    Stale {
        expected: Option<Fact>,
    },
    /// The date is right, and the weekday beside it is not.
    WrongWeekday(NaiveDate),
    Absent {
        expected: Option<Fact>,
    },
}

/// What tracing found out about one value.
#[derive(Debug, Clone)]
pub struct ValueTrace<'a> {
    pub mention: &'a Mention,
    pub origin: ValueOrigin,
    /// For a total that is absent, what the amounts beside it add up to.
    pub sum: Option<Amount>,
}

impl ValueOrigin {
    /// Whether the sources support the value.
    pub fn is_sound(self) -> bool {
        matches!(self, Self::Found(_) | Self::Derived)
    }

    /// Where the sources have the value.
    pub fn place(self) -> Option<Fact> {
        if let Self::Found(fact) = self { Some(fact) } else { None }
    }

    pub fn expected(self) -> Option<Fact> {
        match self {
            Self::Disputed { expected } | Self::Misplaced { expected } => Some(expected),
            Self::Stale { expected } | Self::Absent { expected } => expected,
            Self::Found(_) | Self::Derived | Self::WrongWeekday(_) => None,
        }
    }
}

/// A value while it is being traced.
pub struct Figure<'a> {
    /// The position of its statement.
    pub statement: usize,
    pub mention: &'a Mention,
    pub lookup: Lookup,
    pub origin: ValueOrigin,
}
