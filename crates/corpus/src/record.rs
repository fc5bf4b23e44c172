//! A row as its format gives it, before any column has a meaning.

use veriqueue_input::Object;
use veriqueue_model::{Failure, Limits, Reason, Rejection};

use crate::error::ENCODING_ADVICE;
use crate::place::Position;
use crate::stream::Capped;

pub(crate) struct Record {
    pub position: Position,
    pub raw: Vec<u8>,
    /// With a fault, whatever could still be read.
    pub object: Object,
    pub fault: Option<Failure>,
}

impl Record {
    /// A record with no columns yet. It is already faulty if it is too large or not UTF-8.
    pub fn new(position: Position, raw: Capped, limits: &Limits) -> Self {
        let fault = if raw.is_cut() {
            Some(Rejection::too_large(raw.size, limits).failure)
        } else {
            str::from_utf8(&raw.kept).err().map(|_| invalid(ENCODING_ADVICE))
        };
        Self { position, raw: raw.kept, object: Object::default(), fault }
    }

    /// Applies the size limit to a record that was allowed past it in case it held many rows.
    pub fn keep_within(&mut self, limits: &Limits) {
        if self.raw.len() > limits.job_bytes {
            self.fault.get_or_insert(Rejection::too_large(self.raw.len(), limits).failure);
            self.raw.truncate(limits.job_bytes);
            self.object = Object::default();
            // The JSON is now cut off, but the members before the cut are still read.
            let _ = self.object.extend_from(&self.raw);
        }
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
