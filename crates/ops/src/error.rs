//! Why an operation was not done.

use veriqueue_pipeline::SettingsError;
use veriqueue_store::StoreError;

pub type Result<T, E = OpError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum OpError {
    /// The user must change the request. The message says how.
    #[error("{0}")]
    Invalid(String),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl OpError {
    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::Invalid(message.into())
    }
}

impl From<SettingsError> for OpError {
    fn from(error: SettingsError) -> Self {
        Self::Invalid(error.to_string())
    }
}
