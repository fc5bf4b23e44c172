//! One value of an answer, and where it comes from.

use chrono::NaiveDate;

use super::lookup::Lookup;
use crate::sources::Fact;
use crate::values::{Amount, Mention};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Origin {
    Found(Fact),
    Derived,
    /// A source has another value in its place, but only the model can tell if that is a fault.
    Disputed {
        due: Fact,
    },
    /// The sources have it, but of another subject or attribute.
    Misplaced {
        due: Fact,
    },
    /// Only a result that a later call has replaced has it.
    Stale {
        due: Option<Fact>,
    },
    /// The date is right, and the weekday beside it is not.
    WrongWeekday(NaiveDate),
    Absent {
        due: Option<Fact>,
    },
}

#[derive(Debug, Clone)]
pub struct Trace<'a> {
    pub mention: &'a Mention,
    pub origin: Origin,
    /// For a total that is absent, what the amounts beside it add up to.
    pub sum: Option<Amount>,
}

impl Origin {
    pub fn is_sound(self) -> bool {
        matches!(self, Self::Found(_) | Self::Derived)
    }

    pub fn place(self) -> Option<Fact> {
        if let Self::Found(fact) = self { Some(fact) } else { None }
    }

    pub fn due(self) -> Option<Fact> {
        match self {
            Self::Disputed { due } | Self::Misplaced { due } => Some(due),
            Self::Stale { due } | Self::Absent { due } => due,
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
    pub origin: Origin,
}
