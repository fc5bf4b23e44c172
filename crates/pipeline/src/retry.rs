//! How long to wait after a transport fault, and when to stop trying.

use std::time::{Duration, Instant};

use backoff::backoff::Backoff;
use backoff::{ExponentialBackoff, ExponentialBackoffBuilder};

/// A longer wait than this counts as an outage, so that the job gives up its slot.
const LONGEST_HINT: Duration = Duration::from_secs(120);

/// The backoff of one request, from its first transport fault.
pub(crate) struct Retry {
    since: Instant,
    intervals: ExponentialBackoff,
}

impl Retry {
    pub fn new() -> Self {
        let intervals = ExponentialBackoffBuilder::new()
            .with_initial_interval(Duration::from_millis(250))
            .with_multiplier(2.0)
            .with_max_interval(Duration::from_secs(15))
            .with_max_elapsed_time(None)
            .build();
        Self { since: Instant::now(), intervals }
    }

    /// `None` once `patience` has run out. The provider's `hint` is waited out even past its end.
    pub fn next_wait(&mut self, hint: Option<Duration>, patience: Duration) -> Option<Duration> {
        let left = patience.saturating_sub(self.since.elapsed());
        if left.is_zero() {
            return None;
        }
        let wait = self.intervals.next_backoff()?.min(left).max(hint.unwrap_or_default());
        (wait <= LONGEST_HINT).then_some(wait)
    }
}
