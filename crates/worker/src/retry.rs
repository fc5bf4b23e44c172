//! Waiting out a server that is away.

use std::time::Duration;

use backoff::backoff::Backoff;
use backoff::{ExponentialBackoff, ExponentialBackoffBuilder};
use tokio::time::{sleep, timeout};
use veriqueue_store::StoreError;

/// The store notices a silent link much sooner. This is for a statement that the server is stuck in.
const QUERY_PATIENCE: Duration = Duration::from_secs(60);

/// The growing waits between tries, without end.
pub struct RetryDelays(ExponentialBackoff);

impl RetryDelays {
    pub fn new() -> Self {
        let mut policy = ExponentialBackoffBuilder::new();
        policy.with_initial_interval(Duration::from_millis(100)).with_multiplier(2.0);
        Self(policy.with_max_interval(Duration::from_secs(2)).with_max_elapsed_time(None).build())
    }

    /// Logs the failure, and waits before the next try.
    pub async fn after(&mut self, task: &str, error: impl ToString) {
        tracing::warn!(error = error.to_string(), "cannot {task}; trying again");
        sleep(self.0.next_backoff().unwrap_or(self.0.max_interval)).await;
    }
}

/// One try of a query, with a deadline.
pub async fn with_deadline<T>(
    query: impl Future<Output = Result<T, StoreError>>,
) -> Result<T, StoreError> {
    timeout(QUERY_PATIENCE, query).await.unwrap_or(Err(StoreError::TimedOut))
}

/// Tries a query until the database takes it, or refuses its data for good.
pub async fn with_retries<T, Query>(task: &str, query: impl Fn() -> Query) -> Result<T, StoreError>
where
    Query: Future<Output = Result<T, StoreError>>,
{
    let mut delays = RetryDelays::new();
    loop {
        match with_deadline(query()).await {
            Err(error) if !matches!(error, StoreError::Refused(_)) => {
                delays.after(task, error).await
            }
            settled => return settled,
        }
    }
}

/// Runs a query for a whole group. If that keeps failing, each item goes alone, so that one bad
/// item cannot hold up the rest.
pub async fn as_group<'a, Item, T, Query>(
    task: &str,
    items: &'a [Item],
    query: impl Fn(&'a [Item]) -> Query,
) -> Vec<Result<T, StoreError>>
where
    Query: Future<Output = Result<Vec<T>, StoreError>>,
{
    let mut delays = RetryDelays::new();
    for _ in 0..8 {
        match with_deadline(query(items)).await {
            Ok(answers) => return answers.into_iter().map(Ok).collect(),
            Err(StoreError::Refused(_)) => break,
            Err(error) => delays.after(task, error).await,
        }
    }
    let mut answers = Vec::with_capacity(items.len());
    for item in items.chunks(1) {
        answers.push(with_retries(task, || query(item)).await.map(|mut answer| answer.remove(0)));
    }
    answers
}
