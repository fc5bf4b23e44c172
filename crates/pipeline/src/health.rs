//! Tells a judge that fails everyone from a job that fails, and pauses its client until it is back.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout};
use veriqueue_checks::{Registry, Subject};
use veriqueue_model::verdict::HOLDING_RISK;
use veriqueue_model::{Check, Failure, Job, Priority, Reason};

use crate::ask::{Ask, Stop};
use crate::call::Caller;
use crate::client::{JudgeClient, Pause};
use crate::outcome::{Outage, OutageKind};
use crate::supervisor::Unsupervised;

/// After this many jobs with no valid reply between them, the judge itself is probed.
const SUSPICIOUS_FAILURES: u32 = 5;
/// A corpus may well hold a few texts in a row that a provider's filter refuses.
const SUSPICIOUS_REFUSALS: u32 = 6;

/// The bounds on how long a failed job waits to see how the other jobs fare.
const SHORTEST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_WAIT: Duration = Duration::from_secs(60);

impl JudgeClient {
    /// Runs one tiny real check, with no cache and no backoff.
    pub async fn probe(&self) -> Result<(), Outage> {
        self.prepare().await?;
        let job = Job { text: "The shop opens at nine. It sells bread.".into(), ..Job::default() };
        let subject = Subject {
            job: &job,
            text: &job.text,
            stakes: Default::default(),
            segments_per_call: 1,
            needs_support: false,
            holding_risk: HOLDING_RISK,
        };
        let check = Registry::default().get(Check::CONTRADICTION).cloned().expect("it is built in");
        let plan = if self.is_local() {
            check.begin_local(subject)
        } else {
            check.begin(subject, usize::MAX)
        };
        let mut plan = plan.expect("there is room");
        let ask = Ask::new(self, &self.probing.prompt, check.shape, plan.material(0));
        let caller = Caller { is_probe: true, ..Caller::new(&Unsupervised, Priority::Interactive) };
        match caller.answer(ask, |json| plan.accept(0, json)).await {
            Err(Stop::Wait(delay)) => match delay.outage() {
                Some(outage) => Err(outage.clone()),
                None => Ok(()),
            },
            Err(Stop::Dead(Failure {
                reason: Reason::InvalidReply | Reason::Refused,
                message,
            })) => Err(self.judge.outage(OutageKind::InvalidReplies, message)),
            Err(Stop::Dead(failure)) => {
                Err(self.judge.outage(OutageKind::Misconfigured, failure.message))
            }
            Err(Stop::TooLong { .. }) | Ok(()) => Ok(()),
        }
    }

    /// Counts a job that died of bad replies, and probes the judge if many have in a row. It waits
    /// for the other jobs about as long as this one `took`, so that the first jobs to meet an
    /// outage are not blamed for it.
    pub(crate) async fn outage_if_it_fails_everyone(
        self: &Arc<Self>,
        reason: Reason,
        took: Duration,
    ) -> Option<Outage> {
        let suspicious =
            if reason == Reason::Refused { SUSPICIOUS_REFUSALS } else { SUSPICIOUS_FAILURES };
        self.failed_in_a_row.send_modify(|failed| *failed += 1);
        let mut counter = self.failed_in_a_row.subscribe();
        let settled = counter.wait_for(|failed| *failed == 0 || *failed >= suspicious);
        let patience = took.clamp(SHORTEST_WAIT, LONGEST_WAIT);
        let many_failed = matches!(timeout(patience, settled).await, Ok(Ok(failed)) if *failed > 0);
        if many_failed {
            self.answers_probe().await;
        }
        self.paused().map(|(outage, _)| outage)
    }

    /// Whether the judge answers a probe. If it does not, the client is paused until it does.
    pub(crate) async fn answers_probe(self: &Arc<Self>) -> bool {
        let asked = Instant::now();
        let mut last_probe = self.last_probe.lock().await;
        // Jobs that fail together share one probe.
        if self.paused().is_some() || last_probe.is_some_and(|succeeded| succeeded > asked) {
            return self.paused().is_none();
        }
        match Box::pin(self.probe()).await {
            Ok(()) => *last_probe = Some(Instant::now()),
            Err(outage) => {
                tracing::error!(
                    judge = self.name(),
                    error = outage.to_string(),
                    "the judge is paused"
                );
                self.set_pause(Some(outage));
                tokio::spawn(self.clone().await_recovery());
            }
        }
        self.paused().is_none()
    }

    async fn await_recovery(self: Arc<Self>) {
        while self.pause.lock().expect("no panic holds this lock").is_some() {
            sleep(self.probing.interval).await;
            // A probe costs money too.
            if !self.is_at_daily_cap() {
                self.set_pause(self.probe().await.err());
            }
        }
        tracing::info!(judge = self.name(), "the judge is back");
    }

    fn set_pause(&self, outage: Option<Outage>) {
        let mut pause = self.pause.lock().expect("no panic holds this lock");
        let since = pause.take().map_or_else(Instant::now, |earlier| earlier.since);
        *pause = outage.map(|outage| Pause { outage, since });
        drop(pause);
        self.probing.changes.send_replace(());
    }
}
