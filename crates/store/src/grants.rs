//! What a batch's budget and a judge's daily cap answer to a request for money.

/// The answer to a request for the money of one call.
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

/// The answer to a request for the money of several calls.
pub(crate) struct Allowance {
    /// How many of the calls fit, counting from the first.
    pub granted: usize,
    /// The answer for the calls after those.
    pub rest: Grant,
}

impl Allowance {
    /// The first calls fit, and any others may ask again later.
    pub fn first(granted: usize) -> Self {
        Self { granted, rest: Grant::Later }
    }

    /// No call fits.
    pub fn none(why: Grant) -> Self {
        Self { granted: 0, rest: why }
    }
}

/// Who asks for money: a worker for normal calls, or the batch poller for a shipment.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Asker {
    Worker,
    BatchPoller,
}

/// How many of the calls fit, counting from the first. A call with no known price never does.
pub(crate) fn how_many_fit(most_usd: &[Option<f64>], mut left_usd: f64) -> usize {
    let fits = |usd: &&Option<f64>| {
        left_usd -= usd.unwrap_or(f64::MAX);
        left_usd >= 0.0
    };
    most_usd.iter().take_while(fits).count()
}
