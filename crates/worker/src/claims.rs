//! From a message to the right to run its job.

use std::collections::HashMap;
use std::sync::Arc;

use tokio::sync::watch;
use tokio::time::Instant;
use uuid::Uuid;
use veriqueue_core::{Reason, Rejection, Report};
use veriqueue_metrics::Metrics;
use veriqueue_store::{Admission, Arrival, Claim, JobNo, Lease, Store};

use crate::feeder::Feeder;
use crate::retry::{together, until_settled};

pub struct Claims {
    pub worker: Uuid,
    pub leased_until: watch::Receiver<Instant>,
    pub store: Store,
    pub metrics: Arc<Metrics>,
    pub feeder: Arc<Feeder>,
}

impl Claims {
    /// A job that was claimed without a lease would be taken back at once, and blamed for a crash.
    async fn once_leased<T>(&self, claiming: impl Future<Output = T>) -> T {
        self.leased_until.clone().wait_for(|until| *until > Instant::now()).await.ok();
        claiming.await
    }
}

pub enum Wanted {
    Arrival(Box<Arrival>),
    Stored { number: JobNo, bytes: usize },
}

impl Wanted {
    pub fn bytes(&self) -> usize {
        match self {
            Self::Arrival(arrival) => arrival.bytes(),
            Self::Stored { bytes, .. } => *bytes,
        }
    }
}

pub enum Claimed {
    /// The database had not seen this job before.
    New(Box<Claim>),
    Known(Box<Claim>),
    /// The database has all that the message held, and there is nothing to run now.
    Nothing,
    /// The database would not keep the message, even as a dead letter, so the broker must.
    Refused,
}

pub async fn claim_group(service: Arc<Claims>, group: Vec<Wanted>) -> Vec<Claimed> {
    let lease = Lease::new(service.worker);
    let arrivals = group.iter().filter_map(|wanted| match wanted {
        Wanted::Arrival(arrival) => Some(&**arrival),
        Wanted::Stored { .. } => None,
    });
    let arrivals: Vec<_> = arrivals.collect();
    let mut admissions = admit(&service, &arrivals, lease).await.into_iter();

    let mut answers = Vec::with_capacity(group.len());
    // Of two messages for one job, only the first gets it.
    let mut known: HashMap<JobNo, usize> = HashMap::new();
    let (mut new, mut repeated) = (Vec::new(), Vec::new());
    for (position, wanted) in group.iter().enumerate() {
        answers.push(Claimed::Nothing);
        let number = match wanted {
            Wanted::Stored { number, .. } => *number,
            Wanted::Arrival(_) => match admissions.next().flatten() {
                Some(Admission::Claimed(claim)) => {
                    new.push(claim.run.job);
                    answers[position] = Claimed::New(claim);
                    continue;
                }
                Some(Admission::Known(number, _) | Admission::DeadBefore(number, _)) => {
                    repeated.push(number);
                    number
                }
                Some(_) => continue,
                None => {
                    answers[position] = Claimed::Refused;
                    continue;
                }
            },
        };
        known.entry(number).or_insert(position);
    }
    known.retain(|number, _| !new.contains(number));

    if !known.is_empty() {
        let numbers: Vec<_> = known.keys().copied().collect();
        let claiming = || service.once_leased(service.store.claim(&numbers, lease));
        let claims = until_settled("claim jobs", claiming).await;
        for claim in claims.into_iter().flatten() {
            let position = known[&claim.run.job];
            answers[position] = Claimed::Known(Box::new(claim));
        }
        service.feeder.took(numbers.len());
    }
    if !repeated.is_empty() {
        until_settled("send events again", || service.store.announce_again(&repeated)).await.ok();
    }
    answers
}

async fn admit(service: &Claims, arrivals: &[&Arrival], lease: Lease) -> Vec<Option<Admission>> {
    if arrivals.is_empty() {
        return Vec::new();
    }
    let task = "store jobs";
    let admitting = |arrivals| service.once_leased(service.store.admit(arrivals, Some(lease)));
    let admitted = together(task, arrivals, admitting).await;
    let mut admissions = Vec::with_capacity(arrivals.len());
    for (arrival, admitted) in arrivals.iter().zip(admitted) {
        let admission = match admitted {
            Ok(admission) => Some(admission),
            Err(refusal) => {
                let bytes =
                    arrival.rejected(Rejection::new(Reason::InvalidJob, refusal.to_string()));
                let bytes = [&bytes];
                let kept = until_settled(task, || service.store.admit(&bytes, None)).await;
                kept.inspect_err(|error| tracing::error!(%error, "the database refused a message, so it stays in its queue"))
                    .map_or(None, |mut kept| kept.pop())
            }
        };
        if let Some(admission) = &admission {
            tell_of_trouble(service, arrival, admission);
        }
        admissions.push(admission);
    }
    admissions
}

fn tell_of_trouble(service: &Claims, arrival: &Arrival, admission: &Admission) {
    let failure = match (admission, arrival.job()) {
        (Admission::Dead(_, failure), Some(job)) => {
            service.metrics.job_ended(&Report::dead(job, failure.clone()));
            failure
        }
        (Admission::Rejected(failure), _) => {
            service.metrics.message_rejected(failure.reason);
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
