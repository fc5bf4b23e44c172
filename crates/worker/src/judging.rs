//! Runs a claimed job, and decides what to write: an ending, or a release for later.

use std::future::pending;
use std::panic::AssertUnwindSafe;
use std::time::Duration;

use chrono::Utc;
use futures::FutureExt;
use tokio::time::{Instant, sleep};
use veriqueue_core::{Failure, Priority, Reason, Report};
use veriqueue_judge::{Choice, Outage, OutageKind, Outcome};
use veriqueue_store::{Claim, Ending, Release, Write};

use crate::outages::Health;
use crate::retry::once;
use crate::supervisor::FleetSupervisor;
use crate::worker::Worker;

/// One worker may die by chance while it runs a job alone. Two are the job's doing.
const KILLS_TO_POISON: i32 = 2;

const LONGEST_DEFERRAL: Duration = Duration::from_secs(120);

pub fn expired() -> Failure {
    Failure::new(Reason::Expired, "the job was not finished by its `expires_at`")
}

pub async fn judge(worker: &Worker, claim: &Claim) -> Write {
    if claim.run.kills >= KILLS_TO_POISON {
        let message = "workers died again and again while they ran nothing but this job";
        return dead(claim, Failure::new(Reason::Poison, message));
    }
    let choice = Choice { judge: claim.terms.judge.clone(), profile: claim.terms.profile.clone() };
    let health = worker.judges.health(&worker.engine.judge_for(&claim.job, &choice));
    let supervisor = FleetSupervisor::new(worker, claim, &health);
    let running =
        AssertUnwindSafe(run(worker, claim, &choice, &health, &supervisor)).catch_unwind();
    let write = tokio::select! {
        biased;
        () = expiry(claim) => end(claim, supervisor.account(unchecked(claim)).into_dead(expired()), false),
        () = worker.shutdown.hand_back.cancelled() => release(claim, Duration::ZERO, false),
        ran = running => ran.unwrap_or_else(|_| {
            dead(claim, Failure::new(Reason::Poison, "checking the job made the worker panic"))
        }),
    };
    supervisor.close().await;
    write
}

async fn expiry(claim: &Claim) {
    let Some(expires_at) = claim.terms.expires_at else { return pending().await };
    if let Ok(left) = (expires_at - Utc::now()).to_std() {
        sleep(left).await;
    }
}

async fn run(
    worker: &Worker,
    claim: &Claim,
    choice: &Choice,
    health: &Health,
    supervisor: &FleetSupervisor<'_>,
) -> Write {
    if health.is_down() {
        return await_judge(worker, claim, health).await;
    }
    let started = Instant::now();
    match worker.engine.run(&claim.job, choice, supervisor).await {
        Outcome::Finished(report) => {
            let reason = report.error.as_ref().map(|error| error.reason);
            let suspicious = matches!(reason, Some(Reason::InvalidReply | Reason::JudgeRejected));
            if suspicious && health.fails_everyone(started.elapsed()).await {
                return await_judge(worker, claim, health).await;
            }
            let sampled = rand::random::<f64>() < worker.engine.review_sample(&claim.job, choice);
            end(claim, report, sampled)
        }
        Outcome::Unavailable { report, outage } => {
            after_failure(worker, claim, report, outage).await
        }
        Outcome::Outage(outage) => {
            let failure = Failure::new(Reason::JudgeUnavailable, &outage.message);
            let report = supervisor.account(unchecked(claim)).into_dead(failure);
            after_failure(worker, claim, report, outage).await
        }
        Outcome::Halted if supervisor.batch_stopped() => release(claim, Duration::ZERO, false),
        Outcome::Halted => await_judge(worker, claim, health).await,
    }
}

/// If the judge fails a probe too, it is paused. If not, the failure was the job's own, and its
/// last attempt ends it with `report`.
async fn after_failure(worker: &Worker, claim: &Claim, report: Report, outage: Outage) -> Write {
    let failing = worker.judges.health(&outage.judge);
    // A busy provider lets some calls through, so a 429 is never held against a job.
    if !failing.answers().await || outage.kind == OutageKind::Throttled {
        return await_judge(worker, claim, &failing).await;
    }
    let failures = claim.run.attempts + 1;
    if failures >= i32::from(worker.settings.attempts.get()) {
        return end(claim, report, false);
    }
    let delay = worker.settings.retry_delay.saturating_mul(1 << (failures - 1).min(10));
    tracing::warn!(error = outage.message, failures, ?delay, "the job will be tried again");
    release(claim, delay, true)
}

/// Hands a job back, at no cost to it, so that it does not come round again at once.
async fn await_judge(worker: &Worker, claim: &Claim, health: &Health) -> Write {
    let is_own = health.judge == worker.own_judge().judge;
    if is_own && health.is_down() && claim.run.priority == Priority::Bulk {
        // This worker has stopped taking bulk jobs, and another may be able to run it.
        return release(claim, Duration::ZERO, false);
    }
    let (interval, Claim { job, terms, .. }) = (worker.settings.probe_interval, claim);
    if !is_own && (terms.judge.is_some() || terms.profile.is_some()) {
        once(worker.core.store.hold_batch(&job.batch, terms, &health.judge, interval)).await.ok();
    }
    // Or thousands of such jobs would keep coming round, ahead of those that can run.
    let long_outage = match claim.run.priority {
        Priority::Bulk => (health.down_for() / 2).min(LONGEST_DEFERRAL),
        Priority::Interactive => Duration::ZERO,
    };
    release(claim, interval.max(long_outage), false)
}

fn unchecked(claim: &Claim) -> Report {
    Report::unchecked(&claim.job)
}

pub fn dead(claim: &Claim, failure: Failure) -> Write {
    end(claim, unchecked(claim).into_dead(failure), false)
}

fn end(claim: &Claim, report: Report, sampled: bool) -> Write {
    Write::End(Box::new(Ending::new(&claim.run, &claim.job, report, sampled)))
}

fn release(claim: &Claim, delay: Duration, spends_attempt: bool) -> Write {
    Write::Release(Release { run: claim.run.clone(), delay, spends_attempt })
}
