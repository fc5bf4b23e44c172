//! What a model wrote, in no vendor's format.

use veriqueue_model::Tokens;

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

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Finish {
    Complete,
    CutOff,
    Refused,
    /// The prompt did not fit. The provider's limit in tokens, if it is known.
    Overflowed(Option<usize>),
    /// The provider says that the output is malformed, whatever it looks like.
    Discarded,
    /// The provider failed part of the way through.
    Interrupted,
    /// The provider has suspended the account.
    Barred,
}
