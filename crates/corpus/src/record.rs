//! A row as its format gives it, before any column has a meaning.

use serde_json::value::RawValue;
use veriqueue_core::{Failure, Limits, Reason, Rejection};

use crate::error::ENCODING_ADVICE;
use crate::row::Position;
use crate::stream::Capped;

pub(crate) struct Record {
    pub position: Position,
    pub raw: Vec<u8>,
    /// With a fault, whatever could still be read.
    pub columns: Vec<(String, Content)>,
    pub fault: Option<Failure>,
}

pub(crate) enum Content {
    /// Unparsed, so that a long numeric id keeps its digits.
    Json(Box<RawValue>),
    /// A table's cell, which has no type of its own.
    Cell(String),
}

impl Content {
    pub fn json(value: &impl serde::Serialize) -> Self {
        Self::Json(serde_json::value::to_raw_value(value).expect("the keys are strings"))
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Json(json) if json.get() == "null")
    }
}

impl Record {
    /// A record with no columns yet. It is already faulty if it is too large or not UTF-8.
    pub fn new(position: Position, raw: Capped, limits: &Limits) -> Self {
        let fault = if raw.is_cut() {
            Some(Rejection::too_large(raw.size, limits).failure)
        } else {
            str::from_utf8(&raw.kept).err().map(|_| invalid(ENCODING_ADVICE))
        };
        Self { position, raw: raw.kept, columns: Vec::new(), fault }
    }

    /// Whether the columns that were read can be believed, the id among them.
    pub fn is_legible(&self) -> bool {
        self.fault.as_ref().is_none_or(|fault| fault.reason == Reason::TooLarge)
    }

    pub fn reject(&mut self, cause: impl Into<String>) {
        self.fault.get_or_insert_with(|| invalid(cause));
    }
}

pub(crate) fn invalid(cause: impl Into<String>) -> Failure {
    Failure::new(Reason::InvalidJob, cause)
}
