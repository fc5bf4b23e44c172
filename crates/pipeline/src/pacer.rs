//! Lines calls up behind an [`AdaptiveRate`], with urgent ones first.

mod adaptive_rate;

use std::sync::Mutex;
use std::time::{Duration, Instant};

use adaptive_rate::AdaptiveRate;

/// Most limits are counted by the second.
const USUAL_WAIT: Duration = Duration::from_secs(1);
/// A longer hint delays the call that drew it, and holds up the others no more than this.
const LONGEST_WAIT: Duration = Duration::from_secs(10);

pub(crate) struct Pacer {
    epoch: Instant,
    rate: Mutex<AdaptiveRate>,
    /// Only the head of this line joins the next, so an urgent call waits behind one at most.
    bulk_line: tokio::sync::Mutex<()>,
    line: tokio::sync::Mutex<()>,
}

impl Pacer {
    pub fn new() -> Self {
        Self {
            epoch: Instant::now(),
            rate: Mutex::default(),
            bulk_line: Default::default(),
            line: Default::default(),
        }
    }

    /// Waits until a call may be sent.
    pub async fn turn(&self, is_urgent: bool) {
        // Until a limit shows, a call that may go at once does not join the line.
        if self.with_rate(|rate, now| !rate.is_limited() && rate.try_send(now, is_urgent).is_ok()) {
            return;
        }
        let _head_of_bulk = if is_urgent { None } else { Some(self.bulk_line.lock().await) };
        let _head = self.line.lock().await;
        while let Err(wait) = self.with_rate(|rate, now| rate.try_send(now, is_urgent)) {
            tokio::time::sleep(Duration::from_secs_f64(wait)).await;
        }
    }

    pub fn answered(&self) {
        self.with_rate(|rate, _| rate.answered());
    }

    pub fn throttled(&self, sent: Instant, hint: Option<Duration>) {
        let sent_at = sent.duration_since(self.epoch).as_secs_f64();
        let wait = hint.unwrap_or(USUAL_WAIT).min(LONGEST_WAIT).as_secs_f64();
        self.with_rate(|rate, now| rate.throttled(sent_at, now, wait));
    }

    fn with_rate<T>(&self, act: impl FnOnce(&mut AdaptiveRate, f64) -> T) -> T {
        let mut rate = self.rate.lock().expect("no panic holds this lock");
        act(&mut rate, self.epoch.elapsed().as_secs_f64())
    }
}

#[cfg(test)]
mod tests {
    use futures::stream::{FuturesUnordered, StreamExt};

    use super::*;

    #[tokio::test]
    async fn an_urgent_call_overtakes_a_backlog() {
        let pacer = &Pacer::new();
        for _ in 0..3 {
            pacer.throttled(Instant::now(), Some(Duration::from_millis(200)));
        }
        let call = |is_urgent| async move {
            pacer.turn(is_urgent).await;
            is_urgent
        };
        let calls: FuturesUnordered<_> = (0..=100).map(|number| call(number == 100)).collect();
        assert_eq!(calls.take(2).collect::<Vec<_>>().await, [false, true]);
    }
}
