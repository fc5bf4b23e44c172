//! Runs a claimed job, and decides what to write: an ending, or a release for later.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use tokio::sync::{Notify, watch};
use tokio::time::Instant;
use veriqueue_core::verdict::{Fate, Progress, decide};
use veriqueue_core::{Failure, Priority, Reason, Report};
use veriqueue_judge::{Choice, Delay, Engine, JudgeClient, Outage, OutageKind, Outcome, Terms};
use veriqueue_store::{Claim, Ending, Hold, Release, Store, Write};

use crate::intake_policy::IntakePolicy;
use crate::retry::{once, until_settled};
use crate::settings::WorkerSettings;
use crate::supervisor::{FleetSupervisor, Halt, Oversight, Past, expiry};

/// One worker may die by chance while it runs a job alone. Two are the job's doing.
const KILLS_TO_POISON: i32 = 2;

const LONGEST_DEFERRAL: Duration = Duration::from_secs(120);
/// How long a job is out of the way when another worker, or this one soon, could run it.
const SHORT_DEFERRAL: Duration = Duration::from_millis(500);

/// Longer than the hold on its batch, so that jobs which have their answers get past it.
const UNFUNDED_DEFERRAL: Duration = Duration::from_secs(5);

pub fn expired() -> Failure {
    Failure::new(Reason::Expired, "the job was not finished by its `expires_at`")
}

pub struct Runs {
    pub engine: Arc<Engine>,
    pub store: Store,
    pub oversight: Oversight,
    pub settings: WorkerSettings,
    pub intake_policy: watch::Receiver<IntakePolicy>,
}

impl Runs {
    pub async fn run(&self, claim: &Claim, doom: Option<Failure>, stepped_aside: &Notify) -> Write {
        let poison = |message| Failure::new(Reason::Poison, message);
        let is_killer = claim.run.kills >= KILLS_TO_POISON;
        let killer = is_killer
            .then(|| poison("workers died again and again while they ran nothing but this job"));
        if let Some(failure) = doom.or(claim.fault.clone()).or(killer) {
            return dead(claim, claim.progress(), failure);
        }
        let terms = match self.engine.terms(&claim.job, &self.choice(claim)) {
            Ok(terms) => terms,
            Err(lack) if lack.is_jobs_fault => {
                return dead(
                    claim,
                    claim.progress(),
                    Failure::new(Reason::InvalidJob, lack.message),
                );
            }
            Err(lack) => {
                tracing::warn!(
                    error = lack.message,
                    "the job waits for a worker whose settings can run it"
                );
                self.hold(claim, Hold::Lacking(&lack.message), self.settings.probe_interval).await;
                return Write::Release(release(claim, claim.progress(), SHORT_DEFERRAL));
            }
        };
        let past = if claim.is_resumed || claim.has_requests {
            Box::pin(self.past(claim)).await
        } else {
            Past::default()
        };
        let (supervisor, started) =
            (FleetSupervisor::new(&self.oversight, claim, past, stepped_aside), Instant::now());
        let outcome = AssertUnwindSafe(terms.run(&claim.job, &supervisor)).catch_unwind().await;
        let halt = supervisor.close().await;
        match outcome {
            Err(_) => {
                dead(claim, claim.progress(), poison("checking the job made the worker panic"))
            }
            Ok(Outcome::Finished(report)) if !may_be_the_judges_fault(&report) => {
                let sampled = rand::random::<f64>() < terms.review_sample();
                end(claim, *report, sampled)
            }
            Ok(outcome) => {
                Box::pin(self.after_trouble(claim, &terms, outcome, halt, started.elapsed())).await
            }
        }
    }

    fn choice(&self, Claim { job, orders, .. }: &Claim) -> Choice {
        let of_batch = Choice { judge: orders.judge.clone(), profile: orders.profile.clone() };
        let of_replay =
            Choice { judge: orders.replay_judge.clone(), profile: orders.replay_profile.clone() };
        self.engine.choice_of_replay(job, &of_batch, &of_replay)
    }

    async fn past(&self, claim: &Claim) -> Past {
        let reading = async || {
            let replies = self.store.earlier_replies(&claim.run).await?;
            let returned = if claim.has_requests {
                self.store.returned(&claim.run).await?
            } else {
                Vec::new()
            };
            Ok(Past { replies, returned })
        };
        until_settled("read a run's replies", &reading).await.unwrap_or_default()
    }

