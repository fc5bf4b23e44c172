//! Traces from running applications. `POST /v1/traces` stores their spans, and the closer makes a
//! job of each trace once its spans have stopped coming.

pub mod closer;
pub mod otlp;

use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use serde::Deserialize;
use tokio::sync::Semaphore;

use crate::App;

/// How many requests are decoded and stored at once. It leaves connections for the other routes.
const CONCURRENT_EXPORTS: usize = 4;
const COUNT_INTERVAL: Duration = Duration::from_secs(1);

/// The `[traces]` table of the settings.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TraceSettings {
    /// How long a trace whose root has come waits for another span.
    #[serde(with = "humantime_serde")]
    pub settle: Duration,
    /// How long a trace with no root or no answer waits for another span.
    #[serde(with = "humantime_serde")]
    pub timeout: Duration,
    /// The most traces that may wait at once, across all servers.
    pub max_open: u32,
}

impl Default for TraceSettings {
    fn default() -> Self {
        // OpenTelemetry's SDKs export every five seconds, and each service has its own exporter.
        Self {
            settle: Duration::from_secs(10),
            timeout: Duration::from_secs(300),
            max_open: 500_000,
        }
    }
}

/// What the route needs to decide whether it has room.
pub struct TraceIntake {
    pub settings: TraceSettings,
    pub slots: Semaphore,
    /// As last counted.
    open_traces: AtomicI64,
}

impl TraceIntake {
    pub fn new(settings: TraceSettings) -> Self {
        Self { settings, slots: Semaphore::new(CONCURRENT_EXPORTS), open_traces: AtomicI64::new(0) }
    }

    pub fn has_room(&self) -> bool {
        self.open_traces.load(Ordering::Relaxed) < i64::from(self.settings.max_open)
    }
}

/// Counts on a timer, so that no request has to.
pub(crate) async fn count_open(app: App) {
    loop {
        // The closer logs it when the database is away.
        if let Ok(count) = app.store.open_traces().await {
            app.traces.open_traces.store(count, Ordering::Relaxed);
        }
        tokio::time::sleep(COUNT_INTERVAL).await;
    }
}
