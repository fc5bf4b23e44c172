//! What can be wrong with a judge's reply.

/// What is wrong with a reply.
#[derive(Debug, Clone, PartialEq)]
pub struct Flaw {
    pub kind: FlawKind,
    /// For the judge and the audit trail. These may quote the reply, and so the job.
    pub errors: Vec<String>,
}

/// The words are fixed, so that dead letters can be grouped by them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum FlawKind {
    #[error("is not one JSON object")]
    NotJson,
    #[error("does not fit the schema")]
    OffSchema,
    #[error("uses a label outside the vocabulary")]
    Label,
    #[error("does not answer each item once")]
    Incomplete,
    #[error("disagrees with itself")]
    Inconsistent,
    #[error("quotes words that are not in the source")]
    Quote,
}

impl Flaw {
    pub fn new(kind: FlawKind, error: impl Into<String>) -> Self {
        Self { kind, errors: vec![error.into()] }
    }

    /// Fails if there are any errors.
    pub(crate) fn unless_empty(kind: FlawKind, errors: Vec<String>) -> Result<(), Self> {
        if errors.is_empty() { Ok(()) } else { Err(Self { kind, errors }) }
    }
}
