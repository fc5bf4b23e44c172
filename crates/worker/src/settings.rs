//! The `[worker]` table of the settings.

use std::num::{NonZeroU16, NonZeroU32, NonZeroU64, NonZeroUsize};
use std::time::Duration;

use serde::Deserialize;
use veriqueue_pipeline::Engine;

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WorkerSettings {
    /// Bulk jobs in flight. The default suits the worker's judge.
    pub concurrency: Option<NonZeroU16>,
    /// Further slots that only interactive jobs may use. The default follows `concurrency`.
    pub interactive_slots: Option<NonZeroU16>,
    /// The size of the bulk jobs in flight, together. Interactive ones get a quarter more.
    pub intake_bytes: NonZeroUsize,
    /// How long a message is held at each of its steps, which the broker's own limit must allow thrice.
    #[serde(with = "humantime_serde")]
    pub longest_hold: Duration,
    /// The provider's requests a minute, shared by the fleet.
    pub rpm: Option<NonZeroU32>,
    /// The provider's tokens a minute, shared by the fleet.
    pub tpm: Option<NonZeroU64>,
    /// How long after its last heartbeat a worker counts as dead.
    #[serde(with = "humantime_serde")]
    pub lease: Duration,
    /// How long the jobs in flight get to finish when the worker is told to stop.
    #[serde(with = "humantime_serde")]
    pub grace: Duration,
    /// How often a job may fail while the judge serves others, before it is dead.
    pub attempts: NonZeroU16,
    /// The wait after a job's first such failure; it doubles with each.
    #[serde(with = "humantime_serde")]
    pub retry_delay: Duration,
    /// How often a paused judge is tried.
    #[serde(with = "humantime_serde")]
    pub probe_interval: Duration,
}

impl Default for WorkerSettings {
    fn default() -> Self {
        Self {
            concurrency: None,
            interactive_slots: None,
            intake_bytes: NonZeroUsize::new(128 << 20).expect("it is not zero"),
            longest_hold: Duration::from_secs(8 * 60),
            rpm: None,
            tpm: None,
            lease: Duration::from_secs(20),
            grace: Duration::from_secs(25),
            attempts: NonZeroU16::new(4).expect("4 is not zero"),
            retry_delay: Duration::from_secs(5),
            probe_interval: Duration::from_secs(5),
        }
    }
}

impl WorkerSettings {
    pub(crate) fn concurrency(&self, engine: &Engine) -> usize {
        // The local judge is bound by the CPU: jobs held beyond that would be kept from other workers.
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        let usual = if engine.client(engine.default_judge()).is_local() { cores() } else { 32 };
        let of_clients = engine
            .judges_in_use()
            .into_iter()
            .filter_map(|judge| engine.client(judge).concurrency());
        self.concurrency.map_or_else(
            || usual.max(of_clients.sum()).min(u16::MAX.into()),
            |jobs| jobs.get().into(),
        )
    }

    pub(crate) fn interactive_slots(&self, concurrency: usize) -> usize {
        self.interactive_slots.map_or((concurrency / 8).clamp(2, 256), |slots| slots.get().into())
    }
}