    async fn after_trouble(
        &self,
        claim: &Claim,
        terms: &Terms<'_>,
        outcome: Outcome,
        halt: Halt,
        took: Duration,
    ) -> Write {
        let (delay, progress) = match outcome {
            Outcome::Suspended(delay, progress) => (delay, richer(*progress, claim.progress())),
            Outcome::Finished(report) => {
                let client = self.engine.client(report.judge.as_deref().unwrap_or_default());
                let reason = report.error.as_ref().map_or(Reason::InvalidReply, |it| it.reason);
                let asking = client.fails_everyone(reason, took);
                return match self.unless_interrupted(claim, asking).await {
                    Ok(true) => self.await_judge(claim, terms, &client, claim.progress()).await,
                    Ok(false) | Err(_) => end(claim, *report, false),
                };
            }
        };
        let halt = match delay {
            Delay::Halted => halt,
            Delay::Deferred => {
                return Write::Release(Release {
                    awaits_batch: true,
                    ..release(claim, progress, Duration::ZERO)
                });
            }
            Delay::Outage(outage) | Delay::Unavailable(outage) => {
                let client = self.engine.client(&outage.judge);
                match self.unless_interrupted(claim, client.answers()).await {
                    // A busy provider lets some calls through, so a 429 is never held against a job.
                    Ok(true)
                        if !matches!(
                            outage.kind,
                            OutageKind::Throttled | OutageKind::NoBatches | OutageKind::DailyCap
                        ) =>
                    {
                        return self.blame(claim, &outage, progress);
                    }
                    Ok(_) => return self.await_judge(claim, terms, &client, progress).await,
                    Err(halt) => halt,
                }
            }
        };
        match halt {
            Halt::Expired => dead(claim, progress, expired()),
            Halt::HandBack => Write::Release(release(claim, progress, Duration::ZERO)),
            Halt::Crowded => {
                self.hold(claim, Hold::Crowded, SHORT_DEFERRAL).await;
                Write::Release(release(claim, progress, SHORT_DEFERRAL))
            }
            Halt::Unfunded => {
                self.hold(claim, Hold::Crowded, SHORT_DEFERRAL).await;
                Write::Release(release(claim, progress, UNFUNDED_DEFERRAL))
            }
        }
    }

    /// A probe can take as long as a call, and neither a deadline nor a shutdown waits for it.
    async fn unless_interrupted<T>(
        &self,
        claim: &Claim,
        wait: impl Future<Output = T>,
    ) -> Result<T, Halt> {
        tokio::select! {
            biased;
            () = expiry(claim) => Err(Halt::Expired),
            () = self.oversight.hand_back.cancelled() => Err(Halt::HandBack),
            waited = wait => Ok(waited),
        }
    }

    /// The judge answers a probe, so the failure was the job's own, and spends an attempt.
    fn blame(&self, claim: &Claim, outage: &Outage, progress: Progress) -> Write {
        let failures = claim.run.attempts + 1;
        if failures >= i32::from(self.settings.attempts.get()) {
            return end(claim, outage.give_up(progress), false);
        }
        let delay = self.settings.retry_delay.saturating_mul(1 << (failures - 1).min(10));
        tracing::warn!(error = outage.message, failures, ?delay, "the job will be tried again");
        Write::Release(Release { spends_attempt: true, ..release(claim, progress, delay) })
    }

    /// Hands a job back, at no cost to it, so that it does not come round again at once.
    async fn await_judge(
        &self,
        claim: &Claim,
        terms: &Terms<'_>,
        client: &JudgeClient,
        progress: Progress,
    ) -> Write {
        let (interval, paused_for) =
            (self.settings.probe_interval, client.paused().map(|(_, time)| time));
        let is_first_choice = terms.first_judge().name() == client.name();
        let is_left_to_others = *self.intake_policy.borrow() == IntakePolicy::Nothing;
        let delay = match (paused_for, claim.run.priority) {
            (None, _) => interval,
            _ if is_left_to_others || (is_first_choice && terms.has_open_judge()) => Duration::ZERO,
            (Some(time), Priority::Interactive) => (time / 2).min(interval),
            // Or thousands of such jobs would keep coming round, ahead of those that can run.
            (Some(time), Priority::Bulk) => (time / 2).min(LONGEST_DEFERRAL).max(SHORT_DEFERRAL),
        };
        // The batch's other jobs need the same judge, unless they choose their own or have been let by.
        let is_batch_stuck = !terms.has_open_judge()
            && (claim.job.profile.is_none() || self.choice(claim).profile.is_some());
        if is_batch_stuck && claim.run.priority == Priority::Bulk {
            self.hold(claim, Hold::Paused(client.name()), interval).await;
        }
        Write::Release(Release { awaits_judge: true, ..release(claim, progress, delay) })
    }

    async fn hold(&self, claim: &Claim, why: Hold<'_>, duration: Duration) {
        Box::pin(once(self.store.hold_batch(&claim.job.batch, &claim.orders, why, duration)))
            .await
            .ok();
    }
}

fn may_be_the_judges_fault(report: &Report) -> bool {
    let reason = report.error.as_ref().map(|error| error.reason);
    matches!(reason, Some(Reason::InvalidReply | Reason::JudgeRejected | Reason::Refused))
}

/// A run that is stopped as it is taken up again has not yet heard its earlier replies.
fn richer(now: Progress, before: Progress) -> Progress {
    let extent = |it: &Progress| (it.report.checked.len(), it.report.findings.len());
    if extent(&before) > extent(&now) { before } else { now }
}

fn dead(claim: &Claim, progress: Progress, failure: Failure) -> Write {
    end(claim, decide(progress, Fate::Dead(failure)), false)
}

fn end(claim: &Claim, report: Report, sampled: bool) -> Write {
    let ending = Ending::new(&claim.run, &claim.job, report, sampled);
    Write::End(Box::new(if claim.orders.no_review { ending.unreviewed() } else { ending }))
}

fn release(claim: &Claim, progress: Progress, delay: Duration) -> Release {
    Release {
        run: claim.run.clone(),
        delay,
        spends_attempt: false,
        awaits_judge: false,
        awaits_batch: false,
        progress: progress.into(),
    }
}
