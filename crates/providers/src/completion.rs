//! What a model wrote, in no vendor's format.

use veriqueue_model::Tokens;

use crate::FaultKind;

/// What a model wrote.
pub struct Completion {
    pub text: String,
    pub finish: Finish,
    pub model: Option<String>,
    pub tokens: Option<Tokens>,
    pub refusal: Option<Refusal>,
}

/// Why a model declined, where its provider says.
#[derive(Default)]
pub struct Refusal {
    /// One of the provider's own labels.
    pub category: Option<String>,
    pub explanation: Option<String>,
    pub is_free: bool,
}

/// How a completion ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Finish {
    Complete,
    /// It stopped at the output cap.
    CutOff,
    Refused,
    /// The provider says that the output is malformed, whatever it looks like.
    Malformed,
    /// It shows that the call failed, although the provider answered with success and bills it.
    Failed {
        kind: FaultKind,
        summary: &'static str,
    },
}

impl Finish {
    /// The provider failed part of the way through.
    pub(crate) const INTERRUPTED: Self =
        Self::Failed { kind: FaultKind::Unavailable, summary: "the reply broke off" };

    /// The prompt did not fit. `limit` is the provider's, in tokens, if it is known.
    pub(crate) fn overflowed(limit: Option<usize>) -> Self {
        let summary = "the model did not read the whole prompt";
        Self::Failed { kind: FaultKind::TooLong(limit), summary }
    }
}
