//! Pauses a judge that has reached its `daily_usd`. Whoever supervises its calls counts the money.

use std::sync::MutexGuard;

use tokio::time::Instant;

use crate::client::{JudgeClient, Pause};
use crate::outcome::{Outage, OutageKind};

impl JudgeClient {
    /// A local judge is free, and so has no cap.
    pub fn daily_usd(&self) -> Option<f64> {
        self.judge.settings.daily_usd.filter(|_| !self.is_local())
    }

    pub fn is_at_daily_cap(&self) -> bool {
        self.lock_cap_pause().is_some()
    }

    pub fn pause_at_daily_cap(&self) -> Outage {
        let message = "another call could take it past its `daily_usd`, which begins anew at \
                       midnight UTC";
        let outage = self.judge.outage(OutageKind::DailyCap, message);
        let mut pause = self.lock_cap_pause();
        if pause.is_none() {
            *pause = Some(Pause { outage: outage.clone(), since: Instant::now() });
            drop(pause);
            tracing::warn!(judge = self.name(), "the judge is paused at its daily cap");
            self.probing.changes.send_replace(());
        }
        outage
    }

    /// Ends the pause, since there was money left at `as_of`. A pause that began after that stays.
    pub fn resume_under_daily_cap(&self, as_of: Instant) {
        let ended = self.lock_cap_pause().take_if(|pause| pause.since < as_of);
        if ended.is_some() {
            tracing::info!(judge = self.name(), "the judge is under its daily cap again");
            self.probing.changes.send_replace(());
        }
    }

    fn lock_cap_pause(&self) -> MutexGuard<'_, Option<Pause>> {
        self.cap_pause.lock().expect("no panic holds this lock")
    }
}
