//! Runs a claimed job, and decides what to write: an ending, or a release for later.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use tokio::sync::{Notify, watch};
use tokio::time::Instant;
use veriqueue_model::verdict::{Fate, Progress, decide};
use veriqueue_model::{Failure, Priority, Reason, Report};
use veriqueue_pipeline::{
    Choice, Delay, Engine, MissingSetting, Outage, Outcome, RunContext, Terms,
};
use veriqueue_store::{Claim, Ending, HoldReason, Release, ReleaseReason, Store, Write};

use crate::intake_policy::IntakePolicy;
use crate::retry::{with_deadline, with_retries};
use crate::settings::WorkerSettings;
use crate::supervisor::{CallServices, FleetSupervisor, HaltReason, expiry};

/// One worker may die by chance while it runs a job alone. Two are the job's doing.
const KILLS_TO_POISON: i32 = 2;

const LONGEST_DELAY: Duration = Duration::from_secs(120);
/// How long a job is out of the way when another worker, or this one soon, could run it.
const SHORT_DELAY: Duration = Duration::from_millis(500);

/// Longer than the hold on its batch, so that jobs which have their answers get past it.
const UNFUNDED_DELAY: Duration = Duration::from_secs(5);

pub fn expired() -> Failure {
    Failure::new(Reason::Expired, "the job was not finished by its `expires_at`")
}

pub struct Runner {
    pub engine: Arc<Engine>,
    pub store: Store,
    pub call_services: CallServices,
    pub settings: WorkerSettings,
    pub intake_policy: watch::Receiver<IntakePolicy>,
}

impl Runner {
    /// With a `failure`, the job is dead without being run. `must_wait` is told if the job has to
    /// wait for its judge or for money, so that another can have its slot.
    ///
    /// The rare steps are boxed, so that thousands of running jobs do not each keep room for them.
    pub async fn run(&self, claim: &Claim, failure: Option<Failure>, must_wait: &Notify) -> Write {
        if let Some(failure) = failure.or_else(|| reason_not_to_run(claim)) {
            return dead(claim, claim.progress(), failure);
        }
        let terms = match self.engine.terms(&claim.job, &self.choice(claim)) {
            Ok(terms) => terms,
            Err(missing) => return Box::pin(self.without_settings(claim, missing)).await,
        };
        let context = self.context(claim).await;
        let supervisor = FleetSupervisor::new(&self.call_services, claim, context, must_wait);
        let started = Instant::now();
        let outcome = AssertUnwindSafe(terms.run(&claim.job, &supervisor)).catch_unwind().await;
        let halt = supervisor.close().await;
        match outcome {
            Ok(Outcome::Finished(report)) if report.error.is_none() => {
                let is_sampled = rand::random::<f64>() < terms.review_sample();
                end(claim, *report, is_sampled)
            }
            Ok(outcome) => {
                Box::pin(self.after_trouble(claim, &terms, outcome, halt, started.elapsed())).await
            }
            Err(_) => {
                let failure =
                    Failure::new(Reason::Poison, "checking the job made the worker panic");
                dead(claim, claim.progress(), failure)
            }
        }
    }

    fn choice(&self, Claim { job, options, .. }: &Claim) -> Choice {
        let of_batch = Choice { judge: options.judge.clone(), profile: options.profile.clone() };
        let of_replay =
            Choice { judge: options.replay_judge.clone(), profile: options.replay_profile.clone() };
        self.engine.choice_of_replay(job, &of_batch, &of_replay)
    }

    async fn without_settings(&self, claim: &Claim, missing: MissingSetting) -> Write {
        if missing.is_jobs_fault {
            return dead(
                claim,
                claim.progress(),
                Failure::new(Reason::InvalidJob, missing.message),
            );
        }
        tracing::warn!(
            error = missing.message,
            "the job waits for a worker whose settings can run it"
        );
        self.hold(claim, HoldReason::Lacking(&missing.message), self.settings.probe_interval).await;
        release(claim, claim.progress(), ReleaseReason::Later(SHORT_DELAY))
    }

    async fn context(&self, claim: &Claim) -> RunContext {
        let mut context = RunContext {
            has_budget: claim.options.budgeted,
            // Somebody is waiting for an interactive job, so it never waits for a provider's batch.
            defers: claim.options.batch_api && claim.run.priority == Priority::Bulk,
            has_deferred: claim.has_requests,
            ..RunContext::default()
        };
        if claim.is_resumed || claim.has_requests {
            let reading =
                with_retries("read a run's replies", || self.store.earlier_replies(&claim.run));
            context.earlier = Box::pin(reading).await.unwrap_or_default();
        }
        if claim.has_requests {
            let reading = with_retries("read a run's replies", || self.store.returned(&claim.run));
            context.returned = Box::pin(reading).await.unwrap_or_default();
        }
        context
    }

