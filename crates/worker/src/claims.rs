//! From a message to the right to run its job.

use std::collections::HashMap;
use std::sync::Arc;

use tokio::sync::watch;
use tokio::time::Instant;
use uuid::Uuid;
use veriqueue_metrics::Metrics;
use veriqueue_model::{Reason, Rejection, Report};
use veriqueue_store::{Admission, Arrival, Claim, JobNo, Lease, Store, StoreError};

use crate::feeder::Feeder;
use crate::retry::{as_group, with_retries};

pub struct Claims {
    pub worker: Uuid,
    pub leased_until: watch::Receiver<Instant>,
    pub store: Store,
    pub metrics: Arc<Metrics>,
    pub feeder: Arc<Feeder>,
}

pub enum ClaimRequest {
    Arrival(Box<Arrival>),
    Stored { number: JobNo, bytes: usize },
}

impl ClaimRequest {
    pub fn bytes(&self) -> usize {
        match self {
            Self::Arrival(arrival) => arrival.bytes(),
            Self::Stored { bytes, .. } => *bytes,
        }
    }

    fn arrival(&self) -> Option<&Arrival> {
        match self {
            Self::Arrival(arrival) => Some(arrival),
            Self::Stored { .. } => None,
        }
    }
}

pub enum ClaimOutcome {
    /// The database had not seen this job before.
    New(Box<Claim>),
    Known(Box<Claim>),
    /// The database has all that the message held, and there is nothing to run now.
    NothingToRun,
    /// The database would not keep the message, even as a dead letter, so the broker must.
    Refused,
}

impl Claims {
    /// Stores the new jobs and claims them in the same step, and then claims the known ones.
    pub async fn claim_group(self: Arc<Self>, group: Vec<ClaimRequest>) -> Vec<ClaimOutcome> {
        let lease = Lease::new(self.worker);
        let arrivals: Vec<_> = group.iter().filter_map(ClaimRequest::arrival).collect();
        let mut admissions = self.admit(&arrivals, lease).await.into_iter();

        let mut outcomes: Vec<_> = group.iter().map(|_| ClaimOutcome::NothingToRun).collect();
        // The position of each known job's first message. Only that one may get the job.
        let mut known: HashMap<JobNo, usize> = HashMap::new();
        let mut repeated = Vec::new();
        for (position, request) in group.iter().enumerate() {
            if let ClaimRequest::Stored { number, .. } = request {
                known.entry(*number).or_insert(position);
                continue;
            }
            match admissions.next().flatten() {
                None => outcomes[position] = ClaimOutcome::Refused,
                Some(Admission::Claimed(claim)) => outcomes[position] = ClaimOutcome::New(claim),
                Some(Admission::Known(number, _) | Admission::DeadBefore(number, _)) => {
                    known.entry(number).or_insert(position);
                    repeated.push(number);
                }
                Some(_) => {}
            }
        }
        // Under the same lease, a job that this group has just claimed would be claimed again.
        for outcome in &outcomes {
            if let ClaimOutcome::New(claim) = outcome {
                known.remove(&claim.run.job);
            }
        }
        for claim in self.claim_known(known.keys().copied().collect(), lease).await {
            let position = known[&claim.run.job];
            outcomes[position] = ClaimOutcome::Known(Box::new(claim));
        }
        if !repeated.is_empty() {
            with_retries("send events again", || self.store.announce_again(&repeated)).await.ok();
        }
        outcomes
    }

    /// A job that was claimed without a lease would be taken back at once, and blamed for a crash.
    async fn once_leased<T>(&self, claiming: impl Future<Output = T>) -> T {
        self.leased_until.clone().wait_for(|until| *until > Instant::now()).await.ok();
        claiming.await
    }

    async fn claim_known(&self, jobs: Vec<JobNo>, lease: Lease) -> Vec<Claim> {
        if jobs.is_empty() {
            return Vec::new();
        }
        let claiming = || self.once_leased(self.store.claim(&jobs, lease));
        let claims = with_retries("claim jobs", claiming).await.unwrap_or_default();
        self.feeder.took(jobs.len());
        claims
    }

    /// Gives `None` for an arrival that the database will not keep in any form.
    async fn admit(&self, arrivals: &[&Arrival], lease: Lease) -> Vec<Option<Admission>> {
        if arrivals.is_empty() {
            return Vec::new();
        }
        let admitting = |arrivals| self.once_leased(self.store.admit(arrivals, Some(lease)));
        let results = as_group("store jobs", arrivals, admitting).await;
        let mut admissions = Vec::with_capacity(arrivals.len());
        for (arrival, result) in arrivals.iter().zip(results) {
            let admission = match result {
                Ok(admission) => Some(admission),
                Err(refusal) => self.keep_as_dead_letter(arrival, refusal).await,
            };
            if let Some(admission) = &admission {
                tell_of_trouble(&self.metrics, arrival, admission);
            }
            admissions.push(admission);
        }
        admissions
    }

    async fn keep_as_dead_letter(
        &self,
        arrival: &Arrival,
        refusal: StoreError,
    ) -> Option<Admission> {
        let rejected = arrival.rejected(Rejection::new(Reason::InvalidJob, refusal.to_string()));
        let rejected = [&rejected];
        match with_retries("store jobs", || self.store.admit(&rejected, None)).await {
            Ok(mut admissions) => admissions.pop(),
            Err(error) => {
                tracing::error!(%error, "the database refused a message, so it stays in its queue");
                None
            }
        }
    }
}

fn tell_of_trouble(metrics: &Metrics, arrival: &Arrival, admission: &Admission) {
    let failure = match (admission, arrival.job()) {
        (Admission::Dead(_, failure), Some(job)) => {
            metrics.job_ended(&Report::dead(job, failure.clone()));
            failure
        }
        (Admission::Rejected(failure), _) => {
            metrics.message_rejected(failure.reason);
            failure
        }
        (Admission::Known(_, Some(remark)), Some(job)) => {
            return tracing::warn!(batch = job.batch, id = job.id, "{remark}");
        }
        _ => return,
    };
    tracing::warn!(
        batch = arrival.job().map(|job| job.batch.as_str()),
        id = arrival.job().map(|job| job.id.as_str()),
        queue = arrival.place,
        reason = failure.reason.as_str(),
        error = failure.message,
        "a message became a dead letter"
    );
}
