//! What can go wrong in a worker, besides a job.

use veriqueue_broker::BrokerError;
use veriqueue_store::StoreError;

#[derive(Debug, thiserror::Error)]
pub enum ServerError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Broker(#[from] BrokerError),
}

impl ServerError {
    /// Whether a worker that is starting should wait for this to pass.
    pub(crate) fn is_temporary(&self) -> bool {
        matches!(
            self,
            Self::Store(StoreError::Unavailable(_) | StoreError::OlderWorkers(_))
                | Self::Broker(BrokerError::Unavailable(_))
        )
    }
}

/// Why a worker could not start, or could not go on.
#[derive(Debug, thiserror::Error)]
pub enum WorkerError {
    #[error(transparent)]
    Server(#[from] ServerError),
    #[error(
        "worker.lease and worker.longest_hold must be at least a second, and worker.probe_interval above zero"
    )]
    Settings,
    #[error("one of the worker's services panicked")]
    Service,
}
