//! What can go wrong, by what the caller should do about it.

use lapin::ErrorKind;

pub type Result<T, E = BrokerError> = std::result::Result<T, E>;

#[derive(Debug, Clone, thiserror::Error)]
pub enum BrokerError {
    /// Connecting again may work.
    #[error("the broker is unavailable: {0}")]
    Unavailable(String),
    /// The address, login or permissions are wrong, or a queue exists with other settings.
    #[error("the broker at AMQP_URL cannot be used: {0}")]
    Misconfigured(String),
}

impl From<lapin::Error> for BrokerError {
    fn from(error: lapin::Error) -> Self {
        const ACCESS_REFUSED: u16 = 403;
        const PRECONDITION_FAILED: u16 = 406;
        const NOT_ALLOWED: u16 = 530;
        match error.kind() {
            ErrorKind::ProtocolError(refusal)
                if matches!(
                    refusal.get_id(),
                    ACCESS_REFUSED | PRECONDITION_FAILED | NOT_ALLOWED
                ) =>
            {
                Self::Misconfigured(refusal.get_message().to_string())
            }
            _ => Self::Unavailable(error.to_string()),
        }
    }
}

impl From<tokio::time::error::Elapsed> for BrokerError {
    fn from(_: tokio::time::error::Elapsed) -> Self {
        Self::Unavailable("it did not answer in time".into())
    }
}
