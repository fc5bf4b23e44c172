//! Tells a judge that fails everyone from a job that fails, and pauses the judge until it is back.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};
use veriqueue_judge::{Engine, Outage};

use crate::retry::persist;
use crate::worker::Core;

/// After this many jobs with no valid reply between them, the judge itself is put to the test.
const SUSPICIOUS_RUN: u32 = 5;

/// The judges that this worker has used.
pub struct Judges {
    core: Arc<Core>,
    engine: Arc<Engine>,
    probe_interval: Duration,
    by_name: Mutex<HashMap<String, Arc<Health>>>,
}

impl Judges {
    pub fn new(core: Arc<Core>, engine: Arc<Engine>, probe_interval: Duration) -> Self {
        Self { core, engine, probe_interval, by_name: Mutex::default() }
    }

    pub fn health(&self, judge: &str) -> Arc<Health> {
        let mut by_name = self.by_name.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(health) = by_name.get(judge) {
            return health.clone();
        }
        let health = Arc::new_cyclic(|this| Health {
            judge: judge.into(),
            this: this.clone(),
            core: self.core.clone(),
            engine: self.engine.clone(),
            probe_interval: self.probe_interval,
            down: watch::Sender::new(None),
            failed_in_a_row: watch::Sender::new(0),
            last_probe: tokio::sync::Mutex::default(),
        });
        by_name.insert(judge.into(), health.clone());
        health
    }
}

/// How one judge is doing.
pub struct Health {
    pub judge: String,
    this: Weak<Self>,
    core: Arc<Core>,
    engine: Arc<Engine>,
    probe_interval: Duration,
    /// Since when it is paused.
    down: watch::Sender<Option<Instant>>,
    failed_in_a_row: watch::Sender<u32>,
    /// When a probe last succeeded.
    last_probe: tokio::sync::Mutex<Option<Instant>>,
}

impl Health {
    pub fn is_down(&self) -> bool {
        self.down.borrow().is_some()
    }

    pub fn down_for(&self) -> Duration {
        self.down.borrow().map_or(Duration::ZERO, |since| since.elapsed())
    }

    pub fn watch(&self) -> watch::Receiver<Option<Instant>> {
        self.down.subscribe()
    }

    pub fn replied_validly(&self) {
        self.failed_in_a_row.send_if_modified(|failed| std::mem::take(failed) > 0);
    }

    /// Whether a job's bad replies are part of a run of nothing else. It waits about as long as
    /// the job `took` to hear from the others, so that the first victims of an outage are spared.
    pub async fn fails_everyone(&self, took: Duration) -> bool {
        self.failed_in_a_row.send_modify(|failed| *failed += 1);
        let mut failed = self.failed_in_a_row.subscribe();
        let telling = failed.wait_for(|failed| *failed == 0 || *failed >= SUSPICIOUS_RUN);
        let patience = took.clamp(Duration::from_millis(500), Duration::from_secs(60));
        let is_run = matches!(timeout(patience, telling).await, Ok(Ok(failed)) if *failed > 0);
        self.is_down() || (is_run && !self.answers().await)
    }

    /// Tries the judge with a text of veriqueue's own, and pauses it if that fails too.
    pub async fn answers(&self) -> bool {
        let asked = Instant::now();
        let mut last_probe = self.last_probe.lock().await;
        // Jobs that fail together share one probe.
        if self.is_down() || last_probe.is_some_and(|succeeded| succeeded > asked) {
            return !self.is_down();
        }
        match self.engine.probe(&self.judge).await {
            Ok(()) => {
                *last_probe = Some(Instant::now());
                self.replied_validly();
                true
            }
            Err(outage) => {
                self.pause(outage);
                false
            }
        }
    }

    fn pause(&self, outage: Outage) {
        self.down.send_replace(Some(Instant::now()));
        if let Some(this) = self.this.upgrade() {
            tokio::spawn(async move { this.await_recovery(outage).await });
        }
    }

    async fn await_recovery(&self, mut outage: Outage) {
        let (Core { id, store, metrics, .. }, judge) = (&*self.core, self.judge.as_str());
        tracing::error!(judge, error = outage.to_string(), "the judge is paused");
        metrics.set_judge_paused(judge, true);
        loop {
            let message = outage.to_string();
            persist("raise an alert", || store.judge_paused(*id, judge, &message)).await.ok();
            sleep(self.probe_interval).await;
            match self.engine.probe(judge).await {
                Ok(()) => break,
                Err(still) => outage = still,
            }
        }
        persist("end an alert", || store.judge_resumed(*id, judge)).await.ok();
        tracing::info!(judge, "the judge is back");
        metrics.set_judge_paused(judge, false);
        self.replied_validly();
        self.down.send_replace(None);
    }
}
