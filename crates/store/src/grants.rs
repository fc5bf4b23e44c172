//! What a batch's budget and a judge's daily cap answer to a request for money.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Grant {
    Granted,
    /// It does not fit yet, but the calls in flight will cost less than was set aside for them.
    Later,
    /// The same, but those calls are in a provider's batch, which may take hours.
    AfterProvider,
    /// The batch is paused or cancelled.
    Stopped,
    /// The judge has reached its daily cap.
    DailyCap,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Asker {
    Worker,
    BatchPoller,
}

pub(crate) fn how_many_fit(most_usd: &[Option<f64>], mut left_usd: f64) -> usize {
    let fits = |usd: &&Option<f64>| {
        left_usd -= usd.unwrap_or(f64::MAX);
        left_usd >= 0.0
    };
    most_usd.iter().take_while(fits).count()
}
