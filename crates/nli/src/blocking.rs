//! Keeps the model's arithmetic off the threads that serve sockets.

use tokio::task::spawn_blocking;

use crate::error::Error;

/// Runs work that would hold up heartbeats and leases. A panic in it is the caller's panic.
pub async fn off_the_runtime<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    match spawn_blocking(work).await {
        Ok(result) => result,
        Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
        // The runtime is shutting down.
        Err(_) => Err(Error::Abandoned),
    }
}
