//! A judge's client: its calls in flight, its rate clock, and whether it is paused.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::{OnceCell, Semaphore, SemaphorePermit, watch};
use tokio::time::{Instant, sleep_until};
use veriqueue_checks::Prompt;

use crate::judge::Judge;
use crate::outcome::{Delay, Outage, OutageKind};
use crate::prompt_cache::PromptCache;
use crate::shared_context::SharedContext;

/// Calls reach the provider less evenly than they leave, so a little of the limit is left unused.
const MARGIN: f64 = 1.03;

pub struct JudgeClient {
    pub(crate) judge: Judge,
    pub(crate) probing: Arc<Probing>,
    /// Set from a failed probe until one succeeds.
    pub(crate) pause: Mutex<Option<Pause>>,
    /// Set while it is at its daily cap, which no probe can end.
    pub(crate) cap_pause: Mutex<Option<Pause>>,
    /// Why its batch interface takes nothing for now, as the fleet has found.
    batch_outage: Mutex<Option<String>>,
    /// The jobs that have died of bad replies since the last valid one.
    pub(crate) failed_in_a_row: watch::Sender<u32>,
    /// When a probe last succeeded.
    pub(crate) last_probe: tokio::sync::Mutex<Option<Instant>>,
    /// Set once a normal call has shown which parameters the model takes.
    pub(crate) params_settled: OnceCell<()>,
    pub(crate) prompt_cache: PromptCache,
    pub(crate) shared_context: SharedContext,
    /// Keeps the calls in flight within the setting `concurrency`.
    permits: Option<Semaphore>,
    /// Only the head of this line waits for a permit, so an urgent call is behind one at most.
    bulk_line: tokio::sync::Mutex<()>,
    /// When the next call is due, where no fleet keeps the clock.
    free_at: Mutex<Instant>,
}

#[derive(Clone)]
pub(crate) struct Pause {
    pub outage: Outage,
    pub since: Instant,
}

/// What all clients share to find out whether their judges answer.
pub(crate) struct Probing {
    pub prompt: Prompt,
    pub interval: Duration,
    /// Told whenever a client is paused or resumes.
    pub changes: watch::Sender<()>,
}

impl JudgeClient {
    pub(crate) fn new(judge: Judge, probing: Arc<Probing>) -> Self {
        Self {
            permits: judge.settings.concurrency.map(|calls| Semaphore::new(calls.get().into())),
            pause: Mutex::default(),
            cap_pause: Mutex::default(),
            batch_outage: Mutex::default(),
            failed_in_a_row: watch::Sender::new(0),
            last_probe: Default::default(),
            params_settled: OnceCell::new(),
            prompt_cache: PromptCache::default(),
            shared_context: SharedContext::new(),
            bulk_line: Default::default(),
            free_at: Mutex::new(Instant::now()),
            judge,
            probing,
        }
    }

    pub fn name(&self) -> &str {
        &self.judge.name
    }

    pub fn is_local(&self) -> bool {
        self.judge.is_local()
    }

    pub fn is_priced(&self) -> bool {
        self.judge.price.is_some()
    }

    pub fn concurrency(&self) -> Option<usize> {
        self.judge.settings.concurrency.map(|calls| calls.get().into())
    }

    /// Loads a local model, or checks that a hosted one has a key. Makes no call.
    pub async fn prepare(&self) -> Result<(), Outage> {
        self.judge.prepare().await
    }

    /// Why the client is paused, and for how long it has been.
    pub fn paused(&self) -> Option<(Outage, Duration)> {
        let read =
            |pause: &Mutex<Option<Pause>>| pause.lock().expect("no panic holds this lock").clone();
        let pause = read(&self.cap_pause).or_else(|| read(&self.pause))?;
        Some((pause.outage, pause.since.elapsed()))
    }

    pub(crate) fn ensure_not_paused(&self) -> Result<(), Delay> {
        match self.paused() {
            Some((outage, _)) => Err(Delay::Paused(outage)),
            None => Ok(()),
        }
    }

    /// While this is set, a call that would go in a batch goes to a fallback, if it has one.
    pub fn set_batch_outage(&self, message: Option<String>) {
        *self.batch_outage.lock().expect("no panic holds this lock") = message;
    }

    pub(crate) fn batch_outage(&self) -> Option<Outage> {
        let message = self.batch_outage.lock().expect("no panic holds this lock").clone()?;
        Some(self.judge.outage(OutageKind::NoBatches, message))
    }

    pub(crate) fn replied_validly(&self) {
        self.failed_in_a_row.send_if_modified(|failed| std::mem::take(failed) > 0);
    }

    /// Whether the judge's own settings can keep a call waiting.
    pub(crate) fn has_own_limits(&self) -> bool {
        self.permits.is_some() || self.has_own_clock()
    }

    fn has_own_clock(&self) -> bool {
        self.judge.settings.rpm.is_some() || self.judge.settings.tpm.is_some()
    }

    /// The name of the clock that a call is booked on, and how much of its time the call takes.
    /// `rpm` and `tpm` hold for a judge that sets neither, and are shared with its provider's others.
    pub fn booking(
        &self,
        tokens: u64,
        rpm: Option<u64>,
        tpm: Option<u64>,
    ) -> Option<(&str, Duration)> {
        if self.has_own_clock() {
            let settings = &self.judge.settings;
            let own_rpm = settings.rpm.map(|rpm| rpm.get().into());
            let own_tpm = settings.tpm.map(Into::into);
            return Some((self.name(), time_on_clock(tokens, own_rpm, own_tpm)?));
        }
        Some((self.judge.account()?, time_on_clock(tokens, rpm, tpm)?))
    }

    pub(crate) async fn wait_on_own_clock(&self, tokens: u64) {
        let Some((_, length)) = self.booking(tokens, None, None) else { return };
        let due = {
            let mut free_at = self.free_at.lock().expect("no panic holds this lock");
            let due = Instant::now().max(*free_at);
            *free_at = due + length;
            due
        };
        sleep_until(due).await;
    }

    /// Waits until one more call may be in flight.
    pub(crate) async fn permit(&self, is_urgent: bool) -> CallPermit<'_> {
        let Some(permits) = &self.permits else {
            let context_share = self.shared_context.join().await;
            return CallPermit { _concurrency: None, context_share };
        };
        let _head_of_bulk = if is_urgent { None } else { Some(self.bulk_line.lock().await) };
        let concurrency = permits.acquire().await.ok();
        let context_share = self.shared_context.join().await;
        CallPermit { _concurrency: concurrency, context_share }
    }
}

/// Held while a call is in flight.
pub(crate) struct CallPermit<'a> {
    _concurrency: Option<SemaphorePermit<'a>>,
    pub context_share: SemaphorePermit<'a>,
}

/// How long a call keeps the next one waiting under these limits. `None` if it does not.
fn time_on_clock(tokens: u64, rpm: Option<u64>, tpm: Option<u64>) -> Option<Duration> {
    let seconds_each =
        |a_minute: Option<u64>| a_minute.map_or(0.0, |limit| MARGIN * 60.0 / limit as f64);
    let seconds = seconds_each(rpm).max(seconds_each(tpm) * tokens as f64);
    let length = Duration::from_secs_f64(seconds);
    (!length.is_zero()).then_some(length)
}