    /// For a job that died, or whose run was suspended.
    async fn after_trouble(
        &self,
        claim: &Claim,
        terms: &Terms<'_>,
        outcome: Outcome,
        halt: HaltReason,
        took: Duration,
    ) -> Write {
        // A probe can take as long as a call, and neither a deadline nor a shutdown waits for it.
        let blamed = tokio::select! {
            biased;
            outage = self.engine.judges_fault(&outcome, took) => Ok(outage),
            () = expiry(claim) => Err(HaltReason::Expired),
            () = self.call_services.hand_back.cancelled() => Err(HaltReason::HandBack),
        };
        let (delay, progress) = match outcome {
            Outcome::Suspended(delay, progress) => (delay, further(*progress, claim.progress())),
            Outcome::Finished(report) => {
                return match blamed {
                    Ok(Some(outage)) => {
                        self.await_judge(claim, terms, &outage, claim.progress()).await
                    }
                    Ok(None) | Err(_) => end(claim, *report, false),
                };
            }
        };
        match (blamed, delay) {
            (Err(interruption), _) => self.after_halt(claim, progress, interruption).await,
            (Ok(Some(outage)), _) => self.await_judge(claim, terms, &outage, progress).await,
            (Ok(None), Delay::Halted) => self.after_halt(claim, progress, halt).await,
            (Ok(None), Delay::Deferred) => release(claim, progress, ReleaseReason::Deferred),
            (
                Ok(None),
                Delay::Unavailable(outage) | Delay::Outage(outage) | Delay::Paused(outage),
            ) => self.spend_attempt(claim, &outage, progress),
        }
    }

    async fn after_halt(&self, claim: &Claim, progress: Progress, reason: HaltReason) -> Write {
        let delay = match reason {
            HaltReason::Expired => return dead(claim, progress, expired()),
            HaltReason::HandBack => {
                return release(claim, progress, ReleaseReason::Later(Duration::ZERO));
            }
            HaltReason::Crowded => SHORT_DELAY,
            HaltReason::Unfunded => UNFUNDED_DELAY,
        };
        self.hold(claim, HoldReason::Crowded, SHORT_DELAY).await;
        release(claim, progress, ReleaseReason::Later(delay))
    }

    /// The judge answers a probe, so the failure was the job's own.
    fn spend_attempt(&self, claim: &Claim, outage: &Outage, progress: Progress) -> Write {
        let failures = claim.run.attempts + 1;
        if failures >= i32::from(self.settings.attempts.get()) {
            return end(claim, outage.give_up(progress), false);
        }
        let delay = self.settings.retry_delay.saturating_mul(1 << (failures - 1).min(10));
        tracing::warn!(error = outage.message, failures, ?delay, "the job will be tried again");
        release(claim, progress, ReleaseReason::Failed(delay))
    }

    /// Hands a job back, at no cost to it, so that it does not come round again at once.
    async fn await_judge(
        &self,
        claim: &Claim,
        terms: &Terms<'_>,
        outage: &Outage,
        progress: Progress,
    ) -> Write {
        let delay = self.delay_for_judge(claim, terms, &outage.judge);
        // The batch's other jobs need the same judge, unless they choose their own profiles.
        let is_batchs_profile = claim.job.profile.is_none() || self.choice(claim).profile.is_some();
        if is_batchs_profile && !terms.has_open_judge() && claim.run.priority == Priority::Bulk {
            self.hold(claim, HoldReason::Paused(&outage.judge), self.settings.probe_interval).await;
        }
        release(claim, progress, ReleaseReason::AwaitsJudge(delay))
    }

    fn delay_for_judge(&self, claim: &Claim, terms: &Terms<'_>, judge: &str) -> Duration {
        let probe_interval = self.settings.probe_interval;
        let Some((_, paused_for)) = self.engine.client(judge).paused() else {
            return probe_interval;
        };
        let goes_to_another_worker = *self.intake_policy.borrow() == IntakePolicy::Nothing;
        let goes_to_a_fallback = terms.first_judge().name() == judge && terms.has_open_judge();
        if goes_to_another_worker || goes_to_a_fallback {
            return Duration::ZERO;
        }
        match claim.run.priority {
            Priority::Interactive => (paused_for / 2).min(probe_interval),
            // Or thousands of such jobs would keep coming round, ahead of those that can run.
            Priority::Bulk => (paused_for / 2).clamp(SHORT_DELAY, LONGEST_DELAY),
        }
    }

    async fn hold(&self, claim: &Claim, why: HoldReason<'_>, duration: Duration) {
        let holding = self.store.hold_batch(&claim.job.batch, &claim.options, why, duration);
        with_deadline(holding).await.ok();
    }
}

fn reason_not_to_run(claim: &Claim) -> Option<Failure> {
    let message = "workers died again and again while they ran nothing but this job";
    let is_poison = claim.run.kills >= KILLS_TO_POISON;
    claim.fault.clone().or_else(|| is_poison.then(|| Failure::new(Reason::Poison, message)))
}

/// The progress that got further. A run that is stopped just as it resumes has not yet been fed
/// its earlier replies, and so knows less than it did.
fn further(now: Progress, before: Progress) -> Progress {
    let extent = |it: &Progress| (it.report.checked.len(), it.report.findings.len());
    if extent(&before) > extent(&now) { before } else { now }
}

fn dead(claim: &Claim, progress: Progress, failure: Failure) -> Write {
    end(claim, decide(progress, Fate::Dead(failure)), false)
}

fn end(claim: &Claim, report: Report, is_sampled: bool) -> Write {
    let ending = Ending::new(&claim.run, &claim.job, report, is_sampled);
    Write::End(Box::new(if claim.options.no_review { ending.unreviewed() } else { ending }))
}

fn release(claim: &Claim, progress: Progress, reason: ReleaseReason) -> Write {
    Write::Release(Release { run: claim.run.clone(), reason, progress: progress.into() })
}
